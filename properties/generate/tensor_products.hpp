#pragma once

#include "properties/generate/draft.hpp"

namespace tensorcheck {

/// The operands of `vecdot`, `tensordot` or `einsum`, with `x` first. It sets the attributes that
/// pair their axes.
std::vector<Value> tensor_product_operands(Draft& draft, const Value& x, Step& step);

}  // namespace tensorcheck
