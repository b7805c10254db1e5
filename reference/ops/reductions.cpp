// The reductions.

#include <tensorcheck/core/any_order.hpp>
#include <tensorcheck/engine.hpp>

#include "reference/ops/overflow.hpp"
#include "reference/ops/places.hpp"

namespace tensorcheck {
namespace {

using Lanes = const Reduction::Lanes&;

constexpr auto sum_of = [](const Arithmetic& in, const auto& lane) {
  const Arithmetic accumulator = in.accumulator();
  const auto total = in.convert(sum_in_any_order(accumulator, lane), accumulator.dtype);
  return total.is_undecided() ? certain_overflow(in, lane) : total;
};

Value sum_vjp(Lanes d) { return broadcast_to(d.g, d.x.shape()); }

/// The sum divided by the count, or the sum of the elements each divided by it.
constexpr auto mean_of = []<class Lane>(const Arithmetic& in, const Lane& lane) {
  using B = std::ranges::range_value_t<Lane>;
  if (lane.empty()) return B{not_a_number};
  const B count = in.operand(B{static_cast<double>(lane.size())}, DType::int32);
  const auto shares = lane | std::views::transform([&](const B& x) { return in.divide(x, count); });
  return hull(unsigned_zero(in.divide(sum_of(in.unrounded(), lane), count)),
              sum_of(in.unrounded(), shares));
};

Value sum_over_count(const Step& step, std::span<const Value> x) {
  const Axes axes = reduced_axes(step, x[0].rank(), x[0].engine->conventions());
  return sum(x[0], step.axes, step.keepdims) / lane_length(x[0].shape(), axes);
}

Value mean_vjp(Lanes d) { return broadcast_to(d.g / std::max<Index>(d.length, 1), d.x.shape()); }

/// The product of the lane's other elements, without dividing by zero.
Value by_quotient(Lanes d) {
  const Value is_zero = equal(d.x, 0);
  const Value nonzero = where(is_zero, 1, d.x);
  const Value product = reduce(Op::prod, nonzero, d.axes, true);
  const Value own_zero = astype(is_zero, d.x.dtype());
  const Value no_other_zero = sum(own_zero, d.axes, true) < own_zero + 0.5;
  return where(no_other_zero,
               any_of({[&] { return d.g * (product / nonzero); },
                       [&] { return (d.g * product) / nonzero; }}),
               0);
}

/// The same as a real product, which can be differentiated again: of a copy of the lane for each
/// element, with 1 in that element's place.
Value by_other_factors(Lanes d) {
  const Shape& shape = d.x.shape();
  const Tensor layout =
      with_axes_last({.shape = shape, .strides = row_major_strides(shape)}, d.axes);
  const std::vector<Index> lanes = places_of(layout).positions;
  Array others{DType::int64, shape, std::vector<Real>()};
  others.shape.push_back(std::max<Index>(d.length - 1, 0));
  check_shape(others.shape);
  others.values.resize(element_count(others.shape));
  for (Index i = 0; i < std::ssize(lanes); ++i) {
    const Index own = i % d.length;
    for (Index k = 0; k + 1 < d.length; ++k) {
      others.values[(lanes[i] * (d.length - 1)) + k] =
          static_cast<Real>(lanes[i - own + k + (k < own ? 0 : 1)]);
    }
  }
  const Value factors =
      call(Op::take, {reshape(d.x, {std::ssize(lanes)}), d.x.engine->input(std::move(others))});
  return d.g * reduce(Op::prod, factors, Axes{-1});
}

/// The usual special case for zeros has the right value, but not the right derivative.
Value prod_vjp(Lanes d) {
  if (!is_differentiated(d.x)) return by_quotient(d);
  const Value is_zero = equal(d.x, 0);
  const auto mostly_by_quotient = [&] {
    return where(is_zero, by_other_factors(d),
                 d.g * reshape(d.vjp->y, d.g.shape()) / where(is_zero, 1, d.x));
  };
  return any_of({[&] { return by_other_factors(d); }, mostly_by_quotient});
}

template <bool IsMax>
constexpr auto extremum_of = []<class Lane>(const Arithmetic& in, const Lane& lane) {
  using B = std::ranges::range_value_t<Lane>;
  if (lane.empty() && is_float(in.dtype) && in.conventions->empty_max == EmptyLane::infinite)
    return B{IsMax ? -infinity : infinity};
  if (lane.empty()) return B{IsMax ? info(in.dtype).lowest : info(in.dtype).highest};
  B so_far = lane[0];
  for (const B& next : lane | std::views::drop(1))
    so_far = IsMax ? in.maximum(so_far, next) : in.minimum(so_far, next);
  return so_far;
};

/// All to the element that attains the result; a tie shares it.
Value lane_extremum_vjp(Lanes d) {
  return shared_among(equal(d.x, reshape(d.vjp->y, d.g.shape())), d.g, d.axes,
                      d.vjp->conventions->max_tie == LaneTie::split);
}

Schema reduction(Domain domain = Domain::any) {
  return {.operands = {tensor("x", domain)},
          .attributes = {attribute::of(Role::reduced_axes), attribute::flag("keepdims")}};
}

}  // namespace

// clang-format off
void define_reductions(OpTable& ops) {
  ops.define(Op::sum, reduction(),  Reduction{.dtype = promote::accumulated, .value = sum_of, .vjp = sum_vjp, .linear = true},
      {.algebra = Algebra::sum, .is_common = true});
  ops.define(Op::mean, reduction(), Reduction{.dtype = promote::to_float, .value = mean_of, .vjp = mean_vjp, .linear = true},
      {.written_out = sum_over_count, .is_common = true});
  ops.define(Op::prod, reduction(Domain::factor), Reduction{.dtype = promote::accumulated, .value = product_in_any_order, .vjp = prod_vjp},
      {.algebra = Algebra::product, .needle = Needle::factor});
  ops.define(Op::max, reduction(),  Reduction{.value = extremum_of<true>, .empty = Reduction::Empty::as_empty_max, .vjp = lane_extremum_vjp},
      {.selects = true, .is_common = true, .needle = Needle::largest});
  ops.define(Op::min, reduction(),  Reduction{.value = extremum_of<false>, .empty = Reduction::Empty::as_empty_max, .vjp = lane_extremum_vjp},
      {.selects = true, .needle = Needle::smallest});
}
// clang-format on

}  // namespace tensorcheck
