#include "properties/blame/earlier.hpp"

#include "program/steps.hpp"

namespace tensorcheck {
namespace {

constexpr std::size_t longest_case_searched = 40;

/// With only the matches that can be told from the failure itself, or whose cause can.
Declaration with_telling_matches(Declaration backend) {
  for (KnownFault& fault : backend.known_faults) {
    std::erase_if(fault.matches, [](const FaultMatch& match) {
      const bool is_transformed = !(match.tags & transform_tags).empty();
      const bool is_telling = match.gives || !match.as_if.empty() || !match.message.empty() ||
                              (is_transformed && (match.predicts() || match.when));
      return !is_telling;
    });
  }
  return backend;
}

void add_steps_inside(const Step& transform, std::vector<Op> around,
                      std::vector<std::optional<Failure::Inside>>& places) {
  around.push_back(transform.op);
  for (std::size_t i = 0; const Step& step : transform.function->body.steps) {
    places.emplace_back(Failure::Inside{around, transform.function, i++});
    if (is_transform(step)) add_steps_inside(step, around, places);
  }
}

}  // namespace

std::optional<Failure> known_of_earlier_step(const Failure& failure, const Declaration& backend) {
  const Program& program = program_of(failure);
  const bool is_hard_to_probe =
      has_transform(program) || (writes(program) && has_backward(program));
  if (!is_hard_to_probe || failure.trial.expected.refusal ||
      program.steps.size() > longest_case_searched)
    return std::nullopt;
  const Declaration telling = with_telling_matches(backend);
  for (std::size_t position = 0; position <= failure.step.value_or(0); ++position) {
    const Step& step = program.steps[position];
    std::vector<std::optional<Failure::Inside>> places(is_autograd(step) ? 0 : 1);
    if (is_transform(step)) add_steps_inside(step, {}, places);
    for (std::optional<Failure::Inside>& place : places) {
      Failure suspect = failure;
      suspect.inside = std::move(place);
      suspect = blame(std::move(suspect), position, telling);
      if (!suspect.signature.known.empty()) return suspect;
    }
  }
  return std::nullopt;
}

}  // namespace tensorcheck
