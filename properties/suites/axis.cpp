#include "properties/suites/suites.hpp"
#include "properties/sweep/operands.hpp"

namespace tensorcheck {
namespace {

const OpSet along_an_axis = every::lanewise | every::join | every::rearrangement | every::search;

Shape small_or_long(Draft& draft) {
  return draft.dice().chance(0.4) ? draft.shapes().vectors() : draft.shapes().small(1);
}

void rearrangements(Draft& draft) { one_of(draft, every::rearrangement, small_or_long(draft)); }

void lanes(Draft& draft) { one_of(draft, every::lanewise, small_or_long(draft)); }

/// Ties are common, and some lanes are past the length up to which libraries sort by insertion.
void order(Draft& draft) {
  draft.odds.tied = 0.5;
  Shape shape = small_or_long(draft);
  if (draft.dice().chance(0.15)) shape = {draft.dice().between(17, 70)};
  one_of(draft, every::search | every::op_with("stable"), shape);
}

void joins(Draft& draft) {
  if (!(draft.can().mixed_dtypes & every::join).empty() && draft.dice().chance(0.2))
    draft.odds.mixed = 0.6;
  one_of(draft, every::join, small_or_long(draft));
}

/// Scores as attention has them: far from zero, where a naive `exp` overflows, and masked by -inf.
void softmax(Draft& draft) {
  draft.regime = std::min(draft.regime, Regime::bounded);
  const Op op = draft.pick_op(
      {Op::softmax, Op::log_softmax, Op::logsumexp, Op::logcumsumexp, Op::cross_entropy});
  const DType dtype = draft.pick_dtype(op);
  const Shape shape = every::loss.contains(op) ? draft.shapes().small(2) : small_or_long(draft);
  Dice& dice = draft.value_dice();
  Array scores{dtype, shape,
               draw_values(dice, draft.regime, Domain::moderate, dtype, element_count(shape))};
  const Real far = is_half(dtype) ? 20 : dice.pick<Real>({120, 1000});
  const Real centre = dice.pick<Real>({0, far, -far});
  const double masked = dice.pick({0.0, 0.2, 0.6});
  // Lanes whose sizes lie far apart need a maximum of their own.
  const double moved = dice.pick({1.0, 1.0, 0.3});
  for (Real& score : scores.values)
    score = dice.chance(masked) ? -infinity : score + (dice.chance(moved) ? centre : 0);
  step_on(draft, op, draft.input(std::move(scores)));
}

void special_values(Draft& draft) {
  draft.regime = Regime::special;
  one_of(draft, along_an_axis, small_or_long(draft));
}

Index missing_axis(Draft& draft, const Value& x) {
  return draft.dice().pick({x.rank(), x.rank() + 1, -x.rank() - 1});
}

void empty(Draft& draft) {
  const Shape shape = draft.shapes().empty();
  if (draft.dice().chance(0.7)) {
    one_of(draft, along_an_axis, shape);
    return;
  }
  // A library may return early from an empty tensor, before it has looked at the axis.
  const Op op = draft.pick_op(every::op_with(Role::lane_axis));
  const Value x = draft.operand(draft.pick_dtype(op), shape);
  draft.take({.op = op, .axis = missing_axis(draft, x)}, {x});
  expect_refusal();
}

void refusals(Draft& draft) {
  Step step{.op = draft.pick_op(draft.dice().chance(0.5) ? every::join
                                                         : every::op_with(Role::lane_axis))};
  const bool joined = every::join.contains(step.op);
  const Value x = draft.operand(draft.pick_dtype(step.op), draft.shapes().small(1));
  const bool bad_shape = joined && draft.dice().chance(0.8);
  step.axis = bad_shape ? draft.shapes().axis(x.rank()) : missing_axis(draft, x);
  std::vector args(joined ? draft.dice().between(bad_shape ? 1 : 2, 2) : 1, x);
  if (bad_shape) args.push_back(draft.operand(x.dtype(), draft.shapes().near_miss(x.shape())));
  draft.dice().shuffle(args);
  draft.take(step, args);
  expect_refusal();
}

/// A long product of random factors overflows, and is then undecided. These factors are so near to
/// 1 or -1 that it stays in range. A half dtype has no such values, and takes those of the sweep.
Value long_lane_of_factors(Draft& draft, Op op, DType dtype, const Shape& shape, Index axis) {
  if (is_half(dtype)) return sweep::laid_out(draft, op, dtype, shape, axis, sweep::Layout::dense);
  const Real spread = 8 / std::sqrt(static_cast<Real>(shape[axis]));
  return draft.operand_with(dtype, shape, [&dice = draft.value_dice(), spread, dtype] {
    const Real size = std::exp(spread * (dice.fraction() - 0.5L));
    return round_to(dtype, dice.chance(0.4) ? -size : size);
  });
}

void running_product(Draft& draft, Op op, DType dtype, const Shape& shape) {
  constexpr Index short_lane = 64;
  const Index axis = draft.dice().below(std::ssize(shape));
  const Value x = shape[axis] > short_lane ? long_lane_of_factors(draft, op, dtype, shape, axis)
                                           : draft.operand(dtype, shape, domain_of(op, 0));
  draft.take({.op = op, .axis = axis}, {x});
}

/// No bound holds for a long sum that is added in a half dtype, so there the lanes are many and
/// short, and their values can be judged.
void large(Draft& draft) {
  const Op op = draft.pick_op(along_an_axis);
  const DType dtype = draft.pick_dtype(op);
  Shape shape = draft.shapes().large();
  if (op == Op::cumulative_prod && is_float(dtype)) {
    running_product(draft, op, dtype, shape);
    return;
  }
  if (!every::lanewise.contains(op) || !is_half(dtype) || draft.can().max_rank < 2 ||
      draft.conventions().half_accumulator == HalfAccumulator::float32) {
    new_step(draft, op, dtype, shape);
    return;
  }
  const Index size = element_count(shape);
  const Index lane = draft.dice().between(2, 33), axis = draft.dice().below(2);
  shape = Shape(std::max<Index>(2, draft.can().min_rank), 1);
  shape[axis] = lane;
  shape[1 - axis] = size / lane;
  draft.take({.op = op, .axis = axis}, {draft.operand(dtype, shape, domain_of(op, 0))});
}

constexpr auto properties = std::to_array<Property>({
    {"axis/lanes", "softmax and the scans, on any layout", small_cases, lanes},
    {"axis/softmax", "scores far from zero, and masked by -inf", longer_cases, softmax},
    {"axis/concat", "one operand or many, of any layouts and dtypes", longer_cases, joins},
    {"axis/order", "sort, argsort, topk and searchsorted, with ties", longer_cases, order},
    {"axis/rearrange", "roll, tile, repeat, pad, tril and triu", longer_cases, rearrangements},
    {"axis/special", "NaN, infinities and extremes", longer_cases, special_values},
    {"axis/empty", "extents of 0, also with an axis that is missing", longer_cases / 2, empty},
    {"axis/refusals", "axes that are missing, and shapes that do not join", longer_cases / 2,
     refusals},
    {"axis/large", "long lanes, and large parts", large_cases, large},
});

}  // namespace

std::span<const Property> axis_suite() { return properties; }

}  // namespace tensorcheck
