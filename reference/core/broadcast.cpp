#include <tensorcheck/core/broadcast.hpp>
#include <tensorcheck/core/rules.hpp>

namespace tensorcheck {

std::optional<Shape> try_broadcast(const Shape& a, const Shape& b) {
  Shape result(std::max(a.size(), b.size()));
  const Index rank = std::ssize(result);
  for (Index axis = 0; axis < rank; ++axis) {
    const Index left = aligned_extent(a, axis, rank);
    const Index right = aligned_extent(b, axis, rank);
    if (left != right && left != 1 && right != 1) return std::nullopt;
    result[axis] = left == 1 ? right : left;
  }
  return result;
}

Shape broadcast_shapes(const Shape& a, const Shape& b) {
  auto result = try_broadcast(a, b);
  if (!result)
    throw Refusal(rule::clash, format_list(a) + " and " + format_list(b) + " do not broadcast");
  return *std::move(result);
}

Tensor broadcast_view(Tensor tensor, const Shape& shape) {
  const Index rank = std::ssize(shape);
  tensor.strides.insert(tensor.strides.begin(), rank - tensor.rank(), 0);
  for (Index axis = 0; axis < rank; ++axis) {
    if (aligned_extent(tensor.shape, axis, rank) != shape[axis]) tensor.strides[axis] = 0;
  }
  tensor.shape = shape;
  return tensor;
}

Axes broadcast_axes(const Shape& operand, const Shape& result) {
  Axes axes;
  const Index rank = std::ssize(result);
  for (Index axis = 0; axis < rank; ++axis) {
    const bool missing = axis < rank - std::ssize(operand);
    if (missing || aligned_extent(operand, axis, rank) != result[axis]) axes.push_back(axis);
  }
  return axes;
}

}  // namespace tensorcheck
