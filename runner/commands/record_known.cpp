// tensorcheck record-known: what a backend gives for the cases of known faults.

#include <fmt/format.h>

#include <tensorcheck/files.hpp>

#include "program/json/forms.hpp"
#include "properties/gate/gate.hpp"
#include "properties/known/match.hpp"
#include "properties/known/record.hpp"
#include "runner/commands/case_input.hpp"
#include "runner/known_faults_file.hpp"

namespace tensorcheck {
namespace {

/// Such a match needs no record: it predicts the result for every case, on every processor.
bool says_what_it_gives(const FaultMatch& match) {
  return match.gives || !match.as_if.empty() || !match.mistakes.empty() ||
         (match.kinds == EnumSet{Mismatch::refusal} && !match.message.empty());
}

/// Adds to the entry's records what the library gives now. Says what it did, or why it did not.
std::string_view renew(KnownFault& fault, Examiner& examiner, Examiner& twin) {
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
  const std::optional<RecordedFailure> record = record_of(examiner, twin, fault.example.content);
  if (!record) return "not recorded: its case fails in another way from run to run";
  fault.observed.push_back(*record);
  return "recorded";
}

}  // namespace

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

  Spare twin(opener_of(options.backend_name, options.backend), true);
  std::string text = before;
  for (std::size_t i = 0; i < faults.size(); ++i) {
    const std::size_t records = faults[i].observed.size();
    std::string outcome;
    try {
      outcome = renew(faults[i], examiner, twin.examiner());
    } catch (const Unspecified& cause) {
      outcome = fmt::format("not recorded: its case is unspecified: {}", cause.what());
    } catch (const Unsupported& cause) {
      outcome = fmt::format("not recorded: its case is not supported: {}", cause.what());
    }
    fmt::print("{}: {}\n", one_line(faults[i].id), one_line(outcome));
    if (faults[i].observed.size() > records) text = with_records(text, i, faults[i]);
  }
  if (text != before) write_known_faults(options.file, text);
  return conforms;
}

}  // namespace tensorcheck
