// Judges a term by all of its windows: one alone cannot tell a mistake from a coefficient or a
// reward.
#pragma once

#include "properties/watch/weighting.hpp"

namespace tensorcheck::watch {

struct History {
  /// For each window, its mistakes. Nothing if it is unchecked.
  std::vector<std::optional<Names>> windows;
  double factor = 1;  ///< That the term has in most windows, and no mistake explains.
};

History history_of(std::span<const Term> windows, const Intent& intent);

}  // namespace tensorcheck::watch
