// A known fault holds for a run only while its own case fails as its entry says.
#pragma once

#include <map>

#include "properties/blame/failure.hpp"

namespace tensorcheck {

class Examiner;

class OwnCases {
 public:
  explicit OwnCases(Examiner& examiner) : examiner_(&examiner) {}

  /// Runs the cases of these known faults, unless it has before. False if that switched off some
  /// match, so that the failure must be explained anew.
  bool uphold(const KnownCause& known_cause);

  /// The same for every known fault of the backend's version.
  void try_all();

  /// The same for those that expect a hang. A case that they match gets a short timeout, so they
  /// must be tried before it is run.
  void try_hangs();

  /// The ids of those whose case passes, and that are therefore off.
  std::set<std::string> stale;
  /// Those whose case fails in another way. They are off too, and the failure is a new fault
  /// unless another entry knows it.
  std::map<std::string, Failure> changed;

 private:
  /// Runs the case of the entry at this position. False if that switched off some match.
  bool try_entry(std::size_t position);
  bool judge_entry(std::size_t position);
  std::vector<FaultMatch>& matches_of(std::size_t position);

  Examiner* examiner_;
  std::set<std::size_t> tried_;
};

}  // namespace tensorcheck
