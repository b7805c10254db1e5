// The ops along one axis, whose result has the operand's shape. Rule L1.

#include <tensorcheck/engine.hpp>

#include "reference/ops/entry.hpp"

namespace tensorcheck {
namespace {

/// 1, within the error of the online softmax: at each element, it may scale its running sum by an
/// exponential. It does so in float32 at least.
Value rescalings(const Value& x, Index axis) {
  const DType dtype = x.dtype() == DType::float64 ? DType::float64 : DType::float32;
  const Real each = ((2 * x.engine->conventions().exp_ulps) + 2) * info(dtype).unit_roundoff;
  const Tensor one = Tensor::zeros(x.dtype(), {});
  *one.begin() = {1, std::expm1(static_cast<Real>(x.shape()[axis] - 1) * each)};
  return x.engine->hold(one);
}

Value softmax(const Step& step, std::span<const Value> operands) {
  const Value& x = operands[0];
  const Index axis = resolve_axis(step.axis, x.rank(), rule::bad_axes);
  if (x.tensor().size() == 0) return x;
  const Value top = max(detach(x), Axes{axis}, true);
  const Value e = exp(x - top);
  const Value total = sum(e, Axes{axis}, true);
  const auto online = [&] { return e / (total * rescalings(x, axis)); };
  const auto by_logsumexp = [&] {
    return exp(x - where(equal(top, HUGE_VAL), top, top + log(total)));
  };
  return any_of({[&] { return e / total; }, online, by_logsumexp});
}

Value softmax_vjp(const Vjp& d) {
  const Value weighted = d.g * d.y;
  const Value mean = sum(weighted, Axes{d.step->axis}, true);
  return any_of({[&] { return d.y * (d.g - mean); }, [&] { return weighted - (d.y * mean); }});
}

}  // namespace

void define_lanewise(OpTable& ops) {
  ops.define({.name = "softmax",
              .operands = {tensor("x", Domain::moderate)},
              .attributes = {Attribute::lane_axis},
              .dtypes = float_dtypes},
             Defined{.family = Family::lanewise, .body = softmax, .usual_vjp = softmax_vjp});
}

}  // namespace tensorcheck
