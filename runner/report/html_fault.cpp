#include "runner/report/html_fault.hpp"

#include "runner/report/fault_text.hpp"

namespace tensorcheck {
namespace {

/// A row for each index but the last. A long row wraps.
Markup grid(const TensorReport& tensor, bool expected) {
  constexpr Index most_columns = 8;
  std::vector<Markup> rows;
  for (const CellReport& cell : tensor.cells) {
    if (rows.empty() || cell.index.empty() || cell.index.back() % most_columns == 0)
      rows.push_back(element("th", cell.index.empty() ? "" : format_list(cell.index)));
    const Markup radius = cell.radius.empty() ? "" : " " + element("small", "± " + cell.radius);
    rows.back() += expected ? element("td", cell.expected + radius)
                            : styled("td", cell.wrong ? "wrong" : "", cell.observed);
  }
  const bool partial = std::ssize(tensor.cells) < element_count(tensor.shape);
  const std::string caption = fmt::format(
      "{} {}{}", tensor.name, expected ? "expected" : "observed", partial ? " (a part)" : "");
  Markup content = element("caption", caption);
  for (const Markup& row : rows) content += element("tr", row);
  return styled("table", "grid", content);
}

Markup listing_markup(const FaultReport& fault) {
  Markup lines;
  for (Index i = 0; const std::string& line : fault.listing)
    lines += (i++ == fault.blamed_line ? element("mark", line) : Markup(line)) + "\n";
  return element("pre", lines);
}

}  // namespace

Markup fault_heading(const FaultReport& fault) {
  const std::string change = fault.change.empty() ? "" : fmt::format(" ({})", fault.change);
  return element("b", subject(fault)) + fmt::format(": {}{} ", fault.summary, change) +
         element("small", fault.backend);
}

Markup fault_body(const FaultReport& fault) {
  Markup content = listing_markup(fault);
  if (!fault.tensor.cells.empty())
    content += styled("div", "grids", grid(fault.tensor, true) + grid(fault.tensor, false));
  if (!fault.diagnosis.text.empty()) content += element("pre", listed(fault.diagnosis.text, "\n"));
  if (!fault.message.empty()) content += element("pre", fault.message);
  if (!fault.before.empty()) content += element("div", fault.before);
  if (!fault.stage.empty()) content += element("div", "Stage: " + stage_note(fault) + ".");
  content += element("div", "Rule " + fault.rule + ".");
  if (!fault.known_fault.empty())
    content += styled("div", "known", "Known as " + fault.known_fault + ".");
  if (!fault.repeats) content += styled("p", "known", "It did not repeat in a fresh worker.");
  if (fault.runs > 0) content += styled("p", "known", frequency_note(fault));
  if (!fault.unfinished.empty()) content += styled("p", "known", unfinished_note(fault));
  if (!fault.unsaved.empty()) content += styled("p", "known", unsaved_note(fault));
  content += element("pre", fault.unsaved.empty() ? fault.replay : fault.unsaved_case);
  content += element("small",
                     fmt::format("Cases: {}. Found by {}. Tags: {}.", with_commas(fault.count),
                                 fault.property, fault.tags.empty() ? "none" : listed(fault.tags)));
  return content;
}

}  // namespace tensorcheck
