// The names of the ops.
//
// The enumerators, sets and table here are those of release 1, and never grow: an adapter that
// claims `OpSet::all()` or `reduction_ops` must not come to claim an op that it has never seen.
// Later ops go by name, as `op_named("softmax")`. Each op is defined by its entry in reference/ops.
#pragma once

#include <tensorcheck/dtype.hpp>
#include <tensorcheck/names.hpp>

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

/// How an op's operands and result fit together.
enum class Family : std::uint8_t {
  elementwise,
  matmul,
  reduction,
  view,
  write,
  autograd,
  lanewise,  ///< Each lane along one axis gives a lane as long.
  join,      ///< The operands are laid end to end along one axis.
  call,
  rearrangement,  ///< The attributes choose an element of the operand, or a zero, for each place.
  gather,         ///< Tensors of indices say which elements are read, or added to.
  normalisation,  ///< Over the last axis, with a weight for each place on it.
  loss,           ///< Of scores, with the classes on axis 1, and their targets.
  attention,
  transform,  ///< Of a function: `vjp`, `jvp` and `vmap`.
};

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

/// Any op, by its name in case files. Throws an InputError.
Op op_named(std::string_view name);
OpSet ops_named(std::initializer_list<std::string_view> names);

constexpr bool is_of_release_1(Op op) { return static_cast<std::size_t>(op) < op_table.size(); }
const OpInfo& info_from_entry(Op op);

constexpr const OpInfo& info(Op op) {
  return is_of_release_1(op) ? op_table[static_cast<std::size_t>(op)] : info_from_entry(op);
}
constexpr std::string_view name_of(Op op) { return info(op).name; }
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

/// The values that keep an operand away from its op's poles and overflows. Generators draw from
/// it, and now and then from outside.
enum class Domain : std::uint8_t {
  any,
  divisor,   ///< Not near zero.
  positive,  ///< Nor near zero.
  exponent,  ///< Small, and often whole.
  moderate,  ///< Up to 16 in size.
  factor,    ///< Near 1 in size.
  tied,      ///< So few that ties are common.
  lower_bound,
  upper_bound,
  increment,  ///< Above -1, and often tiny.
};
constexpr auto names(Domain /*unused*/) {
  return name_list("any", "divisor", "positive", "exponent", "moderate", "factor", "tied",
                   "lower_bound", "upper_bound", "increment");
}

}  // namespace tensorcheck
