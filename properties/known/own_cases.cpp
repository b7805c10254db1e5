#include "properties/known/own_cases.hpp"

#include "properties/blame/examiner.hpp"
#include "properties/known/record.hpp"

namespace tensorcheck {
namespace {

bool knows_a_hang(const KnownFault& fault) {
  return std::ranges::any_of(fault.matches, [](const FaultMatch& match) {
    return match.kinds.contains(Mismatch::timeout);
  });
}

bool has_hanging_case(const KnownFault& fault) {
  return fault.observed.empty()
             ? knows_a_hang(fault)
             : std::ranges::count(fault.observed, Mismatch::timeout, &RecordedFailure::kind) > 0;
}

/// An entry with no record has only its matches to say how its case fails.
bool fits_the_record(const Failure& failure, const KnownFault& fault) {
  return fault.observed.empty() ||
         std::ranges::any_of(fault.observed, [&](const RecordedFailure& each) {
           return is_as_recorded(failure, fault.example.content, each);
         });
}

/// Another entry that comes first may cover the failure too.
bool is_matched_by(const KnownFault& fault, const Failure& traced, const Declaration& backend) {
  if (traced.signature.known.empty() || traced.known_cause.ids.contains(fault.id))
    return !traced.signature.known.empty();
  const Declaration alone{
      backend.name, backend.version, backend.capabilities, backend.conventions, {fault}};
  return !blame(traced, traced.step, alone).signature.known.empty();
}

}  // namespace

bool OwnCases::uphold(const KnownCause& known_cause) {
  bool holds = true;
  for (std::size_t i = 0; i < examiner_->backend().known_faults.size(); ++i) {
    if (known_cause.ids.contains(examiner_->backend().known_faults[i].id))
      holds = try_entry(i) && holds;
  }
  return holds;
}

void OwnCases::try_all() {
  for (std::size_t i = 0; i < examiner_->backend().known_faults.size(); ++i) try_entry(i);
}

void OwnCases::try_hangs() {
  for (std::size_t i = 0; i < examiner_->backend().known_faults.size(); ++i) {
    if (knows_a_hang(examiner_->backend().known_faults[i])) try_entry(i);
  }
}

std::vector<FaultMatch>& OwnCases::matches_of(std::size_t position) {
  return examiner_->adapter().own_declaration().known_faults[position].matches;
}

bool OwnCases::try_entry(std::size_t position) {
  const Declaration& backend = examiner_->backend();
  if (!backend.known_faults[position].applies_to(backend.name, backend.version) ||
      !tried_.insert(position).second)
    return true;
  const FullTimeout full_timeout(*examiner_, has_hanging_case(backend.known_faults[position]));
  const Examiner::Persistence once(*examiner_, 1);
  try {
    return judge_entry(position);
  } catch (const Unspecified&) {
    return true;
  } catch (const Unsupported&) {
    return true;  // A compiler inherits its library's entries, but supports fewer cases.
  }
}

bool OwnCases::judge_entry(std::size_t position) {
  const KnownFault fault = examiner_->backend().known_faults[position];
  std::optional<Failure> failure;
  // Earlier cases may have damaged the worker, so a surprise is checked again in a fresh one.
  for (const bool is_fresh : {false, true}) {
    if (is_fresh) examiner_->adapter().restart();
    failure = untraced_failure_of(*examiner_, fault.example.content);
    if (failure && fits_the_record(*failure, fault) &&
        is_matched_by(fault, examiner_->trace(*failure), examiner_->backend()))
      return true;
  }
  if (!failure && fault.by_processor) {
    // The fault may still be there on this processor, so two kinds of match stay: one that corrupts
    // memory, whose case can pass by chance, and one with a prediction, which hides no other fault.
    const auto hides_any_result = [](const FaultMatch& match) {
      return match.predicts_nothing() && !match.corrupts_memory;
    };
    return std::erase_if(matches_of(position), hides_any_result) == 0;
  }
  matches_of(position).clear();
  if (!failure) {
    stale.insert(fault.id);
  } else {
    changed.emplace(fault.id, examiner_->trace(*failure));
  }
  return false;
}

}  // namespace tensorcheck
