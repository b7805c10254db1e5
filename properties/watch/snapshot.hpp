// The gradient of one optimizer's first step on one rank, and what it was taken on.
#pragma once

#include <optional>

#include "properties/watch/record.hpp"

namespace tensorcheck::watch {

/// A parameter. A sketch is a few sums of its elements with random signs, which keep distances.
struct Sketched {
  std::string name;
  Index elements = 0;
  DType dtype = DType::float32;
  Samples weights;
  Samples gradient;  ///< Before it is clipped, and without a loss scale.
};

/// An argument of the model, or a loss's targets, added up over the batches.
struct Stream {
  DType dtype = DType::int64;
  double batches = 0;
  /// Of integers, how many have each remainder. Of floats, the sum, that of sizes, and of squares.
  Samples sums;
};

struct Snapshot {
  Index optimizer = 0;
  Index rank = 0;
  Index ranks = 1;
  std::vector<Sketched> tensors;
  std::vector<Sketched> frozen;      ///< They have no gradient.
  DType precision = DType::float32;  ///< The narrowest that the model computes in.
  std::vector<Stream> rows;
  bool draws_random_numbers = false;  ///< In its forward pass, with dropout off.
  bool is_finite = true;
};

/// The snapshots of one run as one. None if a rank is missing. `are_parts` if the optimizer has
/// yet to average the ranks' gradients.
std::optional<Snapshot> joined(std::vector<Snapshot> snapshots, bool are_parts);

}  // namespace tensorcheck::watch
