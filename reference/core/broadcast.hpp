// Broadcasting: rules B1 and B2.
#pragma once

#include <optional>

#include <tensorcheck/core/tensor.hpp>

namespace tensorcheck {

/// The extent that `shape` shows on an axis of a result of this rank.
inline Index aligned_extent(const Shape& shape, Index axis, Index rank) {
  const Index own_axis = axis - (rank - std::ssize(shape));
  return own_axis < 0 ? 1 : shape[own_axis];
}

/// Nothing if the shapes clash.
std::optional<Shape> try_broadcast(const Shape& a, const Shape& b);

/// Throws a Refusal if the shapes clash.
Shape broadcast_shapes(const Shape& a, const Shape& b);

/// A view with stride 0 on each broadcast axis, never a copy. The shape must be a valid target.
Tensor broadcast_view(Tensor tensor, const Shape& shape);

/// The axes of `result` along which an operand of this shape was repeated.
Axes broadcast_axes(const Shape& operand, const Shape& result);

}  // namespace tensorcheck
