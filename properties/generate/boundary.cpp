#include "properties/generate/boundary.hpp"

#include <set>

#include <tensorcheck/error.hpp>

#include "program/history.hpp"
#include "properties/generate/outline.hpp"

namespace tensorcheck {
namespace {

/// Moves the views of inputs ahead of the other steps up to `last`, and counts them.
Index hoist_views(Program& program, Index last) {
  std::set<TensorId> outside;
  for (const Input& input : program.inputs) outside.insert(input.id);
  for (const Step& step : std::span(program.steps).first(last)) {
    if (is_view(step) && outside.contains(step.args[0].tensor)) outside.insert(step.out);
  }
  const auto is_hoisted = [&](const Step& step) { return outside.contains(step.out); };
  const auto begin = program.steps.begin();
  return std::stable_partition(begin, begin + last, is_hoisted) - begin;
}

Index draw_end(Dice& dice, const Program& program) {
  const std::vector<Step>& steps = program.steps;
  const Index forward = std::ranges::find_if(steps, is_autograd) - steps.begin();
  if (forward == 0) throw Unspecified("there is no step to make a function of");
  const bool computes_before =
      std::any_of(steps.begin(), steps.begin() + forward - 1, std::not_fn(is_view));
  if (!computes_before) return forward;
  // The last step before a gradient is most often its loss.
  const bool ends_outside = is_write(steps[forward - 1]) || forward < std::ssize(steps);
  return dice.chance(ends_outside ? 0.4 : 0.05) ? forward - 1 : forward;
}

}  // namespace

std::size_t draw_boundary(Dice& dice, Program& program, bool views_outside) {
  const Index last = draw_end(dice, program);
  Index first = views_outside && dice.chance(0.55) ? hoist_views(program, last) : 0;
  if (first == last || dice.chance(0.05)) first = dice.below(last);
  std::set<TensorId> written;
  for (const Step& step : program.steps) {
    if (is_write(step)) written.insert(base_of(program, step.args[0].tensor));
  }
  const double shown = dice.pick({0.0, 0.0, 0.3, 1.0});
  outline(program, first, last,
          [&](TensorId id) { return written.contains(id) || dice.chance(shown); });
  return first;
}

}  // namespace tensorcheck
