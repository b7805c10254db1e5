// libFuzzer's entry to the target that TENSORCHECK_FUZZ_TARGET names.

#include <cstdint>

#include "tests/fuzz/targets.hpp"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  tensorcheck::fuzz::TENSORCHECK_FUZZ_TARGET({data, size});
  return 0;
}
