// Whether a backend has declared all that a program needs.
#pragma once

#include "properties/judge/trial.hpp"

namespace tensorcheck {

/// Throws Unsupported, with what it lacks. The steps inside functions are not looked at.
void check_capabilities(const Program& program, const Expectation& expected,
                        const Capabilities& can);

/// Whether the step's values are of different dtypes, or a scalar is of a higher kind.
bool mixes_dtypes(const Step& step, const Expectation& expected);

}  // namespace tensorcheck
