// The gradient of one optimizer's first step on one rank, and what it was taken on.
#pragma once

#include <optional>

#include "training/watch/hooks/record.hpp"

namespace tensorcheck::training::watch {

/// A parameter. A sketch is a few sums of its elements with random signs, which keep distances.
struct ParameterSketch {
  std::string name;
  Index elements = 0;
  DType dtype = DType::float32;
  Samples weights;
  Samples gradient;  ///< Before it is clipped, and without a loss scale.
};

/// An argument of the model, or a loss's targets, added up over the batches.
struct InputSums {
  DType dtype = DType::int64;
  double batches = 0;
  /// Of integers, how many have each remainder. Of floats, the sum, that of sizes, and of squares.
  Samples sums;
};

struct Snapshot {
  Index optimizer = 0;
  Index rank = 0;
  Index ranks = 1;
  std::vector<ParameterSketch> tensors;
  std::vector<ParameterSketch> frozen;  ///< They have no gradient.
  DType precision = DType::float32;     ///< The narrowest that the model computes in.
  std::vector<InputSums> rows;
  bool draws_random_numbers = false;  ///< In its forward pass, with dropout off.
  bool is_finite = true;
};

/// The snapshots of one run as one. None if a rank is missing. `are_parts` if the optimizer has
/// yet to average the ranks' gradients.
std::optional<Snapshot> merge_ranks(std::vector<Snapshot> snapshots, bool are_parts);

}  // namespace tensorcheck::training::watch
