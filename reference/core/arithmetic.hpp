// Arithmetic on balls. Each operation widens the radius by its own rounding, unless it can prove
// that there is none. Midpoints are never rounded to the dtype, so fused and wider intermediates
// stay inside.
#pragma once

#include <span>

#include <tensorcheck/conventions.hpp>
#include <tensorcheck/core/ball.hpp>
#include <tensorcheck/core/liberties.hpp>

namespace tensorcheck {

/// Holds the product of two int64.
__extension__ using WideInt = __int128;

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
  [[nodiscard]] Ball integer(WideInt value) const;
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
  [[nodiscard]] Ball increasing(Real (*function)(Real), const Ball& x, double ulps) const;

  // In any order and grouping. `folded` more terms may be contained in those that are given.
  [[nodiscard]] Ball sum(std::span<const Ball> terms, Index folded = 0) const;
  [[nodiscard]] Ball product(std::span<const Ball> factors) const;

  /// The arithmetic within a reduction, which for a half type may be float32's.
  [[nodiscard]] Arithmetic accumulator() const;
};

inline WideInt wide(const Ball& exact_integer) {
  return static_cast<std::int64_t>(exact_integer.mid);
}

}  // namespace tensorcheck
