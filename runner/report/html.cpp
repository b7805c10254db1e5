// One self-contained page, with no script: the faults, what was checked, and the details folded
// away.

#include "runner/report/causes.hpp"
#include "runner/report/html_fault.hpp"
#include "runner/report/op_matrix.hpp"
#include "runner/report/verdict_table.hpp"

namespace tensorcheck {
namespace {

/// The later causes are folded, so that the page opens as a list of them.
constexpr std::size_t most_unfolded = 3;

Markup text_row(std::string_view tag, const std::vector<std::string>& texts) {
  Markup cells;
  for (const std::string& text : texts) cells += element(tag, text);
  return element("tr", cells) + "\n";
}

/// A wide one scrolls by itself.
Markup table(const Markup& rows, std::string_view css_class = "") {
  return styled("div", "wide", styled("table", css_class, rows));
}

Markup cause_markup(const Cause& cause, bool is_open) {
  Markup content = fault_body(*cause.faults.front());
  if (!cause.if_intended().empty()) content += element("pre", cause.if_intended());
  for (const FaultReport* fault : std::span(cause.faults).subspan(1))
    content += folded(fault_heading(*fault), fault_body(*fault));
  const Markup also =
      cause.also_in().empty() ? "" : " " + element("small", "· also in " + listed(cause.also_in()));
  return folded(fault_heading(*cause.faults.front()) + also, content, is_open);
}

Markup faults_markup(const Report& report) {
  const std::vector<Cause> causes = causes_of(report);
  Markup content;
  std::optional<Harm> harm;
  for (std::size_t i = 0; const Cause& cause : causes) {
    if (std::exchange(harm, cause.harm) != cause.harm)
      content += element("h2", std::string(name_of(cause.harm)));
    content += cause_markup(cause, i++ == 0 || causes.size() <= most_unfolded);
  }
  return content;
}

Markup verdict_table(const Report& report, Detail detail) {
  std::vector<std::string> titles{detail == Detail::brief ? "Suite" : "Property"};
  for (const BackendReport& backend : report.backends)
    titles.push_back(backend.name + " " + backend.version);
  Markup rows = text_row("th", titles);
  for (const VerdictRow& row : verdict_rows(report, detail)) {
    Markup cells = element("td", row.name);
    for (const VerdictCell& cell : row.cells) {
      const bool is_quiet = cell.cases == 0 || cell.verdict == "unchecked";
      const std::string aside =
          cell.cause.empty() ? "of " + counted(cell.cases, "case") : cell.cause;
      cells += element("td", styled("span", is_quiet ? "quiet" : cell.verdict, cell.words) + " " +
                                 element("small", aside));
    }
    rows += element("tr", cells) + "\n";
  }
  return table(rows);
}

Markup matrix_markup(const BackendReport& backend) {
  const OpMatrix matrix = op_matrix_of(backend);
  if (matrix.rows.empty()) return {};
  Markup titles = element("th", "Ops");
  for (const std::string& dtype : matrix.dtypes) titles += element("th", element("span", dtype));
  Markup rows = element("tr", titles) + "\n";
  for (const auto& [marks, ops] : matrix.rows) {
    Markup cells = element("td", listed(ops));
    for (const char mark : marks) {
      cells += mark == OpMatrix::checked
                   ? styled("td", "pass", "●")
                   : styled("td", "known", mark == OpMatrix::only_declared ? "○" : "");
    }
    rows += element("tr", cells) + "\n";
  }
  return element("h2", "Ops and dtypes checked on " + backend.name) +
         element("small", "● checked. ○ declared by the backend, but no case had it.") +
         table(rows, "matrix");
}

Markup known_faults_markup(const Report& report, const BackendReport& backend) {
  Markup all;
  for (const KnownFaultReport& known : by_severity(backend.known_faults)) {
    Markup content;
    if (known.link.starts_with("https://"))
      content += element("p", element("a", known.link, {{"href", known.link}}));
    for (const FaultReport& fault : report.faults) {
      if (fault.backend == backend.name && fault.known_fault == known.id)
        content += element("p", fault_heading(fault)) + fault_body(fault);
    }
    const std::string state =
        why_off(known).empty() ? counted(known.count, "case") : std::string(why_off(known));
    all +=
        folded(element("b", known.id) + ": " + known.summary + " " +
                   element("small", known.severity.empty() ? state : known.severity + ", " + state),
               content);
  }
  return all.empty() ? all : folded("Known faults", all);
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
  Markup trivial =
      text_row("th", {"Property", "Cases", "Empty or single-element", "Steps after a wrong one"});
  for (const PropertyReport& each : backend.properties) {
    trivial += text_row("td", {each.name, with_commas(each.cases), with_commas(each.trivial),
                               with_commas(each.masked_steps)});
  }
  return styled("div", "tags", tags) + table(regimes) + table(trivial);
}

Markup declarations_markup(const BackendReport& backend) {
  Markup conventions = text_row("th", {"Convention", "Choice", "Source"});
  for (const ConventionReport& each : backend.conventions)
    conventions += text_row("td", {each.name, each.value, each.source});
  Markup ops = text_row("td", {"gradients", backend.gradients});
  for (const auto& [op, dtypes] : backend.ops) ops += text_row("td", {op, listed(dtypes)});
  for (const RestrictionReport& each : backend.domain) {
    ops += text_row("td",
                    {listed(each.ops), fmt::format("only if {}. {}", each.only_if, each.source)});
  }
  return folded("Conventions", table(conventions)) + folded("What it takes", table(ops));
}

Markup details_markup(const Report& report, const BackendReport& backend) {
  return element("h2", "Details of " + backend.name + " " + backend.version) +
         bullet_list(notes_on(backend)) +
         folded("What was not checked", bullet_list(not_checked(backend, Detail::full))) +
         known_faults_markup(report, backend) + declarations_markup(backend) +
         folded("Coverage", coverage(backend));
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
  page += faults_markup(report);
  for (const BackendReport& backend : report.backends) {
    if (const auto lines = old_faults(report, backend); !lines.empty())
      page += folded(comparison_title(report, backend), element("pre", listed(lines, "\n")));
  }
  for (const BackendReport& backend : report.backends) page += matrix_markup(backend);
  page += element("h2", "Suites") + verdict_table(report, Detail::brief) +
          folded("Each property", verdict_table(report, Detail::full));
  for (const BackendReport& backend : report.backends) page += details_markup(report, backend);
  return html_page("tensorcheck", conclusion(report), exit_status(report) == conforms, page);
}

}  // namespace tensorcheck
