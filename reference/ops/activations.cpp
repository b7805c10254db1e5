// The activations, and logaddexp.

#include <numbers>

#include "reference/ops/notation.hpp"

namespace tensorcheck {
namespace {

using namespace entries;

/// An exponential, a sum and a division. Where that exponential overflows, the usual formula gives
/// 0 for what lies below the smallest normal number.
constexpr auto sigmoid = []<class B>(A in, const B& x) {
  const auto logistic = [](auto each) { return 1 / (1 + ieee::exp(-each)); };
  const double ulps = std::max(in.conventions->exp_ulps + 2, in.conventions->math_ulps);
  const B result = in.increasing(logistic, x, ulps);
  const auto may_vanish = result.low() < limits_of(in.dtype).smallest_normal && x.is_finite();
  return may_vanish ? hull(result, {0}) : result;
};

Value relu_vjp(D d) {
  return any_of(
      {[&] { return where(d.x[0] > 0, d.g, 0); }, [&] { return where(d.x[0] >= 0, d.g, 0); }});
}

Value silu_vjp(D d) {
  const Value& x = d.x[0];
  const Value s = of(Op::sigmoid, x);
  return any_of({[&] { return product(d.g, s, 1 + (x * (1 - s))); },
                 [&] { return d.g * (d.y + (s * (1 - d.y))); }});
}

/// Twice the normal distribution's share below x.
Value twice_phi(const Value& x) { return 1 + of(Op::erf, x / std::numbers::sqrt2); }

Value gelu_vjp(D d) {
  const Value& x = d.x[0];
  const Value density = exp(-0.5 * (x * x)) / (std::numbers::sqrt2 / std::numbers::inv_sqrtpi);
  return d.g * ((0.5 * twice_phi(x)) + (x * density));
}

Value logaddexp(S /*unused*/, Args x) {
  const Value top = maximum(x[0], x[1]);
  const Value lesser = exp(-abs(x[0] - x[1]));
  const Value finite =
      any_of({[&] { return top + of(Op::log1p, lesser); }, [&] { return top + log(1 + lesser); }});
  return where(equal(abs(top), HUGE_VAL), top, finite);
}

Value logaddexp_vjp(D d) {
  const Value &own = d.x[d.wrt], &other = d.x[1 - d.wrt];
  const auto share = [&](const Value& of_one, const Value& of_other) {
    return of(Op::sigmoid, of_one - of_other);
  };
  return any_of({[&] { return d.g * exp(own - d.y); }, [&] { return d.g * share(own, other); },
                 [&] { return d.g * (1 - share(other, own)); }});
}

/// Past this, PyTorch's softplus is x itself.
constexpr double linear_from = 20;

Value softplus(S /*unused*/, Args x) {
  const Value smooth = call(Op::logaddexp, {x[0], 0});
  const auto with_threshold = [&] {
    return where(x[0] > linear_from, x[0], of(Op::log1p, exp(minimum(x[0], linear_from))));
  };
  return any_of({[&] { return Value(smooth); }, with_threshold});
}

Value softplus_vjp(D d) {
  const Value growth = exp(where(d.x[0] > linear_from, 0, d.x[0]));
  return where(d.x[0] > linear_from, d.g, (d.g * growth) / (growth + 1));
}

}  // namespace

// clang-format off
void define_activations(OpTable& ops) {
  ops.define(Op::sigmoid, of_floats(Domain::moderate), Elementwise{
      .value = sigmoid,
      .vjp = [](D d) { return product(d.g, d.y, 1 - d.y); }},
      {.written_out = [](S, Args x) { return 1 / (1 + exp(-x[0])); }});

  ops.define(Op::relu, {.operands = {tensor("x")}, .dtypes = numeric_dtypes}, Elementwise{
      .value = [](A in, auto x) { return unsigned_zero(in.maximum(x, {0})); },
      .vjp = relu_vjp},
      {.written_out = [](S, Args x) { return any_of({[&] { return maximum(x[0], 0); }, [&] { return where(x[0] < 0, 0, x[0]); }}); }});

  ops.define(Op::silu, of_floats(Domain::moderate), Defined{
      .family = Family::elementwise,
      .body = [](S, Args x) { return x[0] * of(Op::sigmoid, x[0]); },
      .usual_vjp = silu_vjp});

  ops.define(Op::gelu, of_floats(Domain::moderate), Defined{
      .family = Family::elementwise,
      .body = [](S, Args x) { return product(x[0], twice_phi(x[0]), 0.5); },
      .usual_vjp = gelu_vjp});

  const Operand term = tensor_or_scalar("x", Domain::moderate);
  ops.define(Op::logaddexp, {.operands = {term, term}, .dtypes = float_dtypes}, Defined{
      .family = Family::elementwise,
      .body = logaddexp,
      .usual_vjp = logaddexp_vjp,
      .body_has_vjp = false});  // Its kinks cancel.

  ops.define(Op::softplus, of_floats(Domain::moderate), Defined{
      .family = Family::elementwise,
      .body = softplus,
      .usual_vjp = softplus_vjp});
}
// clang-format on

}  // namespace tensorcheck
