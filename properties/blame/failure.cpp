#include "properties/blame/failure.hpp"

#include <fmt/format.h>

#include <numeric>

#include "program/steps.hpp"
#include "properties/blame/in_call.hpp"
#include "properties/blame/messages.hpp"
#include "properties/judge/tags.hpp"
#include "properties/judge/value_tags.hpp"
#include "properties/known/match.hpp"

namespace tensorcheck {
namespace {

bool is_about_a_tensor(Mismatch kind) { return kind <= Mismatch::dtype; }

Rule rule_of_gradient(const Failure& failure, const Step& step) {
  if (const auto own = traits_of(step.op).rule; own && &step == &program_of(failure).steps.back())
    return *own;
  if (is_write(step)) return rule::recorded_write;
  if (!failure.trial.expected.refusable.empty()) return rule::used_values;
  return is_backward(step) ? rule::accumulation : rule::derivative;
}

Rule rule_of_result(const Step& step, Mismatch kind, TagSet tags) {
  if (is_into(step)) return rule_of_result(without_into(step), kind, tags);
  if (kind == Mismatch::dtype && !is_write(step)) return rule::promotion;
  if (const auto own = traits_of(step.op).rule) return *own;
  switch (family_of(step.op)) {
    case Family::elementwise: return kind == Mismatch::shape ? rule::alignment : rule::element;
    case Family::reduction: return kind == Mismatch::shape ? rule::reduced_shape : rule::lane;
    case Family::matmul: return rule::matmul;
    case Family::lanewise: return rule::along_axis;
    case Family::join: return rule::join;
    case Family::rearrangement:
    case Family::gather: return rule::placement;
    case Family::tensor_product: return rule::tensor_product;
    case Family::search: return rule::order;
    case Family::convolution:
    case Family::pooling: return rule::window;
    case Family::channel_norm:
    case Family::normalisation:
    case Family::loss:
    case Family::attention: return rule::layer;
    case Family::call:
    case Family::transform: return rule::function;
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
    case Mismatch::unreadable: return rule::readable;
    case Mismatch::crash:
    case Mismatch::missing_refusal:
      return refusal && !refusal->is_optional() ? refusal->rule : rule::acceptance;
    case Mismatch::gradient: return rule_of_gradient(failure, step);
    case Mismatch::aliasing:
      if (refusal) return rule::clean_refusal;
      if (calls_plain_function(step)) return rule::function;
      return is_write(step) || failure.inside ? rule::sharing : rule::purity;
    default:
      return foreign_value(failure) ? rule::readable
                                    : rule_of_result(step, failure.signature.kind, failure.tags);
  }
}

Mismatch kind_of_failure(const Failure& failure, const Program& program) {
  const Difference& difference = failure.difference;
  if (!is_about_a_tensor(difference.kind)) return difference.kind;
  if (failure.inside && failure.inside->corrupts_another) return Mismatch::aliasing;
  const Step* producer = program.producer(difference.tensor);
  if (producer != nullptr && reads_gradient(*producer)) return Mismatch::gradient;
  const Step& blamed = program.steps[failure.step.value_or(0)];
  const bool own = !failure.trial.expected.refusal &&
                   (difference.tensor == target_of(blamed) || blamed.defines(difference.tensor));
  if (!own) return Mismatch::aliasing;
  const bool differentiates =
      is_transform(blamed) &&
      (is_derivative(blamed.op) || blamed.function->body.uses(every::derivative));
  return differentiates && difference.kind == Mismatch::value ? Mismatch::gradient
                                                              : difference.kind;
}

/// The value tags of each wrong element; where no element is to blame, of all of them together.
std::vector<TagSet> wrong_element_tags(const Failure& failure, const Program& program,
                                       const Conventions& conventions) {
  const std::size_t position = failure.step.value_or(0);
  if (failure.trial.expected.refusal) return {TagSet()};
  Program before = program;
  before.steps.resize(position);
  const std::vector<TagSet> by_element =
      element_tags(program.steps[position], evaluate(before, conventions), conventions);
  if (failure.signature.kind == Mismatch::value && !by_element.empty()) {
    std::vector<TagSet> wrong;
    wrong.reserve(failure.difference.elements.size());
    for (const Index element : failure.difference.elements) wrong.push_back(by_element[element]);
    return wrong;
  }
  TagSet together;
  for (const TagSet tags : by_element) together |= tags;
  return {together};
}

/// Puts the step inside in the place of the transform, in the signature and the tags. Gives the
/// tags of that step's values.
TagSet name_inside(Failure& failure, const Failure::Inside& inside,
                   const Conventions& conventions) {
  const Program& program = program_of(failure);
  failure.signature.op = op_name(inside.function->body.steps[inside.step]);
  failure.signature.transforms = inside.transforms;
  failure.tags = failure.tags & transform_tags;
  if (is_autograd(program.steps.back())) {
    failure.signature.transforms.insert(failure.signature.transforms.begin(), steps::gradient);
    failure.tags.insert(Tag::backward);
    failure.tags.insert_if(std::ranges::any_of(inside.transforms, is_derivative),
                           Tag::higher_order);
  }
  TagSet of_values;
  evaluate_inside(failure, conventions, [&](Engine& engine, const Step& step) {
    of_values |= tags_of_operands(step, engine.tensors());
    engine.take(step);
    failure.tags |= step_tags(program, step, engine.tensors(), false);
  });
  return of_values;
}

Failure blame_step(Failure failure, std::optional<std::size_t> step, const Declaration& backend) {
  if (failure.difference.is_from_observed())
    failure.trial.expected.tensors[failure.difference.tensor] = failure.expected();
  std::vector<TagSet> by_element{TagSet()};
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
    if (in_backward) failure.tags |= gradient_tags(program, failure.trial.expected.tensors);
    failure.rule = broken_rule(failure, blamed);
    by_element = failure.inside
                     ? std::vector{name_inside(failure, *failure.inside, backend.conventions)}
                     : wrong_element_tags(failure, program, backend.conventions);
  }
  failure.known_cause = known_cause_of(failure, by_element, backend);
  failure.tags |= std::accumulate(by_element.begin(), by_element.end(), value_tags, std::bit_and());
  return failure;
}

}  // namespace

