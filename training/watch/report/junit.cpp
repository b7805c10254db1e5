// The report of `watch` as JUnit XML: a failed test for each mistake, and a test for each check
// that found none.

#include "output/junit.hpp"

#include "training/watch/report/report.hpp"

namespace tensorcheck::training::watch {

std::string to_junit(const WatchReport& report) {
  using junit::Result;
  const Summary& summary = report.summary;
  std::vector<junit::Test> tests;
  for (const Finding& each : mistakes_of(report)) {
    tests.push_back({fmt::format("{} at {}", each.id(), place_of(each.site.inner)), Result::failure,
                     std::string(form_of(each.symptom).does), finding_text(each)});
  }
  const auto add_check = [&](const std::string& name, Index steps, bool is_of_a_loss) {
    const auto is_own = [&](const Finding& each) { return each.loss.empty() != is_of_a_loss; };
    if (std::ranges::none_of(summary.mistakes, is_own))
      tests.push_back({name, steps > 0 ? Result::passed : Result::skipped, "no step was checked"});
  };
  if (!report.comparison) {
    add_check("weights", summary.total().weighed, true);
    add_check("buffer and order", summary.total().followed, false);
  } else if (has_differences(report)) {
    tests.push_back({"first gradient", Result::failure, verdict_line(report),
                     differences_text(*report.comparison)});
  } else if (status_of(report) == conforms) {
    tests.push_back({"first gradient"});
  }
  if (status_of(report) >= bad_input)
    tests.push_back({"verdict", Result::error, verdict_line(report)});
  return junit::to_xml({{"watch", {}, tests, to_text(report), report.seconds}}, report.seconds);
}

}  // namespace tensorcheck::training::watch
