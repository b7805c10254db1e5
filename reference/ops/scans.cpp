// The running sum, product, maximum and logsumexp. Their bounds hold for blocked and tree-shaped
// scans too.

#include <numeric>

#include <tensorcheck/core/any_order.hpp>

#include "reference/ops/notation.hpp"

namespace tensorcheck {
namespace {

using namespace entries;

/// So many first terms are summed afresh for each result, which shows where a sum is exact.
constexpr std::size_t summed_afresh = 16;

template <class Combine>
void scan_integers(A in, std::span<Ball> lane, Combine combine) {
  for (std::size_t i = 1; i < lane.size(); ++i) {
    const bool known = lane[i - 1].is_exact() && lane[i].is_exact();
    lane[i] = known ? in.integer(combine(wide(lane[i - 1]), wide(lane[i]))) : Ball::undecided();
  }
}

void sample_running_sum(A in, std::span<Ball> lane) {
  const Arithmetic accumulator = in.accumulator();
  auto sum = sampled_sum<Real>(accumulator);
  Totals<Ball> so_far;
  for (Ball& each : lane) {
    sum.add(each.mid);
    so_far.add(each);
    each = so_far.magnitudes <= info(accumulator.dtype).highest
               ? in.unrounded().convert(Ball{sum.total(), so_far.radius}, accumulator.dtype)
               : Ball::undecided();
  }
}

/// Each result is a sum in any order. The terms of each sign are carried as one, to keep this
/// linear.
void running_sum(A in, std::span<Ball> lane) {
  if (!is_float(in.dtype)) {
    scan_integers(in, lane, std::plus());
    return;
  }
  if (in.sample && std::ranges::all_of(lane, num::is_finite<Real>, &Ball::mid)) {
    sample_running_sum(in, lane);
    return;
  }
  const Arithmetic accumulator = in.accumulator();
  const Ball whole = sum_in_any_order(accumulator, lane);
  const bool all_exact = whole.is_exact() && whole.is_finite();
  const std::vector<Ball> first(
      lane.begin(), lane.begin() + static_cast<Index>(std::min(lane.size(), summed_afresh)));
  std::array<Ball, 2> by_sign{};
  for (std::size_t i = 0; i < lane.size(); ++i) {
    Ball& part = by_sign[lane[i].mid < 0 ? 1 : 0];
    part = {part.mid + lane[i].mid, part.radius + lane[i].radius};
    Ball total = unsigned_zero({by_sign[0].mid + by_sign[1].mid});
    if (!all_exact) {
      total = i < first.size() ? sum_in_any_order(accumulator, std::span(first).first(i + 1))
                               : sum_in_any_order(accumulator, by_sign, static_cast<Index>(i));
    }
    lane[i] = in.unrounded().convert(total, accumulator.dtype);
  }
}

/// Every grouping rounds as often. But a scan may multiply any run of neighbours first, and once
/// one of those leaves the range, nothing more is known.
void running_product(A in, std::span<Ball> lane) {
  if (!is_float(in.dtype)) {
    scan_integers(in, lane, std::multiplies());
    return;
  }
  Real largest = 1, smallest = 1;  // Of the runs that end here.
  for (std::size_t i = 0; i < lane.size(); ++i) {
    const Ball factor = lane[i];
    if (factor.is_finite() && !factor.is(0)) {
      const Real rounding = 1 + (2 * info(in.dtype).unit_roundoff);
      largest = std::max<Real>(largest, 1) * factor.magnitude() * rounding;
      smallest = std::min<Real>(smallest, 1) * (std::abs(factor.mid) - factor.radius) / rounding;
    }
    if (i == 0) continue;
    const bool in_range =
        largest <= info(in.dtype).highest && smallest >= info(in.dtype).smallest_normal;
    lane[i] = in_range || lane[i - 1].is_nan() ? in.unrounded().multiply(lane[i - 1], factor)
                                               : Ball::undecided();
  }
}

void running_maximum(A in, std::span<Ball> lane) {
  std::partial_sum(lane.begin(), lane.end(), lane.begin(),
                   std::bind_front(&Arithmetic::maximum<Ball>, in));
}

Value sums_to_the_end(const Value& x, Index axis) {
  const auto flipped = [&](const Value& each) {
    return call({.op = Op::flip, .axes = Axes{axis}}, {each});
  };
  return flipped(along(Op::cumulative_sum, flipped(x), axis));
}

/// The gradient of a factor before the lane's first zero is the sum of the products that hold it,
/// divided by it. At the zero it is the sum of those products with 1 in its place, and the factors
/// before it may be taken out of that sum. After the zero it is 0.
Value by_running_quotients(D d) {
  const Index axis = d.step->axis;
  const Value is_zero = equal(d.x[0], 0);
  const Value zeros_so_far = along(Op::cumulative_sum, astype(is_zero, d.g.dtype()), axis);
  const Value is_first_zero = logical_and(is_zero, zeros_so_far < 1.5);
  const Value without_it = along(Op::cumulative_prod, where(is_first_zero, 1, d.x[0]), axis);
  const auto term_by_term = [&] { return sums_to_the_end(d.g * without_it, axis); };
  const auto factored = [&] {
    const Value later = where(logical_or(is_first_zero, equal(zeros_so_far, 0)), 1, d.x[0]);
    return without_it * sums_to_the_end(d.g * along(Op::cumulative_prod, later, axis), axis);
  };
  const Value before = sums_to_the_end(d.g * d.y, axis) / where(is_zero, 1, d.x[0]);
  return where(is_first_zero, any_of({term_by_term, factored}),
               where(equal(zeros_so_far, 0), before, 0));
}

/// 0, 1, 2 and so on along the axis, and one element on each other.
Value positions_along(const Value& x, Index axis) {
  Array positions{DType::int64, Shape(x.rank(), 1), std::vector<Real>(x.shape()[axis])};
  positions.shape[axis] = x.shape()[axis];
  std::iota(positions.values.begin(), positions.values.end(), 0);
  return x.engine->input(std::move(positions));
}

/// With no division: from a copy of the lane for each element, with 1 in its place.
Value by_running_products(D d) {
  const Index axis = resolve_axis(d.step->axis, d.g.rank(), rule::bad_axes);
  const Value at = positions_along(d.g, axis);
  const Value own = expand_dims(at, axis + 1), other = expand_dims(at, axis);
  const Value products =
      along(Op::cumulative_prod, where(equal(own, other), 1, expand_dims(d.x[0], axis)), axis + 1);
  return sum(where(other >= own, expand_dims(d.g, axis) * products, 0), Axes{axis + 1});
}

/// The usual special case for zeros has the right value, but not the right derivative.
Value running_product_vjp(D d) {
  if (!is_differentiated(d.x[0])) return by_running_quotients(d);
  const Value is_zero = equal(d.x[0], 0);
  const auto mostly_by_quotients = [&] {
    return where(is_zero, by_running_products(d),
                 sums_to_the_end(d.g * d.y, d.step->axis) / where(is_zero, 1, d.x[0]));
  };
  return any_of({[&] { return by_running_products(d); }, mostly_by_quotients});
}

/// Each result gives its gradient to the element that attains it, and at a tie any part of it to
/// each. Results lie along `axis` of the table of that, and elements along the next.
Value running_maximum_vjp(D d) {
  const Index axis = resolve_axis(d.step->axis, d.g.rank(), rule::bad_axes);
  const Value at = positions_along(d.g, axis);
  const Value attains = logical_and(equal(expand_dims(d.x[0], axis), expand_dims(d.y, axis + 1)),
                                    expand_dims(at, axis) <= expand_dims(at, axis + 1));
  return sum(shared_among(attains, expand_dims(d.g, axis + 1), {axis + 1}), Axes{axis});
}

/// The error of one `logaddexp` at `y`: that of its exponential and its logarithm, and a rounding.
Real error_of_logaddexp(A in, Real y) {
  const double ulps = in.conventions->exp_ulps + in.conventions->math_ulps;
  return in.rounding_error<Real>(std::abs(y) + (2 * ulps) + 2);
}

/// In any grouping, a result has a `logaddexp` for each element before it. The error of a smaller
/// partial result counts only by its share of the sum.
void running_logsumexp(A in, std::span<Ball> lane) {
  const auto add_to = [&](Real& total, Real term) {
    const Real top = std::isnan(term) ? term : std::max(total, term), gap = -std::abs(total - term);
    const auto rest = [](auto x) -> Real { return std::log1p(std::exp(x)); };
    total = std::isfinite(top)
                ? top + (is_wide(in.dtype) ? rest(gap) : rest(static_cast<double>(gap)))
                : top;
  };
  // The errors of a total that stalls all go one way.
  const bool may_stall = in.conventions->long_sums == LongSums::running;
  const Arithmetic accumulator = in.accumulator();
  Real mid = -infinity, low = -infinity, high = -infinity;
  bool is_known = true, is_exact = true;
  for (Index count = 1; Ball& each : lane) {
    is_known = is_known && !each.is_undecided();
    is_exact = is_exact && each.is_exact();
    add_to(mid, each.mid);
    is_exact ? static_cast<void>(low = mid) : add_to(low, each.low());
    is_exact ? static_cast<void>(high = mid) : add_to(high, each.high());
    each = is_known ? spanning(mid, low, high) : Ball::undecided();
    const double steps = may_stall ? static_cast<double>(count) : accumulator.added_up(count);
    ++count;
    if (!each.is_finite()) continue;
    each.radius += steps * error_of_logaddexp(accumulator, each.magnitude());
    each = in.unrounded().round(each, false);
  }
}

/// Each result gives each element up to its own that element's share of the sum. A library may add
/// those up in logarithms too, by a scan from the end, whose errors lie in the exponent.
Value running_logsumexp_vjp(D d) {
  const Index axis = resolve_axis(d.step->axis, d.g.rank(), rule::bad_axes);
  const Value at = positions_along(d.g, axis);
  const Value is_summed = expand_dims(at, axis) <= expand_dims(at, axis + 1);
  const Value g = expand_dims(d.g, axis + 1), y = expand_dims(d.y, axis + 1);
  Value exponent = where(is_summed, expand_dims(d.x[0], axis) - y, 0);
  if (!d.g.engine->composes()) {
    const Arithmetic in = d.g.engine->arithmetic(d.g.dtype());
    const auto error = [&](const Ball& upstream, const Ball& result) {
      const Real logarithm = upstream.is(0) ? 0 : std::abs(std::log(upstream.magnitude()));
      const Real each = error_of_logaddexp(in.accumulator(), logarithm + result.magnitude());
      const Real radius = (in.added_up(d.g.shape()[axis]) * each) +
                          in.rounding_error(logarithm + result.magnitude(), 4);
      return std::isfinite(radius) ? Ball{0, radius} : Ball::undecided();
    };
    exponent = exponent + d.g.engine->hold(mapped(in.dtype, error, g.tensor(), y.tensor()));
  }
  return sum(where(is_summed, g * exp(exponent), 0), Axes{axis});
}

Schema scan(Domain domain = Domain::any, DTypeSet dtypes = numeric_dtypes) {
  return {.operands = {tensor("x", domain)},
          .attributes = {attribute::of(Role::lane_axis)},
          .dtypes = dtypes};
}

}  // namespace

// clang-format off
void define_scans(OpTable& ops) {
  ops.define(Op::cumulative_sum, scan(), Scan{
      .dtype = promote::accumulated,
      .in_place = running_sum,
      .vjp = [](D d) { return sums_to_the_end(d.g, d.step->axis); },
      .linear = true});

  ops.define(Op::cumulative_prod, scan(Domain::factor), Scan{
      .dtype = promote::accumulated,
      .in_place = running_product,
      .vjp = running_product_vjp},
      {.needle = Needle::factor});

  // Its derivative takes the square of the lane's length.
  ops.define(Op::cumulative_max, scan(), Scan{.in_place = running_maximum, .vjp = running_maximum_vjp},
      {.needle = Needle::largest, .longest_gradient = 127});
  ops.define(Op::logcumsumexp, scan(Domain::moderate, float_dtypes), Scan{.in_place = running_logsumexp, .vjp = running_logsumexp_vjp},
      {.needle = Needle::largest, .longest_gradient = 127});
}
// clang-format on

}  // namespace tensorcheck
