// What `run` does to compare a backend with its old build, or with a baseline.
#pragma once

#include "properties/gate/old_build.hpp"
#include "properties/gate/stored_build.hpp"
#include "runner/campaign.hpp"
#include "runner/commands/commands.hpp"
#include "runner/report/report.hpp"

namespace tensorcheck {

/// A shard leaves its part of a baseline under this name beside its reports, for `merge`.
inline constexpr std::string_view baseline_of_a_shard = "baseline.json";

/// `against`, `baseline`, `recording`, or empty.
std::string comparison_of(const GateOptions& options);

/// Throws an InputError for options that no gate can take. Gives the seed that the run has by
/// default, if not a random one.
std::optional<std::uint64_t> check_gate(const RunOptions& options,
                                        const std::vector<std::string>& backends);

class RunGate {
 public:
  /// Gives the examiner and the plan their gates. Under `--against` it searches the old build,
  /// which takes half of the plan's time. Throws an InputError.
  RunGate(const std::string& backend, const RunOptions& options, Examiner& examiner, Plan& plan);

  /// Whether it can judge a case that was not drawn, such as a saved one.
  [[nodiscard]] bool takes_any_case() const { return !stored_; }

  /// Writes the baseline if it is to, and says in the report what was compared and what is fixed.
  void finish(const SearchResult& searched, BackendReport& report) const;

 private:
  void search_old_build(const TwoBuilds& builds, const Declaration& declared, Plan& plan);

  const RunOptions* options_;
  RunPart part_;
  std::unique_ptr<StoredBuild> stored_;
  std::string old_build_;
  std::map<std::string, Index> fixed_;
  std::vector<std::string> dropped_;
};

}  // namespace tensorcheck
