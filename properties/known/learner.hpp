// Makes entries of failures, one for each cause, and widens them as further failures come.
#pragma once

#include "properties/blame/examiner.hpp"

namespace tensorcheck {

class FaultLearner {
 public:
  struct Entry {
    KnownFault fault;
    std::vector<Failure> examples;  ///< Its first match covers them.
  };
  /// Further failures with the signature, to learn from.
  using Samples = std::function<std::vector<Failure>(const Failure::Signature&)>;

  /// `twin` is the same backend with other uninitialised memory. Each stage of the work on a new
  /// entry may take `patience`.
  FaultLearner(Examiner& examiner, Examiner& twin, Samples samples, std::chrono::seconds patience)
      : examiner_(&examiner), twin_(&twin), samples_(std::move(samples)), patience_(patience) {}

  /// The entry that explains the failure as it is, if one does.
  [[nodiscard]] const Entry* entry_of(const Failure& failure) const;

  /// Widens an entry whose cause it has, if one does.
  const Entry* widen_for(const Failure& failure);

  /// Widens an entry, or adds one for each cause that the failure has.
  void learn(const Failure& given);

  /// Adds one entry, which covers the failure and the smallest one that it shrinks to.
  const Entry& learn_as_one(const Failure& given);

  /// Has the examiner take the entries so far as known faults.
  void put_in_force(Examiner& examiner) const;

  std::deque<Entry> entries;

 private:
  /// The smallest example comes first, and is the entry's own case.
  const Entry& add_entry(std::vector<Failure> examples);
  Entry entry_for(std::vector<Failure> examples, std::span<const Failure> variations);

  Examiner* examiner_;
  Examiner* twin_;
  Samples samples_;
  std::chrono::seconds patience_;
};

}  // namespace tensorcheck
