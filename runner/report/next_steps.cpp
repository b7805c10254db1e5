// What the reader of a failing run can do, with the commands for its first fault.

#include "runner/backends.hpp"
#include "runner/report/causes.hpp"

namespace tensorcheck {
namespace {

std::string command_on(const std::string& command, const std::filesystem::path& path,
                       const FaultReport& fault) {
  std::vector<std::string> flags = fault.replay_flags;
  std::erase(flags, "--strict");
  return "  " + case_command_line(command, path, flags);
}

}  // namespace

std::vector<std::string> next_steps(const Report& report, const std::filesystem::path& folder) {
  const std::vector<Cause> causes = causes_of(report);
  const auto saved = std::ranges::find_if(causes, [](const Cause& each) {
    return !each.faults.front()->case_file.empty() && each.faults.front()->repeats;
  });
  if (saved == causes.end()) return {};
  const FaultReport& fault = *saved->faults.front();
  const std::filesystem::path file = folder / fault.case_file;
  std::vector<std::string> lines{"Fix a fault, and run its replay command again."};
  if (fault.stage.empty()) lines.back() += " With --trace, that prints every step.";
  if (fault.op != training_op) {
    lines.emplace_back("Or write a bug report for the library's maintainers:");
    lines.push_back(command_on("reproduce", file, fault) + " --issue");
  }
  if (report.options.comparison == "baseline") {
    lines.emplace_back(
        "Or accept the change: run again with --write-baseline in place of --baseline.");
  } else if (fault.known && report.options.comparison.empty()) {
    lines.emplace_back("No fault above is new. Known faults fail this run because of --strict.");
  } else if (report.options.comparison.empty() && fault.op != training_op) {
    lines.emplace_back(
        "Or list the faults as known, so that only others fail a run. This can take four minutes:");
    lines.push_back(command_on("add-known", file.parent_path(), fault));
    lines.emplace_back(
        "Or keep the previous version as a second backend, and name it with --against. Only new "
        "faults then fail the run.");
  }
  return lines;
}

}  // namespace tensorcheck
