// The report of a run as it is printed: the faults, the known faults, the table and the conclusion.

#include "runner/report/causes.hpp"
#include "runner/report/fault_text.hpp"

namespace tensorcheck {
namespace {

constexpr std::size_t most_faults_in_full = 12;

std::string faults_text(const Report& report, const Style& style) {
  const std::vector<Cause> causes = causes_of(report);
  std::string text;
  for (std::size_t i = 0; i < causes.size(); ++i) {
    const Cause& cause = causes[i];
    const FaultReport& fault = *cause.faults.front();
    if (causes.size() > 1 && (i == 0 || causes[i - 1].harm != cause.harm))
      text += style.bold(fmt::format("== {} ==", name_of(cause.harm))) + "\n\n";
    text += i < most_faults_in_full
                ? fault_text(fault, style)
                : fault_line(fault, style) + "\n" +
                      labelled("backend", fault.message.substr(0, fault.message.find('\n')), style);
    text += labelled("also in", listed(cause.also_in()), style) +
            labelled("declare", cause.if_intended(), style) + "\n";
  }
  return causes.size() > most_faults_in_full ? text + "The reports have these in full.\n\n" : text;
}

std::string titled(const std::string& title, const std::vector<std::string>& lines,
                   const Style& style) {
  std::string text;
  for (const std::string& line : lines) text += "  " + one_line(line) + "\n";
  return text.empty() ? "" : style.bold(one_line(title)) + "\n" + text + "\n";
}

std::string notes_text(const BackendReport& backend, const Style& style) {
  std::string text;
  std::size_t width = 0;
  for (const KnownFaultReport& fault : backend.known_faults)
    width = std::max(width, fault.count > 0 || !why_off(fault).empty() ? fault.id.size() : 0);
  for (const KnownFaultReport& fault : backend.known_faults) {
    const std::string_view off = why_off(fault);
    if (fault.count == 0 && off.empty()) continue;
    text += fmt::format("  {:{}} {:>7}  {}\n", one_line(fault.id), width, with_commas(fault.count),
                        off.empty() ? one_line(fault.summary) : style.mild(off));
  }
  if (!text.empty())
    text = style.bold(one_line(fmt::format("Known faults of {} {}, and the cases that met them",
                                           backend.name, backend.version))) +
           "\n" + text + "\n";
  if (backend.unchecked_options.empty()) return text;
  return text +
         one_line(fmt::format("Not checked on {}, which does not take them: {}", backend.name,
                              fmt::join(backend.unchecked_options, ", "))) +
         "\n\n";
}

std::string verdict_cell(const PropertyReport& property, const OptionsReport& options,
                         std::size_t width, const Style& style) {
  const bool strict = options.strict;
  const std::string excused =
      with_commas(property.known) + (options.comparison.empty() ? " known" : " old");
  const std::string_view verdict = verdict_of(property, strict);
  std::string words(verdict);
  if (verdict == "FAIL")
    words += " " + with_commas(property.failed + (strict ? property.known : 0));
  if (verdict == "known") words = "pass, " + excused;
  if (verdict == "unchecked" && property.known > 0) words += ", " + excused;
  if (property.skipped > 0) words += ", cut short";
  const std::string count =
      fmt::format("{:>9}  ", property.cases > 0 ? with_commas(property.cases) : "-");
  const std::string padding(width - std::min(width, count.size() + words.size()), ' ');
  if (verdict == "FAIL") return count + style.bad(words) + padding;
  if (verdict == "pass") return count + style.good(words) + padding;
  return count + (property.cases > 0 ? style.mild(words) : style.faint(words)) + padding;
}

std::string trimmed_line(std::string line) {
  return line.erase(line.find_last_not_of(' ') + 1) + "\n";
}

std::string suite_of(const std::string& property) { return property.substr(0, property.find('/')); }

/// Such a suite gets a single row, so that a training loop's faults are not pushed off the screen.
bool is_wholly_unsupported(const std::string& suite, const Report& report) {
  return std::ranges::all_of(report.backends, [&](const BackendReport& backend) {
    return std::ranges::all_of(backend.properties, [&](const PropertyReport& property) {
      return suite_of(property.name) != suite || verdict_of(property, false) == "unsupported";
    });
  });
}

std::string table_text(const Report& report, const Style& style) {
  constexpr std::size_t name_width = 25, least_width = 30;
  const std::vector<std::string> names = property_names(report);
  std::vector<std::size_t> widths;
  std::string titles = fmt::format("{:{}}", "", name_width),
              subtitles = fmt::format("{:{}}", "property", name_width);
  for (const BackendReport& backend : report.backends) {
    const std::string title =
        "    " +
        one_line(backend.name + " " + (backend.version.empty() ? "(missing)" : backend.version));
    widths.push_back(std::max(least_width, title.size()));
    titles += fmt::format("{:{}}", title, widths.back());
    subtitles += fmt::format("{:{}}", "    cases  verdict", widths.back());
  }
  if (names.empty()) return "";
  std::string text = style.bold(trimmed_line(titles)) + style.faint(trimmed_line(subtitles));
  for (const std::string& name : names) {
    const std::string suite = suite_of(name);
    const auto count = std::ranges::count(names, suite, suite_of);
    const bool folded = count > 1 && is_wholly_unsupported(suite, report);
    if (folded && name != *std::ranges::find(names, suite, suite_of)) continue;
    std::string line = fmt::format(
        "{:{}}", one_line(folded ? fmt::format("{} (all {})", suite, count) : name), name_width);
    for (std::size_t i = 0; i < report.backends.size(); ++i) {
      line +=
          verdict_cell(property_named(name, report.backends[i]), report.options, widths[i], style);
    }
    // Beside several backends there is no room for it, and the reports have it.
    if (report.backends.size() == 1) {
      const std::string need = property_named(name, report.backends[0]).unsupported;
      if (!need.empty())
        line = line.substr(0, line.find_last_not_of(' ') + 1) + style.faint(": " + one_line(need));
    }
    text += trimmed_line(line);
  }
  return text + "\n";
}

}  // namespace

std::string to_text(const Report& report, const Style& style) {
  std::string text = faults_text(report, style);
  for (const BackendReport& backend : report.backends) {
    if (report.options.comparison.empty()) text += notes_text(backend, style);
  }
  text += table_text(report, style);
  for (const BackendReport& backend : report.backends) {
    text += titled("The ops and dtypes that were checked on " + backend.name, op_matrix(backend),
                   style);
    text += titled("What was checked on " + backend.name, what_was_checked(backend), style);
    text += titled(comparison_title(report, backend), old_faults(report, backend), style);
  }
  const std::string last = conclusion(report);
  return text + (exit_status(report) == conforms ? style.good(last) : style.bad(last)) + "\n";
}

}  // namespace tensorcheck
