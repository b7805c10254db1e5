#include "properties/shrink/order.hpp"

#include <cmath>

#include <tensorcheck/core/broadcast.hpp>

#include "adapters/protocol/messages.hpp"
#include "program/functions.hpp"
#include "properties/shrink/attributes.hpp"

namespace tensorcheck {
namespace {

/// 0, 1, 2, ... come before -1, -2, ..., and those before numbers with more digits to read.
Real value_rank(DType dtype, Real value) {
  constexpr Real band = 1e4;
  if (std::isnan(value)) return 40 * band;
  if (std::isinf(value)) return (39 * band) + (value < 0 ? 1 : 0);
  const Real size = std::abs(value);
  if (size < 100 && size == std::rint(size)) return (std::signbit(value) ? 100 : 0) + size;
  const auto digits = static_cast<Real>(format_value(dtype, size).size());
  return (digits * band) + (std::signbit(value) ? band / 2 : 0) + std::abs(std::log2(size));
}

Real quick_rank(Real value) { return std::isnan(value) ? infinity : std::abs(value); }

Index dtype_cost(DType dtype) {
  return std::ranges::find(dtypes_by_simplicity, dtype) - dtypes_by_simplicity.begin();
}

/// Two short operands that broadcast to a long result are no simpler than a long one. If they
/// counted as simpler, a fault of length would shrink to look like one of broadcasting.
Index broadcast_size(const Program& program) {
  if (program.inputs.size() != 2) return 0;
  const Shape &a = program.inputs[0].data.shape, &b = program.inputs[1].data.shape;
  const Index size = element_count(try_broadcast(a, b).value_or(Shape()));
  return size > std::max({Index{8}, element_count(a), element_count(b)}) ? size : 0;
}

/// Also those that calls take, with how deep they lie. A kernel is one step.
void for_each_step(const Program& program, Index depth,
                   const std::function<void(const Step&, Index)>& visit) {
  for (const Step& step : program.steps) {
    visit(step, depth);
    if (step.function && !calls_kernel(step)) for_each_step(step.function->body, depth + 1, visit);
  }
}

Complexity measure(const Program& program) {
  Complexity result;
  Index elements = 0, ranks = 0, extents = 0, dtypes = 0, keys = 0, ops = 0;
  for (const Input& input : program.inputs) {
    // A fault that shows on an empty tensor looks like a quirk, so four elements are simpler.
    elements += input.data.values.empty() ? 9 : 2 * std::ssize(input.data.values);
    ranks += std::ssize(input.data.shape);
    for (const Index extent : input.data.shape) extents += extent == 0 ? 2 : extent;
    dtypes += dtype_cost(input.data.dtype);
    keys += (input.requires_grad ? 1 : 0) + std::ssize(input.hints);
    const bool few = input.data.values.size() <= 256;
    result.values.reserve(result.values.size() + (few ? 0 : input.data.values.size()));
    for (const Real value : input.data.values)
      result.values.push_back(few ? value_rank(input.data.dtype, value) : quick_rank(value));
  }
  Index steps = 0;
  for_each_step(program, 0, [&](const Step& step, Index depth) {
    ++steps;
    keys += cost_of_attributes(step) + (step.lazy ? 1 : 0) + std::ssize(step.hints) +
            std::ssize(step.args) + depth + std::ssize(step.more_outs);
    dtypes += dtype_cost(step.dtype);
    ops += static_cast<Index>(step.op);
    for (const Arg& arg : step.args) {
      if (arg.is_scalar())
        result.values.push_back(value_rank(arg.scalar_dtype(), arg.scalar) +
                                (arg.is_float ? 0.5L : 0));
    }
  });
  result.structure = {steps,
                      elements + (2 * broadcast_size(program)),
                      std::ssize(program.inputs),
                      ranks,
                      extents,
                      dtypes,
                      ops,
                      keys};
  for (const Input& input : program.inputs)
    result.structure.insert(result.structure.end(), input.data.shape.begin(),
                            input.data.shape.end());
  return result;
}

Complexity measure(const Training& training) {
  Complexity result;
  const auto add = [&](double value) {
    result.values.push_back(value_rank(DType::float64, value));
  };
  for (const double each : {training.optimizer.lr, training.optimizer.momentum,
                            training.optimizer.weight_decay, training.optimizer.lr_decay,
                            training.clip_norm.value_or(0), training.loss_scale.value_or(0)}) {
    add(each);
  }
  std::ranges::for_each(training.weights, add);
  Index rows = 0, masked = 0;
  for (const MicroBatch& batch : training.micro_batches) {
    rows += std::ssize(batch);
    masked += std::ssize(batch) - counted_items(batch);
    for (const Row& row : batch) {
      std::ranges::for_each(row.x, add);
      add(row.y);
    }
  }
  result.structure = {(tags_of(training) & training_options).size(),
                      std::ssize(training.micro_batches),
                      rows,
                      training.parameter_count(),
                      training.window,
                      training.epochs,
                      training.ranks,
                      masked,
                      dtype_cost(training.dtype)};
  return result;
}

}  // namespace

Complexity complexity_of(const Case& content) {
  Complexity result = std::visit([](const auto& each) { return measure(each); }, content);
  result.text = protocol::encode_run(content, true);
  return result;
}

Program canonical(const Program& program) {
  Program result{.steps = program.steps};
  std::vector<TensorId> renamed(program.names.size(), no_tensor);
  const auto rename = [&](TensorId id) {
    return renamed[id] = result.new_tensor(short_name(result.names.size()));
  };
  const std::vector<const Input*> inputs = inputs_by_id(program);
  const auto keep_input = [&](TensorId id) {
    const Input* input = id == no_tensor || renamed[id] != no_tensor ? nullptr : inputs[id];
    if (input != nullptr) result.inputs.emplace_back(*input).id = rename(id);
  };
  for (const Step& step : program.steps) {
    for (const Arg& arg : step.args) keep_input(arg.tensor);
  }
  for (const Input& input : program.inputs) {
    if (program.steps.empty()) keep_input(input.id);
  }
  for (Step& step : result.steps) {
    for (Arg& arg : step.args) {
      // A tensor that nothing defines gets a name too, and is left for `validate` to find.
      if (!arg.is_scalar())
        arg.tensor = renamed[arg.tensor] == no_tensor ? rename(arg.tensor) : renamed[arg.tensor];
    }
    std::vector<TensorId> outs = step.outs();
    std::ranges::transform(outs, outs.begin(), rename);
    step.set_outs(outs);
  }
  return result;
}

}  // namespace tensorcheck
