#include "properties/judge/undecided.hpp"

#include <tensorcheck/core/map.hpp>

namespace tensorcheck {
namespace {

constexpr double share_of_tensor = 0.1;
/// A few roundings of bfloat16, for a result in which its operands cancel.
constexpr Real share_of_operands = 0.03L;

/// The largest size that an element of its storage certainly has.
Real scale_of(const Tensor& tensor) {
  return largest_of(tensor.whole_storage(), [](const auto& each) {
    return num::select(each.is_finite(), each.least_magnitude(), 0);
  });
}

constexpr auto is_wide_for_its_size = [](const auto& ball) {
  return ball.radius > 0 && ball.radius > share_of_tensor * num::abs(ball.mid);
};

}  // namespace

// Only in a linear op does a result have the scale of its operands.
Real scale_of_operands(const Step* step, const Tensors& tensors) {
  if (step == nullptr) return 0;
  Real scale = 0;
  for (const Arg& arg : step->args) {
    scale = std::max(scale, arg.is_scalar() ? 0 : scale_of(tensors[arg.tensor]));
  }
  return entry_of(step->op).linear || is_write(*step) ? scale : std::min<Real>(scale, 1);
}

Real widest_decided_radius(DType dtype, Real tensor_scale, Real operand_scale) {
  return std::max({share_of_tensor * tensor_scale, share_of_operands * operand_scale,
                   is_float(dtype) ? 16 * info(dtype).smallest_normal : 0});
}

bool is_undecided(const Ball& ball, Real widest_decided) {
  return ball.radius > widest_decided && is_wide_for_its_size(ball);
}

Index count_undecided(const Tensor& tensor, const Step* step, const Tensors& tensors) {
  if (all_elements(tensor, [](const auto& each) { return !is_wide_for_its_size(each); })) return 0;
  return std::ranges::count(undecided_elements(tensor, scale_of_operands(step, tensors)), true);
}

std::vector<bool> undecided_elements(const Tensor& tensor, Real operand_scale) {
  const Real widest = widest_decided_radius(tensor.dtype, scale_of(tensor), operand_scale);
  std::vector<bool> too_wide(tensor.size());
  if (all_elements(tensor, [&](const auto& each) { return each.radius <= widest; }))
    return too_wide;
  for (Index i = 0; const Ball& each : tensor) too_wide[i++] = is_undecided(each, widest);
  return too_wide;
}

}  // namespace tensorcheck
