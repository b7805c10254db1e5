// Judges a term by all of its windows: one alone cannot tell a mistake from a coefficient or a
// reward.
#pragma once

#include "training/watch/weights/weighting.hpp"

namespace tensorcheck::training::watch {

/// On the weights of one term in one window.
struct Verdict {
  const Reading* reading = nullptr;
  Symptoms mistakes;
  bool is_split = false;  ///< Its micro-batches part rows that depend on each other.
  std::string_view gap;   ///< Why it is not checked, if so.
};

/// It points into the windows.
struct History {
  std::vector<Verdict> windows;
  double factor = 1;           ///< That the term has in most windows, and no mistake explains.
  bool factor_varies = false;  ///< From step to step, as a multiplier of the script does.
};

/// By the reading that leaves the least to explain.
History history_of(std::span<const LossTerm> windows, const Intent& intent);

}  // namespace tensorcheck::training::watch
