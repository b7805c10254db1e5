// Shrinking a transform: the steps and shapes of its function, and its levels.

#include <tensorcheck/error.hpp>

#include "properties/blame/opened.hpp"
#include "properties/shrink/passes.hpp"

namespace tensorcheck {
namespace {

/// Those that change a function's steps, or the shapes that they take. Its arguments' values, and
/// the views that they come through, are shrunk as those of any other step.
constexpr auto passes_inside = std::to_array<Pass>(
    {cut_off_early_steps, drop_steps, bypass_steps, lower_linked_axes, lower_single_axes,
     simplify_attributes, simplify_dtypes, simplify_arguments});

void simplify_levels(const Nest& nest, std::vector<Nest>& nests) {
  for (std::size_t i = 0; i < nest.levels.size(); ++i) {
    const auto varied = [&]() -> Nest::Level& { return nests.emplace_back(nest).levels[i]; };
    const Nest::Level& level = nest.levels[i];
    if (!level.hints.empty()) varied().hints.clear();
    if (level.out_axis != 0) varied().out_axis = 0;
    for (Index fewer = 1; fewer < std::min<Index>(level.examples, 4); ++fewer)
      varied().examples = fewer;
    for (const auto& [id, axis] : level.in_axes) {
      if (level.in_axes.size() > 1) varied().in_axes.erase(id);
      if (axis != 0) varied().in_axes[id] = 0;
      if (axis != 0 && axis != 1) varied().in_axes[id] = 1;
    }
  }
}

/// If the result has gone, that of the last step stands for it.
Nest with_body(Nest nest, Program body) {
  nest.body = std::move(body);
  if (nest.body.producer(nest.result) == nullptr) {
    const auto last =
        std::ranges::find_if_not(nest.body.steps.rbegin(), nest.body.steps.rend(), is_write);
    if (last == nest.body.steps.rend() || last->out == no_tensor)
      throw Unspecified("no step is left");
    nest.result = last->out;
  }
  try {
    validate(nest.body);
  } catch (const InputError& cause) {
    throw Unspecified(cause.what());
  }
  return nest;
}

void simplify_body(const Nest& nest, const Conventions& conventions, std::vector<Nest>& nests) {
  const Expectation expected = evaluate(nest.body, conventions);
  Proposals inside{nest.body, expected, conventions, {}};
  for (const Pass pass : passes_inside) pass(inside);
  for (Program& body : inside.variations)
    if_meaningful([&] { nests.push_back(with_body(nest, std::move(body))); });
}

}  // namespace

void simplify_transforms(Proposals& p) {
  const auto last =
      std::ranges::find_if(p.program.steps.rbegin(), p.program.steps.rend(), is_transform);
  if (last == p.program.steps.rend() || p.expected.refusal) return;
  const std::size_t position = p.program.steps.rend() - last - 1;
  if_meaningful([&] {
    const OpenedTransform opened(p.program, position, p.conventions);
    std::ranges::move(opened.peeled_programs(), std::back_inserter(p.variations));
    std::vector<Nest> nests;
    simplify_levels(opened.nest, nests);
    simplify_body(opened.nest, p.conventions, nests);
    for (Nest& nest : nests) {
      // A parameter that no step takes any more is no longer worth following.
      for (Nest::Level& level : nest.levels) {
        const auto takes_it = [&](const Step& step) { return takes(step, level.wrt); };
        if (nest.body.input(level.wrt) != nullptr &&
            std::ranges::none_of(nest.body.steps, takes_it))
          level.wrt = no_tensor;
      }
      if_meaningful([&] { p.variations.push_back(opened.closed(pruned(std::move(nest)))); });
    }
  });
}

}  // namespace tensorcheck
