// The two results of a division of floats with a whole quotient.

#include <tensorcheck/core/arithmetic.hpp>

namespace tensorcheck {
namespace {

Ball floor_of(const Ball& x) {
  return x.is_finite() ? Ball::between(std::floor(x.low()), std::floor(x.high())) : x;
}

}  // namespace

Ball Arithmetic::remainder(const Ball& a, const Ball& b) const {
  const bool floored = conventions->remainder_sign != RemainderSign::dividend;
  const Real truncated = ieee::fmod(a.mid, b.mid);
  const bool shifts = floored && truncated != 0 && (truncated < 0) != (b.mid < 0);
  if (a.is_exact() && b.is_exact()) {
    // A flushed subnormal has no sign to be corrected.
    if (shifts && !flushed({truncated}, dtype).is_exact()) return Ball::undecided();
    return unsigned_zero(shifts ? add({truncated}, b) : round({truncated}, true));
  }
  if (!a.is_finite() || !b.is_finite() || b.may_be_zero()) return Ball::undecided();
  const Real mid = shifts ? truncated + b.mid : truncated;
  const Real quotient = std::abs((a.mid - mid) / b.mid);
  const Ball result = round({mid, a.radius + (quotient * b.radius)}, false);
  const bool jumps = result.may_be_zero() || result.magnitude() >= std::abs(b.mid) - b.radius;
  return jumps ? Ball::undecided() : result;
}

Ball Arithmetic::floor_divide(const Ball& a, const Ball& b) const {
  // With an infinite operand the Array API allows both Python's result and IEEE's.
  if (std::isinf(a.mid) || std::isinf(b.mid)) return Ball::undecided();
  const Ball quotient = divide(a, b);
  if (!quotient.is_finite()) return quotient;
  // Python's own formula loses a unit past this size. A half type has float32 to take it in.
  const Real roundoff = info(is_half(dtype) ? DType::float32 : dtype).unit_roundoff;
  if (8 * roundoff * quotient.magnitude() > 1)
    return round({quotient.mid, quotient.radius + 1}, false, 2);
  if (conventions->floor_divide == FloorOf::rounded_quotient || !a.is_exact() || !b.is_exact())
    return floor_of(quotient);
  const Real rest = ieee::fmod(a.mid, b.mid);
  const bool below = rest != 0 && (rest < 0) != (b.mid < 0);
  return unsigned_zero(round({std::rint((a.mid - rest) / b.mid) - (below ? 1 : 0)}, true));
}

}  // namespace tensorcheck
