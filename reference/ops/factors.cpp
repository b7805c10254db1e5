#include "reference/ops/factors.hpp"

namespace tensorcheck {
namespace {

double grain_of(double size) {
  const auto bits = std::bit_cast<std::uint64_t>(size);
  const bool is_power = bits << 12U == 0;
  return is_power ? size : size - std::bit_cast<double>(bits & (bits - 1));
}

/// Of the elements of one row, other than zero.
struct Significands {
  double largest = 0;
  double least_grain = HUGE_VAL;
  double least_odd = HUGE_VAL;
  double largest_odd = 0;

  static Significands endless() { return {.least_grain = 0, .largest_odd = HUGE_VAL}; }

  void add(double size, bool is_exact) {
    const double grain = is_exact && size < HUGE_VAL ? grain_of(size) : 0;
    const double odd = grain > 0 ? size / grain : HUGE_VAL;
    largest = std::max(largest, size);
    least_grain = std::min(least_grain, grain);
    least_odd = std::min(least_odd, odd);
    largest_odd = std::max(largest_odd, odd);
  }
};

}  // namespace

Factors::Factors(const Tensor& matrix, bool with_bits) : dense(matrix.contiguous()) {
  const Index inner = dense.shape[1];
  const auto add_row = [&](const auto* mids, const auto* radii) {
    Significands row = with_bits ? Significands() : Significands::endless();
    bool is_inexact = false, is_undecided = false, has_own_zero = false;
    for (Index i = 0; i < inner; ++i) {
      const bool is_zero = mids[i] == 0 && radii[i] <= 0;
      is_inexact |= radii[i] > 0;
      is_undecided |= radii[i] == HUGE_VAL;
      has_own_zero |= is_zero;
      if (with_bits && !is_zero) row.add(static_cast<double>(std::abs(mids[i])), radii[i] <= 0);
    }
    is_exact = is_exact && !is_inexact;
    has_zero = has_zero || has_own_zero;
    largest = std::max(largest, row.largest);
    undecided.push_back(is_undecided ? 1 : 0);
    least_grain.push_back(row.least_grain);
    least_odd.push_back(row.least_odd);
    largest_odd.push_back(row.largest_odd);
  };
  dense.storage->elements.with_arrays([&](const auto* mids, const auto* radii) {
    for (Index first = dense.offset; first < dense.offset + dense.size(); first += inner)
      add_row(mids + first, radii + first);
  });
}

}  // namespace tensorcheck
