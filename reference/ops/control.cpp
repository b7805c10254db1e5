// The steps that the engine itself takes: those that ask for gradients, calls and transforms.

#include "reference/ops/entry.hpp"

namespace tensorcheck {

void define_control(OpTable& ops) {
  const Primitive by_the_engine{.family = Family::autograd};
  const Operand seed{.name = "seed", .count = Operand::Count::optional};
  ops.define({.name = "backward", .operands = {tensor("output"), seed}, .has_result = false},
             by_the_engine);
  ops.define({.name = "grad", .operands = {tensor("leaf")}}, by_the_engine);
  ops.define({.name = "zero_grad", .operands = {tensor("leaf")}, .has_result = false},
             by_the_engine);
  ops.define({.name = "call", .operands = {tensors("arguments")}},
             Primitive{.family = Family::call});

  const Primitive transform{.family = Family::transform};
  for (const auto& [name, last] : {std::pair("vjp", "cotangent"), std::pair("jvp", "tangent")}) {
    ops.define({.name = name,
                .operands = {tensor("argument"), tensors(last)},
                .attributes = {Attribute::wrt}},
               transform);
  }
  ops.define({.name = "vmap",
              .operands = {tensors("arguments")},
              .attributes = {Attribute::in_axes, Attribute::out_axis}},
             transform);
}

}  // namespace tensorcheck
