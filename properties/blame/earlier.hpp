#pragma once

#include "properties/blame/failure.hpp"

namespace tensorcheck {

/// Where a case has writes or transforms, a step's derivative cannot always be probed by itself,
/// and a later step is blamed in its place. This blames an earlier step instead, if a known fault
/// of it predicts the result, or has the words of the refusal. Under a transform, its condition
/// will do.
std::optional<Failure> known_of_earlier_step(const Failure& failure, const Declaration& backend);

}  // namespace tensorcheck
