#include <numeric>

#include <tensorcheck/core/indexing.hpp>

namespace tensorcheck {

Index resolve_axis(Index axis, Index rank, const Rule& rule) {
  if (axis < -rank || axis >= rank) {
    // PyTorch and NumPy let some ops name an axis of a 0-d tensor.
    if (rank == 0) throw Unspecified("an axis of a 0-d tensor is named");
    throw Refusal(rule,
                  "there is no axis " + std::to_string(axis) + " at rank " + std::to_string(rank));
  }
  return axis < 0 ? axis + rank : axis;
}

Axes reduced_axes(const Step& step, Index rank, const Conventions& conventions) {
  if (!step.axes || (step.axes->empty() && conventions.empty_axes == EmptyAxes::all)) {
    Axes all(rank);
    std::iota(all.begin(), all.end(), 0);
    return all;
  }
  Axes axes = *step.axes;
  for (Index& axis : axes) axis = resolve_axis(axis, rank, rule::bad_axes);
  if (conventions.unsorted_axes == Acceptance::refused && !std::ranges::is_sorted(axes)) {
    throw Unspecified("the backend takes sorted axes only");
  }
  std::ranges::sort(axes);
  if (std::ranges::adjacent_find(axes) != axes.end())
    throw Refusal(rule::bad_axes, "an axis is repeated");
  return axes;
}

Shape reduced_shape(Shape shape, const Axes& axes, bool keepdims) {
  for (const Index axis : axes) shape[axis] = keepdims ? 1 : -1;
  std::erase(shape, -1);
  return shape;
}

Index lane_length(const Shape& shape, const Axes& axes) {
  Index length = 1;
  for (const Index axis : axes) length *= shape[axis];
  return length;
}

Tensor with_axes_last(Tensor x, const Axes& axes) {
  for (Index moved = 0; const Index axis : axes) {
    const Index at = axis - moved++;
    std::rotate(x.shape.begin() + at, x.shape.begin() + at + 1, x.shape.end());
    std::rotate(x.strides.begin() + at, x.strides.begin() + at + 1, x.strides.end());
  }
  return x;
}

Tensor narrowed(Tensor x, Index axis, Index first, Index count) {
  x.offset += first * x.strides[axis];
  x.shape[axis] = std::min(count, x.shape[axis] - first);
  return x;
}

Selection resolve_slice(const Subscript& slice, Index extent) {
  // A step longer than the axis selects the same as one just as long, and cannot overflow.
  const Index step = std::clamp<Index>(slice.step.value_or(1), -extent - 1, extent + 1);
  const Index lowest = step > 0 ? 0 : -1;
  const Index highest = step > 0 ? extent : extent - 1;
  const auto bound = [&](std::optional<Index> given, Index absent) {
    return given ? std::clamp(*given < 0 ? *given + extent : *given, lowest, highest) : absent;
  };
  const Index first = bound(slice.start, step > 0 ? lowest : highest);
  const Index stop = bound(slice.stop, step > 0 ? highest : lowest);
  const Index distance = step > 0 ? stop - first : first - stop;
  return {first, distance > 0 ? ((distance - 1) / std::abs(step)) + 1 : 0, step};
}

std::vector<Subscript> expand_ellipsis(const std::vector<Subscript>& at, Index rank) {
  const Index missing = rank - std::ranges::count_if(at, &Subscript::takes_an_axis);
  if (missing < 0) throw Refusal(rule::bad_view, "there are more indices than axes");
  std::vector<Subscript> result = at;
  auto place = std::ranges::find(result, Subscript::Type::ellipsis, &Subscript::type);
  if (place != result.end()) place = result.erase(place);
  result.insert(place, missing, Subscript::slice());
  return result;
}

}  // namespace tensorcheck
