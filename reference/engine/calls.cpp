// Calls of functions. Rule F1.

#include "program/functions.hpp"
#include "program/history.hpp"
#include "reference/autograd/tape.hpp"
#include "reference/engine/chains.hpp"
#include "reference/engine/fusion.hpp"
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

/// A step that was traced from a user's formula has a hint that says where it was written.
std::string with_source(const std::exception& cause, const Step& step) {
  const auto source = step.hints.find("source");
  return cause.what() + (source == step.hints.end() ? "" : ", at " + source->second);
}

}  // namespace

std::vector<TensorId> Engine::take_inside(Step step) {
  if (step.lazy && !transforms_.empty()) throw Unspecified("a step inside a transform is lazy");
  std::vector<TensorId> outs = step.outs();
  const bool is_intercepted = options_.inside && !transforms_.empty() && !mode_.in_kernel;
  for (TensorId& id : outs) id = is_intercepted ? hold({}).arg.tensor : no_tensor;
  step.set_outs(is_intercepted ? outs : std::vector<TensorId>());
  if (is_intercepted) {
    options_.inside(*this, step);
  } else {
    outs = is_call(step) ? take_call(step) : std::vector{take(step).arg.tensor};
  }
  if (!transforms_.empty() && !is_call(step))
    path_error_ += path_error_of(*this, step, outs.empty() ? no_tensor : outs.front());
  return outs;
}

std::vector<TensorId> Engine::take_body(const Step& call) {
  const bool may_fuse = calls_plain_function(call);
  const auto is_compiled = [](const Step* transform) {
    return transform->hints.contains("compile");
  };
  const bool reassociates = conventions_->reassociation == Reassociation::allowed &&
                            (may_fuse || std::ranges::any_of(transforms_, is_compiled));
  std::size_t taken = 0;
  bool has_written = false;
  RunningSums sums;
  Chains chains;
  try {
    return expand(call, [&](const Step& step) {
      if (step.op == Op::backward) throw Unspecified("backward is called inside a function");
      Mode own = mode_;
      own.fused = mode_.fused || (may_fuse && feeds_a_later_step(call, taken, *this));
      ++taken;
      const Scope fusion(*this, own, Scope::Tensors::kept);
      if (reassociates && is_write(step)) chains.before_write(step, *this);
      std::vector<TensorId> results;
      try {
        results = take_inside(step);
      } catch (const Unspecified& cause) {
        throw Unspecified(with_source(cause, step));
      } catch (const Refusal& cause) {
        throw Refusal(cause.rule, with_source(cause, step));
      }
      if ((mode_.in_kernel || reassociates) && !results.empty())
        sums.note(step, {*this, results.front()});
      if (reassociates) chains.note(step, {*this, results.empty() ? no_tensor : results.front()});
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
  inside.recorded = mode_.recorded && composes() && tracked;
  inside.in_kernel = mode_.in_kernel || function.kernel;
  inside.conservative = mode_.conservative || inside.in_kernel || step.lazy;
  if (inside.recorded && writes(function))
    throw Unspecified("a gradient is composed through a call that writes");

  const auto first_inside = static_cast<TensorId>(tensors_.size());
  std::vector<TensorId> returned;
  {
    const Scope body(*this, inside, Scope::Tensors::kept);
    returned = take_body(function.kernel && tracked && !composes() ? with_own_operands(*this, step)
                                                                   : step);
  }
  if (!inside.recorded) hide_from(first_inside);

  std::vector<TensorId> outs = step.outs();
  outs.resize(returned.size(), no_tensor);
  for (std::size_t i = 0; i < outs.size(); ++i) {
    outs[i] = store(outs[i], tensors_[returned[i]]);
    if (mode_.tape != nullptr)
      mode_.tape->note({.op = Op::copy, .args = {Arg::of(returned[i])}}, outs[i]);
    tensors_[outs[i]].is_lazy = step.lazy;
  }
  if (mode_.recorded) {
    Step& recorded = transcript_.steps.emplace_back(step);
    recorded.set_outs(outs);
    recorded.lazy = step.lazy && !inside.recorded;
  }
  return outs;
}

}  // namespace tensorcheck
