// The report of `watch` as one page, with a plot of each term's weights by step.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>

#include "runner/report/markup.hpp"
#include "runner/watch/report.hpp"

namespace tensorcheck::watch {
namespace {

/// Steps from left to right, and from bottom to top the ratio of a weight to its due, by its
/// logarithm.
class Plot {
 public:
  explicit Plot(const std::vector<StepWeights>& steps)
      : steps_(&steps), first_(steps.front().step), last_(steps.back().step) {
    for (const StepWeights& step : steps) {
      for (const Weight& weight : step.weights) {
        if (const double octaves = octaves_of(weight); std::isfinite(octaves))
          reach_ = std::max(reach_, std::ceil(std::abs(octaves) - 0.01));
      }
    }
  }

  [[nodiscard]] std::string svg() const {
    std::string marks;
    for (const double octaves : {-reach_, 0.0, reach_}) {
      marks += fmt::format(R"svg(<path d="M{} {:.1f}H{}" stroke="var(--line)"/>)svg", left,
                           y(octaves), right) +
               label(left - 6, y(octaves) + 4, "end", fmt::format("{:.3g}", std::exp2(octaves)));
    }
    for (const Index step : {first_, last_})
      marks += label(x(step), bottom + 22, "middle", fmt::format("step {}", step));
    for (const StepWeights& step : *steps_) marks += dots(step);
    return fmt::format(
        R"(<svg viewBox="0 0 {} {}" role="img" aria-label="The weights by step" font-size="12">{}</svg>)",
        right + 30, bottom + 30, marks);
  }

 private:
  static constexpr double left = 60, right = 860, top = 12, bottom = 172;

  static double octaves_of(const Weight& weight) { return std::log2(weight.is / weight.should_be); }

  static std::string label(double x, double y, std::string_view anchor, const std::string& text) {
    return fmt::format(
        R"(<text x="{:.1f}" y="{:.1f}" text-anchor="{}" fill="currentColor">{}</text>)", x, y,
        anchor, text);
  }

  [[nodiscard]] double x(Index step) const {
    const double part =
        (static_cast<double>(step - first_) + 0.5) / static_cast<double>(last_ - first_ + 1);
    return left + (part * (right - left));
  }

  [[nodiscard]] double y(double octaves) const {
    return top + ((1 - (octaves / reach_)) / 2 * (bottom - top));
  }

  [[nodiscard]] std::string dots(const StepWeights& step) const {
    std::string path;
    for (const Weight& weight : step.weights) {
      if (const double octaves = octaves_of(weight); std::isfinite(octaves))
        path += fmt::format("M{:.1f} {:.1f}h0", x(step.step), y(octaves));
    }
    const std::string_view checked = step.differs ? "bad" : "good";
    return fmt::format(
        R"svg(<path d="{}" stroke="var(--{})" stroke-width="6" stroke-linecap="round"/>)svg", path,
        step.is_checked ? checked : "mild");
  }

  const std::vector<StepWeights>* steps_;
  Index first_, last_;
  double reach_ = 1;
};

std::string listed(std::string_view title, const std::vector<std::string>& lines) {
  std::string items;
  for (const std::string& line : lines) items += element("li", escaped(line));
  return lines.empty() ? "" : element("h2", escaped(title)) + element("ul", items);
}

}  // namespace

std::string page_of(const WatchReport& report) {
  std::string page = std::string(page_head) + element("h1", "tensorcheck watch");
  page += element("div", escaped(verdict_line(report)),
                  status_of(report) == conforms ? "pass" : "FAIL");
  page += element("code", escaped(fmt::format("{}", fmt::join(report.command, " "))));
  if (has_differences(report))
    page += element("pre", escaped(differences_text(*report.comparison)));
  if (!mistakes_of(report).empty()) page += element("h2", "Mistakes");
  for (const Finding& finding : mistakes_of(report))
    page += element("pre", escaped(finding_text(finding)));
  page += listed("Not checked", gaps_of(report)) + listed("Notes", notes_of(report));
  std::string plots;
  for (const auto& [key, term] : report.summary.terms) {
    if (term.first_steps.empty() || report.comparison) continue;
    plots += element("article", element("h3", escaped(title_of(term) + ", " + term.optimizer)) +
                                    Plot(term.first_steps).svg());
  }
  if (!plots.empty()) {
    page += element("h2", "Weights by step") +
            element("p",
                    "A dot is a micro-batch: what each of its items weighs, over what it should. "
                    "Red steps differ, green ones conform, and yellow ones are not checked.") +
            plots;
  }
  return page + "</body></html>\n";
}

}  // namespace tensorcheck::watch
