// From a failure to the narrowest match that still covers its fault.
#pragma once

#include "properties/known/needs.hpp"

namespace tensorcheck {

/// Searches for more failures with this signature, for so long.
std::vector<Failure> failures_like(Examiner& examiner, const Failure::Signature& wanted,
                                   std::chrono::seconds time);

/// A match that covers the `sure` failures, which have one cause, and of which the smallest comes
/// first. It learns from `samples` of the same op and kind what that cause is, and may spend `time`
/// on shrinking them. It holds only where the `needs` are met.
FaultMatch infer_match(Examiner& examiner, std::vector<Failure> sure, std::vector<Failure> samples,
                       const Needs& needs, std::chrono::seconds time);

/// Whether the match alone explains the failure.
bool covers(const FaultMatch& match, const Failure& failure, const Declaration& backend);

/// Whether it would also explain other wrong values there. A formula does where it is undecided, or
/// far less accurate than the library.
bool covers_any_value(const FaultMatch& match, Failure failure, const Declaration& backend);

}  // namespace tensorcheck
