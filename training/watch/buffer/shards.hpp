// Under `fully_shard` each rank holds some rows of each gradient. Joined, they look as under DDP.
#pragma once

#include "training/watch/buffer/window.hpp"

namespace tensorcheck::training::watch {

/// Gives each rank the samples of the whole tensors.
void join_shards(std::span<Record> ranks, Window& window);

}  // namespace tensorcheck::training::watch
