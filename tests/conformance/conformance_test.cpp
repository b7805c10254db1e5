// Every property on each compiled backend, through the GoogleTest binding.

#include <tensorcheck/gtest.hpp>

#include "runner/backends.hpp"

namespace tensorcheck {
namespace {

constexpr SuiteOptions options{.seed = 1, .divisor = 4};

bool register_backend(const std::string& name, bool built) {
  register_suites(
      built ? name : "DISABLED_" + name, [name] { return open_backend(name, {}); }, options);
  return built;
}

[[maybe_unused]] const std::array registered{
    register_backend("reference", true), register_backend("libtorch", TENSORCHECK_LIBTORCH != 0),
    register_backend("xtensor", TENSORCHECK_XTENSOR != 0)};

}  // namespace
}  // namespace tensorcheck
