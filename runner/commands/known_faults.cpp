// The commands that write to a known-faults file: add-known and record-known.

#include <fmt/format.h>

#include <tensorcheck/files.hpp>
#include <tensorcheck/listing.hpp>

#include "program/json/edit.hpp"
#include "program/json/forms.hpp"
#include "properties/known/infer_match.hpp"
#include "properties/known/match.hpp"
#include "properties/known/record.hpp"
#include "properties/search/investigate.hpp"
#include "runner/commands/case_input.hpp"

namespace tensorcheck {
namespace {

Json::json_pointer entry_at(std::size_t position) {
  return Json::json_pointer("/known_faults") / position;
}

/// A second process of the backend, whose uninitialised memory differs from that of the first.
struct Twin {
  explicit Twin(CaseOptions options) {
    options.backend.fills_memory = true;
    adapter = open_backend(options.backend_name, options.backend);
    examiner = std::make_unique<Examiner>(*adapter);
  }

  std::unique_ptr<Adapter> adapter;
  std::unique_ptr<Examiner> examiner;
};

void write_known_faults(const std::filesystem::path& path, const std::string& text) {
  write_file(path, with_value(text, Json::json_pointer("/format"), known_faults_format));
}

KnownFault entry_for(const Failure& given, Examiner& examiner, const Twin& twin,
                     const KnownFaultOptions& entry) {
  const Failure failure = shrunk_with_progress(examiner, given);
  const Failure::Signature& signature = failure.signature;
  if (signature.op == input_op)
    throw InputError("a tensor that does not survive conversion is the adapter's to fix");
  const Declaration& backend = examiner.backend();
  const FaultMatch match = infer_match(examiner, failure, given);
  std::string id = fmt::format("{}-{}", signature.op, name_of(signature.reported_kind()));
  for (const std::string_view tag : telling_tags(match.tags).member_names())
    id += fmt::format("-{}", tag);
  // The record names tensors as the file will.
  const CaseFile example = parse_case(format_case(case_file_of(failure, backend)));
  const std::optional<RecordedFailure> record =
      record_of(examiner, *twin.examiner, example.content);
  return {.id = entry.id.empty() ? id : entry.id,
          .summary = entry.summary.empty()
                         ? fmt::format("{}: {}", subject(signature), summary(failure))
                         : entry.summary,
          .backend = backend.name,
          .since = backend.version,
          .matches = {match},
          .example = example,
          .link = entry.link,
          .observed = record ? std::vector{*record} : std::vector<RecordedFailure>()};
}

std::string_view caution_about(const FaultMatch& match) {
  const bool has_result = match.kinds.members().front() <= Mismatch::gradient;
  if (has_result && !match.predicts()) {
    return "No formula or bound was found for the wrong result, so the cases that meet this\n"
           "match will count as not checked. docs/known-faults.md says how to narrow it.\n";
  }
  if (!match.within && !match.among) return "";
  return "No formula was found for the wrong result, so the match hides any other inside this\n"
         "bound. docs/known-faults.md says how to narrow it.\n";
}

void append_known_fault(const std::filesystem::path& path, const KnownFault& fault) {
  std::string text =
      pretty_json({{"format", known_faults_format}, {"known_faults", Json::array()}});
  std::vector<KnownFault> others;
  if (std::filesystem::is_regular_file(path)) {
    others = read_known_faults(path);
    text = read_file(path);
  }
  for (const KnownFault& other : others) {
    if (other.id != fault.id || other.backend != fault.backend) continue;
    throw InputError(fmt::format("{} already has an entry '{}'; choose another with --id",
                                 path.string(), fault.id));
  }
  write_known_faults(path, with_value(text, entry_at(others.size()), json_of(fault)));
}

/// Such a match needs no record: it predicts the result for every case, on every processor.
bool says_what_it_gives(const FaultMatch& match) {
  return match.gives || !match.as_if.empty() || !match.mistakes.empty() ||
         (match.kinds == EnumSet{Mismatch::refusal} && !match.message.empty());
}

/// Adds to the entry's records what the library gives now. Says what it did, or why it did not.
std::string_view renew(KnownFault& fault, Examiner& examiner, const Twin& twin) {
  const Declaration& backend = examiner.backend();
  if (!fault.applies_to(backend.name, backend.version)) return "not for this backend or version";
  const std::optional<Failure> failure = untraced_failure_of(examiner, fault.example.content);
  if (!failure) return "not recorded: its case passes";
  const auto fits = [&](const RecordedFailure& each) {
    return is_as_recorded(*failure, fault.example.content, each);
  };
  if (std::ranges::any_of(fault.observed, fits)) return "as recorded";
  const Failure traced = examiner.trace(*failure);
  if (traced.signature.known.empty())
    return "not recorded: no match covers the failure of its case";
  // A formula is checked only on the traced case, which may be shorter than the entry's own.
  const bool is_whole =
      format_case({traced.trial.content}) == format_case({failure->trial.content});
  if (fault.observed.empty() && std::ranges::all_of(fault.matches, says_what_it_gives) &&
      (is_whole || failure->difference.tensor == no_tensor))
    return "needs no record: its matches say what it gives";
  const std::optional<RecordedFailure> record =
      record_of(examiner, *twin.examiner, fault.example.content);
  if (!record) return "not recorded: its case fails in another way from run to run";
  fault.observed.push_back(*record);
  return "recorded";
}

}  // namespace

int add_known_command(const CaseOptions& options, const KnownFaultOptions& entry) {
  return with_case(options, [&](Examiner& examiner, const Case& content) {
    const Failure failure = failure_on(examiner, content, options);
    if (!failure.signature.known.empty())
      throw InputError(
          fmt::format("{} already is the known fault '{}'", options.file, failure.signature.known));
    const KnownFault fault = entry_for(failure, examiner, Twin(options), entry);
    append_known_fault(options.out, fault);
    fmt::print(
        "Added '{}' to {}, with this match:\n{}{}Pass --known-faults {} to run and replay.\n",
        one_line(fault.id), one_line(options.out),
        printable(pretty_json(json_of(fault)["match"][0])), caution_about(fault.matches.front()),
        one_line(options.out));
    return conforms;
  });
}

int record_known_command(const CaseOptions& options) {
  std::vector<KnownFault> faults = read_known_faults(options.file);
  const std::string before = read_file(options.file);
  const std::unique_ptr<Adapter> adapter = open_backend(options.backend_name, options.backend);
  Examiner examiner(*adapter);
  // The entries are tried by their matches alone, since their records are what is to be renewed.
  std::vector<KnownFault>& in_force = examiner.adapter().own_declaration().known_faults;
  std::ranges::copy(faults, std::back_inserter(in_force));
  std::ranges::for_each(in_force, check_mistakes);
  for (KnownFault& each : in_force) each.observed.clear();

  const Twin twin(options);
  std::string text = before;
  for (std::size_t i = 0; i < faults.size(); ++i) {
    const std::size_t records = faults[i].observed.size();
    std::string outcome;
    try {
      outcome = renew(faults[i], examiner, twin);
    } catch (const Unspecified& cause) {
      outcome = fmt::format("not recorded: its case is unspecified: {}", cause.what());
    } catch (const Unsupported& cause) {
      outcome = fmt::format("not recorded: its case is not supported: {}", cause.what());
    }
    fmt::print("{}: {}\n", one_line(faults[i].id), one_line(outcome));
    if (faults[i].observed.size() > records)
      text = with_value(text, entry_at(i) / "observed", json_of(faults[i])["observed"]);
  }
  if (text != before) write_known_faults(options.file, text);
  return conforms;
}

}  // namespace tensorcheck
