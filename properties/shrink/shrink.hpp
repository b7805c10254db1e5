#pragma once

#include "properties/blame/examiner.hpp"

namespace tensorcheck {

/// The smallest case that can be found to fail with the same signature. It tries at most `budget`
/// candidates, fewer on a backend that declares itself slow, so that the result repeats.
Failure shrink(Examiner& examiner, Failure failure, Index budget = 5000);

}  // namespace tensorcheck
