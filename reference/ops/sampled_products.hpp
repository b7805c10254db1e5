// The elements of a matrix product in a sample: a real product, in the accumulator's own precision.
#pragma once

#include <tensorcheck/core/map.hpp>

namespace tensorcheck {

/// As `inner_products`, for rows that are not empty. A sum that is not finite is left undecided.
void sampled_products(const Arithmetic& in, const Tensor& out, const Tensor& a, const Tensor& b);

}  // namespace tensorcheck
