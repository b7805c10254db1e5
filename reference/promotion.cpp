#include "reference/promotion.hpp"

#include "reference/rules.hpp"

namespace tensorcheck {
namespace {

using enum DType;

DType default_float(Promotion rules) {
  return rules == Promotion::torch || rules == Promotion::mlx ? float32 : float64;
}

/// The narrowest float that holds every value of the dtype, or else float64.
DType float_holding(DType dtype) {
  if (info(dtype).bytes == 1) return float16;
  return dtype == int16 ? float32 : float64;
}

/// C++ does arithmetic on nothing narrower than int.
DType at_least_int(DType dtype) { return std::max(dtype, int32); }

/// JAX's table ("Type promotion semantics") and MLX's (mlx/dtype.cpp) agree with PyTorch's: an
/// integer never widens a float.
DType join(DType a, DType b, Promotion rules) {
  if (a > b) std::swap(a, b);
  if (a == b) return a;
  if (rules == Promotion::cpp) return at_least_int(b);
  if (a == uint8 && b == int8) return int16;
  if (a == float16 && b == bfloat16) return float32;
  const bool widens = rules == Promotion::numpy && !is_float(a) && is_float(b) && info(a).bytes > 1;
  return widens ? std::max(float_holding(a), b) : b;
}

/// A weak operand counts only if it is of a higher kind than the others.
int weakness(const OperandType& operand, Promotion rules) {
  if (operand.host_scalar) return 2;
  return operand.zero_dim && rules == Promotion::torch ? 1 : 0;
}

DType common_dtype(std::span<const OperandType> operands, Promotion rules) {
  // Widest first, as in NumPy: float16 holds uint8 and int8, though not the int16 that they join
  // to.
  std::array<OperandType, 3> sorted{};
  const std::span widest_first(
      sorted.begin(), std::ranges::partial_sort_copy(operands, sorted, std::greater(),
                                                     &OperandType::dtype, &OperandType::dtype)
                          .out);
  std::array<std::optional<DType>, 3> by_weakness;
  for (const OperandType& operand : widest_first) {
    DType dtype = operand.dtype;
    if (operand.host_scalar && is_float(dtype)) dtype = default_float(rules);
    if (operand.host_scalar && dtype == int64 && rules == Promotion::mlx) dtype = int32;
    auto& joined = by_weakness[weakness(operand, rules)];
    joined = join(joined.value_or(dtype), dtype, rules);
  }
  std::optional<DType> result;
  for (const auto& dtype : by_weakness) {
    if (dtype && (!result || kind_of(*dtype) > kind_of(*result))) result = dtype;
  }
  return result.value_or(boolean);
}

/// The float in which an op that needs one takes integers.
DType float_for(Op op, DType dtype, Promotion rules) {
  if (is_float(dtype)) return dtype;
  if (rules == Promotion::jax) return dtype == int64 ? float64 : float32;
  return rules == Promotion::numpy && math_ops.contains(op) ? float_holding(dtype)
                                                            : default_float(rules);
}

}  // namespace

DType computation_dtype(Op op, std::span<const OperandType> operands, Promotion rules) {
  const DType common = common_dtype(operands, rules);
  const bool arithmetic = OpSet::range(Op::add, Op::floor_divide).contains(op) ||
                          op == Op::negative || op == Op::abs || op == Op::matmul;
  const bool has_bool = std::ranges::find(operands, boolean, &OperandType::dtype) != operands.end();
  if ((arithmetic || op == Op::clip) && (common == boolean || (op == Op::subtract && has_bool))) {
    throw Unspecified("the Array API has no " + std::string(name_of(op)) + " of bool");
  }
  // jax.numpy.power keeps a Python integer exponent out of promotion, and takes bool as int32.
  if (rules == Promotion::jax && op == Op::pow && common == int64 && has_bool &&
      operands[1].host_scalar) {
    return int32;
  }
  const bool accumulates = op == Op::sum || op == Op::prod;
  const bool needs_float = rules == Promotion::cpp ? op == Op::pow : op == Op::divide;
  if (needs_float || op == Op::mean || math_ops.contains(op)) return float_for(op, common, rules);
  if (rules == Promotion::cpp && (arithmetic || accumulates)) return at_least_int(common);
  if (accumulates) return std::max(common, rules == Promotion::mlx ? int32 : int64);
  return common;
}

DType result_dtype(Op op, DType computation) {
  return comparison_ops.contains(op) || logical_ops.contains(op) ? boolean : computation;
}

}  // namespace tensorcheck
