// The gate that the options of one property's test ask for, if any.
#pragma once

#include <tensorcheck/conformance.hpp>

#include "properties/gate/stored_build.hpp"
#include "properties/search/search.hpp"

namespace tensorcheck {

class SuiteGate {
 public:
  /// Gives the examiner its gate. Throws an InputError.
  SuiteGate(Examiner& examiner, const SearchRange& range, const SuiteOptions& options);

  /// Writes the baseline, if it is to. Gives a line for each fault that is unchanged or fixed.
  [[nodiscard]] std::vector<std::string> finish(const SearchResult& searched) const;

 private:
  RunPart part_;
  std::string file_to_write_;
  std::unique_ptr<StoredBuild> stored_;
  std::map<std::string, Index> fixed_;
};

}  // namespace tensorcheck
