#include "properties/judge/program_accuracy.hpp"

#include <tensorcheck/core/map.hpp>

#include "properties/judge/accuracy.hpp"
#include "properties/judge/undecided.hpp"

namespace tensorcheck {
namespace {

/// Near the ends of the range, right libraries differ by more than rounding.
bool has_extreme_input(const Program& program) {
  return std::ranges::any_of(program.inputs, [](const Input& input) {
    const Real extreme = info(input.data.dtype).highest / 16;
    return is_float(input.data.dtype) &&
           !std::ranges::all_of(input.data.values, [&](Real x) { return std::abs(x) < extreme; });
  });
}

/// The same holds after a step that gives the end of the range itself, as an empty `min` may.
bool reaches_the_limit(const Tensor& tensor) {
  if (!tensor.storage || !is_float(tensor.dtype)) return false;
  const double highest = limits_of(tensor.dtype).highest;
  return !all_elements(tensor, [&](const auto& each) { return num::abs(each.mid) != highest; });
}

bool is_worth_sampling(const WithinBounds& result, const Tensor& bound, const Array& observed) {
  return leaves_much_open(bound, 0) &&
         (result.undecided > 0 || !is_plainly_accurate(bound, observed.values, 0));
}

Difference difference_of(TensorId id, const Tensor& bound, Inaccuracy inaccuracy) {
  Difference difference{.tensor = id};
  const Tensor& shown = difference.sharper.emplace(bound.copy());
  for (const auto& [position, ball] : inaccuracy.examples) {
    shown.storage->elements.set(position, ball);
    difference.elements.push_back(position);
  }
  std::ranges::sort(difference.elements);
  difference.inaccuracy = std::move(inaccuracy);
  return difference;
}

}  // namespace

std::optional<Difference> judge_accuracy(const Trial& trial, const Observation& observed,
                                         const Conventions& conventions,
                                         std::span<WithinBounds> results) {
  const Tensors& bounds = trial.expected.tensors;
  std::vector<WithinBounds*> sampled;
  std::vector<TensorId> ids;
  for (WithinBounds& each : results) {
    if (!is_worth_sampling(each, bounds[each.id], *observed.tensors[each.id])) continue;
    sampled.push_back(&each);
    ids.push_back(each.id);
  }
  const auto& program = std::get<Program>(trial.content);
  if (ids.empty() || trial.expected.refusal || has_extreme_input(program) ||
      std::ranges::any_of(bounds, reaches_the_limit))
    return std::nullopt;

  Sampling sampling(program, conventions, ids);
  for (std::size_t i = 0; i < ids.size(); ++i)
    sampling.restrict(i, bounds[ids[i]], scale_of_operands(sampled[i]->step, bounds));
  AccuracyJudge accuracy(std::move(sampling));
  for (std::size_t i = 0; WithinBounds* each : sampled) {
    const Index left = bounds[each->id].size() - std::ssize(accuracy.rough_limits(i).judged());
    each->undecided = std::min(each->undecided, left);
    AccuracyVerdict verdict = accuracy.judge(i++, observed.tensors[each->id]->values);
    if (verdict.inaccuracy)
      return difference_of(each->id, bounds[each->id], *std::move(verdict.inaccuracy));
  }
  return std::nullopt;
}

Program with_inputs_scaled(Program program, double factor) {
  for (Input& input : program.inputs) {
    if (!is_float(input.data.dtype)) continue;
    for (Real& value : input.data.values) value = round_to(input.data.dtype, value * factor);
  }
  return program;
}

}  // namespace tensorcheck
