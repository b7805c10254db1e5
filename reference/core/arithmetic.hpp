// Arithmetic on balls. Each operation widens the radius by its own rounding, unless it can prove
// that there is none. Midpoints are never rounded to the dtype, so fused and wider intermediates
// stay inside.
//
// In float32, 1 + 2 is the exact ball 3. But 1 / 3 is the ball around the true third, with a radius
// of about two roundoffs, and whatever is computed from it carries that radius on.
//
// `B` is `Ball`, or `Balls` for four at once. Where ordinary values often fall on both sides of a
// condition, a formula takes `select` and not `if`, so that a block does not diverge.
#pragma once

#include <tensorcheck/conventions.hpp>
#include <tensorcheck/core/ball.hpp>
#include <tensorcheck/core/exactness.hpp>
#include <tensorcheck/core/liberties.hpp>
#include <tensorcheck/core/random_rounding.hpp>
#include <tensorcheck/core/special.hpp>

namespace tensorcheck {

/// Holds the product of two int64.
__extension__ using WideInt = __int128;

inline WideInt wide(const Ball& exact_integer) {
  return static_cast<std::int64_t>(exact_integer.mid);
}

/// Calls a function that takes single balls only. A block that comes to it diverges.
template <class B>
B one_at_a_time(const auto& function, const auto&... arguments) {
  if constexpr (std::same_as<B, Ball>) {
    return function(arguments...);
  } else {
    simd::diverged = true;
    return {};
  }
}

/// The value modulo 2^bits, in the range of the integer dtype.
inline std::int64_t wrapped(DType dtype, WideInt value) {
  const unsigned spare = 64 - (8 * info(dtype).bytes);
  const std::uint64_t high = static_cast<std::uint64_t>(value) << spare;
  return dtype <= DType::uint8 ? static_cast<std::int64_t>(high >> spare)
                               : static_cast<std::int64_t>(high) >> spare;
}

/// The operations of one dtype, as a library with these conventions and liberties may round them.
struct Arithmetic {
  const Conventions* conventions;
  DType dtype = DType::float64;
  Liberties liberties;
  /// In a sample, each rounding moves the midpoint in place of widening the radius.
  std::optional<RandomRounding> sample;

  [[nodiscard]] bool may(Liberty liberty) const { return liberties.contains(liberty); }
  [[nodiscard]] bool flushes() const { return conventions->subnormals != Subnormals::kept; }
  [[nodiscard]] Arithmetic in(DType other) const { return {conventions, other, liberties, sample}; }
  /// For a value that the library need not store.
  [[nodiscard]] Arithmetic unrounded() const {
    return {conventions, dtype, liberties | Liberties{Liberty::unrounded}, sample};
  }
  /// The arithmetic within a reduction, which for a half type may be float32's.
  [[nodiscard]] Arithmetic accumulator() const {
    const bool widens = is_half(dtype) && conventions->half_accumulator == HalfAccumulator::float32;
    return widens ? in(DType::float32) : *this;
  }

  /// How far `count` like errors add up: all the way in a bound, and as a random walk in a sample.
  [[nodiscard]] double added_up(Index count) const {
    return sample ? std::sqrt(static_cast<double>(count)) : static_cast<double>(count);
  }

  // Rounding and conversion.

  /// The absolute error of a result too small to be normal: all of it if subnormals are flushed to
  /// zero, and otherwise half their spacing.
  template <class N>
  [[nodiscard]] N underflow_error() const {
    const DTypeLimits& limits = limits_of(dtype);
    // Here and below a branch would keep the compiler from taking this out of a loop.
    return N(limits.smallest_normal) * std::max<double>(flushes(), 1.02 * limits.unit_roundoff);
  }

  /// The error of `count` results that are each off by `units` unit roundoffs, and whose magnitudes
  /// add up to `size`.
  template <class N>
  [[nodiscard]] N rounding_error(const N& size, double units = 1, const N& count = 1) const {
    units *= 1 + static_cast<int>(may(Liberty::own_formula));
    return (((units * limits_of(dtype).unit_roundoff) + BallOf<N>::own_roundoff) * size) +
           (count * units * underflow_error<N>());
  }

  /// `x`, or also zero if it may be a subnormal of its dtype that the library flushes.
  template <class B = Ball>
  [[nodiscard]] B flushed(const B& x, DType own) const {
    if (!flushes()) return x;
    const auto may_flush = !x.may_be_zero() && x.least_magnitude() < limits_of(own).smallest_normal;
    if (!num::any(may_flush)) return x;
    if (sample) return select(sample->flushes() && may_flush, B{0}, x);
    return select(may_flush, hull(x, B{0}), x);
  }

  /// Whether a library must give this value, if it is the true result.
  template <class N>
  [[nodiscard]] auto may_be_exact(const N& value) const {
    // A sample rounds all but powers of two, so that the luck of one formula does not count.
    if (sample) return value == 0 || (is_power_of_two(value) && holds(dtype, value));
    return value == 0 || (!may(Liberty::own_formula) && holds(dtype, value));
  }

