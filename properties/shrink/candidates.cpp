#include "properties/shrink/candidates.hpp"

#include <rapidcheck.h>

#include <tensorcheck/error.hpp>

#include "properties/judge/trial.hpp"
#include "properties/shrink/order.hpp"
#include "properties/shrink/passes.hpp"

namespace tensorcheck {
namespace {

/// Those that gain the most come first.
constexpr auto passes = std::to_array<Pass>(
    {drop_quarters,      cut_off_early_steps,   drop_steps,         bypass_steps,
     unwrap_calls,       simplify_transforms,   shorten_functions,  lower_linked_axes,
     lower_single_axes,  simplify_attributes,   simplify_dtypes,    replace_views,
     simplify_arguments, simplify_whole_inputs, lower_with_slices,  reorder_axes,
     try_tiny_shapes,    try_plain_values,      try_zeros_and_ones, simplify_elements});

rc::Seq<Case> variations(const Training& training, const Conventions& /*unused*/) {
  return rc::seq::map(rc::seq::fromContainer(training_variations(training)),
                      [](Training&& each) { return Case(std::move(each)); });
}

/// A pass runs only when the ones before it have been used up.
rc::Seq<Program> proposals_for(const Program& program, const Conventions& conventions) {
  const auto state =
      std::make_shared<std::pair<Program, Expectation>>(program, evaluate(program, conventions));
  return rc::seq::mapcat(rc::seq::fromContainer(passes), [state, &conventions](Pass pass) {
    Proposals proposals{state->first, state->second, conventions, {}};
    pass(proposals);
    return rc::seq::fromContainer(std::move(proposals.variations));
  });
}

rc::Seq<Program> proposals_inside_calls(const Program& program, const Conventions& conventions) {
  if (std::ranges::none_of(program.steps, calls_plain_function)) return {};
  const auto shown = static_cast<TensorId>(program.names.size());
  try {
    return rc::seq::map(proposals_for(opened(program), conventions),
                        [shown](Program&& each) { return closed(std::move(each), shown); });
  } catch (const Unspecified&) {
    return {};
  }
}

rc::Seq<Case> variations(const Program& program, const Conventions& conventions) {
  return rc::seq::map(rc::seq::concat(proposals_inside_calls(program, conventions),
                                      proposals_for(program, conventions)),
                      [](const Program& each) { return Case(canonical(each)); });
}

}  // namespace

bool is_well_formed(const Case& content) {
  try {
    std::visit([](const auto& each) { validate(each); }, content);
    return true;
  } catch (const InputError&) {
    return false;
  }
}

rc::Shrinkable<Case> shrinkable(Case content, const Conventions& conventions) {
  return rc::shrinkable::shrinkRecur(std::move(content), [&conventions](const Case& current) {
    const auto bound = std::make_shared<Complexity>(complexity_of(current));
    return rc::seq::filter(
        std::visit([&](const auto& each) { return variations(each, conventions); }, current),
        [bound](const Case& each) { return is_well_formed(each) && complexity_of(each) < *bound; });
  });
}

}  // namespace tensorcheck
