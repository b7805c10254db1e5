#pragma once

#include <cmath>

#include <tensorcheck/shape.hpp>

namespace tensorcheck {

/// The values that a right library may give for one element: those within `radius` of `mid`.
/// NaN and the infinities have radius 0. An infinite radius means undecided: any value passes.
/// A bool is a ball too: 1, 0, or 0.5 with radius 0.5 where a comparison may go either way.
struct Ball {
  Real mid = 0;
  Real radius = 0;
  bool any_sign = false;  ///< Of an exact zero: whether 0.0 and -0.0 are both right.
  bool or_nan = false;    ///< Of an infinity: whether NaN is right too.

  static Ball undecided() { return {0, infinity}; }
  static Ball any_zero() { return {0, 0, true}; }

  /// The ball from `low` to `high`, a little wider for the rounding of this very computation.
  static Ball between(Real low, Real high) {
    if (low == high) return low == 0 ? any_zero() : Ball{low};
    if (!std::isfinite(low) || !std::isfinite(high)) return undecided();
    const Real own_rounding = 0x1p-62L * std::max(std::abs(low), std::abs(high));
    return {(low + high) / 2, ((high - low) / 2) + own_rounding};
  }

  [[nodiscard]] Real low() const { return mid - radius; }
  [[nodiscard]] Real high() const { return mid + radius; }
  [[nodiscard]] Real magnitude() const { return std::abs(mid) + radius; }

  [[nodiscard]] bool is_exact() const { return radius == 0; }
  [[nodiscard]] bool is(Real value) const { return is_exact() && mid == value; }
  [[nodiscard]] bool is_nan() const { return std::isnan(mid); }
  [[nodiscard]] bool is_undecided() const { return radius == infinity; }
  [[nodiscard]] bool is_finite() const { return magnitude() < infinity; }
  [[nodiscard]] bool may_be_zero() const { return std::abs(mid) <= radius; }
  [[nodiscard]] bool has_known_sign() const { return is_exact() ? !any_sign : !may_be_zero(); }

  /// Too wide to count as a check, like a comparison that may go either way.
  [[nodiscard]] bool is_too_wide() const { return radius >= 0.5L && 2 * radius >= std::abs(mid); }

  [[nodiscard]] bool contains(Real value) const {
    if (is_undecided() || (or_nan && std::isnan(value))) return true;
    if (is_exact()) return any_sign ? value == mid : identical(value, mid);
    return std::abs(value - mid) <= radius;
  }
};

/// The same ball, but if it is an exact zero then one of either sign.
inline Ball unsigned_zero(const Ball& x) { return x.is(0) ? Ball::any_zero() : x; }

/// A ball that holds both.
inline Ball hull(const Ball& a, const Ball& b) {
  if (a.is_exact() && b.is_exact() && identical(a.mid, b.mid))
    return a.any_sign || a.or_nan ? a : b;
  if (!a.is_finite() || !b.is_finite()) return Ball::undecided();
  return Ball::between(std::min(a.low(), b.low()), std::max(a.high(), b.high()));
}

/// A condition that certainly holds, may hold, or cannot.
inline Ball truth(bool certainly, bool possibly) {
  if (certainly == possibly) return {certainly ? 1.0L : 0.0L};
  return {0.5L, 0.5L};
}

inline Ball is_nonzero(const Ball& x) { return truth(!x.may_be_zero(), !x.is(0)); }

inline Ball is_less(const Ball& a, const Ball& b, bool or_equal = false) {
  if (a.is_undecided() || b.is_undecided()) return truth(false, true);
  return or_equal ? truth(a.high() <= b.low(), a.low() <= b.high())
                  : truth(a.high() < b.low(), a.low() < b.high());
}

inline Ball both(const Ball& p, const Ball& q) {
  return truth(p.is(1) && q.is(1), !p.is(0) && !q.is(0));
}
inline Ball opposite(const Ball& p) { return truth(p.is(0), !p.is(1)); }
inline Ball is_equal(const Ball& a, const Ball& b) {
  return both(is_less(a, b, true), is_less(b, a, true));
}

/// Where the condition may go either way, both branches are right.
inline Ball choose(const Ball& condition, const Ball& yes, const Ball& no) {
  if (condition.is_exact()) return condition.mid != 0 ? yes : no;
  return hull(yes, no);
}

inline Ball negated(const Ball& x) { return {-x.mid, x.radius, x.any_sign}; }

/// The larger of the two. NaN wins, and which of two zeros is the larger is left open.
inline Ball larger(const Ball& a, const Ball& b) {
  if (a.is_undecided() || b.is_undecided()) return Ball::undecided();
  if (a.is_nan() || a.low() > b.high()) return a;
  if (b.is_nan() || b.low() > a.high()) return b;
  if (a.is_exact() && b.is_exact()) return hull(a, b);
  return Ball::between(std::max(a.low(), b.low()), std::max(a.high(), b.high()));
}

}  // namespace tensorcheck
