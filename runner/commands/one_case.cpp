// The commands on one case file and one backend: shrink and reproduce.

#include "runner/commands/one_case.hpp"

#include <fmt/format.h>

#include <tensorcheck/files.hpp>

#include "properties/judge/reproduction.hpp"
#include "properties/search/investigate.hpp"
#include "properties/shrink/shrink.hpp"
#include "runner/commands/progress.hpp"
#include "runner/report/collect.hpp"
#include "runner/report/issue.hpp"
#include "runner/report/terminal.hpp"
#include "runner/witnesses.hpp"

namespace tensorcheck {
namespace {

void put(const std::string& out, const std::string& text) {
  if (out.empty()) {
    fmt::print("{}", text);
  } else {
    write_file(out, text);
  }
}

std::string reproducer_of(Examiner& examiner, const Trial& trial, const std::string& about,
                          const Observation& observed) {
  const Declaration& backend = examiner.backend();
  const std::string title = fmt::format("{} {}, {}", backend.name, backend.version, about);
  return examiner.adapter().reproduce(reproduction_of(trial, title, observed));
}

std::string reproducer_of(Examiner& examiner, const Failure& failure) {
  if (std::holds_alternative<Training>(failure.trial.content) &&
      !examiner.backend().capabilities.ops().empty()) {
    throw Unsupported(
        "only its native training loop fails, and reproducers are written for programs");
  }
  return reproducer_of(examiner, failure.trial,
                       subject(failure.signature) + ": " + summary(failure), failure.observed);
}

}  // namespace

Failure shrunk_with_progress(Examiner& examiner, Failure failure) {
  const ShrinkingProgress progress(examiner, examiner.backend().name);
  return shrink(examiner, std::move(failure));
}

Failure failure_on(Examiner& examiner, const Case& content, const CaseOptions& options) {
  if (auto failure = examiner.examine_case(content)) return *std::move(failure);
  throw InputError(
      fmt::format("{} passes on {}, so it shows no fault", options.file, options.backend_name));
}

int shrink_command(const CaseOptions& options) {
  return with_case(options, [&](Examiner& examiner, const Case& content) {
    auto failure = examiner.examine_case(content);
    if (!failure) {
      fmt::print(stderr, "The case passes on {}, so there is nothing to shrink.\n",
                 one_line(options.backend_name));
      return conforms;
    }
    const Failure smallest = shrunk_with_progress(examiner, *std::move(failure));
    put(options.out, format_case(case_file_of(smallest, examiner.backend())));
    fmt::print(stderr, "{}",
               fault_text(report_of(smallest, options.backend_name), Style::of(stderr)));
    return faulty;
  });
}

int reproduce_command(const CaseOptions& options) {
  return with_case(options, [&](Examiner& examiner, const Case& content) {
    if (const auto failure = examiner.examine_case(content)) {
      put(options.out, reproducer_of(examiner, *failure));
    } else {
      const Trial trial = trials_for(content, examiner.backend()).front();
      const Observation observed = examiner.adapter().run(trial.content);
      put(options.out, reproducer_of(examiner, trial, "a case that passes", observed));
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
    put(options.out,
        issue_text({.fault = report_of(failure, options.backend_name),
                    .library = backend.name + " " + backend.version,
                    .source = reproducer_of(examiner, failure),
                    .witnesses = witnesses_for(failure, backend, witnesses, options.backend),
                    .link = known == backend.known_faults.end() ? "" : known->link}));
    return conforms;
  });
}

}  // namespace tensorcheck
