// The part of an op's entry that says how a step of it is written. Parsing, printing, validation,
// generation, tags and shrinking read this, and so name no op. The entries are in reference/ops.
#pragma once

#include <tensorcheck/program.hpp>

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

/// The kinds of attribute. No switch on them has a `default`, so the compiler lists the places that
/// a new kind needs: the files `attributes.cpp` of program/, generate/ and shrink/, and the tags.
enum class Attribute : std::uint8_t {
  reduced_axes,     ///< All of them, if absent.
  keepdims,         ///< Whether the reduced axes stay, as 1.
  permutation,      ///< Of the operand's axes.
  lane_axis,        ///< An axis of the operand, which the result has too.
  joined_axis,      ///< The one axis on which the operands may differ.
  new_axis,         ///< An axis that the result gains.
  unit_axis,        ///< An axis of extent 1 that the result loses.
  broadcast_shape,  ///< One that the operand stretches to.
  regrouped_shape,  ///< One with as many elements, in which one extent may be -1.
  subscripts,
  dtype,
  reduced_axis,  ///< One, or all of them if absent. It is held in `axes`.
  flipped_axes,  ///< All of them, if absent.
  taken_axis,    ///< The axes of the indices take its place.
  paired_axis,   ///< On every other axis, the indices go with the operand.
  key,           ///< Subscripts, some of which may be tensors.
  shift,
  diagonal,
  repetitions,
  widths,
  correction,
  epsilon,
  reduction,
  ignore_index,
  causal,
  wrt,
  in_axes,
  out_axis,
};

struct Schema {
  std::string_view name;
  std::string_view symbol;  ///< The infix operator of listings, if it has one.
  std::vector<Operand> operands;
  std::vector<Attribute> attributes;
  DTypeSet dtypes = DTypeSet::all();  ///< It is unspecified if its values promote to another.
  bool has_result = true;
  Index least_rank = 0;                 ///< Of the first operand.
  std::optional<Op> written_as;         ///< A case file has it as this op, with a key.
  Family family = Family::elementwise;  ///< Set by the form of the entry.

  /// What the argument at `position` is.
  [[nodiscard]] const Operand& operand(std::size_t position) const {
    return operands[std::min(position, operands.size() - 1)];
  }
  [[nodiscard]] bool has(Attribute attribute) const {
    return std::ranges::find(attributes, attribute) != attributes.end();
  }
  [[nodiscard]] bool takes_indices() const {
    return std::ranges::count(operands, Operand::Use::index, &Operand::use) > 0;
  }
};

/// In a known fault of a transform, it stands for every op.
inline constexpr std::string_view any_op = "*";

/// Both are defined beside the entries.
const Schema& schema_of(Op op);
OpSet every_op();

/// The op that takes a key, and is written as this one.
std::optional<Op> keyed_form(Op op);

/// Whether the argument at `position` is neither a condition nor indices.
inline bool is_value(const Step& step, std::size_t position) {
  return schema_of(step.op).operand(position).is_value();
}

/// Whether its result has storage of its own.
inline bool computes(Op op) {
  const Family family = family_of(op);
  return family != Family::view && family != Family::write && family != Family::autograd &&
         family != Family::call && family != Family::transform;
}

inline bool has_key(const Step& step) { return schema_of(step.op).has(Attribute::key); }
inline bool is_write(const Step& step) { return family_of(step.op) == Family::write; }
inline bool is_view(const Step& step) { return family_of(step.op) == Family::view; }
inline bool is_call(const Step& step) { return family_of(step.op) == Family::call; }
inline bool calls_kernel(const Step& step) {
  return step.function && step.function->kernel && is_call(step);
}
inline bool is_transform(const Step& step) { return family_of(step.op) == Family::transform; }
/// `vjp` or `jvp`. Its last argument is the seed: the cotangent, or the tangent.
inline bool is_derivative(Op op) { return schema_of(op).has(Attribute::wrt); }
inline bool is_autograd(const Step& step) { return family_of(step.op) == Family::autograd; }

}  // namespace tensorcheck
