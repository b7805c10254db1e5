// A loop over rows, chunks or time steps gives one backward call many pieces of one term.
#pragma once

#include <deque>

#include "training/watch/weights/reading.hpp"

namespace tensorcheck::training::watch {

/// Takes what one line gives each backward call, and joins it if it is such pieces. Layers or
/// scales, which are terms of their own, stay as they are. `store` owns the joined losses.
void join_pieces(std::vector<Contributions>& by_call, std::deque<Loss>& store);

}  // namespace tensorcheck::training::watch
