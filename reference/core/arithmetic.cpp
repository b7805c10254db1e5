#include <tensorcheck/core/arithmetic.hpp>
#include <tensorcheck/core/special.hpp>

namespace tensorcheck {
namespace {

/// Covers the rounding of our own midpoints and radii.
constexpr Real own_roundoff = 0x1p-61L;

/// Whether the significand of `x` fits in `Bits` bits, by Veltkamp's splitting.
template <int Bits>
bool fits_in(Real x) {
  constexpr Real splitter = (2 / std::numeric_limits<Real>::epsilon() / (1ULL << Bits)) + 1;
  const Real scaled = x * splitter;
  return scaled - (scaled - x) == x;
}

bool is_power_of_two(Real x) { return fits_in<1>(x); }

bool product_is_exact(Real a, Real b) {
  return (fits_in<32>(a) && fits_in<32>(b)) || is_power_of_two(a) || is_power_of_two(b);
}

bool sum_is_exact(Real a, Real b) { return (a + b) - a == b && (a + b) - b == a; }

/// A ball around `mid` that reaches each of `ends`.
Ball spanning(Real mid, std::initializer_list<Real> ends) {
  Ball result{mid};
  for (const Real end : ends) {
    if (identical(end, mid)) continue;
    if (!std::isfinite(end) || !std::isfinite(mid)) return Ball::undecided();
    result.radius = std::max(result.radius, std::abs(end - mid));
  }
  return result;
}

Ball floor_of(const Ball& x) {
  return x.is_finite() ? Ball::between(std::floor(x.low()), std::floor(x.high())) : x;
}

/// The value modulo 2^bits, in the range of the integer dtype.
Ball wrapped(DType dtype, WideInt value) {
  const auto lowest = static_cast<std::int64_t>(info(dtype).lowest);
  const WideInt mask = (WideInt{1} << (8 * info(dtype).bytes)) - 1;
  return {static_cast<Real>(static_cast<std::int64_t>(((value - lowest) & mask) + lowest))};
}

/// The absolute error of a result too small to be normal: all of it if subnormals are flushed to
/// zero, and otherwise half their spacing.
Real underflow_error(const Arithmetic& arithmetic) {
  const DTypeInfo& format = info(arithmetic.dtype);
  const bool flushed = arithmetic.conventions->subnormals == Subnormals::flushed;
  return flushed ? format.smallest_normal : 0.51L * format.smallest_subnormal();
}

/// `x`, or also zero if it may be a subnormal that the library flushes.
Ball flushed(const Arithmetic& arithmetic, const Ball& x, DType dtype) {
  const bool may_flush = arithmetic.conventions->subnormals == Subnormals::flushed &&
                         !x.may_be_zero() &&
                         std::abs(x.mid) - x.radius < info(dtype).smallest_normal;
  return may_flush ? hull(x, Ball{0}) : x;
}

/// Our own midpoint overflowed, which proves nothing about a library that never stores this result.
bool leaves_our_range(const Arithmetic& arithmetic, Real mid, bool special) {
  return arithmetic.may(Liberty::unrounded) && std::isinf(mid) && !special;
}

}  // namespace

Ball Arithmetic::round(Ball x, bool exact, Real units) const {
  if (!x.is_finite())
    return std::isfinite(x.mid) ? Ball::undecided() : Ball{x.mid, 0, false, x.or_nan};
  if (exact && x.is(0)) return may(Liberty::unrounded) ? Ball::any_zero() : x;
  if (exact && x.is_exact() && !may(Liberty::own_formula) && holds(dtype, x.mid))
    return flushed(*this, x, dtype);

  const DTypeInfo& format = info(dtype);
  if (may(Liberty::own_formula)) units *= 2;
  const Real error = ((units * format.unit_roundoff) + own_roundoff) * x.magnitude();
  const Ball result{x.mid, x.radius + error + (units * underflow_error(*this))};
  if (result.magnitude() <= format.highest) return result;
  const bool must_overflow =
      !may(Liberty::unrounded) && std::abs(x.mid) - result.radius > format.highest;
  return must_overflow ? Ball{std::copysign(infinity, x.mid)} : Ball::undecided();
}

Ball Arithmetic::integer(WideInt value) const {
  const Ball result = wrapped(dtype, value);
  const bool undefined =
      wide(result) != value && conventions->integer_overflow == IntegerOverflow::undefined;
  return undefined ? Ball::undecided() : result;
}

Ball Arithmetic::convert(const Ball& x, DType from) const {
  if (from == dtype) return x;
  if (dtype == DType::boolean) return is_nonzero(flushed(*this, x, from));
  if (is_float(dtype)) return round(flushed(*this, x, from), true);
  if (!is_float(from)) return x.is_exact() ? wrapped(dtype, wide(x)) : Ball::undecided();
  const Real low = std::trunc(x.low()) + 0;
  const Real high = std::trunc(x.high()) + 0;
  return holds(dtype, low) && holds(dtype, high) ? Ball::between(low, high) : Ball::undecided();
}

Ball Arithmetic::operand(const Ball& x, DType from) const {
  if (x.or_nan) return Ball::undecided();
  if (from == dtype) return flushed(*this, x, dtype);
  return x.is(0) && is_float(dtype) ? x : unrounded().convert(x, from);
}

// Where subnormals are flushed, one compares as zero and may still be the operand that is returned.
Ball Arithmetic::maximum(const Ball& a, const Ball& b) const {
  const bool may_tie = conventions->subnormals == Subnormals::flushed && is_float(dtype) &&
                       a.may_be_zero() && b.may_be_zero();
  if (!may_tie) return larger(a, b);
  return hull(larger(a, b), {std::max(std::min(a.low(), b.low()), -info(dtype).smallest_normal)});
}

Ball Arithmetic::add(const Ball& a, const Ball& b) const {
  if (a.is_undecided() || b.is_undecided()) return Ball::undecided();
  const bool any_sign = a.is(0) && b.is(0) && (a.any_sign || b.any_sign);
  return round({a.mid + b.mid, a.radius + b.radius, any_sign}, sum_is_exact(a.mid, b.mid));
}

Ball Arithmetic::multiply(const Ball& a, const Ball& b) const {
  if (a.is_undecided() || b.is_undecided()) return Ball::undecided();
  const Real mid = a.mid * b.mid;
  const bool known_sign = a.has_known_sign() && b.has_known_sign();
  if (!a.is_finite() || !b.is_finite()) {
    const bool settled =
        may(Liberty::unrounded) ? !a.may_be_zero() && !b.may_be_zero() : known_sign;
    return settled ? Ball{mid} : Ball::undecided();
  }
  if (a.is(0) || b.is(0)) return round({mid, 0, !known_sign}, true);
  const Real radius = (std::abs(a.mid) * b.radius) + (b.magnitude() * a.radius);
  return round({mid, radius}, radius == 0 && product_is_exact(a.mid, b.mid));
}

// Libraries may multiply by the reciprocal: two roundings, and an overflow of its own.
Ball Arithmetic::divide(const Ball& a, const Ball& b) const {
  if (a.is_undecided() || !b.has_known_sign()) return Ball::undecided();
  const Real mid = a.mid / b.mid;
  if (b.is(0)) return a.has_known_sign() ? Ball{mid} : Ball::undecided();
  if (!b.is_finite()) return {mid, 0, mid == 0 && !a.has_known_sign()};

  const Real least = std::abs(b.mid) - b.radius;
  const bool tiny_reciprocal = b.magnitude() * info(dtype).smallest_normal > 1;
  if (least * info(dtype).highest < 1.01L) return Ball::undecided();
  if (!a.is_finite()) return tiny_reciprocal ? Ball::undecided() : Ball{mid};
  if (a.is(0)) return round({mid, 0, a.any_sign}, true);

  Real radius = (a.radius + (std::abs(mid) * b.radius)) / least;
  if (tiny_reciprocal) radius += a.magnitude() * underflow_error(*this);
  return round({mid, radius}, is_power_of_two(b.mid), 2.02L);
}

Ball Arithmetic::pow(const Ball& base, const Ball& exponent) const {
  const Real mid = ieee::pow(base.mid, exponent.mid);
  const Real units = 2 * conventions->pow_ulps;
  if (base.is_undecided() || exponent.is_undecided()) return Ball::undecided();
  if (exponent.is(0) || base.is(1)) return {1};
  if (base.is_exact() && exponent.is_exact()) {
    if (base.any_sign) return hull({mid}, {ieee::pow(-base.mid, exponent.mid)});
    const bool special = base.is(0) || !base.is_finite() || !exponent.is_finite();
    return leaves_our_range(*this, mid, special) ? Ball::undecided() : round({mid}, special, units);
  }
  const bool may_be_one = exponent.may_be_zero() || base.contains(1);
  if (may_be_one && (base.is_nan() || exponent.is_nan())) return Ball::undecided();
  // Elsewhere it is monotonic in each operand, so the extremes lie at the corners or at base 0.
  const bool whole = exponent.is_exact() && exponent.mid == std::rint(exponent.mid);
  if (base.low() <= 0 && !whole && !base.is(0)) return Ball::undecided();
  if (base.may_be_zero() && exponent.low() <= 0) return Ball::undecided();
  if (leaves_our_range(*this, mid, !base.is_finite() || !exponent.is_finite()))
    return Ball::undecided();
  const Ball result =
      spanning(mid, {ieee::pow(base.low(), exponent.low()), ieee::pow(base.low(), exponent.high()),
                     ieee::pow(base.high(), exponent.low()),
                     ieee::pow(base.high(), exponent.high()), base.may_be_zero() ? 0 : mid});
  return round(result, false, units);
}

Ball Arithmetic::remainder(const Ball& a, const Ball& b) const {
  const bool floored = conventions->remainder_sign != RemainderSign::dividend;
  const Real truncated = ieee::fmod(a.mid, b.mid);
  const bool shifts = floored && truncated != 0 && (truncated < 0) != (b.mid < 0);
  if (a.is_exact() && b.is_exact()) {
    // A flushed subnormal has no sign to be corrected.
    if (shifts && !flushed(*this, {truncated}, dtype).is_exact()) return Ball::undecided();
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

Ball Arithmetic::sqrt(const Ball& x) const {
  const Real root = ieee::sqrt(x.mid);
  const bool is_square = x.is_exact() && fits_in<32>(root) && root * root == x.mid;
  if (is_square && conventions->sqrt_ulps <= 0.5) return round({root, 0, x.any_sign}, true);
  return increasing(ieee::sqrt, x, std::max(0.5, conventions->sqrt_ulps));
}

Ball Arithmetic::increasing(Real (*function)(Real), const Ball& x, double ulps) const {
  if (x.is_undecided()) return x;
  const Real mid = function(x.mid);
  const Real units = std::max(1.0, 2 * ulps);
  if (leaves_our_range(*this, mid, x.may_be_zero() || !x.is_finite())) return Ball::undecided();
  if (!x.is_exact())
    return round(spanning(mid, {function(x.low()), function(x.high())}), false, units);
  // The standards fix the results at zero and infinity, and log(1).
  const bool special = x.is(0) || !x.is_finite() || (x.is(1) && mid == 0);
  return round({mid, 0, mid == 0 && x.any_sign}, special, units);
}

Arithmetic Arithmetic::accumulator() const {
  const bool widens = is_half(dtype) && conventions->half_accumulator == HalfAccumulator::float32;
  return widens ? in(DType::float32) : *this;
}

}  // namespace tensorcheck
