#include "properties/judge/undecided.hpp"

namespace tensorcheck {
namespace {

constexpr Real share_of_tensor = 0.1L;
/// A few roundings of bfloat16, for a result in which its operands cancel.
constexpr Real share_of_operands = 0.03L;

/// The largest size that an element certainly has.
Real scale_of(std::span<const Ball> elements) {
  Real scale = 0;
  for (const Ball& each : elements)
    scale = std::max(scale, each.is_finite() ? std::abs(each.mid) - each.radius : 0);
  return scale;
}

/// Only in a linear op does a result have the scale of its operands.
Real scale_of_operands(const Step* step, const Tensors& tensors) {
  if (step == nullptr) return 0;
  Real scale = 0;
  for (const Arg& arg : step->args) {
    scale = std::max(scale, arg.is_scalar() ? 0 : scale_of(tensors[arg.tensor].storage->elements));
  }
  return entry_of(step->op).linear || is_write(*step) ? scale : std::min<Real>(scale, 1);
}

bool is_wide_for_its_size(const Ball& ball) {
  return !ball.is_exact() && ball.radius > share_of_tensor * std::abs(ball.mid);
}

Real widest_decided_radius(const Tensor& tensor, Real operand_scale) {
  return std::max({share_of_tensor * scale_of(tensor.storage->elements),
                   share_of_operands * operand_scale,
                   is_float(tensor.dtype) ? 16 * info(tensor.dtype).smallest_normal : 0});
}

}  // namespace

Index count_undecided(const Tensor& tensor, const Step* step, const Tensors& tensors) {
  std::optional<Real> widest;
  Index count = 0;
  for (const Ball& each : tensor) {
    if (!is_wide_for_its_size(each)) continue;
    if (!widest) widest = widest_decided_radius(tensor, scale_of_operands(step, tensors));
    count += each.radius > *widest ? 1 : 0;
  }
  return count;
}

std::vector<bool> undecided_elements(const Tensor& tensor, Real operand_scale) {
  const Real widest = widest_decided_radius(tensor, operand_scale);
  std::vector<bool> too_wide;
  for (const Ball& each : tensor)
    too_wide.push_back(each.radius > widest && is_wide_for_its_size(each));
  return too_wide;
}

}  // namespace tensorcheck
