// The few steps from which blaming, shrinking and the sweep make programs of their own.
#pragma once

#include "program/schema.hpp"

namespace tensorcheck {

/// The result of `copy` that stands where `id` does among those of `original`.
inline TensorId result_like(const Step& copy, const Step& original, TensorId id) {
  if (id == original.out) return copy.out;
  return copy.more_outs.at(std::ranges::find(original.more_outs, id) - original.more_outs.begin());
}

/// Makes new tensors of the program the step's results.
inline void name_results(Program& program, Step& step) {
  std::vector<TensorId> outs(schema_of(step.op).results);
  for (TensorId& id : outs) id = program.new_tensor();
  step.set_outs(outs);
}

inline bool has_backward(const Program& program) { return program.uses({Op::backward}); }
inline bool has_call(const Program& program) { return program.uses({Op::call}); }

namespace steps {

/// Among the transforms around a step, it stands for a gradient that is taken through them.
inline constexpr Op gradient = Op::backward;

inline Step backward(TensorId output, TensorId upstream) {
  return {.op = Op::backward, .args = {Arg::of(output), Arg::of(upstream)}};
}
inline Step grad(TensorId out, TensorId leaf) {
  return {.op = Op::grad, .out = out, .args = {Arg::of(leaf)}};
}
inline Step copy(TensorId out, TensorId x) {
  return {.op = Op::copy, .out = out, .args = {Arg::of(x)}};
}
inline Step square(TensorId out, TensorId x) {
  return {.op = Op::multiply, .out = out, .args = {Arg::of(x), Arg::of(x)}};
}
inline Step fill_with_ones(TensorId x) {
  return {.op = Op::assign, .args = {Arg::of(x), Arg::integer(1)}};
}

/// The write that stores its source as it is, with a key if this one has one.
inline Op assignment_like(Op write) {
  return schema_of(write).written_as ? Op::assign_at : Op::assign;
}

// Views, which have no operand yet.
inline Step index(std::vector<Subscript> at) { return {.op = Op::index, .at = std::move(at)}; }
inline Step permute(Axes axes) { return {.op = Op::permute_dims, .axes = std::move(axes)}; }
inline Step broadcast(Shape shape) { return {.op = Op::broadcast_to, .shape = std::move(shape)}; }

}  // namespace steps

}  // namespace tensorcheck
