// What the commands that take case files share.
#pragma once

#include "properties/blame/examiner.hpp"

namespace tensorcheck {

/// Also checks the file's `expect` against the reference, and its results against the limits.
CaseFile read_checked_case(const std::filesystem::path& path);

}  // namespace tensorcheck
