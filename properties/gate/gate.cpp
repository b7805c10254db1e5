#include "properties/gate/gate.hpp"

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

std::optional<Symptom> first_deviation(Examiner& examiner, const Case& content,
                                       const Symptom& usual) {
  constexpr int most_runs = 30;
  constexpr std::chrono::seconds enough{2};
  const FullTimeout patient(examiner, false);
  const Deadline until = Deadline::clock::now() + enough;
  for (int run = 0; run < most_runs && Deadline::clock::now() < until; ++run) {
    if (const Symptom again = attempt_on(examiner, content).symptom(); !again.is_like(usual))
      return again;
  }
  return std::nullopt;
}

bool Gate::varies(const Failure& failure) {
  if (!failure.repeats || failure.difference.kind == Mismatch::timeout) return !failure.repeats;
  return !attempt_on(twin_.examiner(), failure.trial.content)
              .symptom()
              .is_like(symptom_of(failure));
}

std::optional<Symptom> Gate::other_symptom(Examiner& examiner, const Failure& failure) {
  const Symptom own = symptom_of(failure);
  if (const auto other = first_deviation(twin_.examiner(), failure.trial.content, own))
    return other;
  examiner.adapter().restart();
  return first_deviation(examiner, failure.trial.content, own);
}

}  // namespace tensorcheck
