// The writes.

#include "reference/ops/entry.hpp"

namespace tensorcheck {
namespace {

Schema update(std::string_view name, std::string_view symbol, Domain domain = Domain::any) {
  return {.name = name,
          .symbol = symbol,
          .operands = {tensor("destination"), tensor_or_scalar("source", domain)},
          .dtypes = numeric_dtypes};
}

}  // namespace

void define_writes(OpTable& ops) {
  ops.define({"assign", "=", {tensor("destination"), tensor_or_scalar("source")}}, Write{});
  ops.define(update("add_assign", "+="), Write{Op::add, promote::arithmetic});
  ops.define(update("subtract_assign", "-="), Write{Op::subtract, promote::difference});
  ops.define(update("multiply_assign", "*="), Write{Op::multiply, promote::arithmetic});
  ops.define(update("divide_assign", "/=", Domain::divisor), Write{Op::divide, promote::quotient});
}

}  // namespace tensorcheck
