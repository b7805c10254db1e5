#include "properties/judge/trial.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <unordered_set>
#include <utility>

#include <tensorcheck/accumulation.hpp>

#include "program/steps.hpp"
#include "properties/judge/call_tags.hpp"
#include "properties/judge/capabilities.hpp"
#include "properties/judge/tags.hpp"

namespace tensorcheck {
namespace {

constexpr std::size_t many_tensors = 1000;

void check_compiled_writes(const Program& program, const Declaration& backend) {
  const OpSet copying = backend.conventions.slices == Slices::copies ? every::view : OpSet();
  for (const FunctionRef& function : functions_of(program)) {
    if (!backend.capabilities.writes_in_transforms && writes_to(*function, true, copying))
      throw Unsupported("it compiles no function that writes to its own results");
  }
}

Trial checked(Program program, Expectation expected, const Declaration& backend) {
  if (expected.refusal && expected.refusal->step + 1 < program.steps.size()) {
    const Step* refused = &program.steps[expected.refusal->step];
    Program shorter = program.prefix(expected.refusal->step + 1);
    for (const Step& step : std::span<const Step>(program.steps.data(), refused)) {
      if (step.lazy && shorter.producer(step.out) == nullptr) expected.tensors[step.out] = {};
    }
    program = std::move(shorter);
    expected.refusal->step = program.steps.size() - 1;
  }
  check_capabilities(program, expected, backend.capabilities);
  if (has_transform(program)) check_inside_transforms(program, backend);
  if (backend.capabilities.compiles()) check_compiled_writes(program, backend);
  // A backend that takes a function whole must have what its steps need too.
  if (std::ranges::any_of(program.steps, calls_plain_function))
    trial_as_is(with_calls_inlined(program), backend);
  return {std::move(program), std::move(expected)};
}

bool needs_composing(const Program& program, const Declaration& backend) {
  const auto has_leaf = [&] { return std::ranges::any_of(program.inputs, &Input::requires_grad); };
  return !backend.capabilities.has_autograd() && (program.uses(autograd_ops) || has_leaf());
}

Program with_declared_calls(Program program, const Capabilities& can) {
  return inlined(std::move(program), [&](const FunctionDef& function) {
    if (has_backward(function.body)) throw Unspecified("backward is called inside a function");
    return function.kernel ? can.kernel_for(function) == nullptr : !can.takes_calls();
  });
}

/// `Program::name` searches all the names for each one that it makes up.
void name_every_tensor(Program& program) {
  const std::unordered_set taken(program.names.begin(), program.names.end());
  for (std::size_t id = 0; id < program.names.size(); ++id) {
    std::string& name = program.names[id];
    if (!name.empty()) continue;
    name = fmt::format("t{}", id);
    while (taken.contains(name)) name += '_';
  }
}

Trial program_trial(Program program, const Declaration& backend) {
  program = with_declared_calls(std::move(program), backend.capabilities);
  if (const OpSet lacking = every::transform - backend.capabilities.ops(); program.uses(lacking)) {
    const auto is_used = [&](Op op) { return program.uses({op}); };
    const std::vector<Op> ops = lacking.members();
    throw Unsupported(fmt::format("it has no {}", name_of(*std::ranges::find_if(ops, is_used))));
  }
  if (needs_composing(program, backend))
    program = compose(program, backend.conventions, backend.capabilities.lacking_ops());
  if (program.names.size() > many_tensors) name_every_tensor(program);
  Expectation expected = evaluate(program, backend.conventions);
  return checked(std::move(program), std::move(expected), backend);
}

Trial whole_trial(Training training, const Declaration& backend) {
  const TrainingCapabilities& can = backend.capabilities.training;
  if (!can.dtypes.contains(training.dtype))
    throw Unsupported(fmt::format("it does not train in {}", name_of(training.dtype)));
  if (const TagSet lacking = (tags_of(training) & training_options) - can.options;
      !lacking.empty()) {
    throw Unsupported(
        fmt::format("it does not train with {}", fmt::join(lacking.member_names(), ", ")));
  }
  Expectation expected = evaluate(training, backend.conventions, can.precision);
  return {std::move(training), std::move(expected)};
}

Trial lowered_trial(const Training& training, const Declaration& backend) {
  const auto style = loop_style_for(backend.capabilities, training.dtype);
  if (!style) throw Unsupported(fmt::format("it has no multiply for {}", name_of(training.dtype)));
  Trial trial = program_trial(lower(training, backend.conventions, *style).program, backend);
  trial.origin = tags_of(training);
  return trial;
}

}  // namespace

bool is_compiled(const Case& content, const Capabilities& can) {
  const auto* program = std::get_if<Program>(&content);
  return can.compiles() && program != nullptr &&
         std::ranges::any_of(program->steps, calls_plain_function);
}

Program with_calls_inlined(Program program) {
  return inlined(std::move(program), [](const FunctionDef& function) { return !function.kernel; });
}

Trial trial_for(Program program, Expectation expected, const Declaration& backend) {
  if (!needs_composing(program, backend))
    return checked(std::move(program), std::move(expected), backend);
  const TagSet origin = expected.refusal ? TagSet() : gradient_tags(program, expected.tensors);
  Trial trial = program_trial(std::move(program), backend);
  trial.origin = origin;
  return trial;
}

Trial trial_as_is(Case content, const Declaration& backend) {
  if (auto* training = std::get_if<Training>(&content))
    return whole_trial(std::move(*training), backend);
  auto& program = std::get<Program>(content);
  Expectation expected = evaluate(program, backend.conventions);
  return checked(std::move(program), std::move(expected), backend);
}

std::optional<Trial> trial_if_valid(Case content, const Declaration& backend) {
  try {
    return trial_as_is(std::move(content), backend);
  } catch (const std::runtime_error&) {  // Unspecified, unsupported, or past a limit.
    return std::nullopt;
  }
}

std::vector<Trial> trials_for(Case content, const Declaration& backend) {
  std::vector<Trial> trials;
  if (auto* program = std::get_if<Program>(&content)) {
    trials.push_back(program_trial(std::move(*program), backend));
    return trials;
  }
  const Training& training = std::get<Training>(content);
  std::exception_ptr lack;
  const auto attempt = [&](bool declared, auto make) {
    try {
      if (declared) trials.push_back(make(training, backend));
    } catch (const Unsupported&) {
      lack = std::current_exception();
    }
  };
  attempt(backend.capabilities.takes_programs(), lowered_trial);
  attempt(!backend.capabilities.training.dtypes.empty(), whole_trial);
  if (trials.empty() && lack) std::rethrow_exception(lack);
  if (trials.empty()) throw Unsupported("it has no ops and no training loop");
  return trials;
}

}  // namespace tensorcheck
