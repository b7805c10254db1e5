// What a property's cases held, and how much of them was checked.
#pragma once

#include <map>

#include "properties/judge/judge.hpp"
#include "properties/judge/tags.hpp"
#include "properties/suites/property.hpp"
#include "properties/sweep/coverage.hpp"

namespace tensorcheck {

struct Tally {
  Index cases = 0;   ///< The cases that were judged.
  Index failed = 0;  ///< Failures that no known fault explains.
  Index known = 0;
  Index unpredicted = 0;  ///< The known ones whose match predicts nothing.
  Index stalls = 0;       ///< Cases that timed out once, and not when they were run again.
  Index masked_steps = 0;
  Index trivial = 0;
  Index skipped = 0;  ///< Not run, after too many crashes or a hang.
  std::array<Index, count_of<Regime>> elements{};
  std::array<Index, count_of<Regime>> undecided{};
  std::array<Index, count_of<Tag>> coverage{};
  Index checked = 0;    ///< The decided elements and the refusals of the cases that passed.
  Index completed = 0;  ///< Cases whose every step the backend took.
  double seconds = 0;
  std::map<std::string, Index, std::less<>> ops;  ///< For each op, the cases that have it.
  std::array<DTypeSet, count_of<Op>> dtypes{};    ///< By op, those of the operands that it took.
  /// By op, the elements of float32 and float64 results in the bounded regime, and how many of them
  /// are undecided.
  std::map<Op, std::array<Index, 2>> bounded;
  sweep::Coverage cells;
  LeftOut left_out;
  std::map<std::string, Index> no_rule;  ///< Cases that were not judged, by the library's words.
  Index refused_after_write = 0;
  Index graphs = 0;         ///< The graphs that a compiler made of the cases.
  Index compiled_runs = 0;  ///< How often a case ran in them, each time on other values.
  std::string unsupported;  ///< Why the property has no cases for this backend, if so.

  Tally& operator+=(const Tally& other);
  /// These take a trial that has been judged.
  void count_case(const Trial& trial, const Profile& profile, const Observation& observed);
  void count_elements(const Verdict& verdict, Regime regime);
  void count_checks(const Trial& trial, const Verdict& verdict);
};

/// Why the property counts as unchecked although no case failed. Empty if it passed or failed.
std::string_view why_unchecked(const Tally& tally);

}  // namespace tensorcheck
