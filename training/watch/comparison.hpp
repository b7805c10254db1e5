// Compares the first gradient of a run with that of a reference run. It knows nothing of the loss.
#pragma once

#include <functional>

#include "training/watch/hooks/snapshot.hpp"

namespace tensorcheck::training::watch {

/// How one parameter's gradient differs from that in the reference run.
struct Difference {
  std::string name;
  double ratio = 1;     ///< Its norm, divided by the reference's.
  double distance = 0;  ///< The norm of the difference, divided by the larger norm.
  double allowed = 0;   ///< The largest distance that roundoff explains.
};

struct Comparison {
  std::string obstacle;  ///< Why the runs cannot be compared, if so.
  Index parameters = 0;
  DType precision = DType::float32;
  std::vector<Difference> differences;  ///< Those that roundoff does not explain, the worst first.
  double worst_agreement = 0;           ///< The greatest distance among the others.
};

/// Runs the reference again, with each weight changed by this relative amount.
using Rerun = std::function<std::optional<Snapshot>(double disturbance)>;

/// If `watch` has named a mistake in the run, a difference counts even when the forward pass draws
/// random numbers.
Comparison compare(const Snapshot& run, const Snapshot& reference, bool has_mistake,
                   const Rerun& rerun);

}  // namespace tensorcheck::training::watch
