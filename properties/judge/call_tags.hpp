#pragma once

#include "properties/judge/trial.hpp"

namespace tensorcheck {

/// What happens at the boundary of a call of a plain function.
TagSet tags_of_call(const Program& program, const Step& call, const Tensors& tensors);

/// Whether a step of the function writes to one of its parameters, or with `own` to something else.
/// Through the views in `copying`, a write does not reach their operand.
bool writes_to(const FunctionDef& function, bool own, OpSet copying = {});

}  // namespace tensorcheck
