#include "reference/ops/factors.hpp"

namespace tensorcheck {
namespace {

double grain_of(double size) {
  const auto bits = std::bit_cast<std::uint64_t>(size);
  const bool is_power = bits << 12U == 0;
  return is_power ? size : size - std::bit_cast<double>(bits & (bits - 1));
}

}  // namespace

Factors::Factors(const Tensor& matrix, bool with_bits) : dense(matrix.contiguous()) {
  const Index inner = dense.shape[1];
  dense.storage->elements.with_arrays([&](const auto* mids, const auto* radii) {
    for (Index first = dense.offset; first < dense.offset + dense.size(); first += inner) {
      bool is_inexact = false, is_undecided = false, has_own_zero = false;
      double most = 0, finest = with_bits ? HUGE_VAL : 0;
      double shortest = HUGE_VAL, longest = with_bits ? 0 : HUGE_VAL;
      for (Index i = first; i < first + inner; ++i) {
        const auto size = static_cast<double>(std::abs(mids[i]));
        const bool is_zero = mids[i] == 0 && radii[i] <= 0;
        is_inexact |= radii[i] > 0;
        is_undecided |= radii[i] == HUGE_VAL;
        has_own_zero |= is_zero;
        if (!with_bits || is_zero) continue;
        const double odd = radii[i] <= 0 && size < HUGE_VAL ? size / grain_of(size) : HUGE_VAL;
        most = std::max(most, size);
        finest = std::min(finest, odd < HUGE_VAL ? grain_of(size) : 0);
        shortest = std::min(shortest, odd);
        longest = std::max(longest, odd);
      }
      is_exact = is_exact && !is_inexact;
      has_zero = has_zero || has_own_zero;
      undecided.push_back(is_undecided ? 1 : 0);
      largest = std::max(largest, most);
      least_grain.push_back(finest);
      least_odd.push_back(shortest);
      largest_odd.push_back(longest);
    }
  });
}

}  // namespace tensorcheck
