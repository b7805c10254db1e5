// tensorcheck add-known: entries for a failing case, or for a folder of them.

#include <fmt/format.h>

#include "program/json/forms.hpp"
#include "properties/gate/gate.hpp"
#include "properties/known/guesses.hpp"
#include "properties/known/infer_match.hpp"
#include "runner/commands/case_input.hpp"
#include "runner/commands/learn_folder.hpp"
#include "runner/known_faults_file.hpp"

namespace tensorcheck {
namespace {

constexpr std::chrono::seconds time_for_one_case{20};

std::string_view caution_about(const FaultMatch& match) {
  const bool has_result = match.kinds.members().front() <= Mismatch::gradient;
  if (has_result && !match.predicts()) {
    return "No formula or bound was found for the wrong result, so the cases that meet this\n"
           "match will count as not checked. docs/reference/known-faults.md says how to narrow "
           "it.\n";
  }
  if (!is_a_bound(match)) return "";
  return "No formula was found for the wrong result, so the match hides any other inside this\n"
         "bound. docs/reference/known-faults.md says how to narrow it.\n";
}

bool is_taken(const KnownFault& fault, const std::vector<KnownFault>& others) {
  return std::ranges::any_of(others, [&](const KnownFault& other) {
    return other.id == fault.id && other.backend == fault.backend;
  });
}

void give_a_free_id(KnownFault& fault, const std::vector<KnownFault>& others) {
  const std::string stem = fault.id;
  for (int number = 2; is_taken(fault, others); ++number)
    fault.id = fmt::format("{}-{}", stem, number);
}

int add_case(Examiner& examiner, const Case& content, const CaseOptions& options,
             const KnownFaultOptions& given) {
  const std::vector<KnownFault> others = entries_in(options.out);
  const Failure failure = failure_on(examiner, content, options);
  if (!failure.signature.known.empty())
    throw InputError(
        fmt::format("{} already is the known fault '{}'", options.file, failure.signature.known));
  if (failure.signature.op == input_op)
    throw InputError("a tensor that does not survive conversion is the adapter's to fix");
  Spare twin(opener_of(options.backend_name, options.backend), true);
  const auto samples = [&](const Failure::Signature& wanted) {
    return failures_like(examiner, wanted, time_for_one_case);
  };
  KnownFault fault = FaultLearner(examiner, twin.examiner(), samples, time_for_one_case)
                         .learn_as_one(failure)
                         .fault;
  if (!given.id.empty()) fault.id = given.id;
  if (!given.summary.empty()) fault.summary = given.summary;
  fault.link = given.link;
  if (is_taken(fault, others))
    throw InputError(fmt::format("{} already has an entry '{}'; choose another with --id",
                                 options.out, fault.id));
  append_known_faults(options.out, {fault});
  fmt::print("Added '{}' to {}, with this match:\n{}{}Pass --known-faults {} to run and replay.\n",
             one_line(fault.id), one_line(options.out),
             printable(pretty_json(json_of(fault)["match"][0])),
             caution_about(fault.matches.front()), one_line(options.out));
  return conforms;
}

int add_folder(CaseOptions options, const KnownFaultOptions& given) {
  if (!given.id.empty() || !given.summary.empty() || !given.link.empty())
    throw InputError(
        "--id, --summary and --link describe one fault, and so take a file and not a folder");
  check_writable(std::filesystem::absolute(options.out).parent_path());
  std::vector<KnownFault> all = entries_in(options.out);
  std::vector<std::string>& files = options.backend.known_faults;
  if (!all.empty() && std::ranges::count(files, options.out) == 0) files.push_back(options.out);

  LearntFaults learnt = learn_folder(options, Seconds(given.time));
  for (std::size_t position = 0; KnownFault& fault : learnt.faults) {
    if (position++ == learnt.of_the_folder)
      fmt::print(
          "\nThe search on fresh seeds also met the faults below, which the folder lacks. Review "
          "them:\n");
    give_a_free_id(fault, all);
    all.push_back(fault);
    const FaultMatch& match = fault.matches.front();
    const bool is_unchecked =
        match.predicts_nothing() && !match.kinds.contains(Mismatch::missing_refusal);
    std::string_view note = is_unchecked ? "  (hides any wrong result there)" : "";
    if (is_a_bound(match)) note = "  (hides any other result within that bound)";
    fmt::print("{}: {}\n    {}{}\n", one_line(fault.id), one_line(fault.summary),
               one_line(compact_json(json_of(fault)["match"][0])), note);
  }
  if (!learnt.faults.empty()) append_known_faults(options.out, learnt.faults);
  fmt::print("\n{}Added {} to {}. Pass --known-faults {} to run and replay.\n",
             printable(learnt.remarks), counted(std::ssize(learnt.faults), "known fault"),
             one_line(options.out), one_line(options.out));
  return conforms;
}

}  // namespace

int add_known_command(const CaseOptions& options, const KnownFaultOptions& entry) {
  if (std::error_code ignored; std::filesystem::is_directory(options.file, ignored))
    return add_folder(options, entry);
  return with_case(options, [&](Examiner& examiner, const Case& content) {
    return add_case(examiner, content, options, entry);
  });
}

}  // namespace tensorcheck
