// The report as JUnit XML: a test suite for each backend, and a test for each property.

#include "output/junit.hpp"

#include "runner/report/fault_text.hpp"

namespace tensorcheck {
namespace {

std::string faults_found_by(const PropertyReport& property, const BackendReport& backend,
                            const Report& report) {
  std::string text;
  for (const FaultReport& fault : report.faults) {
    if (fault.backend == backend.name && fault.property == property.name &&
        fails_the_run(fault, report))
      text += fault_text(fault) + "\n";
  }
  if (!text.empty()) return text;
  return "The shrunk case of this fault is under the property that found the smallest one.";
}

junit::Test test_of(const PropertyReport& property, const BackendReport& backend,
                    const Report& report) {
  using junit::Result;
  if (verdict_of(property, report.options.strict) == "FAIL") {
    const Index failed = property.failed + (report.options.strict ? property.known : 0);
    return {property.name, Result::failure,
            fmt::format("{} of {} cases fail", failed, property.cases),
            faults_found_by(property, backend, report)};
  }
  if (property.cases == 0)
    return {property.name, Result::skipped,
            property.unsupported.empty() ? "not run" : property.unsupported};
  const std::string_view cause = why_unchecked(property);
  return {.name = property.name,
          .result = cause.empty() ? Result::passed : Result::skipped,
          .message = fmt::format("unchecked: {}", cause),
          .output = fmt::format("{} cases, {} with {} fault", property.cases, property.known,
                                backend.old_build.empty() ? "a known" : "an old")};
}

junit::Suite test_suite_of(const BackendReport& backend, const Report& report) {
  const OptionsReport& options = report.options;
  junit::Suite suite{.name = backend.name};
  for (const std::string& line : not_checked(backend, Detail::full))
    suite.output += fmt::format("Not checked: {}\n", line);
  suite.output += listed(notes_on(backend), "\n");
  suite.properties = {{"tensorcheck", report.tensorcheck},
                      {"version", backend.version},
                      {"seed", fmt::to_string(options.seed)},
                      {"cases", fmt::to_string(options.cases)},
                      {"time", fmt::to_string(options.time)},
                      {"suites", listed(options.suites, " ")},
                      {"shard", fmt::format("{}/{}", options.shard, options.shards)},
                      {"strict", fmt::to_string(options.strict)},
                      {"fail_fast", fmt::to_string(options.fail_fast)},
                      {"device", options.device}};
  Report alone = report;
  alone.backends = {backend};
  std::vector<std::string> errors = errors_of(alone);
  if (!report.complete) errors.emplace_back("the run was interrupted");
  for (const std::string& error : errors)
    suite.tests.push_back({"set-up", junit::Result::error, error});
  for (const PropertyReport& property : backend.properties) {
    junit::Test& test = suite.tests.emplace_back(test_of(property, backend, report));
    if (backend.seconds.contains(property.name)) test.seconds = backend.seconds.at(property.name);
    suite.seconds += test.seconds;
  }
  return suite;
}

}  // namespace

std::string to_junit(const Report& report) {
  std::vector<junit::Suite> suites;
  suites.reserve(report.backends.size());
  for (const BackendReport& backend : report.backends)
    suites.push_back(test_suite_of(backend, report));
  return junit::to_xml(suites, report.seconds);
}

}  // namespace tensorcheck
