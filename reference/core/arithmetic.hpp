// Arithmetic on balls. Each operation widens the radius by its own rounding, unless it can prove
// that there is none. Midpoints are never rounded to the dtype, so fused and wider intermediates
// stay inside.
//
// In float32, 1 + 2 is the exact ball 3. But 1 / 3 is the ball around the true third, with a radius
// of about two roundoffs, and whatever is computed from it carries that radius on.
#pragma once

#include <span>

#include <tensorcheck/conventions.hpp>
#include <tensorcheck/core/ball.hpp>
#include <tensorcheck/core/liberties.hpp>

namespace tensorcheck {

/// Holds the product of two int64.
__extension__ using WideInt = __int128;

/// The operations of one dtype, as a library with these conventions and liberties may round them.
struct Arithmetic {
  const Conventions* conventions;
  DType dtype = DType::float64;
  Liberties liberties;

  [[nodiscard]] bool may(Liberty liberty) const { return liberties.contains(liberty); }
  [[nodiscard]] Arithmetic in(DType other) const { return {conventions, other, liberties}; }
  /// For a value that the library need not store.
  [[nodiscard]] Arithmetic unrounded() const {
    return {conventions, dtype, liberties | Liberties{Liberty::unrounded}};
  }

  /// `x` after an error of `units` unit roundoffs. `exact` says that its midpoint is the true
  /// result, which a library must then give if the dtype holds it.
  [[nodiscard]] Ball round(Ball x, bool exact, Real units = 1) const;
  /// An exact integer result. Out of range it wraps, or is undecided where overflow is undefined.
  [[nodiscard]] Ball integer(WideInt value) const;
  /// `x` stored in this dtype. A float is truncated to an integer, and undecided if it is too
  /// large.
  [[nodiscard]] Ball convert(const Ball& x, DType from) const;

  /// An operand as an operation in this dtype sees it: perhaps converted first, perhaps not.
  [[nodiscard]] Ball operand(const Ball& x, DType from) const;

  [[nodiscard]] Ball maximum(const Ball& a, const Ball& b) const;
  [[nodiscard]] Ball minimum(const Ball& a, const Ball& b) const {
    return negated(maximum(negated(a), negated(b)));
  }

  // Floats only.
  [[nodiscard]] Ball add(const Ball& a, const Ball& b) const;
  [[nodiscard]] Ball multiply(const Ball& a, const Ball& b) const;
  [[nodiscard]] Ball divide(const Ball& a, const Ball& b) const;
  [[nodiscard]] Ball pow(const Ball& base, const Ball& exponent) const;
  [[nodiscard]] Ball remainder(const Ball& a, const Ball& b) const;
  [[nodiscard]] Ball floor_divide(const Ball& a, const Ball& b) const;
  [[nodiscard]] Ball sqrt(const Ball& x) const;
  /// An increasing function such as `exp`, which a library computes to within `ulps`.
  [[nodiscard]] Ball increasing(Real (*function)(Real), const Ball& x, double ulps) const;

  // In any order and grouping. If some terms are sums themselves, `folded` counts the further
  // terms in them, so that their roundings count too.
  [[nodiscard]] Ball sum(std::span<const Ball> terms, Index folded = 0) const;
  [[nodiscard]] Ball product(std::span<const Ball> factors) const;

  /// The arithmetic within a reduction, which for a half type may be float32's.
  [[nodiscard]] Arithmetic accumulator() const;
};

inline WideInt wide(const Ball& exact_integer) {
  return static_cast<std::int64_t>(exact_integer.mid);
}

}  // namespace tensorcheck
