// From a failure to the narrowest match that still covers its fault.
#pragma once

#include "properties/blame/examiner.hpp"

namespace tensorcheck {

/// A match that covers both the given failure and the smallest one that it shrank to. It searches
/// for more failures of the same op and kind, to learn what they share.
FaultMatch infer_match(Examiner& examiner, const Failure& smallest, const Failure& given);

}  // namespace tensorcheck
