// What the user has declared as intended with --convention.
#pragma once

#include "training/mistakes.hpp"

namespace tensorcheck::training::watch {

struct Intent {
  Conventions conventions;
  std::vector<std::string> mistakes;  ///< The ids of those that are noted, and do not fail the run.

  /// Takes a convention, or `intended` and the id of a mistake. Throws an InputError.
  void declare(const std::string& name, const std::string& value);
};

}  // namespace tensorcheck::training::watch
