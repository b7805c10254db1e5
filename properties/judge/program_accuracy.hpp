// The typical error as a judge of the suites' programs.
#pragma once

#include "properties/judge/judge.hpp"

namespace tensorcheck {

/// A result that is within its bounds, and how many of its elements those leave undecided.
struct WithinBounds {
  TensorId id;
  const Step* step;  ///< That gave it, if any did.
  Index undecided;
};

/// Gives the first result that is inaccurate, and lowers the counts by what it decides.
std::optional<Difference> judge_accuracy(const Trial& trial, const Observation& observed,
                                         const Conventions& conventions,
                                         std::span<WithinBounds> results);

/// The same program with each float input times this factor.
Program with_inputs_scaled(Program program, double factor);

}  // namespace tensorcheck
