#pragma once

#include <tensorcheck/library.hpp>

#include "adapters/libtorch/tensors.hpp"

namespace tensorcheck::libtorch {

/// Gives the library a line for each op.
void add_steps(Library<at::Tensor>& library);

}  // namespace tensorcheck::libtorch
