// The linear model under SGD in exact rationals, where "equal to the full batch" is an identity.
#pragma once

#include <gmpxx.h>

#include <tensorcheck/training.hpp>

namespace tensorcheck::exact {

using Vector = std::vector<mpq_class>;

/// The rational that the number's shortest decimal spells: 0.1 is 1/10.
mpq_class rational(double value);

/// Why the case is outside what is computed here, if it is.
std::optional<std::string> obstacle(const Training& training);

struct MicroBatchTrace {
  std::vector<Vector> row_gradients;  ///< Of the counted rows.
  Vector mean;
  mpq_class weight;
};

struct StepTrace {
  std::vector<MicroBatchTrace> micro_batches;
  Vector before;
  Vector gradient;
  Vector after;
  mpq_class loss_before;  ///< On the window's rows.
  mpq_class loss_after;
};

enum class Method : std::uint8_t { accumulated, joined, mean_of_means, step_per_micro_batch };

std::vector<StepTrace> train(const Training& training, Method method);

}  // namespace tensorcheck::exact
