#pragma once

#include "properties/judge/trial.hpp"

namespace tensorcheck {

/// Prints each step with its expected and its observed result, until the backend stops.
void print_trace(Adapter& adapter, const Trial& trial);

}  // namespace tensorcheck
