#pragma once

#include "properties/judge/trial.hpp"

namespace tensorcheck {

/// The trial's expectation as bounds that a program can check with nothing of ours.
Reproduction reproduction_of(const Trial& trial, std::string_view title);

}  // namespace tensorcheck
