// The arithmetic of gradients that no step of a program expresses.
#pragma once

#include "reference/ops/entry.hpp"

namespace tensorcheck {

/// The uses of a tensor add up in any order, in its own dtype.
Value total(const std::vector<Value>& terms);

/// Leaves the gradient undecided wherever it, or a value that it came from, is not finite.
Value only_where_finite(Value gradient, const Vjp& d);

}  // namespace tensorcheck
