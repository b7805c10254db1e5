// What the rest of tensorcheck knows about an op, beyond how it is written and what it gives. Most
// ops need none of this. It is here so that the engine, the judge and the sweep name no op.
#pragma once

#include <limits>
#include <optional>

#include <tensorcheck/conventions.hpp>
#include <tensorcheck/core/rules.hpp>
#include <tensorcheck/value.hpp>

#include "program/equation.hpp"

namespace tensorcheck {

/// What an op is to a library that regroups arithmetic. An update has that of its operator.
enum class Algebra : std::uint8_t { none, sum, difference, product, quotient, negation, identity };

/// Where one element can settle the result of a whole lane: what sets it apart from the others.
/// The sweep hides one in each long lane, so that a kernel that skips an element is caught.
enum class Needle : std::uint8_t { none, largest, smallest, factor, nonzero, zero };

struct Traits {
  Algebra algebra = Algebra::none;
  /// Each element of the result is one of the operands', and the others are passed over.
  bool selects = false;
  /// It depends on the floor of `a / b`, which is lost once that quotient is past the precision.
  bool floors_quotient = false;
  /// A view that, where a library makes a copy of it, may have the layout of its operand.
  bool copy_keeps_layout = false;
  std::optional<Rule> rule;  ///< That a wrong result breaks, if not the one of its family.
  /// The op as people write it by hand, for a compiler to recognise. A defined op has its body.
  Value (*written_out)(const Step&, std::span<const Value>) = nullptr;
  /// Which axes go together, for operands of these ranks, where no attribute's role says so.
  Labels (*labels)(const Step&, std::span<const Index> ranks) = nullptr;
  /// For a result of indices that ties leave open: the right one that is most like `observed`.
  Tensor (*resolve_ties)(const Step&, const Tensor& operand, const Array& observed,
                         const Conventions&) = nullptr;

  // For the sweep of sizes, which takes every op that computes a new tensor.
  bool is_swept = false;   ///< It takes this view or write too.
  bool is_common = false;  ///< So common that it is worth the largest sizes.
  Needle needle = Needle::none;
  Index longest_gradient =
      std::numeric_limits<Index>::max();  ///< Of a lane that is differentiated.
};

}  // namespace tensorcheck
