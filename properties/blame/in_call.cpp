#include "properties/blame/in_call.hpp"

#include <ranges>

#include "program/steps.hpp"
#include "properties/judge/tags.hpp"
#include "properties/judge/value_tags.hpp"
#include "properties/known/match.hpp"

namespace tensorcheck {
namespace {

/// Hints on a step of an opened call: the position of the call, and its own in the function.
const std::string call_place = "place of the call", step_place = "place in the function";

std::size_t place_of(const Step& step, const std::string& key) {
  return std::stoul(step.hints.at(key));
}

/// Its tensors keep their ids, so what was observed of the case holds for this too.
Program with_calls_opened(Program program) {
  for (std::size_t position = 0; position < program.steps.size(); ++position) {
    Step& call = program.steps[position];
    if (!calls_plain_function(call)) continue;
    FunctionDef own = *call.function;
    for (std::size_t i = 0; Step& step : own.body.steps) {
      step.hints[call_place] = std::to_string(position);
      step.hints[step_place] = std::to_string(i++);
    }
    call.function = std::make_shared<const FunctionDef>(std::move(own));
  }
  return with_calls_inlined(std::move(program));
}

Mismatch kind_in_call(const Failure& failure) {
  const Difference& wrong = failure.difference;
  if (wrong.tensor == no_tensor || wrong.kind != Mismatch::value) return wrong.kind;
  const Program& program = program_of(failure);
  const Step* producer = program.producer(wrong.tensor);
  if (producer != nullptr && reads_gradient(*producer)) return Mismatch::gradient;
  const Step& last = program.steps.back();
  const Tensors& tensors = failure.trial.expected.tensors;
  const bool is_bystander =
      is_write(last) && tensors[target_of(last)].storage != tensors[wrong.tensor].storage;
  return is_bystander ? Mismatch::aliasing : wrong.kind;
}

Rule rule_in_call(Mismatch kind) {
  if (kind == Mismatch::gradient) return rule::derivative;
  return kind <= Mismatch::missing_refusal ? rule::function : rule::acceptance;
}

/// The same failure, of the case with its calls opened.
class OpenedFailure {
 public:
  OpenedFailure(const Failure& failure, const Declaration& backend)
      : whole_(&failure), backend_(&backend), opened_{.observed = failure.observed} {
    Program program = with_calls_opened(program_of(failure));
    opened_.trial.expected = evaluate(program, backend.conventions);
    opened_.trial.content = std::move(program);
    opened_.difference = failure.difference;
    opened_.signature.kind = kind_in_call(failure);
    if (failure.difference.kind == Mismatch::value) undo_liberties();
  }

  [[nodiscard]] const std::vector<Step>& steps() const { return program_of(opened_).steps; }

  /// With this step as the one that is blamed.
  const Failure& at(const Step& step) {
    const Program &whole = program_of(*whole_), &program = program_of(opened_);
    const Expectation& expected = opened_.trial.expected;
    const Step& call = whole.steps[place_of(step, call_place)];
    opened_.step = &step - steps().data();
    opened_.signature.op = op_name(step);
    opened_.tags = step_tags(program, step, expected) | TagSet{Tag::compiled} |
                   (step_tags(whole, call, whole_->trial.expected) & call_tags);
    if (has_backward(program) && !expected.refusal)
      opened_.tags |= gradient_tags(program, expected.tensors);
    const std::array values{tags_of_operands(step, tensors_before(&step - steps().data()))};
    opened_.known_cause = known_cause_of(opened_, values, *backend_);
    return opened_;
  }

 private:
  /// Outside a call the steps have tighter bounds. An element that is within the bounds of the
  /// compiled call needs no known fault.
  void undo_liberties() {
    const std::vector<Difference> faults = differences(whole_->trial, whole_->observed);
    for (const Difference& each : differences(opened_.trial, whole_->observed)) {
      const auto fault = std::ranges::find(faults, each.tensor, &Difference::tensor);
      const Array right = opened_.trial.expected.tensors[each.tensor].to_array();
      for (const Index at : each.elements) {
        if (fault == faults.end() || !std::ranges::binary_search(fault->elements, at))
          opened_.observed.tensors[each.tensor]->values[at] = right.values[at];
      }
    }
  }

  [[nodiscard]] Tensors tensors_before(std::size_t position) const {
    const Program& program = program_of(opened_);
    return writes(program) ? evaluate(program.prefix(position), backend_->conventions).tensors
                           : opened_.trial.expected.tensors;
  }

  const Failure* whole_;
  const Declaration* backend_;
  Failure opened_;
};

}  // namespace

bool was_compiled(const Step& step) { return step.hints.contains(call_place); }

Failure at_step_of_call(Failure failure, std::size_t position, std::size_t step) {
  const Step& call = program_of(failure).steps[position];
  failure.inside = {{call.op}, call.function, step};
  failure.step = position;
  return failure;
}

Failure blame_in_call(Failure failure, const Declaration& backend) {
  const std::pair blamed(failure.step.value_or(0), failure.inside ? failure.inside->step : 0);
  OpenedFailure opened(failure, backend);
  std::pair chosen = blamed;
  failure.signature = {"call", kind_in_call(failure)};
  failure.tags = {Tag::compiled};
  failure.known_cause = {};
  for (const Step& step : opened.steps() | std::views::filter(was_compiled)) {
    const std::pair place(place_of(step, call_place), place_of(step, step_place));
    const Failure& here = opened.at(step);
    if (place != blamed && here.known_cause.ids.empty()) continue;
    chosen = place;
    failure.signature = here.signature;
    failure.tags = here.tags;
    failure.known_cause = here.known_cause;
    if (!here.known_cause.ids.empty()) break;
  }
  failure.rule = rule_in_call(failure.signature.kind);
  failure.signature.transforms = {program_of(failure).steps[chosen.first].op};
  if (failure.signature.kind == Mismatch::gradient)
    failure.signature.transforms.insert(failure.signature.transforms.begin(), steps::gradient);
  return at_step_of_call(std::move(failure), chosen.first, chosen.second);
}

}  // namespace tensorcheck
