// What a search has found: its tallies, and its failures in buckets.
#pragma once

#include "properties/blame/failure.hpp"
#include "properties/search/tally.hpp"

namespace tensorcheck {

/// The failures with one signature and one set of tags, and the smallest of them.
struct Bucket {
  Index count = 0;
  Index size = 0;
  std::string property;
  Index index = 0;
  /// Draws the case again, since a long run cannot keep every failing one.
  std::function<Trial(const Declaration&)> recall;
  /// These two are for a failure that does not repeat. The first is the failure itself, kept if it
  /// is small or has already failed to repeat. The second draws the cases that its worker ran
  /// before.
  std::shared_ptr<const Failure> as_seen;
  std::function<std::vector<Case>(const Declaration&)> recall_preceding = [](const Declaration&) {
    return std::vector<Case>();
  };
  Comparison comparison;
};

struct BucketKey {
  Failure::Signature signature;
  bool repeats = true;
  TagSet tags;

  auto operator<=>(const BucketKey&) const = default;
};

/// It does not depend on the order in which the parts of a run are added.
struct SearchResult {
  std::map<std::string, Tally, std::less<>> tallies;  ///< By property.
  std::map<BucketKey, Bucket> buckets;
  std::string error;                   ///< The adapter's error, if one ended the search.
  std::optional<Case> badly_answered;  ///< The case to which that error is the reply, if any.
  double measured_pace = 0;  ///< Seconds for a case, if that was slow enough to shorten the search.

  void end_with(const InputError& cause);
  void add(const BucketKey& key, Bucket bucket);
  SearchResult& operator+=(const SearchResult& other);
  [[nodiscard]] bool has_failure(bool counting_known) const;
  /// Keeps only the buckets with the signature of the smallest failure. There must be a failure.
  void keep_first_fault(bool counting_known);
};

/// Counts a failing case of `bucket.property`.
void record(SearchResult& searched, const Failure& failure, Bucket bucket);

/// The same for a case that was read from a file, and not drawn.
void record_saved(SearchResult& searched, const Failure& failure, std::string_view property,
                  Case content);

}  // namespace tensorcheck
