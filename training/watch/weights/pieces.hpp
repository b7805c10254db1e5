// A loop over rows, chunks or time steps gives one backward call many pieces of one term.
#pragma once

#include <deque>

#include "training/watch/weights/reading.hpp"

namespace tensorcheck::training::watch {

/// `by_call` has the losses that one source line gives each backward call. If they are such pieces,
/// those of each call are joined. The losses of several layers or scales are terms of their own,
/// and stay apart. `store` owns the joined losses.
void join_pieces(std::vector<Contributions>& by_call, std::deque<Loss>& store);

}  // namespace tensorcheck::training::watch
