#include "runner/commands/case_input.hpp"

#include <fmt/format.h>

#include <tensorcheck/error.hpp>
#include <tensorcheck/files.hpp>

#include "properties/judge/stated.hpp"
#include "properties/shrink/shrink.hpp"
#include "runner/commands/shrinking_progress.hpp"

namespace tensorcheck {

CaseFile read_checked_case(const std::filesystem::path& path) {
  CaseFile file = read_case(path);
  try {
    if (const auto mistake = disagreement(file, Engine::default_conventions()))
      throw InputError(*mistake);
  } catch (const Unspecified&) {  // NOLINT(bugprone-empty-catch): each backend's verdict says so.
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", path.string(), error.what()));
  }
  return file;
}

int with_case(const CaseOptions& options, const std::function<int(Examiner&, const Case&)>& work) {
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

Failure shrunk_with_progress(Examiner& examiner, Failure failure) {
  const ShrinkingProgress progress(examiner, examiner.backend().name);
  return shrink(examiner, std::move(failure));
}

Failure failure_on(Examiner& examiner, const Case& content, const CaseOptions& options) {
  if (auto failure = examiner.examine_case(content)) return *std::move(failure);
  throw InputError(
      fmt::format("{} passes on {}, so it shows no fault", options.file, options.backend_name));
}

void write_or_print(const std::string& out, const std::string& text) {
  if (out.empty()) {
    fmt::print("{}", text);
  } else {
    write_file(out, text);
  }
}

}  // namespace tensorcheck
