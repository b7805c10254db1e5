// softmax and log_softmax. Rule L1.

#include "reference/ops/notation.hpp"

namespace tensorcheck {
namespace {

using namespace entries;

/// The parts from which both are made.
struct Exponentials {
  Exponentials(const Value& x, Index axis)
      : top(max(detach(x), Axes{axis}, true)),
        shifted(x - top),
        each(exp(shifted)),
        total(sum(each, Axes{axis}, true)),
        count(x.shape()[axis]) {}

  [[nodiscard]] Value online_total() const { return total * rescalings(total, count); }
  [[nodiscard]] Value log_of_sum(const Value& of_total) const {
    return where(equal(top, HUGE_VAL), top, top + log(of_total));
  }

  Value top, shifted, each, total;
  Index count;
};

/// For its backward, a kernel may compute the scores again, in float32 at least, and subtract a
/// saved logsumexp. Those weights do not add up to 1. In a sample that error is kept as a radius.
Value as_if_recomputed(const Value& weights, const Value& top) {
  const std::optional<RandomRounding> sample = top.engine->arithmetic(top.dtype()).sample;
  if (!sample || sample->amount == 0 || keeps_its_steps(weights)) return weights;
  constexpr double roundings = 4;  // About those of a dot product of 128 terms.
  constexpr double hopeless = 50;
  const double each = limits_of(is_half(top.dtype()) ? DType::float32 : top.dtype()).unit_roundoff;
  const auto growth_of = [&](const Ball& score) {
    return Ball{std::expm1(std::fmin(roundings * each * score.magnitude(), hopeless))};
  };
  const auto widened = []<class B>(const B& x, const B& growth) {
    return select(x.is_finite(), B{x.mid, x.radius + (growth.mid * x.magnitude())}, x);
  };
  const Tensor growth = mapped(top.dtype(), growth_of, top.tensor());
  return top.engine->hold(mapped(top.dtype(), widened, weights.tensor(), growth));
}

Value softmax(S step, Args operands) {
  const Value& x = operands[0];
  const Index axis = resolve_axis(step.axis, x.rank(), rule::bad_axes);
  if (x.tensor().size() == 0) return x;
  const Exponentials e(x, axis);
  const Value weights =
      any_of({[&] { return e.each / e.total; }, [&] { return e.each / e.online_total(); },
              [&] { return exp(x - e.log_of_sum(e.total)); }});
  return as_if_recomputed(weights, e.top);
}

Value log_softmax(S step, Args operands) {
  const Value& x = operands[0];
  const Index axis = resolve_axis(step.axis, x.rank(), rule::bad_axes);
  if (x.tensor().size() == 0) return x;
  const Exponentials e(x, axis);
  return any_of({[&] { return e.shifted - log(e.total); },
                 [&] { return e.shifted - log(e.online_total()); },
                 [&] { return x - e.log_of_sum(e.online_total()); }});
}

Value log_softmax_vjp(D d) {
  const Value total = sum(d.g, Axes{d.step->axis}, true);
  return any_of({[&] { return d.g - (exp(d.y) * total); },
                 [&] { return d.g - (along(Op::softmax, d.x[0], d.step->axis) * total); }});
}

Schema on_scores() {
  return {.operands = {tensor("x", Domain::moderate)},
          .attributes = {attribute::of(Role::lane_axis)},
          .dtypes = float_dtypes};
}

}  // namespace

Value entries::rescalings(const Value& x, Index count) {
  const DType dtype = x.dtype() == DType::float64 ? DType::float64 : DType::float32;
  const Real each = ((2 * x.engine->conventions().exp_ulps) + 2) * info(dtype).unit_roundoff;
  const Real error = std::expm1(x.engine->arithmetic(dtype).added_up(count - 1) * each);
  return x.engine->hold(Tensor::scalar(x.dtype(), {1, error}));
}

Value entries::back_through_softmax(const Value& y, const Value& g, Index axis) {
  const Value weighted = g * y;
  const Value mean = sum(weighted, Axes{axis}, true);
  return any_of({[&] { return y * (g - mean); }, [&] { return weighted - (y * mean); }});
}

// clang-format off
void define_lanewise(OpTable& ops) {
  ops.define(Op::softmax, on_scores(), Defined{
      .family = Family::lanewise,
      .body = softmax,
      .usual_vjp = [](D d) { return back_through_softmax(d.y, d.g, d.step->axis); }});

  ops.define(Op::log_softmax, on_scores(), Defined{.family = Family::lanewise, .body = log_softmax, .usual_vjp = log_softmax_vjp});
}
// clang-format on

}  // namespace tensorcheck
