#include "properties/blame/examiner.hpp"

#include "adapters/protocol/interrupt.hpp"
#include "properties/blame/earlier.hpp"
#include "properties/blame/probes.hpp"
#include "properties/gate/gate.hpp"
#include "properties/judge/observed.hpp"
#include "properties/judge/program_accuracy.hpp"
#include "properties/judge/weight_decay.hpp"
#include "properties/known/match.hpp"

namespace tensorcheck {
namespace {

constexpr std::size_t most_suspects = 100;

/// A case with so many elements may be split among threads.
constexpr Index threaded_elements = 1000;
constexpr Index most_runs = 40;
constexpr Index runs_to_trust = 5;
/// The runs of a case that may race have at most so many elements in all.
constexpr Index elements_in_all_runs = 10'000'000;
constexpr std::chrono::seconds time_for_frequency{3};

std::optional<std::size_t> last_step(const Program& program) {
  return program.steps.empty() ? std::nullopt : std::optional(program.steps.size() - 1);
}

}  // namespace

bool shows_damage(const Trial& trial, const Observation& observed, const Verdict& verdict) {
  if (observed.outcome == Outcome::crashed || observed.outcome == Outcome::timed_out) return true;
  const auto* program = std::get_if<Program>(&trial.content);
  return verdict.difference && program != nullptr && program->uses(every::write);
}

bool may_have_damaged(const Trial& trial, const Observation& observed, const Verdict& verdict,
                      const Declaration& backend) {
  // A write out of bounds does not always crash. If the worker were kept, the damage would be
  // blamed on a later case.
  return shows_damage(trial, observed, verdict) || risks_known_crash(trial, backend);
}

Index runs_to_show_a_race(const Trial& trial) {
  Index elements = 0;
  for (const Tensor& tensor : trial.expected.tensors)
    elements = std::max(elements, tensor.storage ? tensor.size() : 0);
  if (elements < threaded_elements) return 1;
  return std::clamp(elements_in_all_runs / elements, runs_to_trust, most_runs);
}

Examiner::Examiner(Adapter& adapter)
    : adapter_(std::make_unique<PacedAdapter>(adapter, with_decay_found(adapter))) {}

bool Examiner::expects_hang(const Trial& trial) const {
  const auto* program = std::get_if<Program>(&trial.content);
  return (program != nullptr && !hanging_ops.empty() && program->uses(hanging_ops)) ||
         step_of_known_hang(trial, backend());
}

Observation Examiner::run(const Trial& trial) {
  if (starts_afresh) adapter_->restart();
  const Hurry hurry(*adapter_, gives_up_known_hangs && expects_hang(trial));
  return adapter_->run(trial.content);
}

bool Examiner::confirms(const Trial& trial, const Difference& suspicion) {
  return std::ranges::all_of(fresh_factors, [&](double factor) {
    const auto fresh =
        trial_if_valid(with_inputs_scaled(std::get<Program>(trial.content), factor), backend());
    if (!fresh) return false;
    const Observation observed = run(*fresh);
    const Verdict verdict = judge(*fresh, observed, backend());
    if (may_have_damaged(*fresh, observed, verdict, backend())) adapter_->restart();
    const std::optional<Difference>& again =
        verdict.difference ? verdict.difference : verdict.suspicion;
    if (!again || again->tensor != suspicion.tensor) return false;
    return !again->inaccuracy || suspicion.inaccuracy->is_confirmed_by(*again->inaccuracy);
  });
}

std::pair<Observation, Verdict> Examiner::run_until_wrong(const Trial& trial) {
  if (step_of_known_hang(trial, backend())) own_cases_.try_hangs();
  for (Index runs = 1;; ++runs) {
    Observation observed = run(trial);
    Verdict verdict = judge(trial, observed, backend());
    if (may_have_damaged(trial, observed, verdict, backend())) adapter_->restart();
    if (verdict.suspicion && confirms(trial, *verdict.suspicion))
      verdict.difference = verdict.suspicion;
    if (verdict.difference || runs >= runs_) return {std::move(observed), std::move(verdict)};
  }
}

Frequency Examiner::frequency(const Trial& trial) {
  const Persistence once(*this, 1);
  const auto out_of_time = Deadline::clock::now() + time_for_frequency;
  Frequency seen;
  while (seen.runs < (seen.is_partial() ? most_runs : runs_to_trust)) {
    if (seen.runs >= runs_to_trust && Deadline::clock::now() > out_of_time) break;
    seen.failed += run_until_wrong(trial).second.difference ? 1 : 0;
    ++seen.runs;
  }
  return seen;
}

std::optional<Failure> Examiner::attempt(const Trial& trial) {
  auto [observed, verdict] = run_until_wrong(trial);
  if (!verdict.difference) return std::nullopt;
  return Failure{trial, std::move(observed), *std::move(verdict.difference)};
}

std::optional<Failure> Examiner::attempt(Program program) {
  try {
    return attempt(trial_as_is(std::move(program), backend()));
  } catch (const Unspecified&) {
    return std::nullopt;
  } catch (const Unsupported&) {
    return std::nullopt;
  }
}

std::optional<Failure> Examiner::examine(const Trial& trial, std::optional<Mismatch> only,
                                         Verdict* first) {
  std::optional<Failure> failure = traced_failure(trial, only, first);
  if (failure && gate) gate->compare(*this, *failure, nullptr);
  return failure;
}

std::optional<Failure> Examiner::traced_failure(const Trial& trial, std::optional<Mismatch> only,
                                                Verdict* first) {
  auto [observed, verdict] = run_until_wrong(trial);
  if (first != nullptr) *first = verdict;
  if (!verdict.difference)
    return trial.expected.refusal && !only ? control(trial, observed) : std::nullopt;
  Failure failed{trial, std::move(observed), *std::move(verdict.difference)};
  if (!only) return trace(failed);
  if (failed.difference.kind != only) return std::nullopt;
  return with_own_cases([&] {
    if (!compiles(failed)) return locate(failed);
    // The step is not searched for here, since that would take several compilations.
    auto eager = wrong_in_eager_mode(failed);
    return eager ? *std::move(eager) : at_end_of_function(failed);
  });
}

Index Examiner::runs_to_pass(const Trial& trial) const {
  return adapter_->seconds_per_case() > 0.005 ? 1 : runs_to_show_a_race(trial);
}

std::optional<Failure> Examiner::try_case(const Trial& trial, Verdict& verdict) {
  const Persistence persistence(*this, runs_to_pass(trial));
  Observation observed;
  std::tie(observed, verdict) = run_until_wrong(trial);
  if (!verdict.difference) return std::nullopt;
  return Failure{trial, std::move(observed), *verdict.difference};
}

std::optional<Failure> Examiner::examine_case(const Case& content, Verdict* last) {
  for (const Trial& trial : trials_for(content, backend())) {
    const Persistence persistence(*this, runs_to_pass(trial));
    Verdict verdict;
    auto failure = examine(trial, {}, &verdict);
    if (last != nullptr) *last = verdict;
    if (failure) {
      find_stage(*failure);
      return failure;
    }
    if (!verdict.no_rule.empty()) throw Unsupported(verdict.no_rule);
  }
  return std::nullopt;
}

std::optional<Failure> Examiner::control(const Trial& trial, const Observation& observed) {
  const auto& program = std::get<Program>(trial.content);
  if (observed.outcome == Outcome::crashed) {
    if (auto failed = attempt(program.prefix(program.steps.size() - 1))) return trace(*failed);
  }
  const Step& step = program.steps.back();
  // A call has no control case, since no shapes are valid for every function.
  if (step.function || is_into(step) || !trial.expected.must_refuse()) return std::nullopt;
  const Arg& operand = *std::ranges::find_if(step.args.rbegin(), step.args.rend(),
                                             [](const Arg& arg) { return !arg.is_scalar(); });
  const std::pair key{step.op, trial.expected.tensors[operand.tensor].dtype};
  if (accepted_.contains(key)) return std::nullopt;
  auto failed = attempt(valid_twin(step, trial.expected));
  if (failed && failed->observed.outcome != Outcome::completed) return trace(*failed);
  accepted_.insert(key);
  return std::nullopt;
}

Failure Examiner::first_wrong_prefix(Failure whole, std::size_t shortest) {
  const Program program = program_of(whole);
  std::size_t first_open = shortest;  // Every shorter prefix is assumed to pass.
  std::size_t failing = program.steps.size();
  while (first_open < failing) {
    std::size_t count =
        program.steps.size() <= short_program ? first_open : (first_open + failing) / 2;
    // While a long case is being shrunk, its last step is most often the first wrong one.
    if (failing == program.steps.size() && failing > short_program) count = failing - 1;
    if (auto failed = attempt(program.prefix(count))) {
      whole = *std::move(failed);
      failing = count;
    } else {
      first_open = count + 1;
    }
  }
  return whole;
}

// A failure that does not repeat has no first wrong step. Undefined behaviour in any step may be
// the cause, so a known fault of any step explains it.
Failure Examiner::unrepeatable(Failure failed) const {
  failed.repeats = false;
  if (compiles(failed)) return at_end_of_function(failed);
  const auto* program = std::get_if<Program>(&failed.trial.content);
  std::optional<std::size_t> suspect;
  const std::size_t count = program != nullptr ? program->steps.size() : 0;
  // Each step that is blamed costs an evaluation of the program.
  const std::size_t first =
      failed.difference.tensor == no_tensor ? count - std::min(count, most_suspects) : 0;
  for (std::size_t i = first; i < count; ++i) {
    if (program->steps[i].lazy) continue;
    if (failed.difference.tensor == no_tensor ||
        target_of(program->steps[i]) == failed.difference.tensor)
      suspect = i;
    if (failed.difference.tensor != no_tensor && suspect != i) continue;
    Failure failure = blame(failed, i, backend());
    if (!failure.signature.known.empty()) return failure;
  }
  if (program != nullptr && !suspect) suspect = last_step(*program);
  return blame(failed, suspect, backend());
}

Failure Examiner::with_own_cases(const std::function<Failure()>& blame) {
  for (;;) {
    Failure failure = blame();
    try {
      if (own_cases_.uphold(failure.known_cause)) return failure;
    } catch (const Interrupted&) {
      return failure;
    }
  }
}

Failure Examiner::trace(const Failure& failed) {
  return with_own_cases([&] { return trace_once(failed); });
}

Failure Examiner::trace_once(const Failure& failed) {
  if (auto known = known_of_compiler(failed)) return *std::move(known);
  if (failed.difference.kind == Mismatch::timeout) {
    if (const auto step = step_of_known_hang(failed.trial, backend()))
      return blame(failed, step, backend());
  }
  // The full timeout has confirmed this hang, so the search for its step can use a short one.
  const Hurry hurry(*adapter_, failed.difference.kind == Mismatch::timeout);
  try {
    if (auto eager = wrong_in_eager_mode(failed)) return *std::move(eager);
    if (auto again = attempt(failed.trial)) return locate(*std::move(again));
    if (const Index runs = runs_to_show_a_race(failed.trial); runs > runs_) {
      const Persistence persistence(*this, runs);
      if (auto again = attempt(failed.trial)) return locate(*std::move(again));
    }
    return unrepeatable(failed);
  } catch (const Interrupted&) {
    return untraced(failed);
  }
}

Failure Examiner::untraced(const Failure& failed) const {
  if (compiles(failed)) {
    Failure guess = at_end_of_function(failed);
    guess.stage = Failure::Stage::seen;
    return guess;
  }
  Failure guess = failed;
  const auto* program = std::get_if<Program>(&failed.trial.content);
  const std::vector<Difference> wrong = differences(failed.trial, failed.observed);
  if (program != nullptr && !program->uses(every::write) && failed.difference.tensor != no_tensor) {
    for (std::size_t count = 1; count <= program->steps.size(); ++count) {
      const auto own = std::ranges::find_if(wrong, [&](const Difference& each) {
        return program->steps[count - 1].defines(each.tensor);
      });
      if (own == wrong.end()) continue;
      guess = {trial_as_is(program->prefix(count), backend()), failed.observed, *own};
      break;
    }
  }
  guess = unrepeatable(guess);
  guess.repeats = true;
  guess.stage = Failure::Stage::seen;
  return guess;
}

Failure Examiner::in_plainest_form(Failure failed) {
  if (Program eager = program_of(failed); std::ranges::any_of(eager.steps, &Step::lazy)) {
    for (Step& step : eager.steps) step.lazy = false;
    if (auto also = attempt(std::move(eager))) failed = first_wrong_prefix(*std::move(also));
  }
  // The op is first tried without `into` or laziness, where its known faults apply.
  if (Program plain = program_of(failed); !plain.steps.empty() && is_into(plain.steps.back())) {
    plain.steps.back() = without_into(plain.steps.back());
    plain.steps.back().out = plain.new_tensor();
    if (auto also = attempt(std::move(plain))) failed = *std::move(also);
  }

  if (program_of(failed).uses(every::view) && program_of(failed).uses(every::write)) {
    auto wrong_view =
        attempt(view_probe(program_of(failed), failed.trial.expected, backend().capabilities));
    if (wrong_view) failed = first_wrong_prefix(*std::move(wrong_view));
  }
  return failed;
}

Failure Examiner::locate(Failure failed) {
  if (std::holds_alternative<Training>(failed.trial.content)) {
    return blame(std::move(failed), {}, backend());
  }
  if (failed.difference.is_from_observed()) {
    const auto alone =
        ObservedOperands(failed.trial, failed.observed).isolated(failed.difference.tensor);
    if (auto also = alone ? attempt(*alone) : std::nullopt) failed = *std::move(also);
  }
  // A call is to blame only if its steps are right when they are taken one by one.
  if (compiles(failed)) return wrong_compilation(std::move(failed));
  if (std::ranges::any_of(program_of(failed).steps, calls_plain_function)) {
    if (auto also = attempt(with_calls_inlined(program_of(failed)))) failed = *std::move(also);
  }
  const Index steps = std::ssize(program_of(failed).steps);
  failed = in_plainest_form(first_wrong_prefix(std::move(failed)));

  const Program& program = program_of(failed);
  const Index masked = steps - std::ssize(program.steps);
  std::optional<std::size_t> blamed = last_step(program);
  std::optional<Failure> failure;
  if (blamed && is_autograd(program.steps.back())) {
    failure = wrong_derivative(failed);
    const auto call =
        std::ranges::find_if(program.steps.rbegin(), program.steps.rend(), is_backward);
    if (call != program.steps.rend()) blamed = program.steps.rend() - call - 1;
  }
  if (!failure) failure = blame(std::move(failed), blamed, backend());
  if (failure->step && is_transform(program_of(*failure).steps[*failure->step]))
    failure = wrong_transform(*std::move(failure));
  if (failure->step && failure->signature.known.empty()) {
    if (auto earlier = known_of_earlier_step(*failure, backend())) failure = std::move(earlier);
  }
  failure->masked = masked;
  return *std::move(failure);
}

}  // namespace tensorcheck
