#pragma once

#include "reference/ops/entry.hpp"

namespace tensorcheck {

/// Takes the inner op of an `into` step, and puts its result in the destination.
Tensor write_result_into(const Invocation& call);

}  // namespace tensorcheck
