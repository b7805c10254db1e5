// What a loop with a given behaviour returns. This only names a fault. Whether there is one is
// decided by the reference.
#pragma once

#include <tensorcheck/declaration.hpp>

#include "training/behaviour.hpp"

namespace tensorcheck::training {

struct Prediction {
  std::vector<double> weights;
  double magnitude = 0;  ///< The largest weight at any step. Rounding errors grow with it.
  bool open = false;     ///< Some step has no items. Loops differ there, so any finite result fits.
};

/// Whether the case is a linear model under a mean of half squares, in float32 or float64.
bool can_simulate(const Training& training);

Prediction simulate(const Training& training, const Behaviour& behaviour);

/// Whether the loop's final weights are those of this behaviour, but for rounding.
bool fits(const Behaviour& behaviour, const Training& training, const std::vector<double>& weights,
          const Declaration& loop);

}  // namespace tensorcheck::training
