#pragma once

#include <tensorcheck/declaration.hpp>

namespace tensorcheck {

/// Where the file's `expect` differs from the reference under these conventions; nothing if it
/// agrees. Throws Unspecified.
std::optional<std::string> disagreement(const CaseFile& file, const Conventions& conventions);

}  // namespace tensorcheck
