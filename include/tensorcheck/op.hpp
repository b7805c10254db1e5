// The ops. Each is defined by its entry in reference/ops, and the build lists them in op_list.hpp
// under the names that case files use: `Op::add`, `Op::softmax`.
#pragma once

#include <tensorcheck/dtype.hpp>
#include <tensorcheck/op_list.hpp>

namespace tensorcheck {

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
  transform,       ///< Of a function: `vjp`, `jvp` and `vmap`.
  tensor_product,  ///< Axes are paired and summed, as an equation of `einsum` could say.
  search,          ///< It picks from a lane by order, or finds a place in one.
  convolution,     ///< Of a batch, its channels and one to three further axes, with a weight.
  pooling,         ///< Of the same, channel by channel.
  channel_norm,    ///< With a weight for each channel, on axis 1.
};

using OpSet = EnumSet<Op>;

Family family_of(Op op);
OpSet ops_of(Family family);

/// Throws an InputError if no op has the name.
inline Op op_named(std::string_view name) { return parse_name<Op>("op", name); }

/// Those with two operands and a number as their result.
inline constexpr auto arithmetic_ops = OpSet::range(Op::add, Op::minimum);
inline constexpr OpSet math_ops{Op::exp, Op::log, Op::sqrt, Op::tanh};
/// The writes to a whole tensor. Those with a key, such as `assign_at`, are ops of their own.
inline constexpr auto write_ops = OpSet::range(Op::assign, Op::divide_assign);
inline constexpr OpSet autograd_ops{Op::backward, Op::grad, Op::zero_grad};

/// The values that keep an operand away from its op's poles and overflows. Generators draw from
/// it, and now and then from outside.
enum class Domain : std::uint8_t {
  any,
  divisor,   ///< Not near zero.
  positive,  ///< Positive, and not near zero.
  exponent,  ///< Small, and often whole.
  moderate,  ///< Up to 16 in size.
  factor,    ///< Near 1 in size.
  tied,      ///< So few that ties are common.
  lower_bound,
  upper_bound,
  increment,  ///< Above -1, and often tiny.
  unit,       ///< From -1 to 1.
  above_one,
  shift,  ///< Fewer bits than the dtype has.
};
constexpr auto names(Domain /*unused*/) {
  return name_list("any", "divisor", "positive", "exponent", "moderate", "factor", "tied",
                   "lower_bound", "upper_bound", "increment", "unit", "above_one", "shift");
}

}  // namespace tensorcheck
