// Sums and products whose bounds hold for every order and grouping of the operations.

#include <tensorcheck/core/arithmetic.hpp>

namespace tensorcheck {
namespace {

/// The relative error of `count` roundings in a row: nu / (1 - nu).
Real relative_error(const Arithmetic& arithmetic, Index count) {
  const Real each =
      (info(arithmetic.dtype).unit_roundoff * (arithmetic.may(Liberty::own_formula) ? 2 : 1)) +
      0x1p-61L;
  const Real total = static_cast<Real>(count) * each;
  return total < 1 ? total / (1 - total) : infinity;
}

/// Whether the terms are all multiples of the dtype's spacing at the sum of their magnitudes. Then
/// every partial sum is one of the dtype's values.
bool add_up_exactly(std::span<const Ball> terms, Real magnitudes, DType dtype) {
  const int spare_bits = std::numeric_limits<Real>::digits - info(dtype).precision;
  const Real shift = std::ldexp(1.5L, std::ilogb(magnitudes) + spare_bits);
  return std::ranges::all_of(
      terms, [&](const Ball& term) { return (term.mid + shift) - shift == term.mid; });
}

template <class Combine>
Ball fold_integers(const Arithmetic& arithmetic, std::span<const Ball> values, Ball total,
                   Combine combine) {
  for (const Ball& value : values) {
    if (!total.is_exact() || !value.is_exact()) return Ball::undecided();
    total = arithmetic.integer(combine(wide(total), wide(value)));
  }
  return total;
}

}  // namespace

Ball Arithmetic::sum(std::span<const Ball> terms, Index folded) const {
  if (!is_float(dtype)) return fold_integers(*this, terms, {0}, std::plus());
  Ball total;
  Real magnitudes = 0;   // Of the finite terms.
  Index count = folded;  // Adding zero rounds nothing.
  for (const Ball& term : terms) {
    total = {total.mid + term.mid, total.radius + term.radius};
    if (term.or_nan) return Ball::undecided();
    if (term.is_finite()) magnitudes += term.magnitude();
    if (!term.is(0)) ++count;
  }
  if (total.is_undecided()) return Ball::undecided();
  if (count <= 1) return std::isfinite(total.mid) ? unsigned_zero(total) : Ball{total.mid};

  const bool flushes = conventions->subnormals == Subnormals::flushed;
  const bool exact =
      total.is_exact() && !may(Liberty::own_formula) && folded == 0 && std::isfinite(total.mid) &&
      add_up_exactly(terms, magnitudes, dtype) &&
      (!flushes || magnitudes * info(dtype).unit_roundoff > info(dtype).smallest_normal);
  const Real error = exact ? 0 : relative_error(*this, count - 1) * magnitudes;
  const bool may_overflow = magnitudes + error > info(dtype).highest;
  if (may_overflow && !total.is_nan()) return Ball::undecided();
  if (!std::isfinite(total.mid)) return {total.mid};
  const Real underflow =
      flushes && !exact ? static_cast<Real>(count) * info(dtype).smallest_normal : 0;
  return unsigned_zero({total.mid, total.radius + error + underflow});
}

Ball Arithmetic::product(std::span<const Ball> factors) const {
  if (!is_float(dtype)) return fold_integers(*this, factors, {1}, std::multiplies());
  Ball in_order{1};
  Real magnitudes = 1;
  Real largest = 1;  // Bounds on every finite, nonzero partial product.
  Real smallest = 1;
  for (const Ball& factor : factors) {
    in_order = multiply(in_order, factor);
    magnitudes *= factor.magnitude();
    if (!factor.is_finite() || factor.is(0)) continue;
    largest *= std::max<Real>(1, factor.magnitude());
    smallest *= std::min<Real>(
        1, factor.may_be_zero() ? factor.magnitude() : std::abs(factor.mid) - factor.radius);
  }
  if (factors.size() <= 2 || std::ranges::any_of(factors, &Ball::is_nan)) return in_order;
  const Real error = relative_error(*this, std::ssize(factors) - 1);
  if (largest * (1 + error) > info(dtype).highest || smallest < 2 * info(dtype).smallest_normal) {
    return Ball::undecided();
  }
  // If this order is exact then so is each, since a partial product has no more significant bits.
  if (in_order.is_exact()) return in_order;
  if (in_order.is_undecided()) return Ball::undecided();
  Real mid = 1;
  for (const Ball& factor : factors) mid *= factor.mid;
  const bool may_vanish = std::ranges::any_of(factors, &Ball::may_be_zero);
  const Real underflow = may_vanish ? largest * info(dtype).smallest_normal : 0;
  return {mid, (magnitudes * (1 + error)) - std::abs(mid) + underflow};
}

}  // namespace tensorcheck
