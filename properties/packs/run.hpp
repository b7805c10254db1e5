// Runs many cases on a compiler, in few graphs.
#pragma once

#include "properties/blame/examiner.hpp"

namespace tensorcheck {

using TrialRef = std::shared_ptr<const Trial>;

/// One program's sets of values. They differ in nothing else.
using ValueSets = std::vector<TrialRef>;

struct PackedRun {
  /// One of the case's own. Or its steps without a call, if those fail; or a whole pack that did
  /// not complete, though its halves did.
  TrialRef trial;
  Observation observed;
  std::vector<TrialRef> neighbours;  ///< The other programs of its graph.
};

struct PackedRuns {
  std::vector<std::vector<PackedRun>> by_case;  ///< At least one for each.
  Index graphs = 0;                             ///< That were compiled, and ran.
};

PackedRuns run_in_packs(Examiner& examiner, const std::vector<ValueSets>& cases);

/// For a run that was wrong in its graph and is right alone: the program joined with as few of the
/// others as still make it fail.
std::optional<Trial> with_needed_neighbours(Examiner& examiner, const PackedRun& run);

}  // namespace tensorcheck
