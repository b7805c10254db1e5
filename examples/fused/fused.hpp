// A library of two functions: a broadcasting add, and a fused SwiGLU.
#pragma once

#include <cmath>
#include <stdexcept>
#include <vector>

namespace fused {

using Shape = std::vector<long>;

struct Tensor {
  Shape shape;
  std::vector<float> data;
};

/// Appends the sums from `axis` on, for the parts of the operands that start at `i` and `j`.
inline void add_from(std::size_t axis, const Tensor& a, long i, const Tensor& b, long j,
                     Tensor& out) {
  if (axis == out.shape.size()) {
    out.data.push_back(a.data[i] + b.data[j]);
    return;
  }
  const long m = a.shape[axis], n = b.shape[axis];
  for (long k = 0; k < out.shape[axis]; ++k)
    add_from(axis + 1, a, (i * m) + (k % m), b, (j * n) + (k % n), out);
}

inline Tensor add(Tensor a, Tensor b) {
  Tensor out{Shape(std::max(a.shape.size(), b.shape.size())), {}};
  for (Tensor* x : {&a, &b})
    x->shape.insert(x->shape.begin(), out.shape.size() - x->shape.size(), 1);
  for (std::size_t axis = 0; axis < out.shape.size(); ++axis) {
    const long m = a.shape[axis], n = b.shape[axis];
    if (m != n && m != 1 && n != 1) throw std::invalid_argument("the shapes do not broadcast");
    out.shape[axis] = m == 1 ? n : m;
  }
  add_from(0, a, 0, b, 0, out);
  return out;
}

/// silu(gate) * up, for two tensors of one shape, in blocks as a vectorised kernel would.
inline Tensor swiglu(const Tensor& gate, const Tensor& up) {
  constexpr std::size_t block = 8;
  Tensor out = up;
  for (std::size_t first = 0; first < out.data.size(); first += block) {
    for (std::size_t k = 0; k < std::min(block, out.data.size() - first); ++k) {
      const float x = gate.data[first + k];
      out.data[first + k] *= x * (1 / (1 + std::exp(-x)));
    }
  }
  return out;
}

}  // namespace fused
