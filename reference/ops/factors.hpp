// One side of a matrix product, as plain numbers, and what tells whether its products are exact.
#pragma once

#include <tensorcheck/core/tensor.hpp>

namespace tensorcheck {

/// A number other than zero is an odd integer times a power of two, its *grain*. A product of two
/// is exact if that of their odd parts fits the significand.
struct Factors {
  /// Without `with_bits`, each element is taken to have an endless significand.
  Factors(const Tensor& matrix, bool with_bits);

  /// `of(mid, radius)` for each element, in row-major order.
  template <class T>
  [[nodiscard]] std::vector<T> numbers(const auto& of) const {
    std::vector<T> all(dense.size());
    dense.storage->elements.with_arrays([&](const auto* mids, const auto* radii) {
      for (std::size_t i = 0; i < all.size(); ++i)
        all[i] = static_cast<T>(
            of(mids[dense.offset + i], radii[dense.offset + i] > 0 ? radii[dense.offset + i] : 0));
    });
    return all;
  }

  Tensor dense;
  bool is_exact = true;
  bool has_zero = false;
  double largest = 0;
  std::vector<double> undecided;  ///< For each row, 1 if it has such an element.
  /// For each row, over its elements other than zero. An inexact one has an infinite odd part, and
  /// a grain of 0.
  std::vector<double> least_grain, least_odd, largest_odd;
};

}  // namespace tensorcheck
