#include "runner/witnesses.hpp"

#include <tensorcheck/error.hpp>

namespace tensorcheck {
namespace {

bool is_one_library(const std::string& a, const std::string& b) {
  const auto is_pytorch = [](const std::string& name) {
    return name == "libtorch" || name.starts_with("torch");
  };
  return a == b || (is_pytorch(a) && is_pytorch(b));
}

/// Whether the witness gives what the failing backend should have. It must be right under its own
/// conventions and under those of the failing one.
bool confirms(const Failure& failure, Adapter& witness) {
  // A composed gradient comes from the reference's formulas, and so is no second opinion.
  const auto* program = std::get_if<Program>(&failure.trial.content);
  if (program == nullptr ||
      (program->uses(autograd_ops) && !witness.declaration().capabilities.has_autograd()))
    return false;
  try {
    const Trial trial = trials_for(failure.trial.content, witness.declaration()).front();
    const Observation observed = witness.run(trial.content);
    const Verdict verdict = judge(trial, observed, witness.declaration());
    if (verdict.difference || verdict.suspicion) return false;
    if (failure.trial.expected.must_refuse()) return observed.outcome == Outcome::refused;
    return observed.outcome == Outcome::completed && differences(failure.trial, observed).empty();
  } catch (const Unsupported&) {
    return false;
  } catch (const Unspecified&) {
    return false;
  }
}

}  // namespace

std::vector<std::string> witnesses_for(const Failure& failure, const Declaration& failing,
                                       const std::vector<std::string>& given,
                                       const BackendOptions& options) {
  const std::vector<std::string> at_hand{"numpy", "libtorch", "xtensor"};
  std::vector<std::string> found;
  for (const std::string& name : given.empty() ? at_hand : given) {
    if (given.empty() && is_one_library(name, failing.name)) continue;
    try {
      // The user's conventions describe the failing library, so the witness does not get them.
      const auto witness =
          open_backend(name, {.python = options.python, .timeout = options.timeout});
      if (confirms(failure, *witness))
        found.push_back(witness->declaration().name + " " + witness->declaration().version);
    } catch (const InputError&) {
      if (!given.empty()) throw;
    }
  }
  return found;
}

}  // namespace tensorcheck
