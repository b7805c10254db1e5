#include "properties/blame/opened.hpp"

#include <numeric>
#include <ranges>
#include <set>

#include "properties/blame/probes.hpp"

namespace tensorcheck {
namespace {

/// The transform that is all that the function does, on parameters that differ.
const Step* only_transform(const FunctionDef& function) {
  if (function.body.steps.size() != 1) return nullptr;
  const Step& step = function.body.steps[0];
  std::set<TensorId> passed;
  for (const Arg& arg : step.args) passed.insert(arg.tensor);
  const bool is_all = step.out == function.returns[0] && passed.size() == step.args.size();
  return is_transform(step) && is_all ? &step : nullptr;
}

/// So many examples along a new axis: the values, and then others like them.
Array with_examples(const Array& example, Index axis, Index count) {
  Array all{example.dtype, example.shape, {}};
  all.shape.insert(all.shape.begin() + axis, count);
  const Index size = std::ssize(example.values);
  const Index inner = element_count({example.shape.begin() + axis, example.shape.end()});
  for (Index i = 0; i < size * count; ++i) {
    const Index number = i / inner % count, own = (i / (inner * count) * inner) + (i % inner);
    const Real value = example.values[(own + number) % size];
    const bool needs_variety = size == 1 && is_float(all.dtype);
    all.values.push_back(needs_variety ? round_to(all.dtype, value + static_cast<Real>(number))
                                       : value);
  }
  return all;
}

bool is_same_array(const Array& a, const Array& b) {
  return a.dtype == b.dtype && a.shape == b.shape &&
         std::ranges::equal(a.values, b.values, identical);
}

Tensor result_of(const Nest& nest, const Conventions& conventions) {
  Program body = nest.body;
  for (Input& input : body.inputs) input.requires_grad = false;
  const Expectation expected = evaluate(body, conventions);
  if (expected.refusal || !expected.tensors.at(nest.result).storage || body.inputs.empty())
    throw Unspecified("the function gives no result");
  return expected.tensors[nest.result];
}

}  // namespace

OpenedTransform::OpenedTransform(const Program& program, std::size_t position,
                                 const Conventions& conventions, Index example)
    : is_differentiated(is_autograd(program.steps.back())),
      conventions_(&conventions),
      before_(program.prefix(position)),
      tensors_(evaluate(before_, conventions).tensors) {
  Program alone{.names = program.names, .steps = {program.steps[position]}};
  alone = with_calls_inlined(std::move(alone));
  const Step& step = alone.steps[0];
  // Until the innermost function is reached, an argument goes by its position.
  std::vector<TensorId> positions(step.args.size());
  std::iota(positions.begin(), positions.end(), 0);
  for (const TensorId i : positions) given_[i] = step.args[i].tensor;
  descend(step, positions);
  take_example(example);
}

void OpenedTransform::descend(const Step& step, std::vector<TensorId> passed) {
  Nest::Level& level = *nest.levels.insert(
      nest.levels.begin(), {.op = step.op, .out_axis = step.out_axis, .hints = step.hints});
  for (std::size_t i = 0; i < step.in_axes.size(); ++i) {
    if (const auto axis = step.in_axes[i]) level.in_axes[passed[i]] = *axis;
  }
  if (is_derivative(step.op)) {
    level.wrt = passed[step.wrt];
    level.vector = passed.back();
  }
  const FunctionDef& function = *step.function;
  std::map<TensorId, TensorId> by_parameter;
  for (std::size_t i = 0; i < function.params.size(); ++i)
    by_parameter[function.params[i]] = passed[i];
  if (const Step* inner = only_transform(function)) {
    passed.clear();
    for (const Arg& arg : inner->args) passed.push_back(by_parameter.at(arg.tensor));
    descend(*inner, passed);
    return;
  }
  // The arguments keep their ids, and the function's own tensors come after them.
  nest.body.names.resize(given_.size());
  Step call{.function = step.function};
  for (const TensorId id : function.params) {
    call.args.push_back(Arg::of(by_parameter.at(id)));
    nest.body.inputs.push_back({by_parameter.at(id)});
  }
  nest.result = expand(call, [&](Step own) {
                  std::vector<TensorId> outs = own.outs();
                  std::ranges::generate(outs, [&] { return nest.body.new_tensor(); });
                  nest.body.steps.emplace_back(std::move(own)).set_outs(outs);
                  return outs;
                }).front();
}

void OpenedTransform::take_example(Index example) {
  for (const auto& [id, argument] : given_) {
    Tensor x = tensors_[argument];
    for (Nest::Level& level : std::views::reverse(nest.levels)) {
      if (!level.in_axes.contains(id)) continue;
      const Index given = level.in_axes[id], axis = given < 0 ? given + x.rank() : given;
      if (axis < 0 || axis >= x.rank() || x.shape[axis] == 0)
        throw Unspecified("there is no example");
      level.examples = x.shape[axis];
      x.offset += example % level.examples * x.strides[axis];
      x.shape.erase(x.shape.begin() + axis);
      x.strides.erase(x.strides.begin() + axis);
    }
    values_[id] = x.to_array();
  }
  for (Input& input : nest.body.inputs) input.data = values_[input.id];
}

Index OpenedTransform::examples() const {
  return std::max<Index>(1, std::ranges::max(nest.levels, {}, &Nest::Level::examples).examples);
}

TensorId OpenedTransform::argument_for(const NestOperand& operand, const Input* example,
                                       Program& program) const {
  const Tensor* old = given_.contains(operand.id) ? &tensors_[given_.at(operand.id)] : nullptr;
  const bool fits = old != nullptr && old->dtype == operand.dtype && old->shape == operand.shape;
  if (fits && (example == nullptr || is_same_array(example->data, values_.at(operand.id))))
    return given_.at(operand.id);
  Array data = plain_upstream({.dtype = operand.dtype, .shape = operand.shape});
  const Array* values = example != nullptr ? &example->data : nullptr;
  if (values == nullptr && old != nullptr && values_.at(operand.id).shape == operand.shape &&
      old->dtype == operand.dtype)
    data = values_.at(operand.id);
  if (values != nullptr) data = *values;
  for (std::size_t i = 0; values != nullptr && i < operand.mapped.size(); ++i) {
    const auto [axis, count] = operand.mapped[i];
    data = with_examples(data, axis, count);
  }
  const bool is_leaf =
      is_differentiated && is_float(operand.dtype) && (old == nullptr || old->has_gradient);
  return program.inputs.emplace_back(Input{program.new_tensor(), std::move(data), is_leaf}).id;
}

Program OpenedTransform::closed(const Nest& changed) const {
  Program program = before_;
  NestedStep nested = nested_step(changed, result_of(changed, *conventions_), program);
  for (const NestOperand& operand : nested.operands) {
    nested.step.args.push_back(
        Arg::of(argument_for(operand, changed.body.input(operand.id), program)));
  }
  nested.step.out = program.new_tensor();
  program.steps.push_back(std::move(nested.step));
  if (!is_differentiated) return program;
  return gradient_probe(
      program, program.steps.size() - 1,
      plain_upstream({.dtype = nested.result.dtype, .shape = nested.result.shape}),
      program.steps.back().out);
}

std::vector<Program> OpenedTransform::plain_programs() const {
  std::vector programs{nest.body};
  if (nest.body.steps.empty()) return {};
  const Tensor result = result_of(nest, *conventions_);
  const auto add_backward = [&](const auto& is_leaf, Array upstream_gradient) {
    Program body = nest.body;
    for (Input& input : body.inputs)
      input.requires_grad = is_float(input.data.dtype) && is_leaf(input.id);
    programs.push_back(
        gradient_probe(body, body.steps.size() - 1, std::move(upstream_gradient), nest.result));
  };
  for (const Nest::Level& level : nest.levels) {
    if (!is_derivative(level.op)) continue;
    const Array& upstream_gradient = values_.at(level.vector);
    const bool is_cotangent = is_reverse_mode(level.op) &&
                              upstream_gradient.shape == result.shape &&
                              upstream_gradient.dtype == result.dtype;
    add_backward([&](TensorId id) { return id == level.wrt; },
                 is_cotangent ? upstream_gradient : plain_upstream(result));
  }
  if (is_differentiated)
    add_backward([&](TensorId id) { return tensors_[given_.at(id)].has_gradient; },
                 plain_upstream(result));
  return programs;
}

std::vector<Nest> OpenedTransform::identities() const {
  constexpr std::size_t most_parameters = 3;
  std::vector<Nest> nests;
  Nest bare = nest;
  bare.body.steps.clear();
  for (std::size_t i = 0; i < std::min(bare.body.inputs.size(), most_parameters); ++i)
    nests.emplace_back(bare).result = bare.body.inputs[i].id;
  for (; !bare.levels.empty(); bare.levels.erase(bare.levels.begin())) {
    bare.result = bare.levels.front().wrt;
    if (bare.result == no_tensor || nest.body.input(bare.result) != nullptr) continue;
    bare.body.inputs = {{bare.result, values_.at(bare.result)}};
    nests.push_back(bare);
  }
  return nests;
}

std::vector<Program> OpenedTransform::peeled_programs() const {
  std::vector<Program> programs;
  for (Index i = std::ssize(nest.levels); i-- > 0 && nest.levels.size() > 1;) {
    Nest fewer = nest;
    fewer.levels.erase(fewer.levels.begin() + i);
    if_meaningful([&] { programs.push_back(closed(fewer)); });
  }
  return programs;
}

}  // namespace tensorcheck
