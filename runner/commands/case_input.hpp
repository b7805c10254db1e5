// What the commands that take case files share.
#pragma once

#include "properties/blame/examiner.hpp"
#include "runner/commands/commands.hpp"

namespace tensorcheck {

/// Also checks the file's `expect` against the reference, and its results against the limits.
CaseFile read_checked_case(const std::filesystem::path& path);

/// Reads the case, opens the backend, and gives the status of `work`. A case that cannot be judged
/// is an InputError here.
int with_case(const CaseOptions& options, const std::function<int(Examiner&, const Case&)>& work);

/// Throws an InputError if the case passes.
Failure failure_on(Examiner& examiner, const Case& content, const CaseOptions& options);

Failure shrunk_with_progress(Examiner& examiner, Failure failure);

/// Writes the text to the file `out`, or to stdout if that is empty.
void write_or_print(const std::string& out, const std::string& text);

}  // namespace tensorcheck
