// The steps that ask for gradients. reference/autograd takes them.

#include "reference/ops/entry.hpp"

namespace tensorcheck {

void define_autograd(OpTable& ops) {
  const Primitive by_the_engine{.family = Family::autograd};
  const Operand seed{.name = "seed", .count = Operand::Count::optional};
  ops.define({.name = "backward", .operands = {tensor("output"), seed}, .has_result = false},
             by_the_engine);
  ops.define({.name = "grad", .operands = {tensor("leaf")}}, by_the_engine);
  ops.define({.name = "zero_grad", .operands = {tensor("leaf")}, .has_result = false},
             by_the_engine);
}

}  // namespace tensorcheck
