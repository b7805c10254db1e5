// Stands in for your library, so that the project passes at once. Delete it when yours is in.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <vector>

namespace stand_in {

using Shape = std::vector<std::int64_t>;

struct Tensor {
  Shape shape;
  std::vector<double> values;
};

/// The element of `x` at a row-major position of the shape to which it is broadcast.
inline double element(const Tensor& x, const Shape& shape, std::int64_t position) {
  std::int64_t place = 0;
  std::int64_t stride = 1;
  auto extent = shape.rbegin();
  for (auto own = x.shape.rbegin(); own != x.shape.rend(); ++own, ++extent) {
    place += position % *extent % *own * stride;
    position /= *extent;
    stride *= *own;
  }
  return x.values[place];
}

template <class Function>
Tensor combine(const Tensor& a, const Tensor& b, Function function) {
  const bool a_is_longer = a.shape.size() > b.shape.size();
  const Shape& shorter = a_is_longer ? b.shape : a.shape;
  Tensor result{a_is_longer ? a.shape : b.shape, {}};
  auto extent = result.shape.rbegin();
  for (auto other = shorter.rbegin(); other != shorter.rend(); ++other, ++extent) {
    if (*extent == 1) *extent = *other;
    if (*other != 1 && *other != *extent)
      throw std::invalid_argument("the shapes do not broadcast");
  }
  std::int64_t size = 1;
  for (const std::int64_t each : result.shape) size *= each;
  for (std::int64_t i = 0; i < size; ++i)
    result.values.push_back(function(element(a, result.shape, i), element(b, result.shape, i)));
  return result;
}

inline Tensor operator+(const Tensor& a, const Tensor& b) {
  return combine(a, b, [](double x, double y) { return x + y; });
}

inline Tensor operator*(const Tensor& a, const Tensor& b) {
  return combine(a, b, [](double x, double y) { return x * y; });
}

}  // namespace stand_in
