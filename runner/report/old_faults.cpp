// What a comparison with an old build shows beside the new faults.

#include "runner/report/report.hpp"

namespace tensorcheck {

std::vector<std::string> old_faults(const Report& report, const BackendReport& backend) {
  std::vector<std::string> lines;
  const auto add = [&](std::string_view state, Index cases, const std::string& fault) {
    lines.push_back(fmt::format("{:9} {:>13}  {}", state, counted(cases, "case"), fault));
  };
  for (const FaultReport& fault : report.faults) {
    if (fault.change.empty() || !is_excused(fault)) continue;
    add(report.options.comparison == "recording" ? "recorded" : fault.change, fault.count,
        fmt::format("{}: {}{}", subject(fault), fault.kind,
                    fault.known ? ", known as " + fault.known_fault : ""));
  }
  for (const auto& [fault, cases] : backend.fixed) add("fixed", cases, fault);
  if (!backend.fixed.empty() && report.options.comparison == "baseline")
    lines.emplace_back("Write the baseline again, so that what is fixed stays fixed.");
  if (!backend.dropped.empty())
    lines.push_back("Not checked, as only the old build declares them: " + listed(backend.dropped));
  return lines;
}

std::string comparison_title(const Report& report, const BackendReport& backend) {
  return (report.options.comparison == "recording" ? "Written to " : "Compared with ") +
         backend.old_build;
}

}  // namespace tensorcheck
