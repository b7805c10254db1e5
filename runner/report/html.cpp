// One self-contained page, with no script.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <tensorcheck/tag.hpp>

#include "runner/report/markup.hpp"
#include "runner/report/report.hpp"

namespace tensorcheck {
namespace {

std::string text_row(std::string_view tag, const std::vector<std::string>& texts) {
  std::string cells;
  for (const std::string& text : texts) cells += element(tag, escaped(text));
  return element("tr", cells) + "\n";
}

std::string folded(const std::string& title, const std::string& content) {
  return element("details", element("summary", escaped(title)) + content) + "\n";
}

/// A row for each index but the last. A long row wraps.
std::string grid(const TensorReport& tensor, bool expected) {
  constexpr Index most_columns = 8;
  std::string rows;
  for (const CellReport& cell : tensor.cells) {
    if (rows.empty() || cell.index.empty() || cell.index.back() % most_columns == 0) {
      rows += "<tr>" + element("th", cell.index.empty() ? "" : format_list(cell.index));
    }
    const std::string radius =
        cell.radius.empty() ? "" : " " + element("small", "&plusmn; " + escaped(cell.radius));
    rows += expected ? element("td", escaped(cell.expected) + radius)
                     : element("td", escaped(cell.observed), cell.wrong ? "wrong" : "");
  }
  const bool partial = std::ssize(tensor.cells) < element_count(tensor.shape);
  const std::string caption = fmt::format(
      "{} {}{}", tensor.name, expected ? "expected" : "observed", partial ? " (a part)" : "");
  return element("table", element("caption", escaped(caption)) + rows, "grid");
}

std::string fault_article(const FaultReport& fault) {
  std::string lines;
  for (Index i = 0; i < std::ssize(fault.listing); ++i) {
    lines += (i == fault.blamed_line ? element("mark", escaped(fault.listing[i]))
                                     : escaped(fault.listing[i])) +
             "\n";
  }
  std::string content = element(
      "h3", escaped(fmt::format("{}, {}: {}", fault.backend, subject(fault), fault.summary)));
  if (!fault.stage.empty()) content += element("div", escaped("Stage: " + stage_note(fault) + "."));
  content += element("div", escaped("Rule " + fault.rule + ".")) + element("pre", lines);
  if (!fault.tensor.cells.empty())
    content += element("div", grid(fault.tensor, true) + grid(fault.tensor, false), "grids");
  if (!fault.diagnosis.text.empty())
    content += element("pre", escaped(fmt::format("{}", fmt::join(fault.diagnosis.text, "\n"))));
  if (!fault.message.empty()) content += element("pre", escaped(fault.message));
  if (!fault.known_fault.empty())
    content += element("div", escaped("Known as " + fault.known_fault + "."), "known");
  if (!fault.repeats) content += element("p", "It did not repeat in a fresh worker.", "known");
  if (fault.runs > 0) content += element("p", frequency_note(fault), "known");
  if (!fault.unfinished.empty()) content += element("p", escaped(unfinished_note(fault)), "known");
  if (!fault.unsaved.empty()) content += element("p", escaped(unsaved_note(fault)), "known");
  content += element("pre", escaped(fault.unsaved.empty() ? fault.replay : fault.unsaved_case));
  content += element(
      "small", escaped(fmt::format(
                   "Cases: {}. Found by {}. Tags: {}.", with_commas(fault.count), fault.property,
                   fault.tags.empty() ? "none" : fmt::format("{}", fmt::join(fault.tags, ", ")))));
  return element("article", content) + "\n";
}

std::string matrix(const Report& report) {
  std::vector<std::string> titles{"Property"};
  std::vector<std::string> names;
  for (const BackendReport& backend : report.backends) {
    titles.push_back(backend.name + " " + backend.version);
    for (const PropertyReport& property : backend.properties) {
      if (std::ranges::count(names, property.name) == 0) names.push_back(property.name);
    }
  }
  std::string rows = text_row("th", titles);
  for (const std::string& name : names) {
    std::string cells = element("td", escaped(name));
    for (const BackendReport& backend : report.backends) {
      const auto found = std::ranges::find(backend.properties, name, &PropertyReport::name);
      const PropertyReport property = found == backend.properties.end() ? PropertyReport() : *found;
      const std::string verdict(verdict_of(property, report.options.strict));
      std::string detail =
          property.cases == 0 ? property.unsupported : with_commas(property.cases) + " cases";
      if (property.failed > 0) detail += fmt::format(", {} failed", with_commas(property.failed));
      if (property.known > 0) detail += fmt::format(", {} known", with_commas(property.known));
      if (verdict == "unchecked") detail += fmt::format(": {}", why_unchecked(property));
      cells +=
          element("td", element("span", verdict,
                                property.cases == 0 || verdict == "unchecked" ? "quiet" : verdict) +
                            " " + element("small", escaped(detail)));
    }
    rows += element("tr", cells) + "\n";
  }
  return element("table", rows);
}

std::string known_fault(const Report& report, const BackendReport& backend,
                        const KnownFaultReport& known) {
  std::string content;
  if (known.link.starts_with("https://"))
    content += fmt::format("<p><a href=\"{0}\">{0}</a></p>", escaped(known.link));
  for (const FaultReport& fault : report.faults) {
    if (fault.backend == backend.name && fault.known_fault == known.id)
      content += fault_article(fault);
  }
  return folded(
      fmt::format("{}: {} ({})", known.id, known.summary,
                  why_off(known).empty() ? with_commas(known.count) + " cases" : why_off(known)),
      content);
}

std::string coverage(const BackendReport& backend) {
  std::string tags;
  for (const auto& [tag, count] : backend.coverage)
    tags += element("div", escaped(tag) + element("span", with_commas(count)),
                    count == 0 ? "quiet" : "");
  std::string regimes = text_row("th", {"Values", "Elements judged", "Undecided"});
  for (const auto& [regime, count] : backend.elements) {
    const auto undecided = backend.undecided.find(regime);
    regimes +=
        text_row("td", {regime, with_commas(count),
                        with_commas(undecided == backend.undecided.end() ? 0 : undecided->second)});
  }
  std::string trivial =
      text_row("th", {"Property", "Cases", "Empty or single-element", "Masked steps"});
  for (const PropertyReport& each : backend.properties) {
    trivial += text_row("td", {each.name, with_commas(each.cases), with_commas(each.trivial),
                               with_commas(each.masked_steps)});
  }
  return element("div", tags, "tags") + element("table", regimes) + element("table", trivial);
}

std::string backend_section(const Report& report, const BackendReport& backend) {
  std::string content = element("h2", escaped(backend.name + " " + backend.version));
  for (const std::string& line : basis_of(backend)) content += element("div", escaped(line));
  for (const KnownFaultReport& known : backend.known_faults)
    content += known_fault(report, backend, known);
  std::string conventions = text_row("th", {"Convention", "Choice", "Source"});
  for (const ConventionReport& each : backend.conventions)
    conventions += text_row("td", {each.name, each.value, each.source});
  std::string ops = text_row("td", {"gradients", backend.gradients});
  for (const auto& [op, dtypes] : backend.ops)
    ops += text_row("td", {op, fmt::format("{}", fmt::join(dtypes, ", "))});
  for (const RestrictionReport& each : backend.domain) {
    ops += text_row("td", {fmt::format("{}", fmt::join(each.ops, ", ")),
                           fmt::format("only if {}. {}", each.only_if, each.source)});
  }
  if (!backend.unchecked_options.empty())
    ops += text_row("td",
                    {"not checked", fmt::format("{}", fmt::join(backend.unchecked_options, ", "))});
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
  std::string page = std::string(page_head) + element("h1", "tensorcheck");
  page += element("div", escaped(conclusion(report)),
                  exit_status(report) == conforms ? "pass" : "FAIL");
  page += element("code", escaped(options_line(report)), "quiet");
  for (const std::string& error : errors_of(report)) page += element("pre", escaped(error), "FAIL");
  std::string faults;
  for (const FaultReport& fault : report.faults)
    faults += fails_the_run(fault, report) ? fault_article(fault) : "";
  if (!faults.empty()) page += element("h2", "Faults") + faults;
  page += element("h2", "Properties") + matrix(report);
  for (const BackendReport& backend : report.backends) page += backend_section(report, backend);
  return page + "</body></html>\n";
}

}  // namespace tensorcheck
