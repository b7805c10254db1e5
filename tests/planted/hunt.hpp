#pragma once

#include "properties/search/investigate.hpp"
#include "tests/planted/planted.hpp"

namespace tensorcheck::planted {

struct Hunt {
  Index cases = 0;
  double search_seconds = 0;  ///< Of this process's CPU time.
  double shrink_seconds = 0;
  std::optional<Failure> smallest;  ///< Nothing if the fault went unnoticed.
};

/// A default run with --fail-fast, on one job, with the real libraries' known faults in force.
Hunt hunt(const Plant& plant, std::uint64_t seed, const std::vector<std::string>& suites = {},
          std::optional<Index> cases = {});

}  // namespace tensorcheck::planted
