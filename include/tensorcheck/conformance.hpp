// One property on one adapter, with a result that any test framework can report.
#pragma once

#include <memory>

#include <tensorcheck/adapter.hpp>

namespace tensorcheck {

struct SuiteOptions {
  std::uint64_t seed = 0;
  Index divisor = 1;  ///< Each property runs this fraction of its default number of cases.
};

struct PropertyResult {
  Index cases = 0;
  std::string unsupported;          ///< Why there were no cases, if there were none.
  std::vector<std::string> faults;  ///< Each with its shrunk case, as text for a person.
  std::vector<std::string> known;   ///< The ids of the known faults that were met.
};

/// Each as `suite/name`.
std::vector<std::string> property_names();

/// Throws an InputError for an unknown property, a bad option, or a broken adapter contract.
PropertyResult check_property(Adapter& adapter, const std::string& property,
                              const SuiteOptions& options = {});

/// For an adapter in this process. If its library declares that it aborts on a bad shape or index,
/// the cases that ask for that run in a child process.
std::unique_ptr<Adapter> surviving_aborts(std::unique_ptr<Adapter> adapter);

}  // namespace tensorcheck
