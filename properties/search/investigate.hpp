// From many failures to a few distinct, shrunk faults.
#pragma once

#include "properties/search/search.hpp"
#include "properties/search/settlement.hpp"
#include "training/diagnosis/diagnosis.hpp"

namespace tensorcheck {

using training::Diagnosis;

struct Fault {
  Failure failure;
  std::string property;
  Index count = 0;
  std::vector<Case> preceding;  ///< If it did not repeat: what its worker had run before.
  bool needs_shrinking = true;
  Diagnosis diagnosis;
  std::optional<Settlement> settlement;
};

/// Confirms the failure of each bucket in a fresh worker, shrinks it, and joins those that are one
/// fault. New faults come first. When time runs out, the rest are kept unshrunk. The same holds
/// after an error of the adapter if `error` is given to receive it, and otherwise that is thrown. A
/// known fault of a slow backend is shrunk only if `strict`.
std::vector<Fault> investigate(Examiner& examiner, const SearchResult& searched,
                               std::string* error = nullptr, bool strict = false);

/// What a training loop does wrong. It is empty for any failure but a wrong value in a whole
/// training case.
Diagnosis diagnose(Examiner& examiner, const Failure& failure);

/// The tags that say something about a cause. The others come with any small case.
TagSet telling_tags(TagSet tags);

/// The failing case with what the reference expects of the wrong tensor, fit to be saved.
CaseFile case_file_of(const Failure& failure, const Declaration& backend);

}  // namespace tensorcheck
