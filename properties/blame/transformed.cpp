// The examiner's search for the op, and the transforms, that are to blame for a wrong transform.

#include <utility>

#include "program/history.hpp"
#include "program/steps.hpp"
#include "properties/blame/examiner.hpp"
#include "properties/blame/opened.hpp"
#include "properties/shrink/order.hpp"

namespace tensorcheck {
namespace {

constexpr Index most_examples_tried = 4;

/// The function as far as this step, giving what the step has made or changed.
Nest up_to(Nest nest, std::size_t position) {
  nest.body.steps.resize(position + 1);
  const Step& last = nest.body.steps.back();
  nest.result = is_write(last) ? base_of(nest.body, target_of(last)) : last.out;
  return pruned(std::move(nest));
}

Nest with_result_squared(Nest nest) {
  const TensorId result = std::exchange(nest.result, nest.body.new_tensor());
  nest.body.steps.push_back(steps::square(nest.result, result));
  return nest;
}

/// The function's last step alone, once with each of its operands as the one that is followed.
std::vector<Nest> last_step_alone(Nest nest, const Conventions& conventions) {
  const Expectation state = evaluate(nest.body, conventions);
  Step step = nest.body.steps.back();
  nest.body.inputs.clear();
  for (Arg& arg : step.args) {
    const Array values = state.tensors[arg.tensor].to_array();
    arg.tensor = nest.body.inputs.emplace_back(Input{nest.body.new_tensor(), values}).id;
  }
  nest.body.steps = {step};
  std::vector<Nest> nests;
  for (const Arg& arg : step.args) {
    for (Nest::Level& level : nests.emplace_back(nest).levels) {
      level.wrt = arg.tensor;
      if (!is_derivative(level.op)) level.in_axes = {{arg.tensor, 0}};
    }
  }
  return nests;
}

std::size_t last_transform(const Program& program) {
  return program.steps.rend() -
         std::ranges::find_if(program.steps.rbegin(), program.steps.rend(), is_transform) - 1;
}

/// Blames a step of the innermost function, counted from its end.
Failure blame_inside(Failure failed, std::size_t levels, std::size_t from_end,
                     const Declaration& backend, bool corrupts_another = false) {
  const Program& program = program_of(failed);
  const std::size_t position = last_transform(program);
  Failure::Inside inside{.corrupts_another = corrupts_another};
  for (const Step* step = &program.steps[position]; inside.transforms.size() < levels;
       step = inside.function->body.steps.data()) {
    inside.transforms.push_back(step->op);
    inside.function = step->function;
  }
  inside.step = inside.function->body.steps.size() - 1 - from_end;
  failed.inside = std::move(inside);
  return blame(std::move(failed), position, backend);
}

}  // namespace

// In canonical form, a case that is opened and closed again is the same case, as shrinking needs.
std::optional<Failure> Examiner::attempt(const OpenedTransform& opened, const Nest& changed) {
  std::optional<Failure> failure;
  if_meaningful([&] { failure = attempt(canonical(opened.closed(changed))); });
  return failure;
}

std::optional<Failure> Examiner::with_fewer_transforms(const Failure& failed) {
  const auto opened_at = [&](Index example) {
    return OpenedTransform(program_of(failed), failed.step.value_or(0), backend().conventions,
                           example);
  };
  const OpenedTransform first = opened_at(0);
  for (Index example = 0; example < std::min(first.examples(), most_examples_tried); ++example) {
    const OpenedTransform opened = opened_at(example);
    std::vector<Program> simpler = opened.plain_programs();
    std::ranges::move(opened.peeled_programs(), std::back_inserter(simpler));
    for (Program& program : simpler) {
      if (auto also = attempt(std::move(program))) return locate(*std::move(also));
    }
  }
  return std::nullopt;
}

/// A derivative may be right for a constant cotangent or tangent, and wrong for one that varies.
/// That shows only after a nonlinear step, which is not to blame if it is right by itself.
std::optional<Failure> Examiner::wrong_with_varying_vector(const OpenedTransform& opened,
                                                           std::size_t end) {
  const Nest& nest = opened.nest;
  const auto order = std::ranges::count_if(nest.levels, is_derivative, &Nest::Level::op);
  if (order + (opened.is_differentiated ? 1 : 0) < 2 || end == 0) return std::nullopt;
  Nest bare = nest;
  bare.result = std::ranges::find_if(nest.levels, is_derivative, &Nest::Level::op)->wrt;
  const TensorId bare_parameter = bare.result;
  for (Nest::Level& level : bare.levels) level.wrt = bare_parameter;
  bare.body.steps.clear();
  if (nest.body.input(bare.result) == nullptr || attempt(opened, pruned(with_result_squared(bare))))
    return std::nullopt;
  for (std::size_t i = 0; i < end; ++i) {
    if (nest.body.steps[i].function) continue;
    Nest shorter = up_to(nest, i);
    for (Nest::Level& level : shorter.levels) level.wrt = bare_parameter;
    if (auto wrong = attempt(opened, with_result_squared(shorter)))
      return blame_inside(*std::move(wrong), nest.levels.size(), 1, backend());
  }
  return std::nullopt;
}

/// An earlier result that was right, and is not after this write, though it is no view of it.
std::optional<Failure> Examiner::corrupted_by_write(const OpenedTransform& opened,
                                                    std::size_t position) {
  Nest nest = opened.nest;
  nest.body.steps.resize(position + 1);
  const Step& write = nest.body.steps.back();
  if (!is_write(write)) return std::nullopt;
  for (const Step& earlier : nest.body.steps) {
    if (!computes(earlier.op) || earlier.out == base_of(nest.body, target_of(write))) continue;
    nest.result = earlier.out;
    if (auto wrong = attempt(opened, pruned(nest)))
      return blame_inside(*std::move(wrong), nest.levels.size(), 0, backend(), true);
  }
  return std::nullopt;
}

std::optional<Failure> Examiner::first_wrong_inside(const OpenedTransform& opened) {
  const Nest& nest = opened.nest;
  for (std::size_t i = 0; i < nest.body.steps.size(); ++i) {
    if (target_of(nest.body.steps[i]) == no_tensor) continue;
    const Nest shorter = up_to(nest, i);
    auto wrong = attempt(opened, shorter);
    if (auto corrupted = wrong ? std::nullopt : corrupted_by_write(opened, i)) return corrupted;
    if (!wrong) continue;
    if (auto earlier = wrong_with_varying_vector(opened, i)) return earlier;
    if (is_transform(nest.body.steps[i])) {
      for (const Nest& alone : last_step_alone(shorter, backend().conventions)) {
        if (auto deeper = attempt(opened, alone)) return locate(*std::move(deeper));
      }
    }
    return blame_inside(*std::move(wrong), nest.levels.size(), 0, backend());
  }
  // The failure needs the whole function, with its own cotangents and tangents.
  auto wrong = nest.body.steps.empty() ? std::nullopt : attempt(opened, nest);
  if (!wrong) return std::nullopt;
  return blame_inside(*std::move(wrong), nest.levels.size(), 0, backend());
}

/// The transforms themselves are to blame if they are wrong for a function with no step, or if all
/// is right once each vmap puts its examples first.
std::optional<Failure> Examiner::wrong_by_itself(const OpenedTransform& opened,
                                                 const Failure& failed) {
  for (const Nest& identity : opened.identities()) {
    if (auto wrong = attempt(opened, identity)) {
      const std::size_t position = last_transform(program_of(*wrong));
      return blame(*std::move(wrong), position, backend());
    }
  }
  Nest examples_first = opened.nest;
  bool differs = false;
  for (Nest::Level& level : examples_first.levels)
    differs = std::exchange(level.out_axis, 0) != 0 || differs;
  const bool is_the_cause =
      differs && attempt(opened, opened.nest) && !attempt(opened, examples_first);
  return is_the_cause ? std::optional(failed) : std::nullopt;
}

Failure Examiner::wrong_transform(Failure failed) {
  std::optional<Failure> closer;
  if_meaningful([&] {
    if (failed.trial.expected.refusal) return;
    closer = with_fewer_transforms(failed);
    const OpenedTransform opened(program_of(failed), failed.step.value_or(0),
                                 backend().conventions);
    if (!closer) closer = wrong_by_itself(opened, failed);
    if (!closer) closer = first_wrong_inside(opened);
  });
  return closer.value_or(std::move(failed));
}

}  // namespace tensorcheck
