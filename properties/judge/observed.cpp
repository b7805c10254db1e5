#include "properties/judge/observed.hpp"

#include <tensorcheck/core/map.hpp>

#include "program/steps.hpp"

namespace tensorcheck {
namespace {

/// Past this many views in a row, the last one's values stand for them all.
constexpr std::size_t most_copied = 12;

}  // namespace

ObservedOperands::ObservedOperands(const Trial& trial, const Observation& observed)
    : trial_(&trial), observed_(&observed), producers_(trial.expected.tensors.size()) {
  for (const Step& step : std::get<Program>(trial.content).steps) {
    if (step.out != no_tensor && step.out < std::ssize(producers_)) producers_[step.out] = &step;
    for (const TensorId id : step.more_outs) producers_[id] = &step;
  }
}

/// A lazy result may be held wider than it shows, and a written one has changed since.
bool ObservedOperands::is_as_observed(TensorId id) const {
  const Tensor& tensor = trial_->expected.tensors[id];
  return tensor.storage && tensor.storage->writes == 0 && !tensor.is_lazy &&
         id < std::ssize(observed_->tensors) && observed_->tensors[id];
}

TensorId ObservedOperands::copy_into(Program& program, TensorId id,
                                     std::map<TensorId, TensorId>& copies) const {
  const auto [copy, is_new] = copies.emplace(id, no_tensor);
  if (!is_new) return copy->second;
  const Step* made = producers_[id];
  if (made != nullptr && is_view(*made) && is_as_observed(made->args[0].tensor) &&
      copies.size() < most_copied) {
    Step view = *made;
    view.args[0].tensor = copy_into(program, view.args[0].tensor, copies);
    name_results(program, view);
    return copy->second = result_like(program.steps.emplace_back(std::move(view)), *made, id);
  }
  const Input* given = made == nullptr ? std::get<Program>(trial_->content).input(id) : nullptr;
  program.inputs.push_back({program.new_tensor(), *observed_->tensors[id], false,
                            given != nullptr ? given->hints : Hints()});
  return copy->second = program.inputs.back().id;
}

std::optional<Program> ObservedOperands::isolated(TensorId id) const {
  const Step* step = producers_[id];
  if (step == nullptr || !(computes(step->op) || is_view(*step)) || !is_as_observed(id))
    return std::nullopt;
  bool gains = false;
  for (const Arg& arg : step->args) {
    if (arg.is_scalar()) continue;
    if (!is_as_observed(arg.tensor)) return std::nullopt;
    gains = gains || (producers_[arg.tensor] != nullptr &&
                      !all_exact(trial_->expected.tensors[arg.tensor].whole_storage()));
  }
  if (!gains) return std::nullopt;

  Program program;
  Step alone = *step;
  std::map<TensorId, TensorId> copies;
  for (Arg& arg : alone.args) {
    if (!arg.is_scalar()) arg.tensor = copy_into(program, arg.tensor, copies);
  }
  name_results(program, alone);
  program.steps.push_back(std::move(alone));
  return program;
}

}  // namespace tensorcheck
