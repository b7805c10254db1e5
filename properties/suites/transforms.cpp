#include "properties/generate/transforms.hpp"

#include "properties/suites/suites.hpp"

namespace tensorcheck {
namespace {

using Transforms = std::vector<Op>;

/// The half types are for one transform of one step: past that, their radii decide little.
constexpr DTypeSet wide_floats = float_dtypes - half_dtypes;

Shape shape_of_example(Draft& draft) {
  Dice& dice = draft.dice();
  if (dice.chance(0.15)) return draft.shapes().small();
  Shape shape(dice.weighted({1, 5, 6, 2}));
  for (Index& extent : shape)
    extent = dice.weighted({0, 2, 5, 5, shape.size() < 3 ? 2 : 0, shape.size() < 2 ? 2 : 0});
  return shape;
}

/// The usual formulas divide by each factor, and have special cases for one zero and for several.
Value product_with_zeros(Draft& draft, DTypeSet dtypes) {
  const Op op = draft.pick_op(OpSet{Op::prod, Op::cumulative_prod}, dtypes);
  Shape shape = shape_of_example(draft);
  if (shape.empty()) shape = {3};
  return step_on(draft, op, draft.operand_with(draft.pick_dtype(op, dtypes), shape, [&] {
    return draft.value_dice().pick<Real>({0, 0, 1, 2, -1, -2, 0.5, 3});
  }));
}

Value one_step(Draft& draft, DTypeSet dtypes) {
  draft.odds.reuse = 0.15;
  if (draft.dice().chance(0.04)) return product_with_zeros(draft, dtypes);
  if (draft.dice().chance(0.2)) {
    draft.odds.tied = 1;
    draft.regime = Regime::exact;
    return one_of(draft, kinked_ops(), shape_of_example(draft), dtypes);
  }
  if (dtypes == float_dtypes && draft.dice().chance(0.1)) draft.odds.mixed = 0.7;
  return one_of(draft, differentiable_ops | every::selection, shape_of_example(draft), dtypes);
}

/// One that an optimiser would drop.
Value idle_step(Draft& draft, const Value& x) {
  switch (draft.dice().below(draft.can().host_scalars ? 6 : 3)) {
    case 0: return draft.take({.op = Op::reshape, .shape = x.shape()}, {x});
    case 1: return draft.take({.op = Op::broadcast_to, .shape = x.shape()}, {x});
    case 2: return draft.take({.op = Op::astype, .dtype = x.dtype()}, {x});
    case 3: return draft.take({.op = Op::add}, {x, 0});
    case 4: return draft.take({.op = Op::subtract}, {x, 0});
    default: return draft.take({.op = Op::multiply}, {x, 1});
  }
}

Value squared(Draft& draft, const Value& x) { return draft.take({.op = Op::multiply}, {x, x}); }

Value more_steps(Draft& draft, Value x, Index most) {
  draft.odds.reuse = 0.6;
  for (Index left = draft.dice().between(1, most); left > 0; --left) {
    const Index kind = draft.dice().weighted({4, 8, 3, 2, 1});
    if (kind == 2) x = idle_step(draft, x);
    if (kind == 3) x = squared(draft, x);
    if (kind == 4) grow(draft, {Op::detach}, x);
    if (kind <= 1)
      x = grow(draft, kind == 0 ? linear_ops : differentiable_ops | every::selection, x);
  }
  return x;
}

/// Several steps from one input, so that more than one operand of a step has a derivative.
Value graph(Draft& draft) {
  if (draft.can().writes_in_transforms && draft.dice().chance(0.25)) return through_writes(draft);
  const DType dtype = draft.pick_dtype(Op::multiply, wide_floats);
  const Domain domain = draft.dice().pick({Domain::factor, Domain::positive, Domain::moderate});
  return more_steps(draft, draft.input(dtype, shape_of_example(draft), domain), 4);
}

Value any_body(Draft& draft) {
  return draft.dice().chance(0.65) ? one_step(draft, float_dtypes) : graph(draft);
}

/// One op on one tensor twice, and then on two tensors: a rule that is traced for the first use
/// must not serve the second.
Value repeated_op(Draft& draft) {
  const Op op = draft.pick_op(OpSet{Op::multiply, Op::add, Op::subtract, Op::divide}, wide_floats);
  const DType dtype = draft.pick_dtype(op, wide_floats);
  const Value x = idle_step(draft, draft.input(dtype, shape_of_example(draft), Domain::factor));
  return draft.take({.op = op}, {draft.take({.op = op}, {x, x}), x});
}

/// A square after the step makes its cotangent vary, and the second derivative of a linear op
/// count.
Value curved_body(Draft& draft) {
  if (draft.dice().chance(0.06)) return repeated_op(draft);
  if (draft.dice().chance(0.3)) return graph(draft);
  const Value y = one_step(draft, wide_floats);
  return draft.dice().chance(0.5) ? squared(draft, y) : y;
}

Op any_derivative(Draft& draft) { return draft.pick_op(OpSet{Op::vjp, Op::jvp}); }
Op any_transform(Draft& draft) { return draft.pick_op(every::transform); }

void reverse(Draft& draft) { transformed(draft, {Op::vjp}, any_body); }
void forward(Draft& draft) { transformed(draft, {Op::jvp}, any_body); }

void second_order(Draft& draft) {
  const Op inner = any_derivative(draft);
  transformed(draft, {inner, any_derivative(draft)}, curved_body);
}

void mapped(Draft& draft) {
  const Transforms levels(draft.dice().chance(0.15) ? 2 : 1, Op::vmap);
  transformed(draft, levels, [](Draft& body) {
    if (body.dice().chance(0.2)) return graph(body);
    const OpSet ops = body.dice().chance(0.15) ? every::gather : every::computation | every::view;
    return one_of(body, ops, shape_of_example(body));
  });
}

/// As for per-example gradients and Jacobians, and the derivatives of a mapped function.
void mapped_derivatives(Draft& draft) {
  Transforms levels{any_derivative(draft), Op::vmap};
  if (draft.dice().chance(0.35)) std::ranges::reverse(levels);
  if (draft.dice().chance(0.1)) levels.push_back(any_transform(draft));
  transformed(draft, levels, curved_body);
}

/// Steps stand between the transforms, as in a gradient penalty or a Hessian-vector product.
void programs(Draft& draft) {
  transformed(draft, {any_transform(draft)}, [](Draft& body) {
    return more_steps(body, transformed(body, {any_transform(body)}, curved_body), 2);
  });
}

void under_backward(Draft& draft) {
  if (!draft.can().has_autograd()) throw Unsupported("it has no backward");
  draft.odds.leaf = 0.7;
  draft.regime = std::min(draft.regime, Regime::bounded);
  differentiate(draft, transformed(draft, {any_transform(draft)}, curved_body));
}

// clang-format off
constexpr auto properties = std::to_array<Property>({
    {"transforms/vjp", "reverse mode of a function, with any cotangent", longer_cases / 2, reverse},
    {"transforms/jvp", "forward mode, where some operands are constant", longer_cases, forward},
    {"transforms/second-order", "vjp and jvp of each other, and of themselves", longer_cases / 2, second_order},
    {"transforms/vmap", "any axes, operands that are not mapped, and mapped indices", longer_cases, mapped},
    {"transforms/vmap-mixed", "vmap of a derivative, and a derivative of vmap", longer_cases / 2, mapped_derivatives},
    {"transforms/programs", "further steps between two transforms", longer_cases / 8, programs},
    {"transforms/backward", "backward through a transform", longer_cases / 4, under_backward},
});
// clang-format on

}  // namespace

std::span<const Property> transforms_suite() { return properties; }

}  // namespace tensorcheck
