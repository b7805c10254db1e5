#pragma once

#include <cmath>
#include <cstdint>
#include <string>
#include <vector>

#include <tensorcheck/dtype.hpp>

namespace tensorcheck {

using Index = std::int64_t;
using Shape = std::vector<Index>;
using Axes = std::vector<Index>;

inline Index element_count(const Shape& shape) {
  Index count = 1;
  for (const Index extent : shape) count *= extent;
  return count;
}

/// Throws an InputError for a negative extent, or a rank or size past the limits.
void check_shape(const Shape& shape);

/// `[2, 3]`
std::string format_list(const std::vector<Index>& numbers);

/// The index of the element at a row-major position.
std::vector<Index> unravel(Index position, const Shape& shape);

/// Plain data on its way into or out of a backend.
struct Array {
  DType dtype = DType::float64;
  Shape shape;
  std::vector<Real> values;  ///< Row-major.

  template <class T>
  [[nodiscard]] std::vector<T> values_as() const {
    std::vector<T> converted;
    converted.reserve(values.size());
    for (const Real value : values) converted.push_back(static_cast<T>(value));
    return converted;
  }

  /// From any ranges of extents and of row-major values.
  template <class Extents, class Values>
  static Array from(DType dtype, const Extents& extents, const Values& values) {
    return {dtype, Shape(extents.begin(), extents.end()), {values.begin(), values.end()}};
  }
};

/// Equal as stored values: NaN is NaN, and -0.0 is not 0.0.
inline bool identical(Real a, Real b) {
  if (a == b) return a != 0 || std::signbit(a) == std::signbit(b);
  return std::isnan(a) && std::isnan(b);
}

}  // namespace tensorcheck
