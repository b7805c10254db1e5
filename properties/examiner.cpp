#include "properties/examiner.hpp"

#include "properties/probes.hpp"

namespace tensorcheck {
namespace {

/// Up to this many steps every prefix is tried; past it, they are bisected.
constexpr std::size_t short_program = 12;

const Program& program_of(const Miss& miss) { return std::get<Program>(miss.trial.content); }

std::optional<std::size_t> last_step(const Program& program) {
  return program.steps.empty() ? std::nullopt : std::optional(program.steps.size() - 1);
}

std::size_t position_of(const Step& step, const Program& program) {
  return static_cast<std::size_t>(&step - program.steps.data());
}

bool can_be_probed(const Step& step, const Miss& miss) {
  return is_differentiable(step.op) && !step.lazy &&
         is_float(miss.trial.expected.tensors[step.out].dtype);
}

/// Whether the program already is what a probe would be: one backward call, from this tensor.
bool is_one_call_from(const Program& program, TensorId output) {
  return std::ranges::count(program.steps, Op::backward, &Step::op) == 1 &&
         !program.uses({Op::zero_grad}) &&
         std::ranges::find(program.steps, Op::backward, &Step::op)->args[0].tensor == output;
}

}  // namespace

bool may_have_damaged(const Trial& trial, const Observation& observed, const Verdict& verdict,
                      const Declaration& backend) {
  if (observed.outcome == Outcome::crashed || observed.outcome == Outcome::timed_out) return true;
  const auto* program = std::get_if<Program>(&trial.content);
  if (verdict.difference && program != nullptr && program->uses(write_ops)) return true;
  // A stray write crashes only by luck. Unseen, it would be blamed on some later case.
  return risks_known_crash(trial, backend);
}

std::optional<Miss> Examiner::attempt(const Trial& trial) {
  Observation observed = adapter_->run(trial.content);
  Verdict verdict = judge(trial, observed, backend());
  if (may_have_damaged(trial, observed, verdict, backend())) adapter_->restart();
  if (!verdict.difference) return std::nullopt;
  return Miss{trial, std::move(observed), *std::move(verdict.difference)};
}

std::optional<Miss> Examiner::attempt(Program program) {
  try {
    return attempt(trial_as_is(std::move(program), backend()));
  } catch (const Unspecified&) {
    return std::nullopt;
  } catch (const Unsupported&) {
    return std::nullopt;
  }
}

std::optional<Failure> Examiner::examine(const Trial& trial, std::optional<Mismatch> only) {
  Observation observed = adapter_->run(trial.content);
  Verdict verdict = judge(trial, observed, backend());
  if (may_have_damaged(trial, observed, verdict, backend())) adapter_->restart();
  if (!verdict.difference)
    return trial.expected.refusal && !only ? control(trial, observed) : std::nullopt;
  Miss miss{trial, std::move(observed), *std::move(verdict.difference)};
  if (!only) return trace(miss);
  return miss.difference.kind == only ? std::optional(locate(std::move(miss))) : std::nullopt;
}

std::optional<Failure> Examiner::control(const Trial& trial, const Observation& observed) {
  const auto& program = std::get<Program>(trial.content);
  if (observed.outcome == Outcome::crashed) {
    if (auto miss = attempt(program.prefix(program.steps.size() - 1))) return trace(*miss);
  }
  const Step& step = program.steps.back();
  const Arg& operand = *std::ranges::find_if(step.args.rbegin(), step.args.rend(),
                                             [](const Arg& arg) { return !arg.is_scalar(); });
  const std::pair key{step.op, trial.expected.tensors[operand.tensor].dtype};
  if (accepted_.contains(key)) return std::nullopt;
  auto miss = attempt(valid_twin(step, trial.expected));
  if (miss && miss->observed.outcome != Outcome::completed) return trace(*miss);
  accepted_.insert(key);
  return std::nullopt;
}

Miss Examiner::first_wrong_prefix(Miss whole) {
  const Program program = program_of(whole);
  std::size_t first_open = 0;  // Every shorter prefix is taken to pass.
  std::size_t failing = program.steps.size();
  while (first_open < failing) {
    const std::size_t count =
        program.steps.size() <= short_program ? first_open : (first_open + failing) / 2;
    if (auto miss = attempt(program.prefix(count))) {
      whole = *std::move(miss);
      failing = count;
    } else {
      first_open = count + 1;
    }
  }
  return whole;
}

std::optional<Failure> Examiner::wrong_derivative(const Miss& miss) {
  const Program& program = program_of(miss);
  const Step* wrong_result = program.producer(miss.difference.tensor);
  if (miss.difference.tensor != no_tensor &&
      (wrong_result == nullptr || wrong_result->op != Op::grad))
    return std::nullopt;
  for (std::size_t i = 0; i < program.steps.size(); ++i) {
    const Step& step = program.steps[i];
    if (!can_be_probed(step, miss)) continue;
    if (is_one_call_from(program, step.out)) return follow_gradient(miss, step.out);
    if (auto wrong =
            attempt(gradient_probe(program, i, plain_seed(miss.trial.expected.tensors[step.out]))))
      return follow_gradient(*std::move(wrong), step.out);
  }
  return wrong_call(miss);
}

std::optional<Failure> Examiner::wrong_call(const Miss& miss) {
  const Program& program = program_of(miss);
  std::set<std::pair<TensorId, TensorId>> tried;
  for (const Step& call : program.steps) {
    if (call.op != Op::backward || call.args.size() != 2) continue;
    const TensorId output = call.args[0].tensor, seed = call.args[1].tensor;
    const Step* step = program.producer(output);
    if (step == nullptr || !can_be_probed(*step, miss) || !tried.emplace(output, seed).second)
      continue;
    if (auto wrong = attempt(gradient_probe(program, position_of(*step, program),
                                            miss.trial.expected.tensors[seed].to_array())))
      return follow_gradient(*std::move(wrong), output);
  }
  return std::nullopt;
}

// An earlier derivative may be right for the plain seed, and wrong for what this step sends it.
Failure Examiner::follow_gradient(Miss miss, TensorId output) {
  const Program& program = program_of(miss);
  const Step& step = *program.producer(output);
  for (const Arg& arg : step.args) {
    const Step* source = arg.is_scalar() ? nullptr : program.producer(arg.tensor);
    if (source == nullptr || !can_be_probed(*source, miss)) continue;
    auto seed = gradient_into(arg.tensor, miss.trial, backend().conventions);
    if (!seed) continue;
    if (auto wrong =
            attempt(gradient_probe(program, position_of(*source, program), *std::move(seed))))
      return follow_gradient(*std::move(wrong), arg.tensor);
  }
  const std::size_t position = position_of(step, program);
  return classify(std::move(miss.trial), std::move(miss.observed), std::move(miss.difference),
                  position, backend());
}

// With no repeat there is no first wrong step. Undefined behaviour in any step may be the cause, so
// a known fault of any step explains it.
Failure Examiner::unrepeatable(const Miss& miss) const {
  const auto* program = std::get_if<Program>(&miss.trial.content);
  std::optional<std::size_t> suspect;
  for (std::size_t i = 0; program != nullptr && i < program->steps.size(); ++i) {
    if (program->steps[i].lazy) continue;
    if (miss.difference.tensor == no_tensor ||
        target_of(program->steps[i]) == miss.difference.tensor)
      suspect = i;
    if (miss.difference.tensor != no_tensor && suspect != i) continue;
    Failure failure = classify(miss.trial, miss.observed, miss.difference, i, backend());
    failure.repeats = false;
    if (!failure.signature.known.empty()) return failure;
  }
  if (program != nullptr && !suspect) suspect = last_step(*program);
  Failure failure = classify(miss.trial, miss.observed, miss.difference, suspect, backend());
  failure.repeats = false;
  return failure;
}

Failure Examiner::trace(const Miss& miss) {
  // One hang has been seen in full, so those of the search for its step need not be.
  const Hurry hurry(*adapter_, miss.difference.kind == Mismatch::timeout);
  auto again = attempt(miss.trial);
  return again ? locate(*std::move(again)) : unrepeatable(miss);
}

Failure Examiner::locate(Miss miss) {
  if (std::holds_alternative<Training>(miss.trial.content)) {
    return classify(std::move(miss.trial), std::move(miss.observed), std::move(miss.difference), {},
                    backend());
  }
  const Index steps = std::ssize(program_of(miss).steps);
  miss = first_wrong_prefix(std::move(miss));
  if (Program eager = program_of(miss); std::ranges::any_of(eager.steps, &Step::lazy)) {
    for (Step& step : eager.steps) step.lazy = false;
    if (auto also = attempt(std::move(eager))) miss = first_wrong_prefix(*std::move(also));
  }

  if (program_of(miss).uses(view_ops) && program_of(miss).uses(write_ops)) {
    auto wrong_view =
        attempt(view_probe(program_of(miss), miss.trial.expected, backend().capabilities));
    if (wrong_view) miss = first_wrong_prefix(*std::move(wrong_view));
  }

  const Program& program = program_of(miss);
  const Index masked = steps - std::ssize(program.steps);
  std::optional<std::size_t> blamed = last_step(program);
  std::optional<Failure> failure;
  if (blamed && autograd_ops.contains(program.steps.back().op)) {
    failure = wrong_derivative(miss);
    const auto call =
        std::ranges::find(program.steps.rbegin(), program.steps.rend(), Op::backward, &Step::op);
    if (call != program.steps.rend()) blamed = program.steps.rend() - call - 1;
  }
  if (!failure)
    failure = classify(std::move(miss.trial), std::move(miss.observed), std::move(miss.difference),
                       blamed, backend());
  failure->masked = masked;
  return *std::move(failure);
}

}  // namespace tensorcheck
