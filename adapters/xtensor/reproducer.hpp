#pragma once

#include <tensorcheck/adapter.hpp>

namespace tensorcheck::xtensor {

/// A stand-alone C++ program, with its build line in a comment.
std::string reproducer(const Reproduction& reproduction);

}  // namespace tensorcheck::xtensor
