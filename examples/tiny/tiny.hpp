// A tiny tensor library: floats only, no views, and asserts on bad shapes. It has one bug, which
// docs/guides/add-a-backend.md finds and fixes.
#pragma once

#include <algorithm>
#include <cassert>
#include <functional>
#include <numeric>
#include <vector>

namespace tiny {

using Shape = std::vector<long>;

inline long count(const Shape& shape) {
  return std::accumulate(shape.begin(), shape.end(), 1L, std::multiplies<>());
}

struct Tensor {
  Shape shape;
  std::vector<float> data = std::vector<float>(count(shape));
};

inline Shape broadcast(Shape a, Shape b) {
  if (a.size() < b.size()) a.swap(b);
  b.insert(b.begin(), a.size() - b.size(), 1);
  for (std::size_t axis = 0; axis < a.size(); ++axis) {
    assert(a[axis] == b[axis] || a[axis] == 1 || b[axis] == 1);
    if (a[axis] == 1) a[axis] = b[axis];
  }
  return a;
}

/// Where element `i` of the shape `large` comes from in the shape `small`.
inline long source(long i, const Shape& large, const Shape& small) {
  long place = 0;
  long stride = 1;
  auto extent = large.rbegin();
  for (auto own = small.rbegin(); own != small.rend(); ++own, ++extent) {
    place += i % *extent % *own * stride;
    i /= *extent;
    stride *= *own;
  }
  return place;
}

template <class Function>
Tensor zip(const Tensor& a, const Tensor& b, Function function) {
  Tensor out{broadcast(a.shape, b.shape)};
  const bool same_layout = a.data.size() == b.data.size();
  for (long i = 0; i < std::ssize(out.data); ++i) {
    const long j = source(i, out.shape, a.shape);
    out.data[i] = function(a.data[j], b.data[same_layout ? j : source(i, out.shape, b.shape)]);
  }
  return out;
}

inline Tensor operator+(const Tensor& a, const Tensor& b) { return zip(a, b, std::plus<>()); }
inline Tensor operator-(const Tensor& a, const Tensor& b) { return zip(a, b, std::minus<>()); }
inline Tensor operator*(const Tensor& a, const Tensor& b) { return zip(a, b, std::multiplies<>()); }

inline Tensor sum(const Tensor& x, const std::vector<long>& axes, bool keepdims) {
  const long rank = std::ssize(x.shape);
  std::vector<bool> reduced(rank);
  for (long axis : axes) {
    if (axis < 0) axis += rank;
    assert(axis >= 0 && axis < rank && !reduced[axis]);
    reduced[axis] = true;
  }
  Shape kept;
  Shape shape;
  for (long axis = 0; axis < rank; ++axis) {
    kept.push_back(reduced[axis] ? 1 : x.shape[axis]);
    if (keepdims || !reduced[axis]) shape.push_back(kept.back());
  }
  Tensor out{shape};
  for (long i = 0; i < std::ssize(x.data); ++i) out.data[source(i, x.shape, kept)] += x.data[i];
  return out;
}

}  // namespace tiny
