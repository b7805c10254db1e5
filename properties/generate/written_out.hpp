// Ops as people write them by hand. A compiler looks for such steps to put the op in their place,
// and may take others for them that only nearly are.
#pragma once

#include "properties/generate/draft.hpp"

namespace tensorcheck {

/// The steps that the op's entry gives for it, on `x` and on new operands. Most often they miss the
/// op by one or two small changes.
Value written_out_on(Draft& draft, Op op, const Value& x);

}  // namespace tensorcheck
