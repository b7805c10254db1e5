// The ops that lay their operands end to end. Rule J1.

#include <utility>

#include "reference/ops/entry.hpp"

namespace tensorcheck {
namespace {

Shape joined_shape(const Invocation& call, Index axis) {
  const Shape& first = call.operand().shape;
  Shape joined = first;
  for (const Tensor* operand : call.operands.subspan(1)) {
    Shape others = operand->shape;
    if (others.size() == first.size()) joined[axis] += std::exchange(others[axis], first[axis]);
    if (others == first) continue;
    throw Refusal(rule::join, format_list(first) + " and " + format_list(operand->shape) +
                                  " do not join on axis " + std::to_string(axis));
  }
  return joined;
}

Tensor concat(const Invocation& call) {
  const Arithmetic in = call.promoted(promote::common);
  // PyTorch passes over an operand of shape [0], whatever the others are.
  const auto is_bare = [](const Tensor* x) { return x->rank() == 1 && x->size() == 0; };
  const auto is_no_vector = [](const Tensor* x) { return x->rank() != 1; };
  const bool off_the_vector = call.step->axis != 0 && call.step->axis != -1;
  if (std::ranges::any_of(call.operands, is_bare) &&
      (off_the_vector || std::ranges::any_of(call.operands, is_no_vector)))
    throw Unspecified("an empty vector is joined to what it does not fit");

  const Index axis = resolve_axis(call.step->axis, call.operand().rank(), rule::bad_axes);
  Tensor result = Tensor::empty(in.dtype, joined_shape(call, axis));
  Tensor part = result;
  for (const Tensor* operand : call.operands) {
    part.shape = operand->shape;
    copy_into(part, as_operand(*operand, in));
    part.offset += part.shape[axis] * part.strides[axis];
  }
  return result;
}

/// Joins the operands, each with a new axis.
Tensor stack(const Invocation& call) {
  const Shape& shape = call.operand().shape;
  const Index axis = resolve_axis(call.step->axis, std::ssize(shape) + 1, rule::bad_axes);
  std::vector<Tensor> slabs;
  for (const Tensor* operand : call.operands) {
    if (operand->shape != shape)
      throw Refusal(rule::join,
                    format_list(shape) + " and " + format_list(operand->shape) + " do not stack");
    Tensor& slab = slabs.emplace_back(*operand);
    slab.shape.insert(slab.shape.begin() + axis, 1);
    slab.strides.insert(slab.strides.begin() + axis, 0);
  }
  std::vector<Tensor*> operands(slabs.size());
  std::ranges::transform(slabs, operands.begin(), [](Tensor& slab) { return &slab; });
  return concat({call.engine, call.step, operands, call.arithmetic, call.own});
}

Value stack_vjp(const Vjp& d) {
  std::vector<Subscript> at(resolve_axis(d.step->axis, d.g.rank(), rule::bad_axes));
  at.insert(at.end(), {Subscript::at(static_cast<Index>(d.wrt)), Subscript::ellipsis()});
  return subscript(d.g, at);
}

/// The part of the gradient that lies where the operand does.
Value concat_vjp(const Vjp& d) {
  const Index axis = resolve_axis(d.step->axis, d.g.rank(), rule::bad_axes);
  Index start = 0;
  for (const Value& earlier : std::span(d.x).first(d.wrt)) start += earlier.shape()[axis];
  std::vector<Subscript> at(axis);
  at.push_back(Subscript::slice(start, start + d.x[d.wrt].shape()[axis]));
  return subscript(d.g, at);
}

}  // namespace

void define_joins(OpTable& ops) {
  ops.define(
      Op::concat,
      {.operands = {tensors("parts")}, .attributes = {attribute::of(Role::joined_axis)}},
      Primitive{.family = Family::join, .kernel = concat, .vjp = concat_vjp, .linear = true});
  ops.define(Op::stack,
             {.operands = {tensors("parts")}, .attributes = {attribute::of(Role::new_axis)}},
             Primitive{.family = Family::join, .kernel = stack, .vjp = stack_vjp, .linear = true});
}

}  // namespace tensorcheck
