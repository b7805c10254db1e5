// What a loop with a given behaviour returns. It only ever names a fault: the reference finds it.
#pragma once

#include <tensorcheck/declaration.hpp>

#include "training/behaviour.hpp"

namespace tensorcheck::training {

struct Prediction {
  std::vector<double> weights;
  double magnitude = 0;  ///< Of the largest weight on the way, which rounding errors go with.
  bool open = false;     ///< It steps on no items, where loops differ: any finite result fits.
};

/// Whether the case is a linear model under a mean of half squares, in float32 or float64.
bool can_simulate(const Training& training);

Prediction simulate(const Training& training, const Behaviour& behaviour);

/// Whether the loop's final weights are those of this behaviour, but for rounding.
bool fits(const Behaviour& behaviour, const Training& training, const std::vector<double>& weights,
          const Declaration& loop);

}  // namespace tensorcheck::training
