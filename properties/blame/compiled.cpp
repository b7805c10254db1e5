// The examiner's search for the step, and the stage, that are to blame for a wrong compilation.

#include "properties/blame/examiner.hpp"
#include "properties/blame/in_call.hpp"
#include "properties/generate/outline.hpp"

namespace tensorcheck {
namespace {

std::size_t first_call(const Program& program) {
  return std::ranges::find_if(program.steps, calls_plain_function) - program.steps.begin();
}

/// With only the first `count` steps of the function left in it. The others follow each call.
Program compiled_as_far_as(Program program, const FunctionRef& function, std::size_t count) {
  FunctionDef split = *function;
  outline(split.body, 0, count,
          [&](TensorId id) { return std::ranges::count(split.returns, id) > 0; });
  FunctionDef front = *split.body.steps[0].function;
  front.name = function->name;
  split.body.steps[0].function = std::make_shared<const FunctionDef>(std::move(front));
  split.body.steps[0].hints = program.steps[first_call(program)].hints;
  const auto shared = std::make_shared<const FunctionDef>(std::move(split));
  for (Step& step : program.steps) {
    if (step.function == function) step.function = shared;
  }
  return inlined(std::move(program),
                 [&](const FunctionDef& each) { return &each == shared.get(); });
}

}  // namespace

Failure Examiner::at_end_of_function(Failure failed) const {
  const std::size_t position = first_call(program_of(failed));
  const std::size_t steps = program_of(failed).steps[position].function->body.steps.size();
  return blame(at_step_of_call(std::move(failed), position, std::max<std::size_t>(steps, 1) - 1),
               position, backend());
}

bool Examiner::compiles(const Failure& failed) const {
  return is_compiled(failed.trial.content, backend().capabilities);
}

std::optional<Failure> Examiner::known_of_compiler(const Failure& failed) const {
  if (!compiles(failed)) return std::nullopt;
  Failure blamed = at_end_of_function(failed);
  return blamed.signature.known.empty() ? std::nullopt : std::optional(std::move(blamed));
}

std::optional<Failure> Examiner::wrong_in_eager_mode(const Failure& failed) {
  auto eager = compiles(failed) ? attempt(with_calls_inlined(program_of(failed))) : std::nullopt;
  return eager ? std::optional(locate(*std::move(eager))) : std::nullopt;
}

/// A case of several functions keeps those that its failure needs.
Failure Examiner::with_fewer_functions(Failure failed) {
  for (const FunctionRef& function : functions_of(program_of(failed))) {
    if (function->kernel || functions_of(program_of(failed)).size() == 1) continue;
    Program fewer = inlined(program_of(failed),
                            [&](const FunctionDef& each) { return &each == function.get(); });
    if (!is_compiled(fewer, backend().capabilities)) continue;
    if (auto also = attempt(std::move(fewer))) failed = *std::move(also);
  }
  return failed;
}

Failure Examiner::wrong_compilation(Failure failed) {
  // Compiled alone, the case may fail in another way than it did in its pack.
  if (auto known = known_of_compiler(failed)) return *std::move(known);
  failed = with_fewer_functions(std::move(failed));
  const Program whole = program_of(failed);
  const FunctionRef function = whole.steps[first_call(whole)].function;
  std::size_t right = 0;  // With this many steps compiled, the case is assumed to pass.
  std::size_t wrong = function->body.steps.size();
  while (right + 1 < wrong) {
    const std::size_t count = (right + wrong) / 2;
    auto also = attempt(compiled_as_far_as(whole, function, count));
    (also ? wrong : right) = count;
    if (also) failed = *std::move(also);
  }
  // The steps after the last compiled one that only show the fault are cut off.
  const Failure shorter = first_wrong_prefix(failed, first_call(program_of(failed)) + 1);
  return at_end_of_function(shorter);
}

void Examiner::find_stage(Failure& failure) {
  const std::vector<std::string>& stages = backend().capabilities.compiler.stages;
  if (stages.empty() || !failure.repeats) return;
  const Hurry hurry(*adapter_, failure.difference.kind == Mismatch::timeout);
  const auto is_wrong_at = [&](const std::string& stage) {
    Program program = program_of(failure);
    for (Step& step : program.steps) {
      if (calls_plain_function(step)) step.hints["stage"] = stage;
    }
    return attempt(std::move(program)).has_value();
  };
  const auto first_wrong = failure.is_compiled()
                               ? std::find_if(stages.begin() + 1, stages.end() - 1, is_wrong_at)
                               : stages.begin();
  failure.stages = {stages.begin(), first_wrong + 1};
}

}  // namespace tensorcheck
