// The further reductions: spreads, norms, logsumexp, truths and positions.

#include "reference/ops/notation.hpp"

namespace tensorcheck {
namespace {

using namespace entries;

Axes axes_of(S step, const Value& x) {
  return reduced_axes(step, x.rank(), x.engine->conventions());
}

Value as_reduced(const Value& kept, S step, const Value& x) {
  return reshape(kept, reduced_shape(x.shape(), axes_of(step, x), step.keepdims));
}

double degrees_of_freedom(S step, const Value& x) {
  return std::max(0.0,
                  static_cast<double>(lane_length(x.shape(), axes_of(step, x))) - step.correction);
}

Value var(S step, Args x) {
  const Axes axes = axes_of(step, x[0]);
  if (lane_length(x[0].shape(), axes) == 0) return mean(x[0], axes, step.keepdims);
  const double count = degrees_of_freedom(step, x[0]);
  const Value spread = variance(x[0], axes, count);
  // With no degree of freedom, libraries give NaN or infinity.
  return as_reduced(count > 0 ? spread : left_undecided(spread), step, x[0]);
}

Value deviation(S step, Args x) { return sqrt(not_negative(var(step, x))); }

/// The result or its gradient, with the operand's rank again.
Value with_kept_axes(D d, const Value& reduced) {
  return reshape(reduced, reduced_shape(d.x[0].shape(), axes_of(*d.step, d.x[0]), true));
}

Value through_variance(D d, const Value& g) {
  const Value centred = d.x[0] - mean(d.x[0], axes_of(*d.step, d.x[0]), true);
  const double count = degrees_of_freedom(*d.step, d.x[0]);
  return count > 0 ? product(with_kept_axes(d, g), centred, 2 / count) : centred / 0;
}

Value logsumexp(S step, Args operands) {
  const Value& x = operands[0];
  const Axes axes = axes_of(step, x);
  const Index count = lane_length(x.shape(), axes);
  if (count == 0) return log(sum(x, axes, step.keepdims));
  const Value top = max(detach(x), axes, true);
  const Value total = sum(exp(x - top), axes, true);
  const Value finite = any_of(
      {[&] { return top + log(total); }, [&] { return top + log(total * rescalings(x, count)); }});
  return as_reduced(where(equal(abs(top), HUGE_VAL), top, finite), step, x);
}

Value logsumexp_vjp(D d) { return with_kept_axes(d, d.g) * exp(d.x[0] - with_kept_axes(d, d.y)); }

Value vector_norm(S step, Args operands) {
  const Value& x = operands[0];
  const Axes axes = axes_of(step, x);
  const double order = step.number("ord");
  if (lane_length(x.shape(), axes) == 0 && (order < 0 || std::isinf(order)))
    throw Unspecified("a norm of this order is taken of no elements");
  const auto total = [&](const Value& terms) { return sum(terms, axes, step.keepdims); };
  if (order == 0) return total(astype(call(Op::not_equal, {x, 0}), x.dtype()));
  if (order == 1) return total(abs(x));
  if (order == 2) return sqrt(not_negative(total(x * x)));
  if (std::isinf(order)) return reduce(order > 0 ? Op::max : Op::min, abs(x), axes, step.keepdims);
  return pow(total(pow(abs(x), order)), x.engine->filled(x.dtype(), {}, 1) / order);
}

/// From the result. At a tie of the largest or the smallest, any element may get the gradient.
Value vector_norm_vjp(D d) {
  const double order = d.step->number("ord");
  if (order == 0) return filled_like(d.x[0], 0);
  const Value &x = d.x[0], y = with_kept_axes(d, d.y), g = with_kept_axes(d, d.g);
  if (order == 2) return any_of({[&] { return x * (g / y); }, [&] { return g * (x / y); }});
  const Value sign = of(Op::sign, x);
  if (order == 1) return sign * g;
  if (std::isinf(order)) return sign * shared_among(equal(abs(x), y), g, axes_of(*d.step, x));
  return (sign * pow(abs(x), order - 1)) * (g / pow(y, order - 1));
}

/// Each term is 0, 1, or either.
constexpr auto count_of_lane = []<class Lane>(A, const Lane& lane) {
  std::ranges::range_value_t<Lane> count;
  for (const auto& next : lane) count = {count.mid + next.mid, count.radius + next.radius};
  return count;
};

constexpr auto all_of_lane = []<class Lane>(A, const Lane& lane) {
  std::ranges::range_value_t<Lane> all{1};
  for (const auto& next : lane) all = both(all, next);
  return all;
};

constexpr auto any_of_lane = [](A in, const auto& lane) {
  return opposite(
      all_of_lane(in, lane | std::views::transform([](const auto& x) { return opposite(x); })));
};

/// From the first element that may be the largest, to the last that may beat all before it.
Ball first_largest(A in, std::span<const Ball> lane) {
  const Ball anywhere = Ball::between(0, static_cast<Real>(lane.size() - 1));
  if (std::ranges::any_of(lane, &Ball::is_undecided)) return anywhere;
  if (const auto nan = std::ranges::find_if(lane, &Ball::is_nan); nan != lane.end())
    return in.conventions->argmax_nan == ArgOfNan::open
               ? anywhere
               : Ball{static_cast<Real>(nan - lane.begin())};
  const auto surest = std::ranges::max_element(lane, {}, &Ball::low);
  const auto first =
      std::ranges::find_if(lane, [&](const Ball& x) { return x.high() >= surest->low(); });
  auto last = surest;
  for (auto later = surest; later != lane.end(); ++later)
    last = later->high() > surest->low() ? later : last;
  return Ball::between(static_cast<Real>(first - lane.begin()),
                       static_cast<Real>(last - lane.begin()));
}

Ball first_smallest(A in, std::span<const Ball> lane) {
  std::vector<Ball> opposites(lane.size());
  std::ranges::transform(lane, opposites.begin(), negated<Ball>);
  return first_largest(in, opposites);
}

Schema over_axes(Domain domain, DTypeSet dtypes) {
  return {.operands = {tensor("x", domain)},
          .attributes = {attribute::of(Role::reduced_axes), attribute::flag("keepdims")},
          .dtypes = dtypes};
}

Schema spread() {
  Schema schema = over_axes(Domain::any, float_dtypes);
  schema.attributes.push_back(
      attribute::number("correction", 0, {0, 0, 0, 1, 1, 1, 2, 0.5}).with_role(Role::correction));
  return schema;
}

Schema norm_of_an_order() {
  Schema schema = over_axes(Domain::moderate, float_dtypes);
  schema.attributes.push_back(
      attribute::number("ord", 2, {2, 2, 2, 2, 1, 1, HUGE_VAL, -HUGE_VAL, 0, 3, 0.5, -1, -2}));
  return schema;
}

Schema position() {
  return {.operands = {tensor("x")},
          .attributes = {attribute::of(Role::reduced_axis), attribute::flag("keepdims")},
          .dtypes = numeric_dtypes};
}

}  // namespace

// The radius of the mean reaches each deviation from it. That holds Welford's method and the
// merging of blocks too, whose errors grow with the mean over the spread, but not the mean of the
// squares less the square of the mean, whose error grows with the square of that.
Value entries::variance(const Value& x, const Axes& axes, double count) {
  const Value centred = x - mean(x, axes, true);
  return sum(centred * centred, axes, true) / count;
}

// clang-format off
void define_statistics(OpTable& ops) {
  constexpr DTypeRule as_truth = [](const OperandTypes&) { return DType::boolean; };
  using enum Reduction::Empty;

  ops.define(Op::var, spread(), Defined{
      .family = Family::reduction,
      .body = var,
      .usual_vjp = [](D d) { return through_variance(d, d.g); },
      .is_open = true});

  ops.define(Op::std, spread(), Defined{
      .family = Family::reduction,
      .body = deviation,
      .usual_vjp = [](D d) { return through_variance(d, d.g / (2 * d.y)); },
      .is_open = true});

  ops.define(Op::logsumexp, over_axes(Domain::moderate, float_dtypes), Defined{
      .family = Family::reduction,
      .body = logsumexp,
      .usual_vjp = logsumexp_vjp},
      {.needle = Needle::largest});

  ops.define(Op::vector_norm, norm_of_an_order(), Defined{
      .family = Family::reduction,
      .body = vector_norm,
      .usual_vjp = vector_norm_vjp,
      .is_open = true},
      {.needle = Needle::largest});

  ops.define(Op::count_nonzero, over_axes(Domain::tied, DTypeSet::all()), Reduction{.dtype = as_truth, .gives = DType::int64, .value = count_of_lane});
  ops.define(Op::any, over_axes(Domain::tied, DTypeSet::all()), Reduction{.dtype = as_truth, .value = any_of_lane},
      {.needle = Needle::nonzero});
  ops.define(Op::all, over_axes(Domain::tied, DTypeSet::all()), Reduction{.dtype = as_truth, .value = all_of_lane},
      {.needle = Needle::zero});
  ops.define(Op::argmax, position(), Reduction{.gives = DType::int64, .value = first_largest, .empty = refusal},
      {.needle = Needle::largest});
  ops.define(Op::argmin, position(), Reduction{.gives = DType::int64, .value = first_smallest, .empty = refusal},
      {.needle = Needle::smallest});
}
// clang-format on

}  // namespace tensorcheck
