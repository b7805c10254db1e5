// Steps of vjp, jvp and vmap, around a function that is drawn for them.
#pragma once

#include "properties/generate/draft.hpp"

namespace tensorcheck {

/// Draws a function's steps into a draft of its own, and gives its result.
using DrawBody = std::function<Value(Draft&)>;

/// The transforms, of which the innermost comes first, of a new function on new operands. The
/// parameter of a derivative is one of the function's leaves.
Value transformed(Draft& draft, const std::vector<Op>& transforms, const DrawBody& body);

}  // namespace tensorcheck
