// From a failure to the narrowest match that still covers its fault.
#pragma once

#include "properties/blame/examiner.hpp"

namespace tensorcheck {

/// Covers a failure, and what it shrank to. It searches for more of the same op and kind, to learn
/// what they share.
FaultMatch match_for(Examiner& examiner, const Failure& smallest, const Failure& given);

}  // namespace tensorcheck
