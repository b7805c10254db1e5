#include "properties/blame/failure.hpp"

#include <fmt/format.h>

#include <set>

#include "properties/judge/tags.hpp"
#include "properties/judge/value_tags.hpp"

namespace tensorcheck {
namespace {

bool is_about_a_tensor(Mismatch kind) { return kind <= Mismatch::dtype; }

Rule rule_of_result(const Step& step, Mismatch kind, TagSet tags) {
  if (kind == Mismatch::dtype && !is_write(step)) return rule::promotion;
  switch (family_of(step.op)) {
    case Family::elementwise: return kind == Mismatch::shape ? rule::alignment : rule::element;
    case Family::reduction: return kind == Mismatch::shape ? rule::reduced_shape : rule::lane;
    case Family::matmul: return rule::matmul;
    case Family::lanewise: return rule::along_axis;
    case Family::join: return rule::join;
    case Family::call: return rule::function;
    case Family::view: return rule::selection;
    case Family::write:
    case Family::autograd: break;
  }
  return tags.contains(Tag::overlap) ? rule::overlap : rule::write;
}

Rule broken_rule(const Failure& failure, const Step& step) {
  const std::optional<ExpectedRefusal>& refusal = failure.trial.expected.refusal;
  switch (failure.signature.kind) {
    case Mismatch::refusal:
    case Mismatch::timeout: return rule::acceptance;
    case Mismatch::crash:
    case Mismatch::missing_refusal: return refusal ? refusal->rule : rule::acceptance;
    case Mismatch::gradient: return step.op == Op::backward ? rule::accumulation : rule::derivative;
    case Mismatch::aliasing:
      if (refusal) return rule::clean_refusal;
      if (calls_plain_function(step)) return rule::function;
      return is_write(step) ? rule::sharing : rule::purity;
    default: return rule_of_result(step, failure.signature.kind, failure.tags);
  }
}

Mismatch kind_of_failure(const Failure& failure, const Program& program) {
  const Difference& difference = failure.difference;
  if (!is_about_a_tensor(difference.kind)) return difference.kind;
  const Step* producer = program.producer(difference.tensor);
  if (producer != nullptr && producer->op == Op::grad) return Mismatch::gradient;
  const Step& blamed = program.steps[failure.step.value_or(0)];
  const bool own = !failure.trial.expected.refusal &&
                   (difference.tensor == target_of(blamed) || blamed.defines(difference.tensor));
  return own ? difference.kind : Mismatch::aliasing;
}

/// The value tags of each wrong element; where no element is to blame, of all of them together.
std::set<TagSet> wrong_element_tags(const Failure& failure, const Program& program,
                                    const Conventions& conventions) {
  const std::size_t position = failure.step.value_or(0);
  if (failure.trial.expected.refusal) return {TagSet()};
  Program before = program;
  before.steps.resize(position);
  const std::vector<TagSet> by_element =
      element_tags(program.steps[position], evaluate(before, conventions), conventions);
  std::set<TagSet> distinct;
  if (failure.signature.kind == Mismatch::value && !by_element.empty()) {
    for (const Index element : failure.difference.elements) distinct.insert(by_element[element]);
    return distinct;
  }
  TagSet together;
  for (const TagSet tags : by_element) together |= tags;
  return {together};
}

const KnownFault* find_known(const Failure::Signature& signature, TagSet tags,
                             const Declaration& backend) {
  const auto matches = [&](const FaultMatch& match) {
    return match.kinds.contains(signature.kind) && tags.includes(match.tags) &&
           (tags & match.without).empty() &&
           std::ranges::find(match.ops, signature.op) != match.ops.end();
  };
  const auto found = std::ranges::find_if(backend.known_faults, [&](const KnownFault& fault) {
    return std::ranges::any_of(fault.matches, matches) &&
           fault.applies_to(backend.name, backend.version);
  });
  return found == backend.known_faults.end() ? nullptr : &*found;
}

bool may_crash_in(std::string_view op, const Declaration& backend) {
  const auto crashes = [&](const FaultMatch& match) {
    return match.kinds.contains(Mismatch::crash) &&
           std::ranges::find(match.ops, op) != match.ops.end();
  };
  return std::ranges::any_of(backend.known_faults, [&](const KnownFault& fault) {
    return std::ranges::any_of(fault.matches, crashes);
  });
}

/// A failure is known only if each of its wrong elements is, so that one fault cannot hide another.
void match_known(Failure& failure, const std::set<TagSet>& by_element, const Declaration& backend) {
  TagSet common = value_tags;
  std::set<std::string> ids;
  for (const TagSet tags : by_element) {
    const KnownFault* fault = find_known(failure.signature, failure.tags | tags, backend);
    ids.insert(fault == nullptr ? "" : fault->id);
    common = common & tags;
  }
  failure.tags |= common;
  failure.signature.known = *ids.begin();
}

}  // namespace

Failure blame(Failure failure, std::optional<std::size_t> step, const Declaration& backend) {
  failure.signature = {.kind = failure.difference.kind};
  failure.step = step;
  std::set<TagSet> by_element{TagSet()};
  if (const auto* training = std::get_if<Training>(&failure.trial.content)) {
    failure.signature.op = training_op;
    failure.tags = tags_of(*training);
    failure.rule =
        is_about_a_tensor(failure.signature.kind) ? rule::joined_batch : rule::acceptance;
  } else if (!step) {
    failure.signature.op = input_op;
    failure.rule = is_about_a_tensor(failure.signature.kind) ? rule::purity : rule::acceptance;
  } else {
    const auto& program = std::get<Program>(failure.trial.content);
    const Step& blamed = program.steps[*step];
    failure.signature = {std::string(op_name(blamed)), kind_of_failure(failure, program)};
    failure.tags = step_tags(program, blamed, failure.trial.expected);
    const bool in_backward = is_autograd(program.steps.back());
    if (in_backward) failure.tags |= gradient_tags(program, failure.trial.expected);
    failure.rule = broken_rule(failure, blamed);
    by_element = wrong_element_tags(failure, program, backend.conventions);
  }
  match_known(failure, by_element, backend);
  return failure;
}

bool risks_known_crash(const Trial& trial, const Declaration& backend) {
  const auto* program = std::get_if<Program>(&trial.content);
  return program != nullptr && std::ranges::any_of(program->steps, [&](const Step& step) {
           if (!may_crash_in(op_name(step), backend)) return false;
           TagSet tags = step_tags(*program, step, trial.expected);
           if (program->uses(every::autograd) && !trial.expected.refusal)
             tags |= gradient_tags(*program, trial.expected);
           return find_known({std::string(op_name(step)), Mismatch::crash}, tags, backend) !=
                  nullptr;
         });
}

std::string summary(const Failure& failure) {
  const Difference& difference = failure.difference;
  const std::optional<ExpectedRefusal>& refusal = failure.trial.expected.refusal;
  switch (difference.kind) {
    case Mismatch::missing_refusal:
      return fmt::format("it is accepted, though {}", refusal ? refusal->cause : "");
    case Mismatch::refusal: return "it is refused, though it is valid";
    case Mismatch::timeout: return "it hangs";
    case Mismatch::crash:
      return refusal ? fmt::format("it crashes and does not refuse, when {}", refusal->cause)
                     : "it crashes";
    default: break;
  }
  if (difference.tensor == no_tensor) return "a result was wrong";
  const std::string name = tensor_name(failure.trial.content, difference.tensor);
  const Tensor& expected = failure.trial.expected.tensors[difference.tensor];
  const Array observed = failure.observed.tensors[difference.tensor].value_or(Array());
  if (difference.kind == Mismatch::shape) {
    return fmt::format("{} has shape {}, not {}", name, format_list(observed.shape),
                       format_list(expected.shape));
  }
  if (difference.kind == Mismatch::dtype)
    return fmt::format("{} is {}, not {}", name, name_of(observed.dtype), name_of(expected.dtype));
  if (expected.size() == 1) return fmt::format("the value of {} is wrong", name);
  return fmt::format("{} of the {} values of {} {} wrong", difference.elements.size(),
                     expected.size(), name, difference.elements.size() == 1 ? "is" : "are");
}

}  // namespace tensorcheck
