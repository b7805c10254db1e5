#include "runner/report/issue.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/utsname.h>

#include <tensorcheck/listing.hpp>

#include "runner/report/fault_text.hpp"

namespace tensorcheck {
namespace {

/// Longer than any run of backticks in the text, so that nothing in it can end the quotation.
std::string backticks_around(std::string_view text, std::size_t least) {
  std::string fence(least, '`');
  while (text.find(fence) != std::string_view::npos) fence += '`';
  return fence;
}

std::string as_block(std::string_view text, std::string_view language = "text") {
  const std::string fence = backticks_around(text, 3);
  return fmt::format("{}{}\n{}{}{}\n", fence, language, printable(text),
                     text.ends_with('\n') ? "" : "\n", fence);
}

std::string as_code(std::string_view text) {
  const std::string fence = backticks_around(text, 1);
  return fmt::format("{0}{1}{2}{1}{0}", fence, fence.size() > 1 ? " " : "", one_line(text));
}

std::string by_arithmetic(const TensorReport& tensor) {
  const auto wrong = std::ranges::find(tensor.cells, true, &CellReport::wrong);
  if (wrong == tensor.cells.end()) return "";
  if (wrong->radius.empty()) {
    return fmt::format(
        "- {} is exact: no rounding can change it, in any order of the operations.\n",
        wrong->expected);
  }
  return fmt::format(
      "- {} was computed with a 64-bit significand. The roundings of the dtype, in any order of "
      "the operations, can move it by {} at most. {} lies outside that.\n",
      wrong->expected, wrong->radius, wrong->observed);
}

std::string reasons(const Issue& issue) {
  const std::string& rule = issue.fault.rule;
  std::string text = fmt::format("- The rule is that {}.\n", rule.substr(rule.find(' ') + 1));
  if (!issue.fault.right_stages.empty()) {
    text += fmt::format(
        "- The first stage that gets it wrong is {}. The earlier ones ({}) are right.\n",
        as_code(issue.fault.stage), as_code(listed(issue.fault.right_stages)));
  }
  for (const std::string& witness : issue.witnesses)
    text += fmt::format("- The same case was run on {}, which does what is expected.\n",
                        as_code(witness));
  if (issue.witnesses.empty()) text += "- No second library has confirmed it.\n";
  return text + by_arithmetic(issue.fault.tensor);
}

std::string platform_name() {
  utsname system{};
  uname(&system);
  return fmt::format("{} {}", std::data(system.sysname), std::data(system.machine));
}

}  // namespace

std::string issue_text(const Issue& issue) {
  const FaultReport& fault = issue.fault;
  std::string text =
      fmt::format("# {}\n\n{} on {}. Found by tensorcheck {}.\n", as_code(issue.title),
                  as_code(issue.library), platform_name(), TENSORCHECK_VERSION);
  if (!issue.link.empty()) text += fmt::format("It may be the same as {}.\n", as_code(issue.link));
  text += "\n## Expected and observed\n\n" + as_block(case_text(fault));
  if (!fault.message.empty()) text += "\nThe library says:\n\n" + as_block(fault.message);
  if (fault.runs > 0)
    text += fmt::format("\nIt failed in {} of {} runs.\n", fault.failed_runs, fault.runs);
  if (!fault.repeats) text += "\nIt did not fail again in a new process.\n";
  text += "\n## Why the expected result is right\n\n" + reasons(issue);
  text += "\n## To reproduce\n\n";
  if (issue.source.empty()) {
    return text +
           "Take the steps above with the library's own calls. This file has their inputs in full, "
           "and `tensorcheck replay` runs it:\n\n" +
           as_block(issue.case_file, "json");
  }
  return text + as_block(issue.source, issue.source.starts_with("//") ? "cpp" : "python");
}

}  // namespace tensorcheck
