// The report of `watch` as report.json holds it.

#include "program/json/text.hpp"
#include "training/watch/report/report.hpp"

namespace tensorcheck::training::watch {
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
  return {{"id", finding.id()},
          {"does", form_of(finding.symptom).does},
          {"cure", fix_for(finding.symptom)},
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

}  // namespace

std::string to_json_text(const WatchReport& report) {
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

}  // namespace tensorcheck::training::watch
