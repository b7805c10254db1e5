#include "runner/report/terminal.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <set>
#include <sstream>

#include <tensorcheck/error.hpp>
#include <tensorcheck/listing.hpp>

#include "program/schema.hpp"

namespace tensorcheck {
namespace {

using namespace std::chrono_literals;

constexpr Index most_rows = 8;
constexpr std::size_t most_faults_in_full = 12;

bool is_set(const char* variable) {
  const char* value = std::getenv(variable);
  return value != nullptr && *value != '\0';
}

bool is_live_terminal(std::FILE* stream) {
  const char* term = std::getenv("TERM");
  return isatty(fileno(stream)) == 1 && (term == nullptr || std::string_view(term) != "dumb");
}

bool shows_bars() { return is_live_terminal(stderr) && !is_set("CI"); }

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

std::string labelled(std::string_view label, const std::string& content, const Style& style) {
  std::string text;
  std::istringstream lines(content);
  for (std::string line; std::getline(lines, line); label = "") {
    text += fmt::format("    {} {}\n", style.faint(fmt::format("{:8}", label)), printable(line));
  }
  return text;
}

std::string heading(const FaultReport& fault) {
  return one_line(fmt::format("{}, {}: {}", fault.backend, subject(fault), fault.summary));
}

bool is_built_in(const std::string& op) {
  return std::ranges::any_of(OpSet::all().members(), [&](Op each) { return name_of(each) == op; });
}

/// One cause often shows in many ops. Then their shrunk cases differ in nothing but the op.
/// Each op of the user's own has code of its own.
bool looks_like(const FaultReport& a, const FaultReport& b) {
  const auto inputs = [](const FaultReport& fault) {
    std::vector<std::string> declarations;
    declarations.reserve(fault.listing.size());
    for (Index i = 0; i < fault.blamed_line; ++i)
      declarations.push_back(fault.listing[i].substr(0, fault.listing[i].find(" {")));
    return declarations;
  };
  return is_worded_alike(a, b) && a.backend == b.backend && a.kind == b.kind && a.tags == b.tags &&
         a.op != b.op && a.transforms == b.transforms && a.known_fault.empty() &&
         b.known_fault.empty() && a.repeats && b.repeats && is_built_in(a.op) &&
         is_built_in(b.op) && inputs(a) == inputs(b);
}

std::string faults_text(const Report& report, const Style& style) {
  std::string text;
  std::set<const FaultReport*> shown;
  std::size_t in_full = 0;
  for (const FaultReport& fault : report.faults) {
    if (!fails_the_run(fault, report) || shown.contains(&fault)) continue;
    if (++in_full > most_faults_in_full) {
      text += fault_line(fault, style) + "\n" +
              labelled("backend", fault.message.substr(0, fault.message.find('\n')), style);
      continue;
    }
    std::vector<std::string> others;
    for (const FaultReport& other : report.faults) {
      if (&other > &fault && looks_like(fault, other) && shown.insert(&other).second)
        others.push_back(other.op);
    }
    text += fault_text(fault, style) +
            labelled("also in", fmt::format("{}", fmt::join(others, ", ")), style) + "\n";
  }
  return in_full > most_faults_in_full ? text + "The reports have these in full.\n\n" : text;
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

std::string basis_text(const BackendReport& backend, const Style& style) {
  std::string text;
  for (const std::string& line : basis_of(backend)) text += "  " + one_line(line) + "\n";
  return text.empty()
             ? ""
             : style.bold(one_line("What was checked on " + backend.name)) + "\n" + text + "\n";
}

std::string verdict_cell(const PropertyReport& property, bool strict, std::size_t width,
                         const Style& style) {
  const std::string_view verdict = verdict_of(property, strict);
  std::string words(verdict);
  if (verdict == "FAIL")
    words += " " + with_commas(property.failed + (strict ? property.known : 0));
  if (verdict == "known") words = "pass, " + with_commas(property.known) + " known";
  if (verdict == "unchecked" && property.known > 0)
    words += ", " + with_commas(property.known) + " known";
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

/// Then one row stands for the suite, so that a training loop's faults are not pushed off the
/// screen.
bool is_wholly_unsupported(const std::string& suite, const Report& report) {
  return std::ranges::all_of(report.backends, [&](const BackendReport& backend) {
    return std::ranges::all_of(backend.properties, [&](const PropertyReport& property) {
      return suite_of(property.name) != suite || verdict_of(property, false) == "unsupported";
    });
  });
}

std::string table_text(const Report& report, const Style& style) {
  constexpr std::size_t name_width = 25, least_width = 30;
  std::vector<std::string> names;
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
    for (const PropertyReport& property : backend.properties) {
      if (std::ranges::count(names, property.name) == 0) names.push_back(property.name);
    }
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
      const auto& properties = report.backends[i].properties;
      const auto found = std::ranges::find(properties, name, &PropertyReport::name);
      line += verdict_cell(found == properties.end() ? PropertyReport() : *found,
                           report.options.strict, widths[i], style);
    }
    text += trimmed_line(line);
  }
  return text + "\n";
}

}  // namespace

Style Style::of(std::FILE* stream) {
  Style style;
  style.colour_ = is_live_terminal(stream) && !is_set("NO_COLOR");
  return style;
}

std::string Style::painted(std::string_view code, std::string_view text) const {
  return colour_ ? fmt::format("\x1b[{}m{}\x1b[0m", code, printable(text)) : printable(text);
}

std::string one_line(std::string_view text) {
  std::string line = printable(text);
  std::ranges::replace(line, '\n', ' ');
  return line;
}

std::string fault_line(const FaultReport& fault, const Style& style) {
  return fmt::format("{} {}", fault.known ? style.mild("KNOWN FAULT") : style.bad("FAULT"),
                     style.bold(heading(fault)));
}

std::string case_text(const FaultReport& fault, const Style& style) {
  return listing_text(fault, style) + tensor_text(fault.tensor, style);
}

std::string fault_text(const FaultReport& fault, const Style& style) {
  std::string text = fault_line(fault, style) + "\n\n" + case_text(fault, style) + "\n";
  for (const std::string& line : fault.diagnosis.text)
    text += line.empty() ? "\n" : "    " + one_line(line) + "\n";
  if (!fault.diagnosis.text.empty()) text += "\n";
  text += labelled("stage", stage_note(fault), style);
  text += labelled("rule", fault.rule, style) + labelled("backend", fault.message, style) +
          labelled("known as", fault.known_fault, style);
  text += labelled("tags", fmt::format("{}", fmt::join(fault.tags, ", ")), style);
  if (!fault.property.empty()) {
    text += labelled("found",
                     fmt::format("{} time{}; this case by {}", with_commas(fault.count),
                                 fault.count == 1 ? "" : "s", fault.property),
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

std::string report_text(const Report& report, const Style& style) {
  std::string text = faults_text(report, style);
  for (const BackendReport& backend : report.backends) text += notes_text(backend, style);
  text += table_text(report, style);
  for (const BackendReport& backend : report.backends) text += basis_text(backend, style);
  const std::string last = conclusion(report);
  return text + (exit_status(report) == conforms ? style.good(last) : style.bad(last)) + "\n";
}

int print_with_files(const std::string& text, int status, const std::filesystem::path& folder,
                     const std::function<void()>& write) {
  // The files come first, since a closed pipe on stdout ends the process.
  std::string unwritten;
  try {
    write();
  } catch (const InputError& error) {
    unwritten = error.what();
  }
  fmt::print("{}", text);
  if (unwritten.empty())
    fmt::print("Reports: {}, report.json, junit.xml\n",
               one_line((folder / "report.html").string()));
  static_cast<void>(std::fflush(stdout));
  if (unwritten.empty()) return status;
  fmt::print(stderr, "tensorcheck: {}\n", printable(unwritten));
  return status == faulty ? faulty : bad_input;
}

int print_and_write(const Report& report, const std::filesystem::path& folder) {
  const int status = print_with_files(report_text(report, Style::of(stdout)), exit_status(report),
                                      folder, [&] { write_reports(report, folder); });
  for (const std::string& error : errors_of(report))
    fmt::print(stderr, "tensorcheck: {}\n", printable(error));
  return status;
}

void print_notice(const std::string& line) {
  // A reader that has gone, or a full disk, must not end the run.
  const auto usual = std::signal(SIGPIPE, [](int /*unused*/) {});
  static_cast<void>(std::fputs(((shows_bars() ? "\r\x1b[K" : "") + line + "\n").c_str(), stderr));
  static_cast<void>(std::signal(SIGPIPE, usual));
}

ProgressBar::ProgressBar(std::string_view label)
    : label_(one_line(label.substr(0, 24))),
      on_terminal_(shows_bars()),
      due_(Clock::now() + (on_terminal_ ? 1s : 30s)) {}

ProgressBar::~ProgressBar() {
  if (drawn_) static_cast<void>(std::fputs("\r\x1b[K", stderr));
}

bool ProgressBar::is_due() {
  if (Clock::now() < due_) return false;
  due_ = Clock::now() + (on_terminal_ ? 100ms : 30s);
  drawn_ = on_terminal_;
  return true;
}

void ProgressBar::show(double part_done, Index cases) {
  if (!is_due()) return;
  const std::string figures =
      fmt::format("{:3.0f}%, {} cases", 100 * part_done, with_commas(cases));
  if (on_terminal_) {
    fmt::print(stderr, "\r{} [{:30}] {}\x1b[K", label_,
               std::string(static_cast<std::size_t>(30 * part_done), '='), figures);
  } else {
    fmt::print(stderr, "{}: {}\n", label_, figures);
  }
}

void ProgressBar::show(const std::string& words) {
  if (is_due())
    fmt::print(stderr, "{}{}: {}{}", drawn_ ? "\r" : "", label_, words, drawn_ ? "\x1b[K" : "\n");
}

}  // namespace tensorcheck
