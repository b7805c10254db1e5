#pragma once

#include "properties/judge/judge.hpp"

namespace tensorcheck {

/// The trial's expectation as bounds that a program can check with nothing of ours. Where an
/// infinity and NaN are both right, it asks for the infinity, unless NaN was observed.
Reproduction reproduction_of(const Trial& trial, std::string_view title,
                             const Observation& observed = {}, const Difference& difference = {});

}  // namespace tensorcheck
