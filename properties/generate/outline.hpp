#pragma once

#include "program/functions.hpp"

namespace tensorcheck {

/// Moves the steps from `first` up to `last` into a new function, and calls that in their place. It
/// returns what later steps use, what none uses, and each tensor that `is_shown`.
void outline(Program& program, std::size_t first, std::size_t last,
             const std::function<bool(TensorId)>& is_shown);

}  // namespace tensorcheck
