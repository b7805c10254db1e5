// The op table: every step that a program may take.
#pragma once

#include "program/dtype.hpp"
#include "program/names.hpp"

namespace tensorcheck {

// clang-format off
enum class Op : std::uint8_t {
  add, subtract, multiply, divide, pow, remainder, floor_divide, maximum, minimum,
  equal, not_equal, less, less_equal, greater, greater_equal, logical_and, logical_or,
  where, clip, matmul,
  negative, abs, exp, log, sqrt, tanh, copy, astype,
  sum, mean, prod, max, min,
  broadcast_to, reshape, permute_dims, expand_dims, squeeze, index, detach,
  assign, add_assign, subtract_assign, multiply_assign, divide_assign,
  backward, grad, zero_grad,
};
// clang-format on

enum class Family : std::uint8_t { elementwise, matmul, reduction, view, write, autograd };

struct OpInfo {
  std::string_view name;
  Family family;
  int arity;                ///< `backward` may take one more: the seed.
  std::string_view symbol;  ///< The infix operator in C++ and Python, where they agree.
  std::string_view key;     ///< The further key of a case file that the step takes.
};

// clang-format off
inline constexpr auto op_table = std::to_array<OpInfo>({
    {"add",             Family::elementwise, 2, "+",  ""},
    {"subtract",        Family::elementwise, 2, "-",  ""},
    {"multiply",        Family::elementwise, 2, "*",  ""},
    {"divide",          Family::elementwise, 2, "/",  ""},
    {"pow",             Family::elementwise, 2, "",   ""},
    {"remainder",       Family::elementwise, 2, "",   ""},
    {"floor_divide",    Family::elementwise, 2, "",   ""},
    {"maximum",         Family::elementwise, 2, "",   ""},
    {"minimum",         Family::elementwise, 2, "",   ""},
    {"equal",           Family::elementwise, 2, "==", ""},
    {"not_equal",       Family::elementwise, 2, "!=", ""},
    {"less",            Family::elementwise, 2, "<",  ""},
    {"less_equal",      Family::elementwise, 2, "<=", ""},
    {"greater",         Family::elementwise, 2, ">",  ""},
    {"greater_equal",   Family::elementwise, 2, ">=", ""},
    {"logical_and",     Family::elementwise, 2, "",   ""},
    {"logical_or",      Family::elementwise, 2, "",   ""},
    {"where",           Family::elementwise, 3, "",   ""},
    {"clip",            Family::elementwise, 3, "",   ""},
    {"matmul",          Family::matmul,      2, "",   ""},
    {"negative",        Family::elementwise, 1, "",   ""},
    {"abs",             Family::elementwise, 1, "",   ""},
    {"exp",             Family::elementwise, 1, "",   ""},
    {"log",             Family::elementwise, 1, "",   ""},
    {"sqrt",            Family::elementwise, 1, "",   ""},
    {"tanh",            Family::elementwise, 1, "",   ""},
    {"copy",            Family::elementwise, 1, "",   ""},
    {"astype",          Family::elementwise, 1, "",   "dtype"},
    {"sum",             Family::reduction,   1, "",   "axes"},
    {"mean",            Family::reduction,   1, "",   "axes"},
    {"prod",            Family::reduction,   1, "",   "axes"},
    {"max",             Family::reduction,   1, "",   "axes"},
    {"min",             Family::reduction,   1, "",   "axes"},
    {"broadcast_to",    Family::view,        1, "",   "shape"},
    {"reshape",         Family::view,        1, "",   "shape"},
    {"permute_dims",    Family::view,        1, "",   "axes"},
    {"expand_dims",     Family::view,        1, "",   "axis"},
    {"squeeze",         Family::view,        1, "",   "axis"},
    {"index",           Family::view,        1, "",   "at"},
    {"detach",          Family::view,        1, "",   ""},
    {"assign",          Family::write,       2, "=",  ""},
    {"add_assign",      Family::write,       2, "+=", ""},
    {"subtract_assign", Family::write,       2, "-=", ""},
    {"multiply_assign", Family::write,       2, "*=", ""},
    {"divide_assign",   Family::write,       2, "/=", ""},
    {"backward",        Family::autograd,    1, "",   ""},
    {"grad",            Family::autograd,    1, "",   ""},
    {"zero_grad",       Family::autograd,    1, "",   ""},
});
// clang-format on
static_assert(op_table.size() == static_cast<std::size_t>(Op::zero_grad) + 1);

constexpr auto names(Op /*unused*/) {
  std::array<std::string_view, op_table.size()> result;
  std::ranges::transform(op_table, result.begin(), &OpInfo::name);
  return result;
}

using OpSet = EnumSet<Op>;
inline constexpr auto arithmetic_ops = OpSet::range(Op::add, Op::minimum);
inline constexpr auto comparison_ops = OpSet::range(Op::equal, Op::greater_equal);
inline constexpr auto logical_ops = OpSet::range(Op::logical_and, Op::logical_or);
inline constexpr auto binary_ops = arithmetic_ops | comparison_ops | logical_ops;
inline constexpr auto unary_ops = OpSet::range(Op::negative, Op::astype);
inline constexpr auto math_ops = OpSet::range(Op::exp, Op::tanh);
inline constexpr auto reduction_ops = OpSet::range(Op::sum, Op::min);
inline constexpr auto view_ops = OpSet::range(Op::broadcast_to, Op::detach);
inline constexpr auto write_ops = OpSet::range(Op::assign, Op::divide_assign);
inline constexpr auto autograd_ops = OpSet::range(Op::backward, Op::zero_grad);

constexpr const OpInfo& info(Op op) { return op_table[static_cast<std::size_t>(op)]; }
constexpr Family family_of(Op op) { return info(op).family; }

constexpr bool has_output(Op op) {
  return !write_ops.contains(op) && op != Op::backward && op != Op::zero_grad;
}

/// Whether the argument at `position` may be a host scalar.
constexpr bool takes_scalar(Op op, std::size_t position) {
  if (op == Op::where || op == Op::clip || write_ops.contains(op)) return position > 0;
  return binary_ops.contains(op);
}

/// `add` for `add_assign`, and so on. Not for `assign`.
constexpr Op arithmetic_of(Op write) {
  return static_cast<Op>(static_cast<int>(write) - static_cast<int>(Op::add_assign));
}
static_assert(arithmetic_of(Op::divide_assign) == Op::divide);

}  // namespace tensorcheck