  /// `x` after an error of `units` unit roundoffs.
  template <class B>
  [[nodiscard]] B widened(const B& x, double units = 1) const {
    if (sample) return {sample->rounded(dtype, x.mid, units), x.radius};
    return {x.mid, x.radius + rounding_error(x.magnitude(), units)};
  }

  /// Whether that is all there is to say of a result: it stays in range, and is surely rounded.
  template <class B>
  [[nodiscard]] bool is_ordinary(const B& x, double units = 1) const {
    const auto in_range = widened(x, units).magnitude() <= limits_of(dtype).highest;
    return num::all(in_range && x.radius > 0) ||
           num::all(in_range && (x.radius > 0 || !may_be_exact(x.mid)));
  }

  /// Any `x` after that error, or without it. `exact` says that its midpoint is the true result.
  template <class B = Ball>
  [[nodiscard]] B round(const B& x, B::Truth exact, double units = 1) const {
    if (is_ordinary(x, units)) return widened(x, units);
    if (!x.is_finite())
      return select(num::is_finite(x.mid), B::undecided(), B{x.mid, 0, false, x.or_nan});
    const auto is_kept = exact && x.is_exact() && may_be_exact(x.mid);
    const B kept = flushed(may(Liberty::unrounded) ? unsigned_zero(x) : x, dtype);
    if (num::all(is_kept)) return kept;

    const B result = widened(x, units);
    const double highest = limits_of(dtype).highest;
    if (is_kept || result.magnitude() <= highest) return select(is_kept, kept, result);
    const auto must_overflow = !may(Liberty::unrounded) && result.least_magnitude() > highest;
    return select(must_overflow, B{x.mid * HUGE_VAL}, B::undecided());
  }

  /// An exact integer result. Out of range it wraps, or is undecided where overflow is undefined.
  [[nodiscard]] Ball integer(WideInt value) const {
    const std::int64_t result = wrapped(dtype, value);
    const bool undefined =
        result != value && conventions->integer_overflow == IntegerOverflow::undefined;
    return undefined ? Ball::undecided() : Ball{static_cast<Real>(result)};
  }

  /// `x` stored in this dtype. A float is truncated to an integer, and undecided if it is too
  /// large. An integer wraps.
  template <class B = Ball>
  [[nodiscard]] B convert(const B& x, DType from) const {
    if (from == dtype) return x;
    if (dtype == DType::boolean) return is_nonzero(flushed(x, from));
    if (is_float(dtype)) return round(flushed(x, from), true);
    if (is_float(from)) {
      const auto low = num::trunc(x.low()) + 0, high = num::trunc(x.high()) + 0;
      return select(holds(dtype, low) && holds(dtype, high), B::between(low, high), B::undecided());
    }
    if (!x.is_exact()) return B::undecided();
    if (holds(dtype, x.mid)) return {x.mid + 0};
    return one_at_a_time<B>(
        [&](const Ball& each) { return Ball{static_cast<Real>(wrapped(dtype, wide(each)))}; }, x);
  }

  /// An operand as an operation in this dtype sees it: perhaps converted first, perhaps not.
  template <class B = Ball>
  [[nodiscard]] B operand(const B& x, DType from) const {
    if (x.or_nan) return B::undecided();
    if (from == dtype) return flushed(x, dtype);
    return select(is_float(dtype) && x.is(0), x, unrounded().convert(x, from));
  }

  /// Where subnormals are flushed, one compares as zero and may still be the operand returned.
  template <class B = Ball>
  [[nodiscard]] B maximum(const B& a, const B& b) const {
    const B usual = larger(a, b);
    const auto may_tie = flushes() && is_float(dtype) && a.may_be_zero() && b.may_be_zero();
    if (!num::any(may_tie)) return usual;
    const typename B::Number lowest = -limits_of(dtype).smallest_normal;
    return select(may_tie, hull(usual, B{num::max(num::min(a.low(), b.low()), lowest)}), usual);
  }

  template <class B = Ball>
  [[nodiscard]] B minimum(const B& a, const B& b) const {
    return negated(maximum(negated(a), negated(b)));
  }

  // The rest is for floats only.

  template <class B = Ball>
  [[nodiscard]] B add(const B& a, const B& b) const {
    B sum{a.mid + b.mid, a.radius + b.radius};
    if (is_ordinary(sum)) return widened(sum);
    if (sum.is_undecided()) return B::undecided();
    sum.any_sign = (a.any_sign || b.any_sign) && a.is(0) && b.is(0);
    return round(sum, sum_is_exact(a.mid, b.mid));
  }

  template <class B = Ball>
  [[nodiscard]] B multiply(const B& a, const B& b) const {
    B product{a.mid * b.mid, (num::abs(a.mid) * b.radius) + (b.magnitude() * a.radius)};
    if (is_ordinary(product)) return widened(product);
    const auto has_known_sign = a.has_known_sign() && b.has_known_sign();
    if (!a.is_finite() || !b.is_finite()) {
      const auto settled =
          may(Liberty::unrounded) ? !a.may_be_zero() && !b.may_be_zero() : has_known_sign;
      return select(settled, B{product.mid}, B::undecided());
    }
    const auto is_zero = a.is(0) || b.is(0);
    product.any_sign = is_zero && !has_known_sign;
    return round(product, is_zero || (product.is_exact() && product_is_exact(a.mid, b.mid)));
  }

