// Calls of functions. Rule F1.

#include <numeric>

#include "program/functions.hpp"
#include "program/history.hpp"
#include "program/steps.hpp"
#include "reference/autograd/tape.hpp"
#include "reference/engine/regrouping.hpp"
#include "reference/engine/scope.hpp"
#include "reference/engine/transforms.hpp"

namespace tensorcheck {
namespace {

/// Whether a later step of the call's function takes what this one gives, or what it writes to.
bool feeds_a_later_step(const Step& call, std::size_t position, const Engine& engine) {
  const FunctionDef& function = *call.function;
  const Step& step = function.body.steps[position];
  // Two parameters may be one tensor.
  const auto owner = [&](TensorId id) {
    const TensorId base = base_of(function.body, id);
    const auto place = std::ranges::find(function.params, base) - function.params.begin();
    const bool is_passed = place < std::ssize(function.params);
    return is_passed ? std::pair(no_tensor, engine.tensor(call.args[place].tensor).storage.get())
                     : std::pair(base, static_cast<Storage*>(nullptr));
  };
  const auto is_fed = [&](const Arg& arg) {
    if (arg.is_scalar()) return false;
    return is_write(step) ? owner(arg.tensor) == owner(step.args[0].tensor)
                          : step.defines(arg.tensor);
  };
  return std::ranges::any_of(
      std::span(function.body.steps).subspan(position + 1),
      [&](const Step& later) { return std::ranges::any_of(later.args, is_fed); });
}

/// The shape that all operands broadcast to, if the function is elementwise and its result has it
/// too.
std::optional<Shape> elementwise_shape(const Engine& engine, const Step& call) {
  const FunctionDef& function = *call.function;
  std::vector<std::optional<Shape>> shapes(function.body.names.size());
  const auto widen = [](std::optional<Shape>& shape, const std::optional<Shape>& other) {
    shape = shape && other ? try_broadcast(*shape, *other) : std::nullopt;
  };
  std::optional<Shape> common = Shape();
  for (std::size_t i = 0; i < call.args.size(); ++i) {
    const Tensor& operand = engine.tensor(call.args[i].tensor);
    // Beside another dtype, the rank of an operand may decide the promotion.
    if (operand.dtype != engine.tensor(call.args[0].tensor).dtype) return std::nullopt;
    widen(common, shapes[function.params[i]] = operand.shape);
  }
  for (const Step& step : function.body.steps) {
    if (family_of(step.op) != Family::elementwise) return std::nullopt;
    shapes[step.out] = Shape();
    for (const Arg& arg : step.args)
      widen(shapes[step.out], arg.is_scalar() ? Shape() : shapes[arg.tensor]);
  }
  const auto is_common = [&](TensorId id) { return shapes[id] == common; };
  return std::ranges::all_of(function.returns, is_common) ? common : std::nullopt;
}

/// The call, on views of its operands. A fused backward adds up an operand's uses in its own way,
/// and if it is elementwise, sums over the broadcast axes last. So does the VJP through these.
Step with_own_operands(Engine& engine, Step call) {
  if (writes(*call.function)) return call;
  const std::optional<Shape> expanded = elementwise_shape(engine, call);
  for (Arg& arg : call.args) {
    if (!engine.requires_grad(arg.tensor)) continue;
    const Shape& shape = engine.tensor(arg.tensor).shape;
    arg = tensorcheck::call(steps::broadcast(expanded.value_or(shape)), {Value(engine, arg.tensor)})
              .arg;
  }
  return call;
}

/// A step that was traced from a user's formula has a hint that says where it was written.
std::string with_source(const std::exception& cause, const Step& step) {
  const auto source = step.hints.find("source");
  return cause.what() + (source == step.hints.end() ? "" : ", at " + source->second);
}

}  // namespace

std::vector<TensorId> Engine::take_inside(Step step) {
  if (step.lazy && !transforms_.empty()) throw Unspecified("a step inside a transform is lazy");
  std::vector<TensorId> outs = step.outs();
  const bool is_intercepted =
      options_.inside && !transforms_.empty() && !mode_.within.contains(Within::kernel);
  if (is_intercepted) {
    for (TensorId& id : outs) id = hold({}).arg.tensor;
    step.set_outs(outs);
    options_.inside(*this, step);
    return outs;
  }
  step.set_outs({});
  if (is_call(step)) return take_call(step);
  std::iota(outs.begin(), outs.end(), take(step).arg.tensor);
  return outs;
}

std::vector<TensorId> Engine::take_body(const Step& call) {
  const bool may_fuse = calls_plain_function(call);
  const auto is_compiled = [](const Step* transform) {
    return transform->hints.contains("compile");
  };
  Mode mode = mode_;
  mode.within = mode.within - Surroundings{Within::compiled};
  mode.within.insert_if(may_fuse || std::ranges::any_of(transforms_, is_compiled),
                        Within::compiled);
  Regrouping regrouping(*this, transformer_ != nullptr ? &transformer_->path_error : nullptr);
  std::size_t taken = 0;
  bool has_written = false;
  try {
    return expand(call, [&](const Step& step) {
      if (is_backward(step)) throw Unspecified("backward is called inside a function");
      Mode own = mode;
      own.within.insert_if(may_fuse && feeds_a_later_step(call, taken, *this), Within::fusion);
      ++taken;
      const Scope scope(*this, own, Scope::Tensors::kept);
      regrouping.before(step);
      std::vector<TensorId> results;
      try {
        results = take_inside(step);
      } catch (const Unspecified& cause) {
        throw Unspecified(with_source(cause, step));
      } catch (const Refusal& cause) {
        throw Refusal(cause.rule, with_source(cause, step));
      }
      regrouping.after(step, results.empty() ? no_tensor : results.front());
      has_written = has_written || is_write(step) || (step.function && writes(*step.function));
      return results;
    });
  } catch (const Refusal& refusal) {
    if (!has_written) throw;
    throw Unspecified(std::string("a function has written, and then stops: ") + refusal.what());
  }
}

std::vector<TensorId> Engine::take_call(const Step& step) {
  const FunctionDef& function = *step.function;
  const bool tracked =
      std::ranges::any_of(step.args, [&](const Arg& arg) { return requires_grad(arg.tensor); });
  Mode inside = mode_;
  // A composed gradient needs the function's intermediates, so its steps go beside the call.
  if (!composes() || !tracked) inside.recorder = nullptr;
  inside.within.insert_if(function.kernel, Within::kernel);
  inside.within.insert_if(function.kernel || step.lazy, Within::open_formula);
  if (inside.recorder != nullptr && writes(function))
    throw Unspecified("a gradient is composed through a call that writes");

  const auto first_inside = static_cast<TensorId>(tensors_.size());
  std::vector<TensorId> returned;
  {
    const Scope body(*this, inside, Scope::Tensors::kept);
    returned = take_body(function.kernel && tracked && !composes() ? with_own_operands(*this, step)
                                                                   : step);
  }
  if (inside.recorder == nullptr) hide_from(first_inside);

  std::vector<TensorId> outs = step.outs();
  outs.resize(returned.size(), no_tensor);
  for (std::size_t i = 0; i < outs.size(); ++i) {
    outs[i] = store(outs[i], tensors_[returned[i]]);
    if (mode_.tape != nullptr) mode_.tape->note_alias(returned[i], outs[i]);
    tensors_[outs[i]].is_lazy = step.lazy;
  }
  Step whole = step;
  whole.lazy = step.lazy && inside.recorder == nullptr;
  record(whole, outs);
  return outs;
}

}  // namespace tensorcheck
