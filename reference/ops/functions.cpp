// The further mathematical functions of one operand.

#include <numbers>

#include "reference/ops/notation.hpp"

namespace tensorcheck {
namespace {

using namespace entries;

/// Below float64, the usual polynomial (Abramowitz and Stegun, 7.1.26) is right. It is off
/// by 1.5e-7, and as it ends in a difference from 1, its roundings are of that size wherever the
/// result lies.
constexpr auto error_function = []<class B>(A in, const B& x) -> B {
  const B result = in.increasing(ieee::erf, x, in.conventions->math_ulps);
  if (in.dtype == DType::float64 || !x.is_finite()) return result;
  return {result.mid, result.radius + 1.5e-7 + (12 * limits_of(DType::float32).unit_roundoff)};
};

constexpr auto inverse_root = []<class B>(A in, const B& x) {
  if (!x.has_known_sign()) return B::undecided();
  return negated(
      in.increasing([](auto each) { return -1 / ieee::sqrt(each); }, x, in.conventions->math_ulps));
};

/// For a function that rises in steps.
template <class B>
B stepwise(const auto& function, const B& x) {
  if (x.is_undecided()) return x;
  return select(x.is_exact(), B{function(x.mid), 0, x.any_sign},
                B::between(function(x.low()), function(x.high())));
}

constexpr auto sign_of = [](auto x) { return num::select(x > 0, 1, num::select(x < 0, -1, x)); };

Value reciprocal_vjp(D d) {
  const Value& x = d.x[0];
  return any_of({[&] { return -product(d.g, d.y, d.y); }, [&] { return -d.g / (x * x); },
                 [&] { return -d.g * (1 / (x * x)); }, [&] { return -d.g * (d.y / x); }});
}

Value rsqrt_vjp(D d) {
  const Value half = -0.5 * d.g;
  return any_of(
      {[&] { return product(half, d.y * d.y, d.y); }, [&] { return half * (d.y / d.x[0]); },
       [&] { return d.g * (-0.5 * (d.y / d.x[0])); }, [&] { return (half * d.y) / d.x[0]; },
       [&] { return -0.5 * product(d.g, d.y * d.y, d.y); }});
}

Value erf_vjp(D d) {
  const Value bell = exp(-(d.x[0] * d.x[0]));
  return any_of({[&] { return product(d.g, bell, 2 * std::numbers::inv_sqrtpi); },
                 [&] { return (d.g * bell) / (0.5 / std::numbers::inv_sqrtpi); }});
}

Value logarithm_vjp(D d, double log_of_base) {
  return any_of({[&] { return d.g / (d.x[0] * log_of_base); },
                 [&] { return (d.g / log_of_base) / d.x[0]; },
                 [&] { return (d.g / d.x[0]) / log_of_base; }});
}

/// An op that rounds to a whole number.
template <class Rounding>
Elementwise to_whole(Rounding /*unused*/) {
  return {.value = [](A, auto x) { return stepwise(Rounding(), x); },
          .vjp = no_slope,
          .leaves_unchanged = integer_dtypes};
}

Schema of_numbers() { return {.operands = {tensor("x")}, .dtypes = numeric_dtypes}; }

}  // namespace

// clang-format off
void define_functions(OpTable& ops) {
  ops.define(Op::reciprocal, of_floats(Domain::divisor), Elementwise{
      .value = [](A in, auto x) { return in.divide({1}, x); },
      .vjp = reciprocal_vjp},
      {.written_out = [](S, Args x) { return 1 / x[0]; }});

  ops.define(Op::square, of_numbers(), Elementwise{
      .dtype = promote::arithmetic,
      .value = [](A in, auto x) { return in.multiply(x, x); },
      .integers = [](A in, WideInt a, WideInt) { return in.integer(a * a); },
      .vjp = [](D d) { return product(d.g, d.x[0], 2); }},
      {.written_out = [](S, Args x) { return any_of({[&] { return x[0] * x[0]; }, [&] { return pow(x[0], 2); }}); }});

  ops.define(Op::rsqrt, of_floats(Domain::positive), Elementwise{.value = inverse_root, .vjp = rsqrt_vjp},
      {.written_out = [](S, Args x) { return 1 / sqrt(x[0]); }});

  ops.define(Op::expm1, of_floats(Domain::moderate), Elementwise{
      .value = [](A in, auto x) { return in.increasing(ieee::expm1, x, in.conventions->math_ulps); },
      .vjp = [](D d) { return any_of({[&] { return d.g * (d.y + 1); }, [&] { return d.g * exp(d.x[0]); }}); }});

  ops.define(Op::log1p, of_floats(Domain::increment), Elementwise{
      .value = [](A in, auto x) { return in.increasing(ieee::log1p, x, in.conventions->math_ulps); },
      .vjp = [](D d) { return d.g / (1 + d.x[0]); }});

  ops.define(Op::log2, of_floats(Domain::positive), Elementwise{
      .value = [](A in, auto x) { return in.increasing(ieee::log2, x, in.conventions->math_ulps); },
      .vjp = [](D d) { return logarithm_vjp(d, std::numbers::ln2); }});

  ops.define(Op::log10, of_floats(Domain::positive), Elementwise{
      .value = [](A in, auto x) { return in.increasing(ieee::log10, x, in.conventions->math_ulps); },
      .vjp = [](D d) { return logarithm_vjp(d, std::numbers::ln10); }});

  ops.define(Op::erf, of_floats(Domain::moderate), Elementwise{.value = error_function, .vjp = erf_vjp});

  ops.define(Op::sign, of_numbers(), Elementwise{
      .value = [](A, auto x) { return unsigned_zero(stepwise(sign_of, x)); },
      .vjp = no_slope});

  ops.define(Op::floor, of_numbers(), to_whole([](auto x) { return num::floor(x); }));
  ops.define(Op::ceil,  of_numbers(), to_whole([](auto x) { return -num::floor(-x); }));
  ops.define(Op::trunc, of_numbers(), to_whole([](auto x) { return num::trunc(x); }));
  ops.define(Op::round, of_numbers(), to_whole([](auto x) { return num::nearbyint(x); }));

  ops.define(Op::isnan, of_numbers(), Elementwise{
      .gives = DType::boolean,
      .value = [](A in, auto x) { return truth(x.is_nan(), x.is_nan() || (is_float(in.dtype) && x.is_undecided())); }});

  ops.define(Op::isinf, of_numbers(), Elementwise{
      .gives = DType::boolean,
      .value = [](A in, auto x) { return truth(num::is_infinite(x.mid), num::is_infinite(x.mid) || (is_float(in.dtype) && x.is_undecided())); }});

  ops.define(Op::isfinite, of_numbers(), Elementwise{
      .gives = DType::boolean,
      .value = [](A in, auto x) { return truth(num::is_finite(x.mid) && !(is_float(in.dtype) && x.is_undecided()), num::is_finite(x.mid)); }});

  ops.define(Op::logical_not, {.operands = {{.name = "x", .domain = Domain::tied, .use = Operand::Use::truth}}}, Elementwise{
      .gives = DType::boolean,
      .value = [](A, auto x) { return opposite(x); }});
}
// clang-format on

}  // namespace tensorcheck
