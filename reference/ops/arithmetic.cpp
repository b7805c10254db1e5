// The arithmetic of two operands.

#include "reference/ops/entry.hpp"

namespace tensorcheck {
namespace {

using namespace entries;

Ball divided_by_zero(A in) {
  const ZeroDivisor convention = in.conventions->integer_zero_divisor;
  if (convention == ZeroDivisor::refuses)
    throw Refusal(rule::zero_divisor, "an integer divisor is zero");
  if (convention == ZeroDivisor::undefined) throw Unspecified("an integer divisor is zero");
  return {0};
}

struct Division {
  Ball quotient;
  Ball remainder;
};

Division divide_integers(A in, WideInt a, WideInt b, bool floored) {
  if (b == 0) return {divided_by_zero(in), {0}};
  const WideInt quotient = (a / b) - (floored && a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
  if (in.integer(quotient).is_undecided()) throw Unspecified("an integer quotient overflows");
  return {in.integer(quotient), in.integer(a - (quotient * b))};
}

Ball integer_power(A in, WideInt base, WideInt exponent) {
  if (exponent < 0) throw Unspecified("an integer has a negative exponent");
  if (exponent == 0) return {1};
  const Ball root = integer_power(in, base, exponent / 2);
  const Ball square = root.is_exact() ? in.integer(wide(root) * wide(root)) : root;
  return exponent % 2 == 1 && square.is_exact() ? in.integer(wide(square) * base) : square;
}

Value divide_vjp(D d) {
  const Value &a = d.x[0], &b = d.x[1];
  if (d.wrt == 0) return d.g / b;
  return any_of({[&] { return -d.g * (d.y / b); }, [&] { return -(d.g / b) * d.y; },
                 [&] { return -(d.g * a) / (b * b); }, [&] { return -d.g * (a / (b * b)); }});
}

Value pow_vjp(D d) {
  const Value &base = d.x[0], &exponent = d.x[1];
  if (d.wrt == 0) {
    const Value lower = pow(base, exponent - 1);
    return any_of(
        {[&] { return d.g * (exponent * lower); }, [&] { return (d.g * exponent) * lower; }});
  }
  const Value logarithm = log(base);
  return any_of({[&] { return d.g * (d.y * logarithm); }, [&] { return (d.g * d.y) * logarithm; }});
}

Value remainder_vjp(D d) {
  const Value &a = d.x[0], &b = d.x[1];
  if (d.wrt == 0) return d.g;
  const auto by_result = [&] { return d.g * ((d.y - a) / b); };
  if (d.conventions->remainder_sign == RemainderSign::dividend) return by_result();
  const auto fixed = [](const Value& x) { return is_differentiated(x) ? detach(x) : x; };
  const auto quotient = [&] { return floor_divide(fixed(a), fixed(b)); };
  // Where the divisor goes into the dividend exactly, the result jumps. Either side's slope will
  // do.
  const auto beside_a_jump = [&] {
    const Value at_jump = call(Op::logical_and, {equal(d.y, 0), call(Op::not_equal, {a, 0})});
    return -d.g * (quotient() - astype(at_jump, d.g.dtype()));
  };
  return any_of({by_result, [&] { return -d.g * quotient(); }, beside_a_jump});
}

}  // namespace

// clang-format off
void define_arithmetic(OpTable& ops) {
  const std::vector terms{tensor_or_scalar("a"), tensor_or_scalar("b")};
  const std::vector ratio{tensor_or_scalar("dividend"), tensor_or_scalar("divisor", Domain::divisor)};

  ops.define(Op::add, {.symbol = "+", .operands = terms, .dtypes = numeric_dtypes}, Elementwise{
      .dtype = promote::arithmetic,
      .value = [](A in, auto a, auto b) { return in.add(a, b); },
      .integers = [](A in, WideInt a, WideInt b) { return in.integer(a + b); },
      .vjp = [](D d) { return d.g; },
      .linear = true},
      {.algebra = Algebra::sum, .is_common = true});

  ops.define(Op::subtract, {.symbol = "-", .operands = terms, .dtypes = numeric_dtypes}, Elementwise{
      .dtype = promote::difference,
      .value = [](A in, auto a, auto b) { return in.add(a, negated(b)); },
      .integers = [](A in, WideInt a, WideInt b) { return in.integer(a - b); },
      .vjp = [](D d) { return d.wrt == 0 ? d.g : -d.g; },
      .linear = true},
      {.algebra = Algebra::difference});

  ops.define(Op::multiply, {.symbol = "*", .operands = terms, .dtypes = numeric_dtypes}, Elementwise{
      .dtype = promote::arithmetic,
      .value = [](A in, auto a, auto b) { return in.multiply(a, b); },
      .integers = [](A in, WideInt a, WideInt b) { return in.integer(a * b); },
      .vjp = [](D d) { return d.g * d.x[1 - d.wrt]; },
      .linear = true},
      {.algebra = Algebra::product, .is_common = true});

  ops.define(Op::divide, {.symbol = "/", .operands = ratio, .dtypes = numeric_dtypes}, Elementwise{
      .dtype = promote::quotient,
      .value = [](A in, auto a, auto b) { return in.divide(a, b); },
      .integers = [](A in, WideInt a, WideInt b) { return divide_integers(in, a, b, false).quotient; },
      .vjp = divide_vjp},
      {.algebra = Algebra::quotient, .written_out = [](S, Args x) { return x[0] * (1 / x[1]); }});

  ops.define(Op::pow, {.operands = {tensor_or_scalar("base", Domain::positive), tensor_or_scalar("exponent", Domain::exponent)},
              .dtypes = numeric_dtypes}, Elementwise{
      .dtype = promote::power,
      .value = [](A in, auto a, auto b) { return in.pow(a, b); },
      .integers = integer_power,
      .vjp = pow_vjp});

  ops.define(Op::remainder, {.operands = ratio, .dtypes = numeric_dtypes}, Elementwise{
      .dtype = promote::arithmetic,
      .value = [](A in, const Ball& a, const Ball& b) { return in.remainder(a, b); },
      .integers = [](A in, WideInt a, WideInt b) {
        return divide_integers(in, a, b, in.conventions->remainder_sign == RemainderSign::divisor).remainder; },
      .vjp = remainder_vjp},
      {.floors_quotient = true});

  ops.define(Op::floor_divide, {.operands = ratio, .dtypes = numeric_dtypes}, Elementwise{
      .dtype = promote::arithmetic,
      .value = [](A in, const Ball& a, const Ball& b) { return in.floor_divide(a, b); },
      .integers = [](A in, WideInt a, WideInt b) { return divide_integers(in, a, b, true).quotient; },
      .vjp = [](D) -> Value { throw Unspecified("the gradient of floor_divide is zero or an error"); }},
      {.floors_quotient = true, .longest_gradient = 0});
}
// clang-format on

}  // namespace tensorcheck
