#include "properties/packs/join.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <utility>

#include "reference/ops/sets.hpp"

namespace tensorcheck {
namespace {

/// Whether all programs of a pack must take this step together.
bool is_meeting_point(const Step& step) { return calls_plain_function(step) || is_backward(step); }

/// Gives `whole` names for the tensors of `part`, and says by how much their ids grow.
TensorId make_room(Program& whole, const Program& part, char letter) {
  const auto offset = static_cast<TensorId>(whole.names.size());
  for (std::size_t i = 0; i < part.names.size(); ++i)
    whole.new_tensor(fmt::format("{}{}", letter, whole.names.size()));
  return offset;
}

Step renumbered(Step step, TensorId offset) {
  for (Arg& arg : step.args) arg.tensor += arg.is_scalar() ? 0 : offset;
  std::vector<TensorId> outs = step.outs();
  for (TensorId& id : outs) id += offset;
  step.set_outs(outs);
  return step;
}

/// A compiler calls a library for these ops, which ends the fused kernel before them.
bool is_library_call(const Step& step) {
  return (every::contraction | every::lanewise | every::gather | every::attention |
          every::keyed_write | every::tensor_product | every::search | every::convolution)
      .contains(step.op);
}

/// The nth library calls of all programs are put together, so that few kernels are compiled between
/// them.
FunctionRef joined_function(std::span<const Program* const> programs) {
  FunctionDef whole{.name = "packed"};
  std::multimap<Index, Step> by_phase;
  for (const Program* program : programs) {
    const FunctionDef& part = *std::ranges::find_if(program->steps, calls_plain_function)->function;
    const TensorId offset = make_room(whole.body, part.body, 'x');
    for (const TensorId id : part.params) whole.params.push_back(id + offset);
    for (const TensorId id : part.returns) whole.returns.push_back(id + offset);
    for (Index phase = 0; const Step& step : part.body.steps) {
      const Index turn = is_library_call(step) ? 1 : 0;
      by_phase.emplace(phase + turn, renumbered(step, offset));
      phase += 2 * turn;
    }
  }
  for (auto& [phase, step] : by_phase) whole.body.steps.push_back(std::move(step));
  return std::make_shared<const FunctionDef>(std::move(whole));
}

Step joined_call(const std::vector<Step>& calls, const FunctionRef& function) {
  Step whole = call_of(function);
  whole.hints = calls.front().hints;
  std::vector<TensorId> outs;
  for (const Step& call : calls) {
    whole.args.insert(whole.args.end(), call.args.begin(), call.args.end());
    std::ranges::copy(call.outs(), std::back_inserter(outs));
  }
  whole.set_outs(outs);
  return whole;
}

}  // namespace

std::string call_pattern(const Program& program) {
  const auto first = std::ranges::find_if(program.steps, calls_plain_function);
  if (first == program.steps.end() || !functions_of(first->function->body).empty()) return "";
  std::string pattern = fmt::format("{}", first->hints);
  for (const Step& step : program.steps) {
    if (!is_meeting_point(step)) continue;
    pattern += name_of(step.op);
    if (is_backward(step)) continue;
    const bool is_alike =
        step.function == first->function && step.outs().size() == step.function->returns.size() &&
        std::ranges::equal(step.args, first->args, {}, &Arg::tensor, &Arg::tensor);
    if (!is_alike) return "";
  }
  return pattern;
}

Program joined(std::span<const Program* const> programs) {
  const FunctionRef function = joined_function(programs);
  Program whole;
  // By meeting point: the steps before it, and each program's own step there.
  const auto points = std::ranges::count_if(programs.front()->steps, is_meeting_point);
  std::vector<std::vector<Step>> before(points + 1), at(points + 1);
  for (const Program* program : programs) {
    const TensorId offset = make_room(whole, *program, 't');
    for (const Input& input : program->inputs) whole.inputs.emplace_back(input).id += offset;
    for (std::size_t point = 0; const Step& step : program->steps)
      (is_meeting_point(step) ? at[point++] : before[point]).push_back(renumbered(step, offset));
  }
  for (Index point = 0; point <= points; ++point) {
    std::vector<Step>& met = at[point];
    if (!met.empty() && is_call(met.front())) met = {joined_call(met, function)};
    for (Step& step : met) {
      if (&step != &met.back()) step.hints["with"] = "next";
    }
    std::ranges::move(before[point], std::back_inserter(whole.steps));
    std::ranges::move(met, std::back_inserter(whole.steps));
  }
  return whole;
}

std::vector<Observation> split_observation(const Observation& whole,
                                           std::span<const Program* const> programs) {
  std::vector<Observation> parts;
  auto next = whole.tensors.begin();
  for (const Program* program : programs) {
    const auto first = std::exchange(next, next + std::ssize(program->names));
    parts.push_back({.tensors = {first, next}});
  }
  return parts;
}

}  // namespace tensorcheck
