// What the steps alone say of gradient histories, with no shape or value at hand.
#pragma once

#include <tensorcheck/program.hpp>

namespace tensorcheck {

/// Whether a write may be recorded, or change a tensor that a later `backward` passes through.
/// It does not look inside functions.
bool may_write_under_gradient(const Program& program);

/// The tensor that this one is a view of, through any number of views that are not `copying`.
TensorId base_of(const Program& program, TensorId id, OpSet copying = {});

}  // namespace tensorcheck
