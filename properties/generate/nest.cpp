#include "properties/generate/nest.hpp"

#include <ranges>
#include <set>
#include <utility>

#include <tensorcheck/core/rules.hpp>

namespace tensorcheck {
namespace {

/// The nearest axis that there is, once one has been added to so many.
Index fitted_axis(Index axis, const Shape& shape) {
  return std::clamp(axis, -std::ssize(shape) - 1, std::ssize(shape));
}

/// Gives the axis counted from the front.
Index insert_axis(Shape& shape, Index axis, Index extent) {
  axis += axis < 0 ? std::ssize(shape) + 1 : 0;
  shape.insert(shape.begin() + axis, extent);
  return axis;
}

/// Goes from the function outwards, one level at a time.
class Wrapper {
 public:
  Wrapper(const Nest& nest, const Tensor& result, const Program& caller)
      : nested_{.result = {no_tensor, result.dtype, result.shape}} {
    for (const Program* program : {&caller, &nest.body}) {
      for (const FunctionRef& each : functions_of(*program)) taken_.insert(each->name);
    }
    FunctionDef function{.body = {.names = nest.body.names, .steps = nest.body.steps},
                         .returns = {nest.result}};
    for (const Input& input : nest.body.inputs) {
      function.params.push_back(input.id);
      nested_.operands.push_back({input.id, input.data.dtype, input.data.shape});
    }
    name_tensors(function);
    innermost_ = named(std::move(function));
  }

  void add(const Nest::Level& level) {
    const FunctionRef function = nested_.step.function ? around_the_step() : innermost_;
    nested_.step = {.op = level.op, .hints = level.hints, .function = function};
    if (is_derivative(level.op)) {
      add_vector(level);
    } else {
      add_examples(level);
    }
  }

  NestedStep finish() && { return std::move(nested_); }

 private:
  static void name_tensors(FunctionDef& function) {
    std::vector<TensorId> ids = function.params;
    for (const Step& step : function.body.steps)
      std::ranges::copy(step.outs(), std::back_inserter(ids));
    std::ranges::fill(function.body.names, "");
    for (Index number = 0; const TensorId id : ids)
      function.body.names[id] = "x" + std::to_string(number++);
  }

  FunctionRef named(FunctionDef function) {
    for (std::size_t number = 0; function.name.empty(); ++number) {
      const std::string name = "f" + (number == 0 ? "" : std::to_string(number + 1));
      if (taken_.insert(name).second) function.name = name;
    }
    return std::make_shared<const FunctionDef>(std::move(function));
  }

  FunctionRef around_the_step() {
    FunctionDef function;
    Step& step = function.body.steps.emplace_back(nested_.step);
    while (step.args.size() < nested_.operands.size())
      step.args.push_back(Arg::of(function.params.emplace_back(function.body.new_tensor())));
    function.returns = {step.out = function.body.new_tensor()};
    name_tensors(function);
    return named(std::move(function));
  }

  void add_vector(const Nest::Level& level) {
    std::vector<NestOperand>& operands = nested_.operands;
    auto wrt = std::ranges::find(operands, level.wrt, &NestOperand::id);
    if (wrt == operands.end()) wrt = std::ranges::find_if(operands, is_float, &NestOperand::dtype);
    if (wrt == operands.end()) throw Unspecified("the function has no float to differentiate by");
    nested_.step.wrt = wrt - operands.begin();
    // A cotangent has the shape and dtype of the result, and its vjp those of the parameter. For a
    // tangent it is the reverse.
    const NestOperand vector =
        name_of(level.op) == "vjp" ? std::exchange(nested_.result, *wrt) : *wrt;
    operands.push_back({level.vector, vector.dtype, vector.shape});
  }

  void add_examples(const Nest::Level& level) {
    const auto is_mapped = [&](const NestOperand& each) { return level.in_axes.contains(each.id); };
    const bool maps_none = std::ranges::none_of(nested_.operands, is_mapped);
    for (NestOperand& each : nested_.operands) {
      std::optional<Index> axis;
      if (is_mapped(each)) axis = fitted_axis(level.in_axes.at(each.id), each.shape);
      if (maps_none && nested_.step.in_axes.empty()) axis = 0;
      if (axis)
        each.mapped.emplace_back(insert_axis(each.shape, *axis, level.examples), level.examples);
      nested_.step.in_axes.push_back(axis);
    }
    nested_.step.out_axis = fitted_axis(level.out_axis, nested_.result.shape);
    insert_axis(nested_.result.shape, nested_.step.out_axis, level.examples);
  }

  NestedStep nested_;
  FunctionRef innermost_;
  std::set<std::string> taken_;
};

}  // namespace

NestedStep nested_step(const Nest& nest, const Tensor& result, const Program& caller) {
  Wrapper wrapper(nest, result, caller);
  for (const Nest::Level& level : nest.levels) wrapper.add(level);
  return std::move(wrapper).finish();
}

Nest pruned(Nest nest) {
  std::set needed{nest.result};
  std::vector<Step> kept;
  for (Step& step : std::views::reverse(nest.body.steps)) {
    const auto is_needed = [&](TensorId id) { return needed.contains(id); };
    if (!is_write(step) && std::ranges::none_of(step.outs(), is_needed)) continue;
    for (const Arg& arg : step.args) needed.insert(arg.tensor);
    kept.insert(kept.begin(), std::move(step));
  }
  nest.body.steps = std::move(kept);
  for (const Nest::Level& level : nest.levels) needed.insert(level.wrt);
  std::erase_if(nest.body.inputs, [&](const Input& input) { return !needed.contains(input.id); });
  return nest;
}

}  // namespace tensorcheck
