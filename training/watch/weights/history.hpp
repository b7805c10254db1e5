// Judges a loss term by all of its windows together. One window alone cannot tell a mistake from a
// coefficient or a reward.
#pragma once

#include "training/watch/weights/weighting.hpp"

namespace tensorcheck::training::watch {

/// The verdict on the weights of one term in one window.
struct Verdict {
  const Reading* reading = nullptr;
  Symptoms mistakes;
  bool is_split = false;  ///< Rows that depend on each other are in different micro-batches.
  std::string_view gap;   ///< Why it is not checked, if so.
};

/// It points into the windows, which must outlive it.
struct History {
  std::vector<Verdict> windows;
  double factor = 1;           ///< A factor that most windows have, and no mistake explains.
  bool factor_varies = false;  ///< It changes from step to step, with a multiplier of the script.
};

/// Takes the reading that leaves the least to explain.
History history_of(std::span<const LossTerm> windows, const Intent& intent);

}  // namespace tensorcheck::training::watch
