// Independent programs as one, so that a compiler makes one graph of their functions.
#pragma once

#include <tensorcheck/adapter.hpp>

namespace tensorcheck {

/// Programs with the same pattern can be joined. It is empty for one that must run alone: its calls
/// differ in their function or arguments, and another program's recompilation would hide a fault.
std::string call_pattern(const Program& program);

/// The nth calls of all become one call, and their nth `backward` steps stand together.
Program joined(std::span<const Program* const> programs);

/// What each of the programs showed, in a run of the joined one that completed.
std::vector<Observation> split_observation(const Observation& whole,
                                           std::span<const Program* const> programs);

}  // namespace tensorcheck
