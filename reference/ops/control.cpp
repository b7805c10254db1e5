// The steps that the engine itself takes: those that ask for gradients, calls and transforms.

#include "reference/ops/entry.hpp"

namespace tensorcheck {
namespace {

Schema derivative(std::string_view last) {
  return {.operands = {tensor("argument"), tensors(last)},
          .attributes = {attribute::integer("wrt", 0).with_role(Role::of_function)}};
}

}  // namespace

// clang-format off
void define_control(OpTable& ops) {
  const Primitive autograd{.family = Family::autograd}, transform{.family = Family::transform};
  const Operand upstream{.name = "upstream", .count = Operand::Count::optional};

  ops.define(Op::backward,  {.operands = {tensor("output"), upstream}, .results = 0}, autograd);
  ops.define(Op::grad,      {.operands = {tensor("leaf")}}, autograd);
  ops.define(Op::zero_grad, {.operands = {tensor("leaf")}, .results = 0}, autograd);
  ops.define(Op::call,      {.operands = {tensors("arguments")}}, Primitive{.family = Family::call});

  ops.define(Op::vjp, derivative("cotangent"), transform, {.rule = rule::reverse_mode});
  ops.define(Op::jvp, derivative("tangent"),   transform, {.rule = rule::forward_mode});
  ops.define(Op::vmap, {.operands = {tensors("arguments")},
                        .attributes = {attribute::list("in_axes", {}).with_role(Role::of_function),
                                       attribute::integer("out_axis", 0).with_role(Role::of_function)}},
             transform, {.rule = rule::mapping});
}
// clang-format on

}  // namespace tensorcheck
