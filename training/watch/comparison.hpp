// Compares the first gradient of a run with that of a reference run. It knows nothing of the loss.
#pragma once

#include <functional>

#include "training/watch/hooks/snapshot.hpp"

namespace tensorcheck::training::watch {

/// Of one parameter's gradient.
struct Difference {
  std::string name;
  double ratio = 1;     ///< Of its norm to the reference's.
  double distance = 0;  ///< From the reference's, as a part of the larger norm.
  double allowed = 0;   ///< Likewise.
};

struct Comparison {
  std::string obstacle;  ///< Why the runs cannot be compared, if so.
  Index parameters = 0;
  DType precision = DType::float32;
  std::vector<Difference> differences;  ///< Those that roundoff does not explain, the worst first.
  double worst_agreement = 0;           ///< The greatest distance among the others.
};

/// Runs the reference again, with each weight changed by this part of itself.
using Rerun = std::function<std::optional<Snapshot>(double disturbance)>;

/// With `has_mistake`, random numbers are not taken for the cause of a difference.
Comparison compare(const Snapshot& run, const Snapshot& reference, bool has_mistake,
                   const Rerun& rerun);

}  // namespace tensorcheck::training::watch
