#include "runner/commands/case_input.hpp"

#include <fmt/format.h>

#include <tensorcheck/error.hpp>

#include "properties/judge/stated.hpp"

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

}  // namespace tensorcheck
