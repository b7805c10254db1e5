// Spreads one backend's search over jobs.
#pragma once

#include "adapters/protocol/process.hpp"
#include "properties/search/search.hpp"

namespace tensorcheck {

struct Plan {
  std::vector<const Property*> properties;
  std::uint64_t seed = 0;
  std::optional<Index> cases;   ///< For each property, over all shards.
  std::optional<Seconds> time;  ///< In place of a number of cases.
  Index shard = 0;              ///< From 0.
  Index shards = 1;
  Index jobs = 1;
  bool fail_fast = false;
  bool strict = false;
  Deadline latest = Deadline::max();       ///< The search ends then, even if it has cases left.
  OnFailure on_failure;                    ///< Any job may call it.
  std::function<void(Examiner&)> equip;    ///< Called once for the examiner of each further job.
  bool keeps_its_cases = false;            ///< Even on a worker that turns out to be slow.
  Clock::time_point began = Clock::now();  ///< When `time` starts to run.

  /// When the search ends. Tracing and shrinking get as long again, and at least five seconds.
  [[nodiscard]] Deadline end_of_search() const;
  [[nodiscard]] Deadline end_of_work() const;
};

using OpenAdapter = std::function<std::unique_ptr<Adapter>()>;
/// Gets the part of the work that is done, and the cases so far.
using OnProgress = std::function<void(double, Index)>;

/// The first job uses `examiner`, and each further one opens an adapter of its own. The properties
/// take turns in ranges that do not depend on the number of jobs. An error about the adapter ends
/// the search, and is in the result.
SearchResult run_campaign(Examiner& examiner, const OpenAdapter& open, const Plan& plan,
                          const OnProgress& on_progress = {});

}  // namespace tensorcheck
