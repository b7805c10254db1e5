// The examiner's search for the derivative that is to blame for a wrong gradient.

#include "program/functions.hpp"
#include "program/history.hpp"
#include "program/steps.hpp"
#include "properties/blame/examiner.hpp"
#include "properties/blame/probes.hpp"
#include "reference/ops/sets.hpp"

namespace tensorcheck {
namespace {

std::size_t position_of(const Step& step, const Program& program) {
  return static_cast<std::size_t>(&step - program.steps.data());
}

bool can_be_probed(const Step& step, const Failure& failed) {
  const bool has_derivative = step.function ? step.more_outs.empty() : is_differentiable(step.op);
  return has_derivative && step.out != no_tensor && !step.lazy &&
         is_float(failed.trial.expected.tensors[step.out].dtype);
}

/// Whether the program already is what a probe would be: one backward call, from this tensor.
bool is_one_call_from(const Program& program, TensorId output) {
  return std::ranges::count_if(program.steps, is_backward) == 1 &&
         std::ranges::none_of(program.steps, clears_gradient) &&
         std::ranges::find_if(program.steps, is_backward)->args[0].tensor == output;
}

/// The chain of steps that leads to this one: each is the latest producer of an operand of the one
/// before it.
std::vector<TensorId> way_back(TensorId output, const Failure& failed) {
  const Program& program = program_of(failed);
  std::vector<TensorId> way;
  const Step* user = program.producer(output);
  for (std::size_t i = position_of(*user, program); i-- > 0;) {
    const Step& step = program.steps[i];
    const auto taken =
        std::ranges::find_if(user->args, [&](const Arg& arg) { return step.defines(arg.tensor); });
    if (!can_be_probed(step, failed) || taken == user->args.end()) continue;
    way.push_back(taken->tensor);
    user = &step;
  }
  return way;
}

/// With only the backward calls from number `first` up to `last`.
Program with_calls(Program program, std::size_t first, std::size_t last) {
  std::size_t number = 0;
  std::erase_if(program.steps, [&](const Step& step) {
    if (!is_backward(step)) return false;
    ++number;
    return number <= first || number > last;
  });
  return program;
}

}  // namespace

std::optional<Failure> Examiner::wrong_derivative(const Failure& failed) {
  const Program& program = program_of(failed);
  const Step* wrong_result = program.producer(failed.difference.tensor);
  if (failed.difference.tensor != no_tensor &&
      (wrong_result == nullptr || !reads_gradient(*wrong_result)))
    return std::nullopt;
  // Each step, with a tensor from which a backward call passes through it.
  std::vector<std::pair<const Step*, TensorId>> steps;
  for (const Step& step : program.steps) {
    if (is_write(step) && failed.trial.expected.needs_recorded_writes)
      steps.emplace_back(&step, base_of(program, target_of(step)));
    if (!can_be_probed(step, failed)) continue;
    for (const TensorId id : step.outs()) {
      if (is_float(failed.trial.expected.tensors[id].dtype)) steps.emplace_back(&step, id);
    }
  }
  // A long program is bisected, assuming that a wrong derivative also shows from every later step.
  std::optional<Failure> earliest;
  std::size_t first_open = 0;
  std::size_t failing = steps.size();
  while (first_open < failing) {
    const std::size_t i = steps.size() <= short_program ? first_open : (first_open + failing) / 2;
    const Step& step = *steps[i].first;
    const TensorId output = steps[i].second;
    const bool is_the_case =
        is_one_call_from(program, output) &&
        std::none_of(&step + 1, std::to_address(program.steps.end()), is_write);
    auto wrong = is_the_case ? failed
                             : attempt(gradient_probe(
                                   program, position_of(step, program),
                                   plain_upstream(failed.trial.expected.tensors[output]), output));
    if (wrong) {
      earliest = std::move(wrong);
      failing = i;
    } else {
      first_open = i + 1;
    }
  }
  if (earliest && is_write(*steps[failing].first)) return wrong_write(*std::move(earliest));
  if (earliest) return follow_gradient(*std::move(earliest), steps[failing].second);
  if (auto stale = stale_derivative(failed)) return stale;
  return wrong_call(with_fewer_calls(failed));
}

// From the write's destination, a gradient may also reach a step whose operand the write changed.
Failure Examiner::wrong_write(Failure failed) {
  if (auto stale = stale_derivative(failed)) return *std::move(stale);
  const std::vector<Step>& steps = program_of(failed).steps;
  const auto write = std::ranges::find_if(steps.rbegin(), steps.rend(), is_write);
  const std::size_t position = steps.rend() - write - 1;
  return blame(std::move(failed), position, backend());
}

std::optional<Failure> Examiner::stale_derivative(const Failure& failed) {
  const Program& program = program_of(failed);
  const Expectation& expected = failed.trial.expected;
  if (expected.refusable.empty()) return std::nullopt;
  const std::size_t end = expected.refusable.front();
  for (std::size_t i = 0; i < std::min(end, short_program); ++i) {
    const Step& step = program.steps[i];
    if (!computes(step.op) || !can_be_probed(step, failed)) continue;
    const Step& next = program.steps[i + 1];
    const bool is_copied = traits_of(next.op).algebra == Algebra::identity && takes(next, step.out);
    const TensorId output = is_copied ? next.out : step.out;
    if (is_one_call_from(program, output) && expected.tensors[output].storage->writes == 0)
      return blame(failed, i, backend());
    // The probe starts from a copy of the result, so that later writes and their derivatives play
    // no part.
    Program probe = program;
    const TensorId copy = probe.new_tensor();
    probe.steps.insert(probe.steps.begin() + static_cast<Index>(i) + 1,
                       steps::copy(copy, step.out));
    if (auto wrong =
            attempt(gradient_probe(probe, end, plain_upstream(expected.tensors[step.out]), copy)))
      return blame(*std::move(wrong), i, backend());
  }
  return std::nullopt;
}

Failure Examiner::with_fewer_calls(Failure failed) {
  for (;;) {
    const Program& program = program_of(failed);
    const std::size_t calls = std::ranges::count_if(program.steps, is_backward);
    if (calls <= short_program) return failed;
    auto fewer = attempt(with_calls(program, 0, calls / 2));
    if (!fewer) fewer = attempt(with_calls(program, calls / 2, calls));
    if (!fewer) return failed;
    failed = *std::move(fewer);
  }
}

std::optional<Failure> Examiner::wrong_call(const Failure& failed) {
  const Program& program = program_of(failed);
  std::set<std::pair<TensorId, TensorId>> tried;
  for (const Step& call : program.steps) {
    if (!is_backward(call) || call.args.size() != 2 || tried.size() > short_program) continue;
    const TensorId output = call.args[0].tensor, upstream_gradient = call.args[1].tensor;
    const Step* step = program.producer(output);
    if (step == nullptr || !can_be_probed(*step, failed) ||
        !tried.emplace(output, upstream_gradient).second)
      continue;
    if (auto wrong = attempt(
            gradient_probe(program, position_of(*step, program),
                           failed.trial.expected.tensors[upstream_gradient].to_array(), output)))
      return follow_gradient(*std::move(wrong), output);
  }
  return std::nullopt;
}

std::optional<Failure> Examiner::from_upstream(const Failure& failed, TensorId output) {
  const Program& program = program_of(failed);
  // The bisection of a long program passes over side branches, so this may be a step's only probe.
  const Array upstream_gradient =
      gradient_into(output, failed.trial, backend().conventions)
          .value_or(plain_upstream(failed.trial.expected.tensors[output]));
  return attempt(gradient_probe(program, position_of(*program.producer(output), program),
                                upstream_gradient, output));
}

// An earlier derivative may be right for a plain upstream gradient, and wrong for the one that this
// step sends it.
Failure Examiner::follow_gradient(Failure failed, TensorId output) {
  const Program& program = program_of(failed);
  const Step& step = *program.producer(output);
  for (const Arg& arg : step.args) {
    const Step* source = arg.is_scalar() ? nullptr : program.producer(arg.tensor);
    if (source == nullptr || !can_be_probed(*source, failed)) continue;
    auto wrong = from_upstream(failed, arg.tensor);
    if (!wrong) continue;
    // On a long chain, steps are skipped to keep the number of probes small.
    const std::vector<TensorId> way = way_back(arg.tensor, *wrong);
    for (std::size_t leap = way.size() / 2; leap >= short_program; leap /= 2) {
      if (auto further = from_upstream(*wrong, way[leap]))
        return follow_gradient(*std::move(further), way[leap]);
    }
    return follow_gradient(*std::move(wrong), arg.tensor);
  }
  const std::size_t position = position_of(step, program);
  Failure blamed = blame(std::move(failed), position, backend());
  return blamed.signature.known.empty() ? hidden_derivative(blamed).value_or(blamed) : blamed;
}

// Gradients that cancel at a leaf hide a wrong derivative from each single probe. It shows only
// when a later backward call adds to them.
std::optional<Failure> Examiner::hidden_derivative(const Failure& blamed) {
  const std::vector<Step>& steps = program_of(blamed).steps;
  for (std::size_t i = 0; i < blamed.step.value_or(0) && blamed.step <= short_program; ++i) {
    if (!computes(steps[i].op) || !can_be_probed(steps[i], blamed)) continue;
    std::optional<Failure> wrong;
    for (const TensorId id : steps[i].outs()) {
      if (!wrong && blamed.trial.expected.tensors[id].has_gradient)
        wrong = attempt(lone_derivative(steps[i], id, blamed.trial.expected));
    }
    if (!wrong || wrong->difference.tensor == no_tensor) continue;
    Failure own = blame(*std::move(wrong), 0, backend());
    if (own.signature.kind == Mismatch::gradient) return own;
  }
  return std::nullopt;
}

}  // namespace tensorcheck
