// The writes.

#include "reference/ops/forms/write.hpp"

namespace tensorcheck {
namespace {

Schema update(std::string_view symbol, Domain domain = Domain::any,
              DTypeSet dtypes = numeric_dtypes) {
  return {.symbol = symbol,
          .operands = {tensor("destination"), tensor_or_scalar("source", domain)},
          .dtypes = dtypes};
}

/// The same write, into what a key selects.
Schema keyed(const OpTable& ops, Op whole) {
  Schema schema = ops.entries[static_cast<std::size_t>(whole)].schema;
  schema.operands.push_back(indices("indices", Operand::Count::any));
  schema.attributes = {attribute::of(Role::key)};
  schema.written_as = whole;
  return schema;
}

}  // namespace

// clang-format off
void define_writes(OpTable& ops) {
  const Write adds{Op::add, promote::arithmetic},           subtracts{Op::subtract, promote::difference};
  const Write multiplies{Op::multiply, promote::arithmetic}, divides{Op::divide, promote::quotient};

  ops.define(Op::assign,          update("=", Domain::any, DTypeSet::all()), Write{}, {.is_swept = true});
  ops.define(Op::add_assign,      update("+="), adds,       {.algebra = Algebra::sum, .is_swept = true, .is_common = true});
  ops.define(Op::subtract_assign, update("-="), subtracts,  {.algebra = Algebra::difference, .is_swept = true});
  ops.define(Op::multiply_assign, update("*="), multiplies, {.algebra = Algebra::product, .is_swept = true});
  ops.define(Op::divide_assign,   update("/=", Domain::divisor), divides, {.algebra = Algebra::quotient, .is_swept = true});

  ops.define(Op::assign_at,          keyed(ops, Op::assign),          Write{},    {.is_swept = true});
  ops.define(Op::add_assign_at,      keyed(ops, Op::add_assign),      adds,       {.algebra = Algebra::sum, .is_swept = true});
  ops.define(Op::subtract_assign_at, keyed(ops, Op::subtract_assign), subtracts,  {.algebra = Algebra::difference});
  ops.define(Op::multiply_assign_at, keyed(ops, Op::multiply_assign), multiplies, {.algebra = Algebra::product});
  ops.define(Op::divide_assign_at,   keyed(ops, Op::divide_assign),   divides,    {.algebra = Algebra::quotient});

  const Operand others{.name = "operands", .count = Operand::Count::list, .may_be_scalar = true};
  ops.define(Op::into, {.operands = {tensor("destination"), others}, .results = 0},
             Primitive{.family = Family::write, .kernel = write_result_into});
}
// clang-format on

}  // namespace tensorcheck
