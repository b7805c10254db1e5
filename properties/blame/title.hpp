#pragma once

#include "properties/blame/failure.hpp"

namespace tensorcheck {

/// What is wrong, for someone who has not seen the case: "log is 24 ulps off in float32".
std::string title_of(const Failure& failure);

/// Its verb and what follows, without the operands: "is 24 ulps off".
std::string what_it_does(const Failure& failure);

}  // namespace tensorcheck
