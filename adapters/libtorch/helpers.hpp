// What a spelling needs more than one expression for. A reproducer quotes those that it calls.
#pragma once

#include <c10/util/ScopeExit.h>
#include <torch/csrc/autograd/autograd.h>
#include <torch/types.h>
#include <torch/version.h>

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

inline std::vector<std::int64_t> every_axis(const torch::Tensor& x) {
  std::vector<std::int64_t> axes;
  while (std::ssize(axes) < x.dim()) axes.push_back(std::ssize(axes));
  return axes;
}

// Before 2.0, a correction is an integer.
inline auto as_correction(double correction) {
  return std::conditional_t<(TORCH_VERSION_MAJOR >= 2), c10::optional<at::Scalar>,
                            c10::optional<std::int64_t>>(correction);
}

// index_select and index_add take a vector of indices, so others are flattened.
inline torch::Tensor take_any_rank(const torch::Tensor& x, const torch::Tensor& at,
                                   std::int64_t axis) {
  if (at.dim() == 1) return x.index_select(axis, at);
  const auto taken = x.index_select(axis, at.flatten());
  return at.dim() == 0 ? taken.squeeze(axis) : taken.unflatten(axis, at.sizes());
}

inline torch::Tensor index_add_any_rank(const torch::Tensor& x, const torch::Tensor& at,
                                        const torch::Tensor& values, std::int64_t axis) {
  const auto first = c10::maybe_wrap_dim(axis, x.dim());
  return x.index_add(
      axis, at.flatten(),
      at.dim() == 0 ? values.unsqueeze(first) : values.flatten(first, first + at.dim() - 1));
}

inline torch::Tensor part_of(const std::vector<torch::Tensor>& parts, std::int64_t position) {
  return parts.at(position < 0 ? position + std::ssize(parts) : position);
}

inline void zero_in_place(const torch::Tensor& leaf) {
  if (leaf.grad().defined()) leaf.mutable_grad().zero_();
}

// A view of its own sets the parameter apart from any other argument that is the same tensor.
inline torch::Tensor vjp(const auto& function, const torch::Tensor& primal,
                         const torch::Tensor& cotangent) {
  auto x = primal.alias();
  if (!x.requires_grad()) x.requires_grad_();
  const auto y = function(x);
  if (!y.requires_grad()) return torch::zeros_like(x);
  const auto gradient = torch::autograd::grad({y}, {x}, {cotangent}, /*retain_graph=*/true,
                                              /*create_graph=*/true, /*allow_unused=*/true)[0];
  return gradient.defined() ? gradient : torch::zeros_like(x);
}

inline torch::Tensor jvp(const auto& function, const torch::Tensor& primal,
                         const torch::Tensor& tangent) {
  const auto level = static_cast<std::int64_t>(torch::autograd::forward_ad::enter_dual_level());
  const auto leave =
      c10::make_scope_exit([&] { torch::autograd::forward_ad::exit_dual_level(level); });
  const auto [y, dy] = at::_unpack_dual(function(at::_make_dual(primal, tangent, level)), level);
  return dy.defined() ? dy : torch::zeros_like(y);
}

}  // namespace tensorcheck::libtorch
