// The report of a run as it is printed. In brief, a failing run has its faults and what to do next,
// and any other has one screen: the verdicts, and what was not checked.

#include "runner/report/causes.hpp"
#include "runner/report/fault_text.hpp"
#include "runner/report/op_matrix.hpp"
#include "runner/report/verdict_table.hpp"

namespace tensorcheck {
namespace {

constexpr std::size_t most_faults_in_full = 12;
/// Less the conclusion, and the line that names the reports.
constexpr Index lines_of_a_screen = 40 - 2;

std::string faults_text(const Report& report, Detail detail, const Style& style) {
  const std::vector<Cause> causes = causes_of(report);
  const std::size_t in_full = detail == Detail::full ? causes.size() : most_faults_in_full;
  std::string text;
  for (std::size_t i = 0; i < causes.size(); ++i) {
    const Cause& cause = causes[i];
    const FaultReport& fault = *cause.faults.front();
    if (causes.size() > 1 && (i == 0 || causes[i - 1].harm != cause.harm))
      text += style.bold(fmt::format("== {} ==", name_of(cause.harm))) + "\n\n";
    text += i < in_full
                ? fault_text(fault, style, detail)
                : fault_line(fault, style) + "\n" +
                      labelled("backend", fault.message.substr(0, fault.message.find('\n')), style);
    text += labelled("also", cause.others(), style) +
            labelled("declare", cause.if_intended(), style) + "\n";
  }
  return causes.size() > in_full ? text + "report.html and --verbose have these in full.\n\n"
                                 : text;
}

std::vector<std::string> known_fault_lines(const BackendReport& backend) {
  std::size_t width = 0;
  for (const KnownFaultReport& fault : backend.known_faults)
    width = std::max(width, fault.count > 0 ? fault.id.size() : 0);
  std::vector<std::string> lines;
  for (const KnownFaultReport& fault : by_severity(backend.known_faults)) {
    if (fault.count == 0) continue;
    lines.push_back(fmt::format("{:{}} {:>7}  {:8} {}", fault.id, width, with_commas(fault.count),
                                fault.severity, fault.summary));
  }
  return lines;
}

struct Section {
  std::string title;
  std::vector<std::string> lines;
  Index folded = 0;  ///< How many of its last lines give way to one that counts them.

  [[nodiscard]] Index shown() const { return std::ssize(lines) - folded; }
  [[nodiscard]] Index height() const { return lines.empty() ? 0 : shown() + (folded > 0 ? 3 : 2); }

  [[nodiscard]] std::string text(const Style& style) const {
    if (lines.empty()) return "";
    std::string text = style.bold(one_line(title)) + "\n";
    for (const std::string& line : std::span(lines).first(shown()))
      text += "  " + one_line(line) + "\n";
    if (folded > 0)
      text += style.faint(fmt::format("  and {} more, with --verbose", folded)) + "\n";
    return text + "\n";
  }
};

std::vector<Section> sections_of(const Report& report, Detail detail, bool is_faulty) {
  std::vector<Section> sections;
  Section notes{"Notes"};
  for (const BackendReport& backend : report.backends) {
    if (detail == Detail::full && report.options.comparison.empty()) {
      sections.push_back(
          {fmt::format("Known faults of {}, and the cases that met them", backend.name),
           known_fault_lines(backend)});
    }
    if (detail == Detail::full)
      sections.push_back(
          {"Ops and dtypes checked on " + backend.name, op_matrix_of(backend).lines()});
    if (detail == Detail::full || !is_faulty) {
      sections.push_back({"Not checked on " + backend.name, not_checked(backend, detail)});
      sections.push_back({comparison_title(report, backend), old_faults(report, backend)});
    }
    std::ranges::copy(notes_on(backend), std::back_inserter(notes.lines));
  }
  sections.push_back(std::move(notes));
  return sections;
}

/// Folds the longest section, a line at a time.
void fit(std::vector<Section>& sections, Index room) {
  for (;;) {
    Index height = 0;
    for (const Section& each : sections) height += each.height();
    Section& longest = *std::ranges::max_element(sections, {}, &Section::shown);
    if (height <= room || longest.shown() <= 1) return;
    ++longest.folded;
  }
}

}  // namespace

std::string to_text(const Report& report, const std::filesystem::path& folder, Detail detail,
                    const Style& style) {
  const int status = exit_status(report);
  std::string text = faults_text(report, detail, style);
  if (detail == Detail::full || status != faulty) text += verdict_table_text(report, detail, style);
  std::vector<Section> sections = sections_of(report, detail, status == faulty);
  if (detail == Detail::brief && status == conforms)
    fit(sections, lines_of_a_screen - std::ranges::count(text, '\n'));
  sections.push_back({"What to do next", next_steps(report, folder)});
  for (const Section& section : sections) text += section.text(style);
  const std::string last = conclusion(report);
  return text + (status == conforms ? style.good(last) : style.bad(last)) + "\n";
}

}  // namespace tensorcheck
