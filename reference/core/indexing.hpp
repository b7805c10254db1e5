// Axes, lanes and slices: which elements a step's attributes name. Rules R1, R3, V1 and V4.
// A lane is the elements that a reduction combines into one: a row, for a sum over the last axis.
#pragma once

#include <tensorcheck/conventions.hpp>
#include <tensorcheck/core/rules.hpp>
#include <tensorcheck/core/tensor.hpp>
#include <tensorcheck/program.hpp>

namespace tensorcheck {

/// The axis counted from the front. Throws a Refusal under `rule` if there is none such.
Index resolve_axis(Index axis, Index rank, const Rule& rule);

/// The axes that a reduction removes, in order.
Axes reduced_axes(const Step& step, Index rank, const Conventions& conventions);

Shape reduced_shape(Shape shape, const Axes& axes, bool keepdims);
Index lane_length(const Shape& shape, const Axes& axes);

/// The view in which each lane's elements follow one another.
Tensor with_axes_last(Tensor x, const Axes& axes);

/// The view of up to `count` indices of an axis, from `first` on.
Tensor narrowed(Tensor x, Index axis, Index first, Index count);

/// What a slice selects on an axis, by Python's rules.
struct Selection {
  Index first;
  Index count;
  Index step;
};
Selection resolve_slice(const Subscript& slice, Index extent);

/// The same index with one entry for each axis or new axis, and no ellipsis.
std::vector<Subscript> expand_ellipsis(const std::vector<Subscript>& at, Index rank);

}  // namespace tensorcheck
