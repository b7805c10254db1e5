// Runs a range of a property's cases, and counts what it sees.
#pragma once

#include <atomic>
#include <deque>
#include <map>

#include "properties/blame/examiner.hpp"
#include "properties/judge/tags.hpp"
#include "properties/suites/property.hpp"
#include "properties/sweep/coverage.hpp"

namespace tensorcheck {

struct Tally {
  Index cases = 0;   ///< Judged.
  Index failed = 0;  ///< With no known fault to explain it.
  Index known = 0;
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
  /// Of a trial that has been judged.
  void count_checks(const Trial& trial, const Verdict& verdict);
};

/// Why cases that were all judged checked nothing; empty if they checked something, or failed.
std::string_view why_unchecked(Index cases, Index failed, Index known, Index checked);

/// The failures with one signature and one set of tags, and the smallest of them.
struct Bucket {
  Index count = 0;
  Index size = 0;
  std::string property;
  Index index = 0;
  std::function<Trial(const Declaration&)> recall;  ///< Draws it again: a long run cannot keep it.
  /// For a failure that turns out not to repeat: itself, if it is small or already has not, and the
  /// cases that its worker ran before.
  std::shared_ptr<const Failure> as_seen;
  std::function<std::vector<Case>(const Declaration&)> recall_preceding = [](const Declaration&) {
    return std::vector<Case>();
  };
};

struct BucketKey {
  Failure::Signature signature;
  bool repeats = true;
  TagSet tags;

  auto operator<=>(const BucketKey&) const = default;
};

/// The same, in whatever order the parts of a run are added.
struct SearchResult {
  std::map<std::string, Tally, std::less<>> tallies;  ///< By property.
  std::map<BucketKey, Bucket> buckets;
  std::string error;         ///< About the adapter, if one ended the search.
  double measured_pace = 0;  ///< Seconds for a case, if the search was made shorter for that.

  void add(const BucketKey& key, Bucket bucket);
  SearchResult& operator+=(const SearchResult& other);
  [[nodiscard]] bool has_failure(bool counting_known) const;
  /// Drops the buckets of every signature but that of the smallest failure, of which there is
  /// one.
  void keep_first_fault(bool counting_known);
};

/// Counts a failing case of `bucket.property`.
void record(SearchResult& searched, const Failure& failure, Bucket bucket);

struct SearchRange {
  const Property* property;
  std::uint64_t seed = 0;
  Index first = 0;
  Index count = 0;
  Index stride = 1;  ///< A shard takes every nth case.
};

/// The latest cases that a worker has run, each as its property and index.
using History = std::deque<std::pair<const Property*, Index>>;

struct SearchControl {
  bool fail_fast = false;
  bool strict = false;                        ///< A known fault stops it too.
  const std::atomic<bool>* cancel = nullptr;  ///< Checked between batches.
  History* history = nullptr;  ///< Kept from one range to the next, as the worker is.
  Deadline until = Deadline::max();
  /// An error about the adapter goes into the result, beside what was found, and is not thrown.
  bool salvage = false;
};

SearchResult search(Examiner& examiner, const SearchRange& range,
                    const SearchControl& control = {});

}  // namespace tensorcheck
