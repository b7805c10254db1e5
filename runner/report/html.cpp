// One self-contained page, with no script.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <tensorcheck/tag.hpp>

#include "output/markup.hpp"
#include "runner/report/causes.hpp"
#include "runner/report/fault_text.hpp"

namespace tensorcheck {
namespace {

Markup text_row(std::string_view tag, const std::vector<std::string>& texts) {
  Markup cells;
  for (const std::string& text : texts) cells += element(tag, text);
  return element("tr", cells) + "\n";
}

Markup folded(const std::string& title, const Markup& content) {
  return element("details", element("summary", title) + content) + "\n";
}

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

Markup fault_article(const FaultReport& fault) {
  Markup lines;
  for (Index i = 0; i < std::ssize(fault.listing); ++i) {
    lines +=
        (i == fault.blamed_line ? element("mark", fault.listing[i]) : Markup(fault.listing[i])) +
        "\n";
  }
  Markup content =
      element("h3", fmt::format("{}, {}: {}", fault.backend, subject(fault), fault.summary));
  if (!fault.change.empty())
    content += element("div", fmt::format("It is {}. {}", fault.change, fault.before));
  if (!fault.stage.empty()) content += element("div", "Stage: " + stage_note(fault) + ".");
  content += element("div", "Rule " + fault.rule + ".") + element("pre", lines);
  if (!fault.tensor.cells.empty())
    content += styled("div", "grids", grid(fault.tensor, true) + grid(fault.tensor, false));
  if (!fault.diagnosis.text.empty()) content += element("pre", listed(fault.diagnosis.text, "\n"));
  if (!fault.message.empty()) content += element("pre", fault.message);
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
  return element("article", content) + "\n";
}

Markup matrix(const Report& report) {
  std::vector<std::string> titles{"Property"};
  for (const BackendReport& backend : report.backends)
    titles.push_back(backend.name + " " + backend.version);
  Markup rows = text_row("th", titles);
  for (const std::string& name : property_names(report)) {
    Markup cells = element("td", name);
    for (const BackendReport& backend : report.backends) {
      const PropertyReport property = property_named(name, backend);
      const std::string verdict(verdict_of(property, report.options.strict));
      std::string detail =
          property.cases == 0 ? property.unsupported : with_commas(property.cases) + " cases";
      if (property.failed > 0) detail += fmt::format(", {} failed", with_commas(property.failed));
      if (property.known > 0) detail += fmt::format(", {} known", with_commas(property.known));
      if (verdict == "unchecked") detail += fmt::format(": {}", why_unchecked(property));
      const bool is_quiet = property.cases == 0 || verdict == "unchecked";
      cells += element("td", styled("span", is_quiet ? "quiet" : verdict, verdict) + " " +
                                 element("small", detail));
    }
    rows += element("tr", cells) + "\n";
  }
  return element("table", rows);
}

Markup known_fault(const Report& report, const BackendReport& backend,
                   const KnownFaultReport& known) {
  Markup content;
  if (known.link.starts_with("https://"))
    content += element("p", element("a", known.link, {{"href", known.link}}));
  for (const FaultReport& fault : report.faults) {
    if (fault.backend == backend.name && fault.known_fault == known.id)
      content += fault_article(fault);
  }
  return folded(
      fmt::format("{}: {} ({})", known.id, known.summary,
                  why_off(known).empty() ? with_commas(known.count) + " cases" : why_off(known)),
      content);
}

Markup coverage(const BackendReport& backend) {
  Markup tags;
  for (const auto& [tag, count] : backend.coverage)
    tags += styled("div", count == 0 ? "quiet" : "", tag + element("span", with_commas(count)));
  Markup regimes = text_row("th", {"Values", "Elements judged", "Undecided"});
  for (const auto& [regime, count] : backend.elements) {
    const auto undecided = backend.undecided.find(regime);
    regimes +=
        text_row("td", {regime, with_commas(count),
                        with_commas(undecided == backend.undecided.end() ? 0 : undecided->second)});
  }
  Markup trivial = text_row("th", {"Property", "Cases", "Empty or single-element", "Masked steps"});
  for (const PropertyReport& each : backend.properties) {
    trivial += text_row("td", {each.name, with_commas(each.cases), with_commas(each.trivial),
                               with_commas(each.masked_steps)});
  }
  return styled("div", "tags", tags) + element("table", regimes) + element("table", trivial);
}

Markup section_of(const std::string& title, const std::vector<std::string>& lines) {
  return lines.empty() ? Markup() : element("h2", title) + element("pre", listed(lines, "\n"));
}

Markup backend_section(const Report& report, const BackendReport& backend) {
  Markup content = element("h2", backend.name + " " + backend.version);
  for (const std::string& line : what_was_checked(backend)) content += element("div", line);
  if (const auto rows = op_matrix(backend); !rows.empty())
    content += element("pre", listed(rows, "\n"));
  for (const KnownFaultReport& known : backend.known_faults)
    content += known_fault(report, backend, known);
  Markup conventions = text_row("th", {"Convention", "Choice", "Source"});
  for (const ConventionReport& each : backend.conventions)
    conventions += text_row("td", {each.name, each.value, each.source});
  Markup ops = text_row("td", {"gradients", backend.gradients});
  for (const auto& [op, dtypes] : backend.ops) ops += text_row("td", {op, listed(dtypes)});
  for (const RestrictionReport& each : backend.domain) {
    ops += text_row("td",
                    {listed(each.ops), fmt::format("only if {}. {}", each.only_if, each.source)});
  }
  if (!backend.unchecked_options.empty())
    ops += text_row("td", {"not checked", listed(backend.unchecked_options)});
  return content + folded("Conventions", element("table", conventions)) +
         folded("Capabilities", element("table", ops)) + folded("Coverage", coverage(backend));
}

std::string options_line(const Report& report) {
  const OptionsReport& options = report.options;
  std::string line = fmt::format("tensorcheck {} run --seed {}", report.tensorcheck, options.seed);
  for (const BackendReport& backend : report.backends) line += " --backend " + backend.name;
  for (const std::string& suite : options.suites) line += " --suite " + suite;
  if (options.cases > 0) line += fmt::format(" --cases {}", options.cases);
  if (options.time > 0) line += fmt::format(" --time {}", options.time);
  if (options.shards > 1) line += fmt::format(" --shard {}/{}", options.shard, options.shards);
  if (options.device != "cpu") line += " --device " + options.device;
  return line + (options.strict ? " --strict" : "") + (options.fail_fast ? " --fail-fast" : "");
}

}  // namespace

std::string to_html(const Report& report) {
  Markup page = styled("code", "quiet", options_line(report));
  for (const std::string& error : errors_of(report)) page += styled("pre", "FAIL", error);
  std::optional<Harm> harm;
  for (const Cause& cause : causes_of(report)) {
    if (std::exchange(harm, cause.harm) != cause.harm)
      page += element("h2", std::string(name_of(cause.harm)));
    page += fault_article(*cause.faults.front());
    if (!cause.if_intended().empty()) page += element("pre", cause.if_intended());
    Markup others;
    for (const FaultReport* fault : std::span(cause.faults).subspan(1))
      others += fault_article(*fault);
    if (!others.empty())
      page += folded(fmt::format("{} more with this cause", cause.faults.size() - 1), others);
  }
  for (const BackendReport& backend : report.backends)
    page += section_of(comparison_title(report, backend), old_faults(report, backend));
  page += element("h2", "Properties") + matrix(report);
  for (const BackendReport& backend : report.backends) page += backend_section(report, backend);
  return html_page("tensorcheck", conclusion(report), exit_status(report) == conforms, page);
}

}  // namespace tensorcheck
