#pragma once

#include "properties/blame/failure.hpp"

namespace tensorcheck {

/// In a case with writes or transforms, a step's derivative cannot always be probed alone, so a
/// later step may have been blamed. This blames an earlier step instead, if one of its known faults
/// predicts the result or has the words of the refusal. Under a transform it is enough that the
/// fault's condition holds.
std::optional<Failure> known_of_earlier_step(const Failure& failure, const Declaration& backend);

}  // namespace tensorcheck
