#include "properties/gate/gate.hpp"

#include "program/functions.hpp"

namespace tensorcheck {

Examiner& Spare::examiner() {
  if (!examiner_) {
    adapter_ = open_(fills_memory_);
    examiner_ = std::make_unique<Examiner>(*adapter_);
  }
  return *examiner_;
}

void ErraticOps::add(const std::string& op) {
  const std::scoped_lock lock(mutex_);
  ops_.insert(op);
}

bool ErraticOps::may_explain(const Failure& failure) const {
  const std::scoped_lock lock(mutex_);
  const auto* program = std::get_if<Program>(&failure.trial.content);
  if (ops_.empty() || !failure.repeats || program == nullptr) return !ops_.empty();
  const auto is_erratic = [&](const Step& step) { return ops_.contains(op_name(step)); };
  return ops_.contains(failure.signature.op) || std::ranges::any_of(program->steps, is_erratic);
}

Attempt attempt_on(Examiner& examiner, const Case& content) {
  const std::optional<Trial> trial = trial_if_valid(content, examiner.backend());
  if (!trial) return {.is_supported = false};
  Verdict verdict;
  std::optional<Failure> failure = examiner.try_case(*trial, verdict);
  return {verdict.no_rule.empty(), std::move(failure)};
}

std::optional<Symptom> Gate::other_symptom(Examiner& examiner, const Failure& failure,
                                           bool afresh) {
  const Symptom own = symptom_of(failure);
  for (Examiner* each : {&twin_.examiner(), &examiner}) {
    if (each == &examiner && !afresh) break;
    if (each == &examiner) examiner.adapter().restart();
    const FullTimeout patient(*each, false);
    const Symptom again = attempt_on(*each, failure.trial.content).symptom();
    if (!again.is_like(own)) return again;
  }
  return std::nullopt;
}

}  // namespace tensorcheck
