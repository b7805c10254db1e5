// The gradient of one optimizer's first step on one rank, and what it was taken on.
#pragma once

#include <optional>

#include "training/watch/hooks/record.hpp"

namespace tensorcheck::training::watch {

/// One parameter. Its weights and gradient are each sketched as a few sums of the elements with
/// random signs, which roughly preserves norms and distances.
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
  /// For integers, a histogram of their remainders. For floats, the sums of x, |x| and x^2.
  Samples sums;
};

struct Snapshot {
  Index optimizer = 0;
  Index rank = 0;
  Index ranks = 1;
  std::vector<ParameterSketch> tensors;
  std::vector<ParameterSketch> frozen;  ///< The parameters that have no gradient.
  DType precision = DType::float32;     ///< The narrowest dtype that the model computes in.
  std::vector<InputSums> rows;
  bool draws_random_numbers = false;  ///< In its forward pass, with dropout off.
  bool is_finite = true;
};

/// Joins the snapshots of all ranks and optimizers of one run. Nothing if a rank is missing.
/// `are_parts` says that the optimizer has yet to average the ranks' gradients.
std::optional<Snapshot> merge_ranks(std::vector<Snapshot> snapshots, bool are_parts);

}  // namespace tensorcheck::training::watch
