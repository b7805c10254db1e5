// The product of two matrices of plain numbers.
//
// Each element adds its terms up in order, and fuses none, so that every processor gives the same
// bits. A BLAS promises neither.
#pragma once

#include <span>

#include <tensorcheck/shape.hpp>

namespace tensorcheck {

template <class T>
struct RealProduct {
  /// Of each of `rows` with each of `columns`. In both, each `inner` numbers in a row make one.
  RealProduct(std::span<const T> rows, std::span<const T> columns, Index inner);

  [[nodiscard]] const T* operator[](Index row) const { return &values_[row * stride_]; }

 private:
  Index stride_;
  std::vector<T> values_;
};

}  // namespace tensorcheck
