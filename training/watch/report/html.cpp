// The report of `watch` as one page, with a plot of each term's weights by step.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>

#include "output/markup.hpp"
#include "training/watch/report/report.hpp"

namespace tensorcheck::training::watch {
namespace {

/// A scatter plot: the step on the x axis, and on the y axis the logarithm of each weight over what
/// it should be.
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

  [[nodiscard]] Markup svg() const {
    Markup marks;
    for (const double octaves : {-reach_, 0.0, reach_}) {
      const std::string line = fmt::format("M{} {:.1f}H{}", left, y(octaves), right);
      marks += element("path", {}, {{"d", line}, {"stroke", "var(--line)"}}) +
               label(left - 6, y(octaves) + 4, "end", fmt::format("{:.3g}", std::exp2(octaves)));
    }
    for (const Index step : {first_, last_})
      marks += label(x(step), bottom + 22, "middle", fmt::format("step {}", step));
    for (const StepWeights& step : *steps_) marks += dots(step);
    return element("svg", marks,
                   {{"viewBox", fmt::format("0 0 {} {}", right + 30, bottom + 30)},
                    {"role", "img"},
                    {"aria-label", "The weights by step"},
                    {"font-size", "12"}});
  }

 private:
  static constexpr double left = 60, right = 860, top = 12, bottom = 172;

  static double octaves_of(const Weight& weight) { return std::log2(weight.is / weight.should_be); }

  static Markup label(double x, double y, const std::string& anchor, const Markup& text) {
    return element("text", text,
                   {{"x", fmt::format("{:.1f}", x)},
                    {"y", fmt::format("{:.1f}", y)},
                    {"text-anchor", anchor},
                    {"fill", "currentColor"}});
  }

  [[nodiscard]] double x(Index step) const {
    const double part =
        (static_cast<double>(step - first_) + 0.5) / static_cast<double>(last_ - first_ + 1);
    return left + (part * (right - left));
  }

  [[nodiscard]] double y(double octaves) const {
    return top + ((1 - (octaves / reach_)) / 2 * (bottom - top));
  }

  [[nodiscard]] Markup dots(const StepWeights& step) const {
    std::string path;
    for (const Weight& weight : step.weights) {
      if (const double octaves = octaves_of(weight); std::isfinite(octaves))
        path += fmt::format("M{:.1f} {:.1f}h0", x(step.step), y(octaves));
    }
    const char* colour = step.differs ? "var(--bad)" : "var(--good)";
    return element("path", {},
                   {{"d", path},
                    {"stroke", step.is_checked ? colour : "var(--mild)"},
                    {"stroke-width", "6"},
                    {"stroke-linecap", "round"}});
  }

  const std::vector<StepWeights>* steps_;
  Index first_, last_;
  double reach_ = 1;
};

Markup titled_list(std::string_view title, const std::vector<std::string>& lines) {
  return lines.empty() ? Markup() : element("h2", title) + bullet_list(lines);
}

}  // namespace

std::string to_html(const WatchReport& report) {
  Markup page = element("code", listed(report.command, " "));
  if (has_differences(report)) page += element("pre", differences_text(*report.comparison));
  if (!mistakes_of(report).empty()) page += element("h2", "Mistakes");
  for (const Finding& finding : mistakes_of(report)) page += element("pre", finding_text(finding));
  page += titled_list("Not checked", gaps_of(report)) + titled_list("Notes", notes_of(report));
  Markup plots;
  for (const auto& [key, term] : report.summary.terms) {
    if (term.first_steps.empty() || report.comparison) continue;
    plots += element("article", element("h3", title_of(term) + ", " + term.optimizer) +
                                    Plot(term.first_steps).svg());
  }
  if (!plots.empty()) {
    page += element("h2", "Weights by step") +
            element("p",
                    "Each dot is a micro-batch. Its height is the weight of its items, divided by "
                    "the right weight. "
                    "Red steps differ, green ones conform, and yellow ones are not checked.") +
            plots;
  }
  return html_page("tensorcheck watch", verdict_line(report), status_of(report) == conforms, page);
}

}  // namespace tensorcheck::training::watch
