// The small models and losses of training cases.
#pragma once

#include <tensorcheck/accumulation.hpp>

namespace tensorcheck {

/// The loss summed over the counted rows.
Value summed_loss(const Training& training, const std::vector<Value>& parameters,
                  const MicroBatch& rows, LoopStyle style);

}  // namespace tensorcheck
