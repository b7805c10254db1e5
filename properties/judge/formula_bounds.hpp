// The bounds of a `check_function` case: the formula's own, for operands that are a little off.
#pragma once

#include "properties/judge/function_case.hpp"

namespace tensorcheck {

/// Each is in row-major storage of its own, so tensors of one name line up element by element.
using NamedTensors = std::map<std::string, Tensor>;

inline Elements& balls_in(const Tensor& tensor) { return tensor.storage->elements; }

/// A NaN means that the operands have left the formula's domain, where any value is right.
auto allows_anything(const auto& ball) { return ball.is_undecided() || ball.is_nan(); }

/// Of each result and gradient. Throws if the reference cannot take the case.
NamedTensors evaluate_kernel(const FunctionCase& asked);

}  // namespace tensorcheck
