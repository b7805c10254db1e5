// Which elements are too wide to count as checked. They are judged all the same.
#pragma once

#include "properties/judge/trial.hpp"

namespace tensorcheck {

/// The elements whose radius is wide both for their own tensor and for what it was computed from.
/// `step` gave the tensor, if any did, and its operands are among `tensors`.
Index count_undecided(const Tensor& tensor, const Step* step, const Tensors& tensors);

/// The same elements, in row-major order, where the caller knows the size of the operands.
std::vector<bool> undecided_elements(const Tensor& tensor, Real operand_scale);

Real scale_of_operands(const Step* step, const Tensors& tensors);

/// `tensor_scale` is the largest size that an element certainly has.
Real widest_decided_radius(DType dtype, Real tensor_scale, Real operand_scale);
bool is_undecided(const Ball& ball, Real widest_decided);

}  // namespace tensorcheck
