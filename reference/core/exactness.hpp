// Whether our own sum or product of two midpoints has no rounding error.
#pragma once

#include <tensorcheck/core/simd.hpp>

namespace tensorcheck {

/// Whether the significand of `x` fits in `Bits` bits, by Veltkamp's splitting.
template <int Bits, class N>
auto fits_in(const N& x) {
  const N scaled = x * (N(num::power_of_two(num::digits<N> - Bits)) + 1);
  return scaled - (scaled - x) == x;
}

auto is_power_of_two(const auto& x) { return fits_in<1>(x); }

template <class N>
auto product_is_exact(const N& a, const N& b) {
  constexpr int half = num::digits<N> / 2;
  return (fits_in<half>(a) && fits_in<half>(b)) || is_power_of_two(a) || is_power_of_two(b);
}

template <class N>
auto sum_is_exact(const N& a, const N& b) {
  return (a + b) - a == b && (a + b) - b == a;
}

}  // namespace tensorcheck
