// The report of `watch` for other programs: JSON, and JUnit XML.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "program/json/text.hpp"
#include "runner/report/markup.hpp"
#include "runner/watch/report.hpp"

namespace tensorcheck::watch {
namespace {

constexpr int watch_format = 1;

Json as_json(const Line& line);
Json as_json(const Weight& weight);
Json as_json(const StepWeights& step);
Json as_json(const Finding& finding);
Json as_json(const Difference& difference);

Json as_json(const std::ranges::range auto& items) {
  Json list = Json::array();
  for (const auto& item : items) list.push_back(as_json(item));
  return list;
}

Json as_json(const Line& line) {
  return {{"file", line.file}, {"line", line.line}, {"text", line.text}};
}

Json as_json(const Weight& weight) {
  return {{"rank", weight.rank},           {"micro_batch", weight.micro_batch},
          {"items", weight.items},         {"is", weight.is},
          {"should_be", weight.should_be}, {"ratio", weight.is / weight.should_be}};
}

Json as_json(const StepWeights& step) {
  return {{"step", step.step},
          {"checked", step.is_checked},
          {"differs", step.differs},
          {"weights", as_json(step.weights)}};
}

Json as_json(const Finding& finding) {
  return {{"id", finding.name.id},
          {"does", finding.name.does},
          {"cure", finding.name.cure},
          {"at", as_json(finding.site.inner)},
          {"from", as_json(finding.site.script)},
          {"optimizer", finding.optimizer},
          {"loss", finding.loss},
          {"first_step", finding.step},
          {"steps", finding.steps},
          {"weights", as_json(finding.weights)},
          {"parameters", finding.parameters}};
}

Json as_json(const Difference& difference) {
  return {{"parameter", difference.name},
          {"ratio", std::isfinite(difference.ratio) ? Json(difference.ratio) : Json()},
          {"off_by", difference.distance},
          {"allowed", difference.allowed}};
}

Json as_json(const TermSummary& term) {
  return {{"loss", term.origin.function},
          {"at", as_json(term.origin.site.inner)},
          {"optimizer", term.optimizer},
          {"steps", term.steps},
          {"checked", term.checked},
          {"factor", term.factor},
          {"first_steps", as_json(term.first_steps)}};
}

struct TestCases {
  std::string text;
  std::map<std::string_view, Index> counts;

  /// `result` is `failure`, `error`, `skipped`, or empty for a pass.
  void add(std::string_view name, std::string_view result = "", std::string_view message = "",
           std::string_view body = "") {
    ++counts["tests"];
    ++counts[result];
    const std::string content = result.empty()
                                    ? ""
                                    : fmt::format("<{0} message=\"{1}\">{2}</{0}>", result,
                                                  escaped(message), escaped(body));
    text += fmt::format("    <testcase classname=\"watch\" name=\"{}\">{}</testcase>\n",
                        escaped(name), content);
  }
};

}  // namespace

std::string json_of(const WatchReport& report) {
  const Summary& summary = report.summary;
  Json terms = Json::array();
  for (const auto& [key, term] : summary.terms) terms.push_back(as_json(term));
  return pretty_json(
      {{"watch_format", watch_format},
       {"tensorcheck", TENSORCHECK_VERSION},
       {"command", report.command},
       {"against", report.comparison ? Json(report.against) : Json()},
       {"status", status_of(report)},
       {"verdict", verdict_line(report)},
       {"seconds", report.seconds},
       {"ranks", summary.ranks},
       {"steps", summary.total().steps},
       {"weights_checked", summary.total().weighed},
       {"buffers_checked", summary.total().followed},
       {"mistakes", as_json(mistakes_of(report))},
       {"differences", as_json(report.comparison.value_or(Comparison()).differences)},
       {"intended", as_json(summary.intended)},
       {"unchecked", gaps_of(report)},
       {"notes", notes_of(report)},
       {"terms", terms}});
}

std::string junit_of(const WatchReport& report) {
  const Summary& summary = report.summary;
  TestCases cases;
  for (const Finding& each : mistakes_of(report)) {
    cases.add(fmt::format("{} at {}", each.name.id, place_of(each.site.inner)), "failure",
              each.name.does, finding_text(each));
  }
  const auto add_pass = [&](std::string_view name, Index steps, bool has_loss) {
    const auto is_own = [&](const Finding& each) { return each.loss.empty() != has_loss; };
    if (std::ranges::none_of(summary.mistakes, is_own))
      cases.add(name, steps > 0 ? "" : "skipped", "no step was checked");
  };
  if (!report.comparison) {
    add_pass("weights", summary.total().weighed, true);
    add_pass("buffer and order", summary.total().followed, false);
  } else if (has_differences(report)) {
    cases.add("first gradient", "failure", verdict_line(report),
              differences_text(*report.comparison));
  } else if (status_of(report) == conforms) {
    cases.add("first gradient");
  }
  if (status_of(report) >= bad_input) cases.add("verdict", "error", verdict_line(report));
  return fmt::format(
      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"tensorcheck\">\n"
      "  <testsuite name=\"watch\" tests=\"{}\" failures=\"{}\" errors=\"{}\" skipped=\"{}\" "
      "time=\"{:.3f}\">\n{}    <system-out>{}</system-out>\n  </testsuite>\n</testsuites>\n",
      cases.counts["tests"], cases.counts["failure"], cases.counts["error"],
      cases.counts["skipped"], report.seconds, cases.text, escaped(whole_text(report, {})));
}

}  // namespace tensorcheck::watch
