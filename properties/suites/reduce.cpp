#include <tensorcheck/core/broadcast.hpp>

#include "properties/suites/suites.hpp"

namespace tensorcheck {
namespace {

void over_axes(Draft& draft) { one_of(draft, every::reduction, draft.shapes().small()); }

void long_lanes(Draft& draft) {
  const Op op = draft.pick_op(every::reduction);
  new_step(draft, op, draft.dice().pick(draft.can().dtypes(op).members()),
           draft.shapes().vectors());
}

/// The fused forms of an expression library are most often compiled for float64.
DType likely_fused_dtype(Draft& draft, Op op) {
  const bool prefers = draft.can().lazy_steps && draft.can().dtypes(op).contains(DType::float64);
  return prefers && draft.dice().chance(0.7) ? DType::float64
                                             : draft.pick_dtype(op, numeric_dtypes);
}

/// As in `x - mean(x, axes, keepdims)`.
void then_broadcast(Draft& draft) {
  const Op op =
      draft.pick_op(draft.dice().chance(0.6) ? OpSet{Op::sum, Op::mean} : every::reduction);
  const Value x =
      draft.operand(likely_fused_dtype(draft, op), draft.shapes().small(1), domain_of(op, 0));
  const Value reduced =
      step_on(draft, op, x, 0, draft.can().lazy_steps && draft.dice().chance(0.7));
  const bool with_own_operand = reduced.dtype() == x.dtype() &&
                                try_broadcast(x.shape(), reduced.shape()) &&
                                draft.dice().chance(0.6);
  std::vector args{with_own_operand
                       ? x
                       : draft.operand(reduced.dtype(), draft.shapes().partner(reduced.shape())),
                   reduced};
  draft.dice().shuffle(args);
  draft.take({.op = draft.pick_op({Op::add, Op::subtract, Op::multiply}, {reduced.dtype()})}, args);
}

/// As in `sum(a * b, axes)`.
void of_expression(Draft& draft) {
  const Op op = draft.pick_op({Op::add, Op::subtract, Op::multiply});
  const Value x = draft.operand(likely_fused_dtype(draft, op), draft.shapes().small(1));
  const Value expression = step_on(draft, op, x, draft.dice().below(2),
                                   draft.can().lazy_steps && draft.dice().chance(0.7));
  const OpSet reducers =
      draft.dice().chance(0.5) ? OpSet{Op::sum} : every::reduction - OpSet{Op::prod};
  step_on(draft, draft.pick_op(reducers, {expression.dtype()}), expression);
}

void special_values(Draft& draft) {
  draft.regime = Regime::special;
  one_of(draft, every::reduction,
         draft.dice().chance(0.4) ? draft.shapes().vectors() : draft.shapes().small(1));
}

void empty(Draft& draft) { one_of(draft, every::reduction, draft.shapes().empty()); }

void refusals(Draft& draft) {
  const Op op = draft.pick_op(every::reduction);
  const Value x = draft.operand(draft.pick_dtype(op), draft.shapes().small(1));
  Axes axes{draft.dice().below(std::max<Index>(x.rank(), 1))};
  const Index bad =
      draft.dice().pick({axes[0], axes[0] - x.rank(), x.rank(), x.rank() + 1, -x.rank() - 1});
  if (std::abs(bad) > x.rank() || bad == x.rank()) axes.resize(draft.dice().below(2));
  if (schema_of(op).has(Role::reduced_axis)) axes.clear();
  axes.push_back(bad);
  draft.take({.op = op, .axes = axes, .keepdims = draft.dice().chance(0.3)}, {x});
  expect_refusal();
}

void large(Draft& draft) {
  draft.regime = draft.dice().chance(0.5) ? Regime::exact : draft.regime;
  one_of(draft,
         draft.dice().chance(0.5) ? OpSet{Op::sum, Op::mean} : every::reduction - OpSet{Op::prod},
         draft.shapes().large());
}

/// The second half of a long lane undoes the first. The partial sums are far larger than the
/// result, so it shows if one was rounded, as the share of a block or a thread may be.
void cancelling(Draft& draft) {
  const Op op = draft.pick_op({Op::sum, Op::mean});
  const bool widens = draft.conventions().half_accumulator == HalfAccumulator::float32;
  const bool has_half = !(draft.can().dtypes(op) & half_dtypes).empty();
  const bool in_half = widens && has_half && draft.dice().chance(0.8);
  const DType dtype = draft.pick_dtype(op, in_half ? half_dtypes : float_dtypes - half_dtypes);
  const auto half = draft.dice().pick<Index>({2'100, 17'000, 33'000});
  std::vector<Real> lane(2 * half);
  for (Index i = 0; i < half; ++i) {
    lane[i] = static_cast<Real>(draft.value_dice().below(3));
    lane[half + i] = 0 - lane[i];
  }
  for (int i = 0; i < 7; ++i) lane[draft.value_dice().below(half)] += 1;
  Shape shape(std::max<Index>(1, draft.can().min_rank), 1);
  shape.back() = std::ssize(lane);
  draft.regime = Regime::exact;
  draft.take({.op = op}, {draft.input({dtype, shape, std::move(lane)})});
}

constexpr auto properties = std::to_array<Property>({
    {"reduce/axes", "each reduction, over any axes", 3 * small_cases, over_axes},
    {"reduce/lanes", "lanes about as long as a vector register, in every dtype", small_cases,
     long_lanes},
    {"reduce/then-broadcast", "a reduction, perhaps lazy, as the operand of a binary op",
     longer_cases, then_broadcast},
    {"reduce/of-expression", "a reduction of a binary op, perhaps lazy", longer_cases,
     of_expression},
    {"reduce/special", "lanes with NaN, infinities and extremes", small_cases, special_values},
    {"reduce/empty", "empty lanes, and no lanes", longer_cases, empty},
    {"reduce/refusals", "axes that are missing or repeated", longer_cases / 4, refusals},
    {"reduce/large", "long lanes, and many of them", 2 * large_cases, large},
    {"reduce/cancelling", "a long sum whose second half undoes its first", large_cases / 4,
     cancelling},
});

}  // namespace

std::span<const Property> reduce_suite() { return properties; }

}  // namespace tensorcheck
