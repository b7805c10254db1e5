// Which micro-batches a loop with a given behaviour takes together, and what each of them weighs.
#pragma once

#include <tensorcheck/training.hpp>

#include "training/behaviour.hpp"

namespace tensorcheck::training {

struct Group {
  Window batches;
  bool steps = true;  ///< False for micro-batches that an epoch leaves without a step.
};

std::vector<Group> groups_of(const Training& training, const Behaviour& behaviour);

/// The gradient is the sum of `factors[i]` times S_i, over `divisor`.
struct Weights {
  std::vector<double> items;  ///< The counts n_i, as the loop has them.
  std::vector<double> factors;
  double divisor = 1;
};

Weights weigh(const Training& training, const Behaviour& behaviour, const Window& window);

}  // namespace tensorcheck::training
