// What the commands on one case file and one backend share.
#pragma once

#include <fmt/format.h>

#include <tensorcheck/error.hpp>

#include "properties/blame/examiner.hpp"
#include "runner/commands/case_input.hpp"
#include "runner/commands/commands.hpp"

namespace tensorcheck {

/// Calls `work(examiner, case)`. A case that cannot be judged is bad input here.
template <class Work>
int with_case(const CaseOptions& options, Work work) {
  const CaseFile file = read_checked_case(options.file);
  const std::unique_ptr<Adapter> adapter = open_backend(options.backend_name, options.backend);
  Examiner examiner(*adapter);
  try {
    return work(examiner, file.content);
  } catch (const Unspecified& cause) {
    throw InputError(fmt::format("{} is unspecified: {}", options.file, cause.what()));
  } catch (const Unsupported& cause) {
    throw InputError(fmt::format("{} is not supported on {}: {}", options.file,
                                 options.backend_name, cause.what()));
  }
}

/// Throws an InputError if the case passes.
Failure failure_on(Examiner& examiner, const Case& content, const CaseOptions& options);

Failure shrunk_with_progress(Examiner& examiner, Failure failure);

}  // namespace tensorcheck
