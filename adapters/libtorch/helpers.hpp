// What a spelling needs more than one expression for. A reproducer quotes those that it calls.
#pragma once

#include <torch/types.h>

namespace tensorcheck::libtorch {

// torch::prod takes one axis or all, so several are first joined into one.
inline torch::Tensor prod_over(const torch::Tensor& x, torch::IntArrayRef axes, bool keepdim) {
  std::vector<std::int64_t> last, kept = x.sizes().vec();
  for (auto i = -std::ssize(axes); i < 0; ++i) last.push_back(i);
  const auto product = x.movedim(axes, last).flatten(last.front()).prod(-1);
  for (const auto axis : axes) kept[at::maybe_wrap_dim(axis, x.dim())] = 1;
  return keepdim ? product.reshape(kept) : product;
}

inline torch::Tensor prod_of_all(const torch::Tensor& x, bool keepdim) {
  return keepdim ? x.prod().reshape(std::vector<std::int64_t>(x.dim(), 1)) : x.prod();
}

inline void zero_in_place(const torch::Tensor& leaf) {
  if (leaf.grad().defined()) leaf.mutable_grad().zero_();
}

}  // namespace tensorcheck::libtorch
