#include "runner/report/fault_text.hpp"

#include <sstream>

namespace tensorcheck {
namespace {

constexpr Index most_rows = 8;

std::string listing_text(const FaultReport& fault, const Style& style) {
  std::string text;
  for (Index i = 0; i < std::ssize(fault.listing); ++i) {
    const std::string line = one_line(fault.listing[i]);
    text += i == fault.blamed_line ? fmt::format("  {} {}\n", style.bad(">"), style.bold(line))
                                   : fmt::format("    {}\n", line);
  }
  return text;
}

std::string tensor_text(const TensorReport& tensor, const Style& style) {
  if (tensor.cells.empty()) return "";
  const Index wrong =
      std::ranges::find(tensor.cells, true, &CellReport::wrong) - tensor.cells.begin();
  const Index first = std::max<Index>(0, std::min(wrong - 2, std::ssize(tensor.cells) - most_rows));
  const auto cells =
      std::span(tensor.cells).subspan(first, std::min(most_rows, std::ssize(tensor.cells) - first));
  const auto place = [&](const CellReport& cell) {
    return one_line(tensor.name) + (cell.index.empty() ? "" : format_list(cell.index));
  };
  const auto expected = [](const CellReport& cell) {
    return one_line(cell.expected + (cell.radius.empty() ? "" : " +- " + cell.radius));
  };
  std::size_t place_width = 0, expected_width = 8;
  for (const CellReport& cell : cells) {
    place_width = std::max(place_width, place(cell).size());
    expected_width = std::max(expected_width, expected(cell).size());
  }
  std::string text = "\n" +
                     style.faint(fmt::format("    {:{}}   {:{}}   observed", "", place_width,
                                             "expected", expected_width)) +
                     "\n";
  for (const CellReport& cell : cells) {
    text += fmt::format(
        "    {:{}}   {:{}}   {}\n", place(cell), place_width, expected(cell), expected_width,
        cell.wrong ? style.bad(one_line(cell.observed) + "  <- wrong") : one_line(cell.observed));
  }
  const Index more = element_count(tensor.shape) - std::ssize(cells);
  return more > 0 ? text + style.faint(fmt::format("    and {} more", with_commas(more))) + "\n"
                  : text;
}

std::string heading(const FaultReport& fault) {
  return one_line(fmt::format("{}, {}: {}", fault.backend, subject(fault), fault.summary));
}

}  // namespace

std::string labelled(std::string_view label, const std::string& content, const Style& style) {
  std::string text;
  std::istringstream lines(content);
  for (std::string line; std::getline(lines, line); label = "") {
    text += fmt::format("    {} {}\n", style.faint(fmt::format("{:8}", label)), printable(line));
  }
  return text;
}

std::string stage_note(const FaultReport& fault) {
  if (fault.right_stages.empty()) return fault.stage;
  return fmt::format("{} (right in {})", fault.stage, fmt::join(fault.right_stages, ", "));
}

std::string unsaved_note(const FaultReport& fault) {
  return fmt::format("Its case was not saved: {}.{}", fault.unsaved,
                     fault.unsaved_case.empty() ? "" : " Save this as a file to replay it:");
}

std::string unfinished_note(const FaultReport& fault) {
  return fault.unfinished == "traced"
             ? "The run stopped before this was traced. A replay may blame another step, or a "
               "known fault."
             : "The run stopped before this was fully shrunk. `tensorcheck shrink` does the rest.";
}

std::string frequency_note(const FaultReport& fault) {
  return fmt::format("It failed in {} of {} runs of this case, as a race between threads would.",
                     fault.failed_runs, fault.runs);
}

std::string fault_line(const FaultReport& fault, const Style& style) {
  if (!fault.change.empty())
    return fmt::format("{} {}", style.bad(fmt::format("FAULT ({})", fault.change)),
                       style.bold(heading(fault)));
  return fmt::format("{} {}", fault.known ? style.mild("KNOWN FAULT") : style.bad("FAULT"),
                     style.bold(heading(fault)));
}

std::string case_text(const FaultReport& fault, const Style& style) {
  return listing_text(fault, style) + tensor_text(fault.tensor, style);
}

std::string fault_text(const FaultReport& fault, const Style& style, Detail detail) {
  std::string text = fault_line(fault, style) + "\n\n" + case_text(fault, style) + "\n";
  for (const std::string& line : fault.diagnosis.text)
    text += line.empty() ? "\n" : "    " + one_line(line) + "\n";
  if (!fault.diagnosis.text.empty()) text += "\n";
  text += labelled("before", fault.before, style);
  text += labelled("stage", stage_note(fault), style);
  text += labelled("rule", fault.rule, style) + labelled("backend", fault.message, style) +
          labelled("known as", fault.known_fault, style);
  if (detail == Detail::full) text += labelled("tags", listed(fault.tags), style);
  if (detail == Detail::full && !fault.property.empty()) {
    text += labelled(
        "found", fmt::format("{}; this case by {}", counted(fault.count, "time"), fault.property),
        style);
  }
  if (!fault.repeats) {
    text += labelled(
        "note", "It did not repeat in a fresh worker, so it depends on chance or on earlier cases.",
        style);
    if (!fault.preceding.empty())
      text += labelled(
          "", fmt::format("The replay runs the {} that preceded it first.", fault.preceding.size()),
          style);
  }
  if (fault.runs > 0) text += labelled("note", frequency_note(fault), style);
  if (!fault.unfinished.empty()) text += labelled("note", unfinished_note(fault), style);
  if (!fault.unsaved.empty())
    text += labelled("note", unsaved_note(fault), style) + labelled("", fault.unsaved_case, style);
  return text + labelled("replay", fault.replay, style);
}

}  // namespace tensorcheck
