// What a property's cases held, and how much of them was checked.
#pragma once

#include <map>

#include "properties/judge/judge.hpp"
#include "properties/judge/tags.hpp"
#include "properties/suites/property.hpp"
#include "properties/sweep/coverage.hpp"

namespace tensorcheck {

struct Tally {
  Index cases = 0;   ///< Judged.
  Index failed = 0;  ///< With no known fault to explain it.
  Index known = 0;
  Index unpredicted = 0;  ///< Of those, behind a match that predicts nothing.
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
  std::map<std::string, Index, std::less<>> ops;  ///< The cases with each.
  /// Of float32 and float64 results in the bounded regime: the elements, and the undecided ones.
  std::map<Op, std::array<Index, 2>> bounded;
  sweep::Coverage cells;
  LeftOut left_out;
  std::map<std::string, Index> no_rule;  ///< Cases that were not judged, by the library's words.
  Index refused_after_write = 0;
  Index graphs = 0;         ///< That a compiler made of the cases,
  Index compiled_runs = 0;  ///< and the sets of values that those ran on in them.
  std::string unsupported;  ///< Why the property has no cases for this backend, if so.

  Tally& operator+=(const Tally& other);
  /// These take a trial that has been judged.
  void count_case(const Trial& trial, const Profile& profile, const Observation& observed);
  void count_elements(const Verdict& verdict, Regime regime);
  void count_checks(const Trial& trial, const Verdict& verdict);
};

/// Why its cases make no pass, though none failed. Empty if they do, or if one failed.
std::string_view why_unchecked(const Tally& tally);

}  // namespace tensorcheck
