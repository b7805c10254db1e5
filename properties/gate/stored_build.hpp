// A baseline in the place of the old build.
#pragma once

#include "properties/gate/baseline.hpp"
#include "properties/search/result.hpp"

namespace tensorcheck {

/// It must outlive its gates, which jobs may use at once.
class StoredBuild {
 public:
  StoredBuild(Baseline baseline, OpenBuild new_build);

  /// Adds each failure to the baseline, and excuses it.
  [[nodiscard]] std::shared_ptr<Gate> for_recording();
  [[nodiscard]] std::shared_ptr<Gate> for_new_build();

  [[nodiscard]] const Baseline& baseline() const { return baseline_; }

  /// By the name of a fault, its cases in that part of the run that have not failed again.
  [[nodiscard]] std::map<std::string, Index> fixed_in(const RunPart& part,
                                                      const SearchResult& searched) const;

 private:
  class Records;
  class Checks;

  Baseline baseline_;
  OpenBuild new_build_;
  ErraticOps erratic_;
  std::set<std::string> faults_;
  std::mutex mutex_;
  std::set<DrawnCase> failed_again_;
};

}  // namespace tensorcheck