Expectation evaluate_inside(const Failure& failure, const Conventions& conventions,
                            const Interceptor& take) {
  const Failure::Inside inside = failure.inside.value_or(Failure::Inside());
  std::size_t taken = 0;
  return evaluate(program_of(failure), conventions, [&](Engine& engine, const Step& step) {
    const bool is_its_function = engine.transforms().back()->function == inside.function;
    if (is_its_function && taken++ % inside.function->body.steps.size() == inside.step) {
      take(engine, step);
    } else {
      engine.take(step);
    }
  });
}

std::optional<Real> foreign_value(const Failure& failure) {
  const Difference& difference = failure.difference;
  if (difference.elements.empty()) return std::nullopt;
  const Array& observed = *failure.observed.tensors[difference.tensor];
  const Real value = observed.values[difference.elements.front()];
  return holds(observed.dtype, value) ? std::nullopt : std::optional(value);
}

Index blamed_line(const Failure& failure) {
  if (!failure.step) return -1;
  const Program& program = program_of(failure);
  if (!failure.inside) return static_cast<Index>(program.inputs.size() + *failure.step);
  std::size_t line = program.inputs.size() + program.steps.size();
  for (const FunctionRef& function : functions_of(program)) {
    if (function == failure.inside->function) break;
    line += 1 + function->body.steps.size() + (function->returns.empty() ? 0 : 1);
  }
  return static_cast<Index>(line + 1 + failure.inside->step);
}

std::string subject(const std::string& op, std::span<const std::string_view> transforms) {
  std::string text;
  for (const std::string_view each : transforms) {
    const std::string_view noun = each == name_of(steps::gradient) ? "gradient" : each;
    text += each == "call" ? "compiled " : fmt::format("the {} of ", noun);
  }
  return text + op;
}

std::string subject(const Failure::Signature& signature) {
  std::vector<std::string_view> transforms;
  transforms.reserve(signature.transforms.size());
  for (const Op op : signature.transforms) transforms.push_back(name_of(op));
  return subject(signature.op, transforms);
}

Failure blame(Failure failure, std::optional<std::size_t> step, const Declaration& backend) {
  failure.signature = {.kind = failure.difference.kind};
  failure.step = step;
  const bool is_in_call =
      failure.inside && !is_transform(program_of(failure).steps[step.value_or(0)]);
  failure = is_in_call ? blame_in_call(std::move(failure), backend)
                       : blame_step(std::move(failure), step, backend);
  failure.signature.known = failure.known_cause.first();
  failure.signature.is_inaccurate = failure.difference.inaccuracy.has_value();
  // A known fault that damages memory may end in any signal.
  if (failure.signature.known.empty() || failure.signature.kind == Mismatch::refusal) {
    failure.signature.gist =
        gist_of_message(failure.observed.message, failure.signature.kind, failure.signature.op);
  }
  return failure;
}

}  // namespace tensorcheck
