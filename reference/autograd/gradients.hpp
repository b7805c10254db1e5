// The arithmetic of gradients that no step of a program expresses.
#pragma once

#include "reference/ops/entry.hpp"

namespace tensorcheck {

/// What one use of a tensor adds to its gradient.
struct Share {
  Value whole;
  /// If the op's formula names the tensor several times, the term of each. A library that composes
  /// the op adds these to the other uses one by one.
  std::vector<Value> parts;
};

/// The parts of each share, or the whole of one that has none.
std::vector<Value> parts_of(const std::vector<Share>& shares);

/// The uses of a tensor add up in any order, in its own dtype.
Value total(const std::vector<Share>& shares);

/// Whether the steps that are taken now are noted for a derivative.
bool is_taped(const Engine& engine);

/// Stretches of time, in order. The time is the number of tensors that the engine has.
using Periods = std::vector<std::pair<std::size_t, std::size_t>>;

/// Balls that hold each of the alternatives, which have one shape. The periods hold all their
/// steps, back to tensors by which their derivatives agree: a VJP's operands, and its gradient.
Value hull_of(std::span<const Value> alternatives, const Periods& made);

/// The balls of `values`, with the derivative of `carrier`, which is a new tensor of that shape.
Value carried_by(const Value& carrier, const Value& values);

/// Whether the two have one dtype, one shape and the same balls.
bool is_same(const Value& a, const Value& b);

/// Leaves `x` undecided wherever the source, which broadcasts with it, is not finite.
Value only_where_finite(const Value& x, const Value& source);

/// Leaves the gradient undecided wherever it, or a value that it came from, is not finite.
Value only_where_finite(Value gradient, const Vjp& d);

}  // namespace tensorcheck
