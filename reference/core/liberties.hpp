// What a right library may do beyond the formula of an op. Each liberty widens the bounds.
// docs/reference/semantics.md has the same list, with the bound of each.
#pragma once

#include <tensorcheck/names.hpp>

namespace tensorcheck {

enum class Liberty : std::uint8_t {
  /// The result is never stored, so it may be held in a wider type or got by another formula. An
  /// overflow, or zero times infinity, then proves nothing.
  unrounded,
  /// The formula is the library's own, so no result is exact and each rounding counts twice.
  own_formula,
  /// The derivative is one kernel. It ignores the operands that a mask or a maximum passes over,
  /// and may take the slope of an exponential from a sigmoid's result.
  fused_backward,
  /// What is added to a sum or a matmul may be that sum's first term, as a layer's bias is.
  running_sum,
  /// A chain of sums, or of products, may be taken in any order and grouping.
  reassociation,
  /// A step that changes only the sign of a zero, such as `x + 0`, may be dropped.
  signless_zero,
  /// A derivative is a sum over paths, which may be added up and multiplied out in any order.
  path_order,
};
constexpr auto names(Liberty /*unused*/) {
  return name_list("unrounded", "own-formula", "fused-backward", "running-sum", "reassociation",
                   "signless-zero", "path-order");
}

using Liberties = EnumSet<Liberty>;

}  // namespace tensorcheck
