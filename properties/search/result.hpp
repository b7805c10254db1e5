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

/// The same for a case that was read from a file, and not drawn.
void record_saved(SearchResult& searched, const Failure& failure, std::string_view property,
                  Case content);

}  // namespace tensorcheck
