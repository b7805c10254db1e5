// The part of an op's entry that says how a step of it is written. Parsing, printing, validation,
// generation, tags and shrinking read this, and so name no op. The entries are in reference/ops.
#pragma once

#include <tensorcheck/limits.hpp>

#include "program/attribute.hpp"

namespace tensorcheck {

struct Operand {
  /// How the op reads it.
  enum class Use : std::uint8_t {
    value,      ///< In the dtype that the op computes in.
    cast,       ///< Converted to that dtype, as when it is stored.
    truth,      ///< As zero or not.
    condition,  ///< It is bool, and takes no part in promotion.
    index,      ///< It is of integers, or a mask, and takes no part in promotion.
  };
  /// Only the last operand may be other than one. A list has one or more, and `any` may have none.
  enum class Count : std::uint8_t { one, optional, list, any };

  std::string_view name;
  Domain domain = Domain::any;
  Use use = Use::value;
  Count count = Count::one;
  bool may_be_scalar = false;

  [[nodiscard]] bool is_value() const { return use != Use::condition && use != Use::index; }
  [[nodiscard]] bool is_needed() const { return count == Count::one || count == Count::list; }
};

inline Operand tensor(std::string_view name, Domain domain = Domain::any) { return {name, domain}; }
inline Operand tensor_or_scalar(std::string_view name, Domain domain = Domain::any) {
  return {.name = name, .domain = domain, .may_be_scalar = true};
}
/// One tensor or more.
inline Operand tensors(std::string_view name) {
  return {.name = name, .count = Operand::Count::list};
}

inline Operand indices(std::string_view name, Operand::Count count = Operand::Count::one) {
  return {.name = name, .use = Operand::Use::index, .count = count};
}

struct Schema {
  std::string_view symbol;  ///< The infix operator of listings, if it has one.
  std::vector<Operand> operands;
  std::vector<Attribute> attributes;
  DTypeSet dtypes = DTypeSet::all();  ///< It is unspecified if its values promote to another.
  std::size_t results = 1;
  Index least_rank = 0;  ///< Of the first operand.
  Index most_rank = limits::rank;
  std::optional<Op> written_as;  ///< A case file has it as this op, with a key.

  // The table fills these in.
  std::string_view name;
  Family family = Family::elementwise;
  std::optional<Op> combines;  ///< Of an update such as `+=`: the op that gives the new values.

  /// What the argument at `position` is.
  [[nodiscard]] const Operand& operand(std::size_t position) const {
    return operands[std::min(position, operands.size() - 1)];
  }
  [[nodiscard]] bool has(Role role) const {
    return std::ranges::find(attributes, role, &Attribute::role) != attributes.end();
  }
  [[nodiscard]] bool has(std::string_view key) const {
    return std::ranges::find(attributes, key, &Attribute::key) != attributes.end();
  }
  [[nodiscard]] bool has_result() const { return results > 0; }
  /// How many operands a step needs at least.
  [[nodiscard]] Index arity() const { return std::ranges::count_if(operands, &Operand::is_needed); }
  [[nodiscard]] bool takes_indices() const {
    return std::ranges::count(operands, Operand::Use::index, &Operand::use) > 0;
  }
};

/// In a known fault of a transform, it stands for every op.
inline constexpr std::string_view any_op = "*";

/// It is defined beside the entries.
const Schema& schema_of(Op op);

/// The op that takes a key, and is written as this one.
std::optional<Op> keyed_form(Op op);

/// Whether the argument at `position` is neither a condition nor indices.
inline bool is_value(const Step& step, std::size_t position) {
  return schema_of(step.op).operand(position).is_value();
}

/// Whether its result has storage of its own.
inline bool computes(Family family) {
  return family != Family::view && family != Family::write && family != Family::autograd &&
         family != Family::call && family != Family::transform;
}
inline bool computes(Op op) { return computes(family_of(op)); }

/// Whether a step may put the op's result into a given tensor.
inline bool takes_into(Op op) {
  return computes(op) && !schema_of(op).written_as && schema_of(op).results == 1;
}

/// The op whose attributes the step has: with `into`, that is the inner one.
inline Op inner_op(const Step& step) { return is_into(step) ? step.inner : step.op; }

inline bool has_key(const Step& step) { return schema_of(step.op).has(Role::key); }
inline bool is_write(const Step& step) { return family_of(step.op) == Family::write; }
inline bool is_view(const Step& step) { return family_of(step.op) == Family::view; }
inline bool is_call(const Step& step) { return step.op == Op::call; }
inline bool calls_kernel(const Step& step) {
  return step.function && step.function->kernel && is_call(step);
}
inline bool is_transform(const Step& step) { return family_of(step.op) == Family::transform; }
/// `vjp` or `jvp`. Its last argument is the cotangent, or the tangent.
inline bool is_derivative(Op op) { return op == Op::vjp || op == Op::jvp; }
inline bool is_reverse_mode(Op op) { return op == Op::vjp; }
inline bool is_autograd(const Step& step) { return autograd_ops.contains(step.op); }
inline bool is_backward(const Step& step) { return step.op == Op::backward; }
inline bool reads_gradient(const Step& step) { return step.op == Op::grad; }
inline bool clears_gradient(const Step& step) { return step.op == Op::zero_grad; }

}  // namespace tensorcheck
