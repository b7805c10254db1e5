#pragma once

#include "adapters/cpp_source/frame.hpp"

namespace tensorcheck::xtensor {

/// By tensor id.
std::vector<std::string> variable_names(const Program& program);

/// Adds the build line, the headers, the check, and the helpers that the statements call.
void add_scaffold(cpp_source::Parts& parts);

}  // namespace tensorcheck::xtensor