  /// Libraries may multiply by the reciprocal: two roundings, and an overflow of its own.
  template <class B = Ball>
  [[nodiscard]] B divide(const B& a, const B& b) const {
    constexpr double units = 2.02;
    const DTypeLimits& limits = limits_of(dtype);
    const auto mid = a.mid / b.mid;
    B quotient{mid, (a.radius + (num::abs(mid) * b.radius)) / b.least_magnitude(), a.any_sign};
    const auto huge_reciprocal = b.least_magnitude() * limits.highest < 1.01;
    const auto tiny_reciprocal = b.magnitude() * limits.smallest_normal > 1;
    if (!num::any(huge_reciprocal || tiny_reciprocal) && is_ordinary(quotient, units))
      return widened(quotient, units);

    if (a.is_undecided() || !b.has_known_sign()) return B::undecided();
    if (b.is(0)) return select(a.has_known_sign(), B{mid}, B::undecided());
    if (!b.is_finite()) return {mid, 0, mid == 0 && !a.has_known_sign()};
    if (huge_reciprocal) return B::undecided();
    if (!a.is_finite()) return select(tiny_reciprocal, B::undecided(), B{mid});
    if (tiny_reciprocal)
      quotient.radius = quotient.radius + (a.magnitude() * underflow_error<typename B::Number>());
    return round(quotient, a.is(0) || is_power_of_two(b.mid), units);
  }

  /// Our own midpoint overflowed, which proves nothing about a library that never stores it.
  [[nodiscard]] auto leaves_our_range(const auto& mid, const auto& special) const {
    return may(Liberty::unrounded) && num::is_infinite(mid) && !special;
  }

  /// A monotonic function such as `exp`, which a library computes to within `ulps`.
  template <class B>
  [[nodiscard]] B increasing(const auto& function, const B& x, double ulps) const {
    if (x.is_undecided()) return x;
    const auto mid = function(x.mid);
    if (leaves_our_range(mid, x.may_be_zero() || !x.is_finite())) return B::undecided();
    B result{mid, 0, mid == 0 && x.any_sign};
    if (!num::all(x.is_exact()))
      result = select(x.is_exact(), result, spanning(mid, function(x.low()), function(x.high())));
    // The standards fix the results at zero and infinity, and log(1).
    const auto special = x.is(0) || !x.is_finite() || (x.is(1) && mid == 0);
    const bool is_approximate = sample && may(Liberty::own_formula);
    return round(result, !is_approximate && special, std::max(1.0, 2 * ulps));
  }

  template <class B>
  [[nodiscard]] B sqrt(const B& x) const {
    const B usual = increasing(ieee::sqrt, x, std::max(0.5, conventions->sqrt_ulps));
    const auto root = ieee::sqrt(x.mid);
    const auto is_square = conventions->sqrt_ulps <= 0.5 && x.is_exact() &&
                           product_is_exact(root, root) && root * root == x.mid;
    if (!num::any(is_square)) return usual;
    return select(is_square, round(B{root, 0, x.any_sign}, true), usual);
  }

  template <class B>
  [[nodiscard]] B pow(const B& base, const B& exponent) const {
    if (base.is_undecided() || exponent.is_undecided()) return B::undecided();
    if (exponent.is(0) || base.is(1)) return {1};
    const auto mid = ieee::pow(base.mid, exponent.mid);
    const double units = 2 * conventions->pow_ulps;
    const auto is_infinite = !base.is_finite() || !exponent.is_finite();
    if (base.is_exact() && exponent.is_exact()) {
      if (base.any_sign) return hull(B{mid}, B{ieee::pow(-base.mid, exponent.mid)});
      const auto special = base.is(0) || is_infinite;
      return leaves_our_range(mid, special) ? B::undecided() : round(B{mid}, special, units);
    }
    const auto may_be_one = exponent.may_be_zero() || base.contains(1);
    if (may_be_one && (base.is_nan() || exponent.is_nan())) return B::undecided();
    // Elsewhere it is monotonic in each operand, so the extremes lie at the corners or at base 0.
    const auto whole = exponent.is_exact() && exponent.mid == num::trunc(exponent.mid);
    if (base.low() <= 0 && !whole && !base.is(0)) return B::undecided();
    if (base.may_be_zero() && exponent.low() <= 0) return B::undecided();
    if (leaves_our_range(mid, is_infinite)) return B::undecided();
    const auto [low, high] = std::pair(base.low(), base.high());
    return round(spanning(mid, ieee::pow(low, exponent.low()), ieee::pow(low, exponent.high()),
                          ieee::pow(high, exponent.low()), ieee::pow(high, exponent.high()),
                          num::select(base.may_be_zero(), 0, mid)),
                 false, units);
  }

  // In division.cpp.
  [[nodiscard]] Ball remainder(const Ball& a, const Ball& b) const;
  [[nodiscard]] Ball floor_divide(const Ball& a, const Ball& b) const;
};

}  // namespace tensorcheck
