// One property or one case on one adapter, with a result that any test framework can report.
#pragma once

#include <memory>

#include <tensorcheck/adapter.hpp>

namespace tensorcheck {

// NOLINTBEGIN(readability-redundant-member-init): or -Wextra warns of each field that is left out.
struct SuiteOptions {
  std::uint64_t seed = 0;
  Index divisor = 1;  ///< Each property runs this fraction of its default number of cases.
  std::optional<Index> cases = std::nullopt;  ///< For each property, in place of that.
  bool worker = false;  ///< For `register_suites`: the library runs in a process of its own.

  // With one of these, only a fault that the old build lacks is reported.
  // docs/reference/comparing-builds.md describes it.
  std::string against = {};         ///< The shell command that starts the old build's worker.
  std::string baseline = {};        ///< A file of what it gave.
  std::string write_baseline = {};  ///< Records what this build gives, and reports no fault.

  [[nodiscard]] bool compares() const {
    return !against.empty() || !baseline.empty() || !write_baseline.empty();
  }
};

/// The options, with what TENSORCHECK_SEED, TENSORCHECK_BASELINE and the like say in place of their
/// own. Throws an InputError.
SuiteOptions with_environment(SuiteOptions options);

struct PropertyResult {
  Index cases = 0;
  std::string unsupported;                 ///< Why there were no cases, if there were none.
  std::vector<std::string> faults;         ///< Each with its shrunk case, as text for a person.
  std::vector<std::string> known;          ///< The ids of the known faults that were met.
  std::string unchecked;                   ///< Why its cases checked nothing, if they did not.
  std::vector<std::string> compared = {};  ///< A line for each fault that is unchanged or fixed.
};

// NOLINTEND(readability-redundant-member-init)

/// Each as `suite/name`.
std::vector<std::string> property_names();

/// Throws an InputError for an unknown property, a bad option, or a broken adapter contract.
PropertyResult check_property(Adapter& adapter, const std::string& property,
                              const SuiteOptions& options = {});

struct CaseResult {
  enum class Verdict : std::uint8_t { conforms, fault, known_fault, not_judged };

  Verdict verdict = Verdict::conforms;
  std::string
      text;  ///< For a person: the fault with its first wrong step, or why there is no verdict.
};

/// Throws an InputError for an ill-formed case, or a broken adapter contract.
CaseResult check_case(Adapter& adapter, const Case& content);

/// For an adapter in this process. If its library declares that it aborts on a bad shape or index,
/// the cases that ask for that run in a child process.
std::unique_ptr<Adapter> surviving_aborts(std::unique_ptr<Adapter> adapter);

}  // namespace tensorcheck
