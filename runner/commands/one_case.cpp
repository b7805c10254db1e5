// The commands on one case file and one backend: shrink, reproduce and add-known.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <tensorcheck/files.hpp>

#include "program/json/forms.hpp"
#include "properties/judge/reproduction.hpp"
#include "properties/known/describe.hpp"
#include "properties/search/investigate.hpp"
#include "properties/shrink/shrink.hpp"
#include "runner/commands/case_input.hpp"
#include "runner/commands/commands.hpp"
#include "runner/commands/progress.hpp"
#include "runner/report/collect.hpp"
#include "runner/report/issue.hpp"
#include "runner/report/terminal.hpp"
#include "runner/witnesses.hpp"

namespace tensorcheck {
namespace {

/// Calls `work(examiner, case)`. A case that cannot be judged is bad input here.
template <class Work>
int with_case(const CaseOptions& options, Work work) {
  const CaseFile file = read_checked_case(options.file);
  const std::unique_ptr<Adapter> adapter = open_backend(options.backend_name, options.backend);
  Examiner examiner(*adapter);
  try {
    return work(examiner, file.content);
  } catch (const Unspecified& cause) {
    throw InputError(fmt::format("{} is unspecified: {}", options.file, cause.what()));
  } catch (const Unsupported& cause) {
    throw InputError(fmt::format("{} is not supported on {}: {}", options.file,
                                 options.backend_name, cause.what()));
  }
}

void put(const std::string& out, const std::string& text) {
  if (out.empty()) {
    fmt::print("{}", text);
  } else {
    write_file(out, text);
  }
}

Failure shrunk_with_progress(Examiner& examiner, Failure failure) {
  const ShrinkingProgress progress(examiner, examiner.backend().name);
  return shrink(examiner, std::move(failure));
}

Failure failure_on(Examiner& examiner, const Case& content, const CaseOptions& options) {
  if (auto failure = examiner.examine_case(content)) return *std::move(failure);
  throw InputError(
      fmt::format("{} passes on {}, so it shows no fault", options.file, options.backend_name));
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

KnownFault entry_for(const Failure& given, Examiner& examiner, const KnownFaultOptions& entry) {
  const Failure failure = shrunk_with_progress(examiner, given);
  const Failure::Signature& signature = failure.signature;
  if (signature.op == input_op)
    throw InputError("a tensor that does not survive conversion is the adapter's to fix");
  const Declaration& backend = examiner.backend();
  const FaultMatch match = match_for(examiner, failure, given);
  std::string id = fmt::format("{}-{}", signature.op, name_of(signature.kind));
  for (const std::string_view tag : telling_tags(match.tags).member_names())
    id += fmt::format("-{}", tag);
  return {.id = entry.id.empty() ? id : entry.id,
          .summary = entry.summary.empty()
                         ? fmt::format("{}: {}", subject(signature), summary(failure))
                         : entry.summary,
          .backend = backend.name,
          .since = backend.version,
          .matches = {match},
          .example = case_file_of(failure, backend),
          .link = entry.link};
}

std::string_view caution_about(const FaultMatch& match) {
  const bool has_result = match.kinds.members().front() <= Mismatch::gradient;
  if (has_result && !match.predicts()) {
    return "No formula or bound was found for the wrong result, so the match hides any other\n"
           "of this op and kind under these conditions. docs/known-faults.md says how to narrow "
           "it.\n";
  }
  if (!match.within && !match.among) return "";
  return "No formula was found for the wrong result, so the match hides any other inside this\n"
         "bound. docs/known-faults.md says how to narrow it.\n";
}

void append_known_fault(const std::filesystem::path& path, const KnownFault& fault) {
  Json file{{"format", known_faults_format}, {"known_faults", Json::array()}};
  if (std::filesystem::exists(path)) {
    for (const KnownFault& other : read_known_faults(path)) {
      if (other.id != fault.id || other.backend != fault.backend) continue;
      throw InputError(fmt::format("{} already has an entry '{}'; choose another with --id",
                                   path.string(), fault.id));
    }
    const std::string text = read_file(path);
    file = parse_json(text);
    // Comments and layout do not survive the rewriting, so the user's own text is kept beside it.
    if (pretty_json(file) != text) write_file(path.string() + ".before", text);
  }
  if (!fault.matches.front().is_plain()) file["format"] = newest_known_faults_format;
  file["known_faults"].push_back(json_of(fault));
  write_file(path, pretty_json(file));
}

}  // namespace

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

int add_known_command(const CaseOptions& options, const KnownFaultOptions& entry) {
  return with_case(options, [&](Examiner& examiner, const Case& content) {
    const Failure failure = failure_on(examiner, content, options);
    if (!failure.signature.known.empty())
      throw InputError(
          fmt::format("{} already is the known fault '{}'", options.file, failure.signature.known));
    const KnownFault fault = entry_for(failure, examiner, entry);
    append_known_fault(options.out, fault);
    fmt::print(
        "Added '{}' to {}, with this match:\n{}{}Pass --known-faults {} to run and replay.\n",
        one_line(fault.id), one_line(options.out),
        printable(pretty_json(json_of(fault)["match"][0])), caution_about(fault.matches.front()),
        one_line(options.out));
    return conforms;
  });
}

}  // namespace tensorcheck
