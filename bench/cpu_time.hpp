#pragma once

#include <ctime>

namespace tensorcheck {

/// The seconds of this process's CPU time that `work` takes.
template <class Work>
double cpu_seconds_of(Work work) {
  const std::clock_t began = std::clock();
  work();
  return static_cast<double>(std::clock() - began) / CLOCKS_PER_SEC;
}

}  // namespace tensorcheck
