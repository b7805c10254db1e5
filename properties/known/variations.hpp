// Cases near a failing one, which show how far its fault reaches.
#pragma once

#include "properties/blame/examiner.hpp"

namespace tensorcheck {

/// Whether one mistake may well be in both: `maximum` and `minimum`, or `sum` and `mean`.
bool are_kindred(std::string_view op, std::string_view other);

/// The failures of the case with other values, in other dtypes, and with each kindred op in the
/// place of the blamed one. NaN, the infinities and the shapes stay. It stops at `until`.
std::vector<Failure> failing_variations(Examiner& examiner, const Failure& failure, Deadline until);

}  // namespace tensorcheck
