// The elements of a matrix product. Each is a sum of products, in any order.
#pragma once

#include <tensorcheck/core/map.hpp>

namespace tensorcheck {

/// Sets `out[i, j]` to the inner product of `a[i]` and `b[j]`. All three are matrices.
///
/// A few elements need their terms one by one, such as those with an infinity among them. Past
/// `terms_left` of those, it throws an InputError.
void inner_products(const Arithmetic& in, const Tensor& out, const Tensor& a, const Tensor& b,
                    Index& terms_left);

}  // namespace tensorcheck
