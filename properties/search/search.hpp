// Runs a range of a property's cases, and counts what it sees.
#pragma once

#include <atomic>
#include <deque>

#include "properties/blame/examiner.hpp"
#include "properties/search/result.hpp"

namespace tensorcheck {

struct SearchRange {
  const Property* property;
  std::uint64_t seed = 0;
  Index first = 0;
  Index count = 0;
  Index stride = 1;  ///< A shard takes every nth case.
};

/// The latest cases that a worker has run, each as its property and index.
using History = std::deque<std::pair<const Property*, Index>>;

/// Gets each failure as soon as it is traced.
using OnFailure = std::function<void(const Failure&)>;

struct SearchControl {
  bool fail_fast = false;
  bool strict = false;                        ///< With `fail_fast`, a known fault stops it too.
  const std::atomic<bool>* cancel = nullptr;  ///< Checked between batches.
  History* history = nullptr;  ///< Kept from one range to the next, as the worker is.
  Deadline until = Deadline::max();
  /// An error about the adapter goes into the result, beside what was found, and is not thrown.
  bool salvage = false;
  OnFailure on_failure;
};

/// Quick to find, for choosing the smaller of two failing cases.
Index size_of(const Case& content);

SearchResult search(Examiner& examiner, const SearchRange& range,
                    const SearchControl& control = {});

}  // namespace tensorcheck
