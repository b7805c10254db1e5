// tensorcheck reproduce: a case as a stand-alone program, or with --issue as a bug report.

#include "properties/blame/title.hpp"
#include "properties/judge/reproduction.hpp"
#include "runner/commands/case_input.hpp"
#include "runner/report/collect.hpp"
#include "runner/report/issue.hpp"
#include "runner/witnesses.hpp"

namespace tensorcheck {
namespace {

std::string reproducer_of(Examiner& examiner, const Trial& trial, const std::string& about,
                          const Observation& observed, const Difference& difference = {}) {
  const Declaration& backend = examiner.backend();
  const std::string title = fmt::format("{} {}, {}", backend.name, backend.version, about);
  return examiner.adapter().reproduce(reproduction_of(trial, title, observed, difference));
}

std::string reproducer_of(Examiner& examiner, const Failure& failure) {
  if (std::holds_alternative<Training>(failure.trial.content) &&
      !examiner.backend().capabilities.ops().empty()) {
    throw Unsupported(
        "only its native training loop fails, and reproducers are written for programs");
  }
  return reproducer_of(examiner, failure.as_judged(), title_of(failure), failure.observed,
                       failure.difference);
}

/// Empty if the adapter writes none for it.
std::string reproducer_if_any(Examiner& examiner, const Failure& failure) {
  try {
    return reproducer_of(examiner, failure);
  } catch (const Unsupported&) {
    return "";
  }
}

}  // namespace

int reproduce_command(const CaseOptions& options) {
  return with_case(options, [&](Examiner& examiner, const Case& content) {
    if (const auto failure = examiner.examine_case(content)) {
      write_or_print(options.out, reproducer_of(examiner, *failure));
    } else {
      const Trial trial = trials_for(content, examiner.backend()).front();
      const Observation observed = examiner.adapter().run(trial.content);
      write_or_print(options.out, reproducer_of(examiner, trial, "a case that passes", observed));
    }
    return conforms;
  });
}

int issue_command(const CaseOptions& options, const std::vector<std::string>& witnesses) {
  for (const std::string& name : witnesses) check_backend(name, {});
  return with_case(options, [&](Examiner& examiner, const Case& content) {
    const Declaration& backend = examiner.backend();
    const Failure failure = shrunk_with_progress(examiner, failure_on(examiner, content, options));
    const auto known =
        std::ranges::find(backend.known_faults, failure.signature.known, &KnownFault::id);
    write_or_print(
        options.out,
        issue_text({.fault = report_of(failure, options.backend_name),
                    .library = backend.name + " " + backend.version,
                    .title = title_of(failure),
                    .source = reproducer_if_any(examiner, failure),
                    .case_file = format_case(case_file_of(failure, backend)),
                    .witnesses = witnesses_for(failure, backend, witnesses, options.backend),
                    .link = known == backend.known_faults.end() ? "" : known->link}));
    return conforms;
  });
}

}  // namespace tensorcheck
