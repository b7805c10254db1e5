// Sums that overflow in every order, and with any accumulator.
#pragma once

#include <ranges>
#include <span>

#include <tensorcheck/core/arithmetic.hpp>

namespace tensorcheck {

Ball overflow_of(const Arithmetic& in, std::span<const Ball> terms);

/// The infinity of terms of one sign that no finite result can be the sum of, or else undecided.
/// The terms may be past the dtype's range. From three on, a compensated sum gives NaN instead.
template <std::ranges::range Terms, class B = std::ranges::range_value_t<Terms>>
B certain_overflow(const Arithmetic& in, const Terms& terms) {
  if (!is_float(in.dtype) || in.may(Liberty::unrounded)) return B::undecided();
  return one_at_a_time<B>(
      [&](const auto& all) { return overflow_of(in, std::vector<Ball>(all.begin(), all.end())); },
      terms);
}

}  // namespace tensorcheck
