// Two builds side by side: each failing case of one is run on the other.
#pragma once

#include "properties/gate/gate.hpp"
#include "properties/search/result.hpp"

namespace tensorcheck {

/// The old build is searched first, through `for_old_build`. That shows which of its failures are
/// fixed, and at which ops its results vary. Then the new one is, through `for_new_build`.
struct TwoBuilds {
  OpenBuild new_build;
  OpenBuild old_build;
  std::shared_ptr<ErraticOps> erratic = std::make_shared<ErraticOps>();

  [[nodiscard]] std::shared_ptr<Gate> for_old_build() const;
  [[nodiscard]] std::shared_ptr<Gate> for_new_build() const;
};

/// By the name of a fault, the cases of the old build's search that the new build passes.
std::map<std::string, Index> fixed_in(const SearchResult& of_old_build);

}  // namespace tensorcheck
