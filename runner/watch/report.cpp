#include "runner/watch/report.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "properties/diagnosis/diagnosis.hpp"

namespace tensorcheck::watch {
namespace {

constexpr std::size_t most_rows = 16;

std::string paragraph_of(std::string_view text, const std::string& indent) {
  return fmt::format("{}\n", fmt::join(wrapped(printable(text), indent), "\n"));
}

/// `1/12` if it is as good as that.
std::string fraction(double weight) {
  const double divisor = 1 / weight, whole = std::round(divisor);
  return whole >= 2 && std::abs(divisor - whole) < 1e-5 * whole ? fmt::format("1/{:.0f}", whole)
                                                                : fmt::format("{:.4g}", weight);
}

std::string weights_table(const Finding& finding) {
  const bool has_ranks = finding.weights.back().rank > 0;
  const auto row = [&](const auto& rank, const auto& place, const auto& items, const auto& is,
                       const auto& should_be, const auto& ratio) {
    return fmt::format("    {}{:<13}{:<9}{:<11}{:<11}{}\n",
                       has_ranks ? fmt::format("{:<6}", rank) : "", place, items, is, should_be,
                       ratio);
  };
  std::string text = fmt::format("\n  Each item's weight in step {}:\n", finding.step) +
                     row("rank", "micro-batch", "items", "is", "should be", "ratio");
  for (const Weight& each :
       std::span(finding.weights).first(std::min(most_rows, finding.weights.size()))) {
    text += row(each.rank, each.micro_batch, fmt::format("{:g}", each.items), fraction(each.is),
                fraction(each.should_be), fmt::format("{:.4g}", each.is / each.should_be));
  }
  if (finding.weights.size() > most_rows)
    text += fmt::format("    and {} more, in report.json\n", finding.weights.size() - most_rows);
  return text;
}

std::string line_text(const Line& line, std::string_view lead, const Style& style) {
  return fmt::format("  {} {}\n      {}\n", lead, one_line(place_of(line)), style.bold(line.text));
}

std::string section(std::string_view title, const std::vector<std::string>& lines) {
  std::string text = lines.empty() ? "" : fmt::format("{}\n", title);
  for (const std::string& line : lines) text += paragraph_of(line, "    ").replace(2, 1, "-");
  return text;
}

/// Several terms may be on one line.
std::vector<std::string> each_once(const std::vector<std::string>& lines) {
  std::vector<std::string> kept;
  std::ranges::copy_if(lines, std::back_inserter(kept), [&](const std::string& line) {
    return std::ranges::count(kept, line) == 0;
  });
  return kept;
}

}  // namespace

int status_of(const WatchReport& report) {
  if (!report.summary.mistakes.empty()) return faulty;
  return report.summary.weighed > 0 && report.failure.empty() ? conforms : bad_input;
}

std::string verdict_line(const WatchReport& report) {
  const Summary& summary = report.summary;
  std::string lead = summary.weighed > 0 ? "Conforms" : "No verdict";
  if (!report.failure.empty()) lead = "No verdict";
  if (!summary.mistakes.empty()) lead = counted(std::ssize(summary.mistakes), "mistake");
  std::string line =
      fmt::format("{}: {}{}; the weights were checked in {}, and the buffer and the order in {}.",
                  lead, counted(summary.steps, "step"),
                  summary.ranks > 1 ? fmt::format(" on {} ranks", summary.ranks) : "",
                  with_commas(summary.weighed), with_commas(summary.followed));
  if (!report.failure.empty()) line += fmt::format(" The command {}.", report.failure);
  return report.was_interrupted ? line + " It was interrupted." : line;
}

std::string place_of(const Line& line) {
  if (line.file.empty()) return "an unknown line";
  std::error_code ignored;
  const std::string near = std::filesystem::proximate(line.file, ignored).string();
  return fmt::format("{}:{}", near.empty() || near.starts_with("..") ? line.file : near, line.line);
}

std::string title_of(const TermSummary& term) {
  return fmt::format("{} at {}", term.loss, place_of(term.site.inner));
}

std::vector<std::string> gaps_of(const WatchReport& report) {
  std::vector<std::string> gaps;
  if (report.summary.steps == 0 && report.summary.unchecked.empty()) {
    gaps.push_back(
        report.failure.empty()
            ? "Everything: no optimizer of PyTorch took a step. The hooks come in through "
              "PYTHONPATH, and so not under python -I or -E, or in a container."
            : fmt::format("Everything: the command {} before any optimizer step was seen.",
                          report.failure));
  }
  for (const auto& [cause, steps] : report.summary.unchecked) {
    gaps.push_back(fmt::format("{}: {}.", steps > 0 ? counted(steps, "step") : "A part", cause));
  }
  for (const auto& [key, term] : report.summary.terms) {
    if (term.checked == term.steps) continue;
    gaps.push_back(fmt::format(
        "{}, in {}: its weights follow no count. They may depend on the model's output, a reward "
        "or a schedule.",
        title_of(term), counted(term.steps - term.checked, "step")));
  }
  return each_once(gaps);
}

std::vector<std::string> notes_of(const WatchReport& report) {
  std::vector<std::string> notes;
  const auto add = [&](std::string note) { notes.push_back(std::move(note)); };
  std::vector<std::string> equal;
  for (const auto& [key, term] : report.summary.terms) {
    if (term.checked == 0) continue;
    if (term.factor != 1)
      add(fmt::format("{} has a constant factor of {:.4g}.", title_of(term), term.factor));
    if (!term.has_unequal_counts) equal.push_back(title_of(term));
  }
  if (!equal.empty()) {
    add(fmt::format(
        "A mean of means cannot show where no window has micro-batches of unequal counts: {}.",
        fmt::join(each_once(equal), ", ")));
  }
  for (const Finding& each : report.summary.intended)
    add(fmt::format("{} at {} is declared as intended.", each.name.id, place_of(each.site.inner)));
  if (report.summary.unstepped > 0 && !report.was_interrupted && !report.summary.was_stopped) {
    add(fmt::format("The script ended with {} that no step took: a last window is dropped.",
                    counted(report.summary.unstepped, "backward call")));
  }
  return each_once(notes);
}

std::string finding_text(const Finding& finding, const Style& style) {
  const Name& name = finding.name;
  std::string text =
      fmt::format("{} {}: {}{}, in {} from step {}\n", style.bad("MISTAKE"), style.bold(name.id),
                  finding.loss.empty() ? "" : one_line(finding.loss) + ", ",
                  one_line(finding.optimizer), counted(finding.steps, "step"), finding.step);
  text += line_text(finding.site.inner, "at", style);
  if (const Line& script = finding.site.script; script != finding.site.inner && script != Line())
    text += line_text(script, "from", style);
  text += paragraph_of(name.does, "  ");
  text += paragraph_of(fmt::format("To mend it: {}", name.cure), "  ");
  text += fmt::format(
      "  If it is intended, declare it: --convention {}\n",
      name.convention.empty() ? fmt::format("intended={}", name.id) : std::string(name.convention));
  return finding.weights.empty() ? text : text + weights_table(finding);
}

std::string whole_text(const WatchReport& report, const Style& style) {
  std::string text = "\n";
  for (const Finding& finding : report.summary.mistakes)
    text += finding_text(finding, style) + "\n";
  text += section("Not checked:", gaps_of(report)) + section("Notes:", notes_of(report));
  const std::string verdict = verdict_line(report);
  return text + (status_of(report) == conforms ? style.good(verdict) : style.bad(verdict)) + "\n";
}

}  // namespace tensorcheck::watch
