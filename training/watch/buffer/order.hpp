// The order of one rank's window: when it clips, sets the rate, and moves the parameters.
#pragma once

#include "training/watch/buffer/window.hpp"

namespace tensorcheck::training::watch {

void check_order(const Record& record, const Trace& trace, Window& window);

/// Whether it takes a gradient at other parameters and restores them for the step, as SAM does.
bool perturbs(const Record& record);

/// Whether the step does more to the parameters than weight decay would.
bool follows_a_gradient(const Record& record);

}  // namespace tensorcheck::training::watch
