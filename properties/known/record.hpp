// What a library gave for the case of a known fault, and whether it still gives that.
#pragma once

#include "properties/blame/failure.hpp"

namespace tensorcheck {

class Examiner;

/// How the case fails as a whole, in the first of its forms that does. It is not traced. Throws
/// Unspecified or Unsupported.
std::optional<Failure> untraced_failure_of(Examiner& examiner, const Case& content);

/// Whether an untraced failure of the case `example` agrees with the record.
bool is_as_recorded(const Failure& failure, const Case& example, const RecordedFailure& record);

/// What several runs of the case have in common. Nothing, unless they all fail in the same way.
/// `twin` is the same backend in another process, whose uninitialised memory differs.
std::optional<RecordedFailure> record_of(Examiner& examiner, Examiner& twin, const Case& example);

}  // namespace tensorcheck
