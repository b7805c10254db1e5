// Second opinions on a failure, from other libraries.
#pragma once

#include "properties/blame/failure.hpp"
#include "runner/backends.hpp"

namespace tensorcheck {

/// The name and version of each of these backends that does what the failing one should have done.
/// With none given, it asks NumPy, libtorch and xtensor where they are installed, except the
/// library that has failed.
std::vector<std::string> witnesses_for(const Failure& failure, const Declaration& failing,
                                       const std::vector<std::string>& given,
                                       const BackendOptions& options);

}  // namespace tensorcheck
