// The ops on the bits of integers, and on the sign and the last bit of floats.

#include "reference/ops/notation.hpp"

namespace tensorcheck {
namespace {

using namespace entries;

/// No bit of these can overflow, whatever arithmetic does.
Ball bits_of(A in, WideInt value) {
  return {static_cast<Real>(in.dtype == DType::boolean ? value & 1 : wrapped(in.dtype, value))};
}

/// C leaves a shift by the dtype's width or more undefined, and the Array API a negative one.
bool is_a_shift(A in, WideInt count) {
  return count >= 0 && count < 8 * WideInt{info(in.dtype).bytes};
}

Ball shifted_left(A in, WideInt x, WideInt count) {
  return is_a_shift(in, count) ? in.integer(x * (WideInt{1} << count)) : Ball::undecided();
}

Ball shifted_right(A in, WideInt x, WideInt count) {
  return is_a_shift(in, count) ? in.integer(x >> count) : Ball::undecided();
}

/// A case does not say which sign a NaN has.
constexpr auto has_sign_bit = []<class B>(A in, const B& x) {
  const auto is_open = x.is_nan() || !has_sure_sign(in, x);
  const auto is_set = x.mid < 0 || identical(x.mid, typename B::Number(-0.0));
  return truth(is_set && !is_open, is_set || is_open);
};

constexpr auto with_sign_of = []<class B>(A in, const B& x, const B& source) {
  const B size{num::abs(x.mid), x.radius};
  return choose(has_sign_bit(in, source), negated(size), size);
};

/// The value of the dtype that follows a finite `x`.
Real next_above(DType dtype, Real x) {
  const DTypeInfo& format = info(dtype);
  const Real size = num::binade(std::abs(x));
  const Real spacing = size * format.unit_roundoff * (x == -size ? 1 : 2);
  const Real next = x + std::max(spacing, format.smallest_subnormal());
  if (next > format.highest) return infinity;
  return next == 0 ? -0.0L : next;
}

Ball next_after(A in, const Ball& x, const Ball& target) {
  if (x.is_nan() || target.is_nan()) return {not_a_number};
  if (is_equal(x, target).is(1)) return hull(target, target.is(0) ? Ball::any_zero() : target);
  if (x.is_undecided() || target.is_undecided()) return Ball::undecided();
  const auto up = [&](const Ball& from) {
    if (from.mid == -infinity) return Ball{info(in.dtype).lowest};
    return in.flushed(Ball{next_above(in.dtype, from.mid)}, in.dtype);
  };
  // Only a value that the library has stored has a neighbour that we can name.
  if (x.is_exact() && holds(in.dtype, x.mid)) {
    if (is_less(x, target).is(1)) return up(x);
    if (is_less(target, x).is(1)) return negated(up(negated(x)));
  }
  return in.round(x, false, 2);
}

Value copysign_vjp(D d) {
  if (d.wrt == 1) return no_slope(d);
  const Value& x = d.x[0];
  const Value g = where(of(Op::signbit, d.x[1]), -d.g, d.g);
  const auto by_sign = [&] {
    return any_between([&] { return where(x >= 0, g, -g); }, [&] { return where(x > 0, g, -g); });
  };
  const auto by_quotient = [&] {
    const Value is_zero = equal(x, 0);
    return where(is_zero, 0, d.g * (d.y / where(is_zero, 1, x)));
  };
  return any_of({by_quotient, by_sign});
}

Schema on_bits(std::vector<Operand> operands, DTypeSet dtypes) {
  return {.operands = std::move(operands), .dtypes = dtypes};
}

}  // namespace

// clang-format off
void define_bits(OpTable& ops) {
  const std::vector two{tensor_or_scalar("a"), tensor_or_scalar("b")};
  const Schema bitwise = on_bits(two, integer_dtypes | DTypeSet{DType::boolean});
  const Schema shift = on_bits({tensor_or_scalar("x"), tensor_or_scalar("count", Domain::shift)}, integer_dtypes);
  using W = WideInt;

  ops.define(Op::bitwise_and, bitwise, Elementwise{.dtype = promote::arithmetic, .integers = [](A in, W a, W b) { return bits_of(in, a & b); }});
  ops.define(Op::bitwise_or,  bitwise, Elementwise{.dtype = promote::arithmetic, .integers = [](A in, W a, W b) { return bits_of(in, a | b); }});
  ops.define(Op::bitwise_xor, bitwise, Elementwise{.dtype = promote::arithmetic, .integers = [](A in, W a, W b) { return bits_of(in, a ^ b); }});
  ops.define(Op::bitwise_invert, on_bits({tensor("x")}, bitwise.dtypes),
             Elementwise{.dtype = promote::arithmetic, .integers = [](A in, W a, W) { return bits_of(in, ~a); }});
  ops.define(Op::bitwise_left_shift,  shift, Elementwise{.dtype = promote::arithmetic, .integers = shifted_left});
  ops.define(Op::bitwise_right_shift, shift, Elementwise{.dtype = promote::arithmetic, .integers = shifted_right});

  ops.define(Op::signbit, of_floats(Domain::any), Elementwise{.gives = DType::boolean, .value = has_sign_bit});
  ops.define(Op::copysign, on_bits(two, float_dtypes), Elementwise{.value = with_sign_of, .vjp = copysign_vjp});

  ops.define(Op::nextafter, on_bits(two, float_dtypes), Elementwise{
      .value = [](A in, const Ball& x, const Ball& target) { return next_after(in, x, target); },
      .vjp = [](D) -> Value { throw Unspecified("the gradient of nextafter is one or an error"); }},
      {.longest_gradient = 0});
}
// clang-format on

}  // namespace tensorcheck
