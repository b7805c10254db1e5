#include <tensorcheck/core/any_order.hpp>

namespace tensorcheck {

Ball product_in_any_order(const Arithmetic& in, std::span<const Ball> factors) {
  if (!is_float(in.dtype)) return fold_integers(in, factors, 1, std::multiplies());
  Ball in_order{1};
  Real magnitudes = 1;
  Real largest = 1;  // Bounds on every finite, nonzero partial product.
  Real smallest = 1;
  for (const Ball& factor : factors) {
    in_order = in.multiply(in_order, factor);
    magnitudes *= factor.magnitude();
    if (!factor.is_finite() || factor.is(0)) continue;
    largest *= std::max<Real>(1, factor.magnitude());
    smallest *=
        std::min<Real>(1, factor.may_be_zero() ? factor.magnitude() : factor.least_magnitude());
  }
  if (factors.size() <= 2 || std::ranges::any_of(factors, &Ball::is_nan)) return in_order;
  const Real error = error_of_roundings(in, static_cast<Real>(factors.size() - 1));
  if (largest * (1 + error) > info(in.dtype).highest ||
      smallest < 2 * info(in.dtype).smallest_normal) {
    return Ball::undecided();
  }
  // If this order is exact then so is each, since a partial product has no more significant bits.
  if (in_order.is_exact()) return in_order;
  if (in_order.is_undecided()) return Ball::undecided();
  Real mid = 1;
  for (const Ball& factor : factors) mid *= factor.mid;
  const bool may_vanish = std::ranges::any_of(factors, &Ball::may_be_zero);
  const Real underflow = may_vanish ? largest * info(in.dtype).smallest_normal : 0;
  return {mid, (magnitudes * (1 + error)) - std::abs(mid) + underflow};
}

}  // namespace tensorcheck
