// The tree of an Expression, and the words that it may use.
#pragma once

#include <vector>

#include <tensorcheck/dtype.hpp>
#include <tensorcheck/expression.hpp>
#include <tensorcheck/op.hpp>

namespace tensorcheck {

// clang-format off
enum class Word : std::uint8_t {
  number, op,
  // The step's tensors.
  a, b, c, d, e, result,
  // Facts of the step, and of its case.
  lazy, keepdims, axis, axes, every_axis, sorted_axes, infers_extent, subscripts, k, shift, correction,
  operands, lazy_operands, elements, feeds_itself, calls, leaves,
  has, reduces, follows, precedes, attribute,
  // Facts of one tensor, and of two.
  rank, size, offset, dtype, scalar, lowest, highest, roundoff,
  is_scalar, is_float, is_view, is_contiguous, is_lazy, is_reshaped, has_gradient, is_mapped,
  extent, stride, fits, same_shape, mapped_within,
  // What only a formula computes.
  largest, destination, target, in_order, unpermuted, like, scalar_in, with_stride, about, roughly, step,
};

constexpr auto names(Word /*unused*/) {
  return name_list(
      "", "", "a", "b", "c", "d", "e", "result",
      "lazy", "keepdims", "axis", "axes", "every_axis", "sorted_axes", "infers_extent", "subscripts",
      "k", "shift", "correction",
      "operands", "lazy_operands", "elements", "feeds_itself", "calls", "leaves",
      "has", "reduces", "follows", "precedes", "attribute",
      "rank", "size", "offset", "dtype", "scalar", "lowest", "highest", "roundoff",
      "is_scalar", "is_float", "is_view", "is_contiguous", "is_lazy", "is_reshaped", "has_gradient",
      "is_mapped",
      "extent", "stride", "fits", "same_shape", "mapped_within",
      "largest", "destination", "target", "in_order", "unpermuted", "like", "scalar_in", "with_stride", "about",
      "roughly", "step");
}
// clang-format on
static_assert(name_of(Word::step) == "step");

inline constexpr auto tensor_words = EnumSet<Word>::range(Word::a, Word::result);

struct ExpressionNode {
  Word word = Word::number;
  Real number = 0;  ///< A dtype, a tag or an op stands as its enumerator's.
  Op op = Op::add;
  std::string_view key;  ///< Of an attribute.
  std::vector<ExpressionNode> args;
  /// Otherwise it is one number, which follows from shapes, dtypes, layouts and attributes.
  bool reads_values = false;

  /// Whether it is an `||` (for true) or an `&&` (for false): one such operand settles it.
  [[nodiscard]] bool is_settled_by(bool truth) const {
    return word == Word::op && op == (truth ? Op::logical_or : Op::logical_and);
  }
  /// Whether it is `!x`, which is held as `x == 0`.
  [[nodiscard]] bool is_negation() const {
    return word == Word::op && op == Op::equal && args[1].word == Word::number &&
           args[1].number == 0;
  }
};

/// What the op gives for plain numbers; null if it has to be taken as a step.
using Fold = Real (*)(Real, Real);
Fold fold_of(Op op);

}  // namespace tensorcheck
