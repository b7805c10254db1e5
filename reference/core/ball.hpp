#pragma once

#include <tensorcheck/core/simd.hpp>

namespace tensorcheck {

/// The values that a right library may give for one element: those within `radius` of `mid`.
/// NaN and the infinities have radius 0. An infinite radius means undecided: any value passes.
/// A bool is a ball too: 1, 0, or 0.5 with radius 0.5 where a comparison may go either way.
///
/// `N` is `Real` for one ball, or `Doubles` for a block of four, which simd.hpp explains.
template <class N>
struct BallOf {
  using Number = N;
  using Truth = decltype(N() < N());

  /// Covers the relative error of a midpoint or a radius as we compute it. It is a 256th of a
  /// roundoff of float64, and for a block, which is never of that dtype, 2^-24 of one of float32.
  static constexpr double own_roundoff = num::digits<N> > 53 ? 0x1p-61 : 0x1p-48;

  N mid = 0;
  N radius = 0;
  Truth any_sign = false;  ///< Of an exact zero: whether 0.0 and -0.0 are both right.
  Truth or_nan = false;    ///< Of an infinity: whether NaN is right too.

  static BallOf undecided() { return {0, HUGE_VAL}; }
  static BallOf any_zero() { return {0, 0, true}; }

  friend BallOf select(const Truth& condition, const BallOf& yes, const BallOf& no) {
    if constexpr (std::same_as<Truth, bool>) return condition ? yes : no;
    return {num::select(condition, yes.mid, no.mid), num::select(condition, yes.radius, no.radius),
            (condition && yes.any_sign) || (!condition && no.any_sign),
            (condition && yes.or_nan) || (!condition && no.or_nan)};
  }

  /// The ball from `low` to `high`, a little wider for the rounding of this very computation.
  static BallOf between(const N& low, const N& high) {
    const N own_rounding = (own_roundoff / 2) * num::max(num::abs(low), num::abs(high));
    const BallOf spread{(low + high) * 0.5, ((high - low) * 0.5) + own_rounding};
    if (num::all(low != high && spread.is_finite())) return spread;
    return select(low == high, {low + 0, 0, low == 0},
                  select(spread.is_finite(), spread, undecided()));
  }

  [[nodiscard]] N low() const { return mid - radius; }
  [[nodiscard]] N high() const { return mid + radius; }
  [[nodiscard]] N magnitude() const { return num::abs(mid) + radius; }
  [[nodiscard]] N least_magnitude() const { return num::abs(mid) - radius; }

  [[nodiscard]] Truth is_exact() const { return radius == 0; }
  [[nodiscard]] Truth is(const N& value) const { return is_exact() && mid == value; }
  [[nodiscard]] Truth is_nan() const { return num::is_nan(mid); }
  [[nodiscard]] Truth is_undecided() const { return radius == HUGE_VAL; }
  [[nodiscard]] Truth is_finite() const { return magnitude() < HUGE_VAL; }
  [[nodiscard]] Truth may_be_zero() const { return num::abs(mid) <= radius; }
  [[nodiscard]] Truth has_known_sign() const { return !may_be_zero() || (is_exact() && !any_sign); }

  /// Too wide to count as a check, like a comparison that may go either way.
  [[nodiscard]] Truth is_too_wide() const { return radius >= 0.5 && 2 * radius >= num::abs(mid); }

  [[nodiscard]] Truth contains(const N& value) const {
    return (!is_exact() && num::abs(value - mid) <= radius) || identical(value, mid) ||
           is_undecided() || (any_sign && value == mid) || (or_nan && num::is_nan(value));
  }
};

using Ball = BallOf<Real>;
using Balls = BallOf<Doubles>;

/// The same ball, but if it is an exact zero then one of either sign.
template <class B = Ball>
B unsigned_zero(const B& x) {
  return select(x.is(0), B::any_zero(), x);
}

/// A ball that holds both.
template <class B = Ball>
B hull(const B& a, const B& b) {
  const auto are_finite = a.is_finite() && b.is_finite();
  const auto spread = [&] {
    return B::between(num::min(a.low(), b.low()), num::max(a.high(), b.high()));
  };
  if (num::all(are_finite && !a.is_exact())) return spread();
  const auto are_one = a.is_exact() && b.is_exact() && identical(a.mid, b.mid);
  const B either{a.mid, 0, a.any_sign || b.any_sign, a.or_nan || b.or_nan};
  if (num::all(are_one)) return either;
  return select(are_one, either, select(are_finite, spread(), B::undecided()));
}

/// A ball around `mid` that reaches each of `ends`.
template <class N>
BallOf<N> spanning(const N& mid, const std::same_as<N> auto&... ends) {
  N radius = 0;
  for (const N& end : {ends...}) {
    const N distance = num::abs(end - mid);
    radius =
        num::select(identical(end, mid), radius,
                    num::select(num::is_finite(distance), num::max(radius, distance), HUGE_VAL));
  }
  return select(radius < HUGE_VAL, BallOf<N>{mid, radius}, BallOf<N>::undecided());
}

/// A condition that certainly holds, may hold, or cannot.
template <class Truth>
auto truth(const Truth& certainly, const std::type_identity_t<Truth>& possibly) {
  using B = BallOf<decltype(num::select(certainly, 0, 0))>;
  const auto low = num::select(certainly, 0.5, 0), high = num::select(possibly, 0.5, 0);
  return B{high + low, high - low};
}

template <class B>
B is_nonzero(const B& x) {
  return truth(!x.may_be_zero(), !x.is(0));
}

template <class B>
B is_less(const B& a, const B& b, bool or_equal = false) {
  const auto is_open = a.is_undecided() || b.is_undecided();
  return or_equal ? truth(!is_open && a.high() <= b.low(), is_open || a.low() <= b.high())
                  : truth(!is_open && a.high() < b.low(), is_open || a.low() < b.high());
}

template <class B>
B both(const B& p, const B& q) {
  return truth(p.is(1) && q.is(1), !p.is(0) && !q.is(0));
}

template <class B>
B opposite(const B& p) {
  return truth(p.is(0), !p.is(1));
}

template <class B>
B is_equal(const B& a, const B& b) {
  return both(is_less(a, b, true), is_less(b, a, true));
}

/// Where the condition may go either way, both branches are right.
template <class B>
B choose(const B& condition, const B& yes, const B& no) {
  const B chosen = select(condition.mid != 0, yes, no);
  if (num::all(condition.is_exact())) return chosen;
  return select(condition.is_exact(), chosen, hull(yes, no));
}

template <class B>
B negated(const B& x) {
  return {-x.mid, x.radius, x.any_sign};
}

/// The larger of the two. NaN wins, and which of two zeros is the larger is left open.
template <class B>
B larger(const B& a, const B& b) {
  if (a.is_undecided() || b.is_undecided()) return B::undecided();
  const auto a_wins = a.is_nan() || a.low() > b.high(), b_wins = b.is_nan() || b.low() > a.high();
  if (num::all(a_wins || b_wins)) return select(a_wins, a, b);
  const B overlap = B::between(num::max(a.low(), b.low()), num::max(a.high(), b.high()));
  return select(a_wins, a,
                select(b_wins, b, select(a.is_exact() && b.is_exact(), hull(a, b), overlap)));
}

}  // namespace tensorcheck
