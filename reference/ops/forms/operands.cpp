// What every form asks of a step's operands. Rule T1.

#include "reference/ops/entry.hpp"

namespace tensorcheck {
namespace {

/// NumPy compares and divides by such a scalar, PyTorch wraps it, and others refuse it.
void check_range(const Arg& scalar, DType dtype, DTypeSet of_tensors) {
  const auto is_outside = [&](DType range) {
    return std::isfinite(scalar.scalar) &&
           (scalar.scalar < info(range).lowest || scalar.scalar > info(range).highest);
  };
  const DTypeSet integers = scalar.is_float ? DTypeSet() : of_tensors & integer_dtypes;
  if (is_outside(dtype) || std::ranges::any_of(integers.members(), is_outside))
    throw Unspecified("a host scalar is outside the range of its tensor's dtype");
}

}  // namespace

Arithmetic Invocation::promoted(DTypeRule rule) const {
  const Schema& op = schema_of(step->op);
  OperandTypes types(conventions().promotion);
  types.asked = step->dtype;
  for (std::size_t i = 0; i < operands.size(); ++i) {
    if (op.operand(i).use == Operand::Use::condition) {
      if (operand(i).dtype != DType::boolean) throw Unspecified("a condition is not bool");
    } else if (op.operand(i).use == Operand::Use::index) {
      continue;
    } else if (step->args[i].is_scalar()) {
      types.add_scalar(step->args[i].is_float);
    } else {
      types.add_tensor(operand(i).dtype, operand(i).rank());
    }
  }
  if (const DType common = types.common(); !op.dtypes.contains(common)) {
    throw Unspecified("the Array API has no " + std::string(op.name) + " of " +
                      std::string(name_of(common)));
  }
  const DType dtype = rule(types);
  for (const Arg& arg : step->args) {
    if (arg.is_scalar()) check_range(arg, dtype, types.of_tensors());
  }
  // A float is computed as usual and then converted, but an integer would have wrapped by then.
  const bool is_declared = own != nullptr && !is_float(dtype) && own->result_dtype.contains(dtype);
  return arithmetic.in(is_declared ? own->result_dtype.at(dtype) : dtype);
}

}  // namespace tensorcheck
