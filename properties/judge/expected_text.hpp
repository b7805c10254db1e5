// What the reference allows, as it is written down for people and for other programs.
#pragma once

#include <tensorcheck/core/tensor.hpp>

namespace tensorcheck {

/// The ball with a midpoint that JSON can hold, and a radius that still covers all of it.
Ball in_doubles(const Ball& ball, DType dtype);

/// The value; or where that would mislead, `1.5 to 2.5`, `inf or nan`, or `undecided`.
std::string format_ball(DType dtype, const Ball& ball);

/// `float32[2] {1, undecided}`
std::string format_expected(const Tensor& tensor);

}  // namespace tensorcheck
