// The report of `watch` as it is printed.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "training/watch/report/report.hpp"

namespace tensorcheck::training::watch {
namespace {

constexpr std::size_t most_rows = 16;

std::string rest_of(std::size_t rows) {
  return rows > most_rows ? fmt::format("    and {} more, in report.json\n", rows - most_rows) : "";
}

/// A fraction such as `1/12` if the weight is very near one, and else a decimal.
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
  return text + rest_of(finding.weights.size());
}

std::string line_text(const Line& line, std::string_view lead, const Style& style) {
  return fmt::format("  {} {}\n      {}\n", lead, one_line(place_of(line)), style.bold(line.text));
}

std::string section(std::string_view title, const std::vector<std::string>& lines) {
  std::string text = lines.empty() ? "" : fmt::format("{}\n", title);
  for (const std::string& line : lines)
    text += listed(wrapped(printable(line), "    "), "\n").replace(2, 1, "-") + "\n";
  return text;
}

}  // namespace

std::string finding_text(const Finding& finding, const Style& style) {
  std::string text = fmt::format(
      "{} {}: {}{}, in {}, first in step {}\n", style.bad("MISTAKE"), style.bold(finding.id()),
      finding.loss.empty() ? "" : one_line(finding.loss) + ", ", one_line(finding.optimizer),
      counted(finding.steps, "step"), finding.step);
  text += line_text(finding.site.inner, "at", style);
  if (const Line& script = finding.site.script; script != finding.site.inner && script != Line())
    text += line_text(script, "from", style);
  const std::string concerns = finding.parameters.empty()
                                   ? ""
                                   : fmt::format("This concerns {}.", listed(finding.parameters));
  text += listed(advice_on(finding.symptom, printable(concerns)), "\n") + "\n";
  const std::string_view convention = mistake_of(finding.symptom).convention;
  text += fmt::format("  If it is intended, declare it: --convention {}{}\n",
                      convention.empty() ? "intended=" : "",
                      convention.empty() ? finding.id() : convention);
  return finding.weights.empty() ? text : text + weights_table(finding);
}

std::string differences_text(const Comparison& comparison, const Style& style) {
  const std::vector<Difference>& all = comparison.differences;
  const auto percent = [](double part) { return fmt::format("{:.3g}%", 100 * part); };
  const auto row = [](const auto& ratio, const auto& distance, const auto& allowed,
                      const auto& name) {
    return fmt::format("    {:<11}{:<11}{:<11}{}\n", ratio, distance, allowed, name);
  };
  std::string text = fmt::format("{} in the first step's gradient, before it is clipped\n",
                                 style.bad("DIFFERENCE"));
  text +=
      "  g is this run's gradient, and r is that of the run of --against.\n"
      "  'off by' is |g-r| as a share of the larger of their norms.\n" +
      row("|g|/|r|", "off by", "allowed", "parameter");
  for (const Difference& each : std::span(all).first(std::min(most_rows, all.size()))) {
    text += row(fmt::format("{:.3g}", each.ratio), percent(each.distance), percent(each.allowed),
                one_line(each.name));
  }
  return text + rest_of(all.size());
}

std::string to_text(const WatchReport& report, const Style& style) {
  std::string text = "\n";
  if (has_differences(report)) text += differences_text(*report.comparison, style) + "\n";
  for (const Finding& finding : mistakes_of(report)) text += finding_text(finding, style) + "\n";
  text += section("Not checked:", gaps_of(report)) + section("Notes:", notes_of(report));
  const std::string verdict = verdict_line(report);
  return text + (status_of(report) == conforms ? style.good(verdict) : style.bad(verdict)) + "\n";
}

}  // namespace tensorcheck::training::watch
