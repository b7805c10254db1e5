// The steps that the engine itself takes: those that ask for gradients, and calls.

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
}

}  // namespace tensorcheck
