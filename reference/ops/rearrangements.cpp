// The ops that copy elements to other places. Each says where the element at an index comes from.

#include <numeric>

#include "reference/ops/places.hpp"

namespace tensorcheck {
namespace {

using Position = std::vector<Index>;

/// `source` turns an index of the result into one of `x`, or returns false for a zero.
template <class Source>
Places moved(const Tensor& x, const Shape& shape, Source source) {
  check_shape(shape);
  Places places{shape, std::vector(element_count(shape), Places::none)};
  Position at(shape.size());
  Position from;
  for (Index& position : places.positions) {
    from = at;
    if (source(from))
      position = std::inner_product(from.begin(), from.end(), x.strides.begin(), x.offset);
    for (std::size_t axis = at.size(); axis-- > 0;) {
      if (++at[axis] < shape[axis]) break;
      at[axis] = 0;
    }
  }
  return places;
}

Places rolled(const Invocation& call) {
  const Tensor& x = call.operand();
  const Index axis = resolve_axis(call.step->axis, x.rank(), rule::bad_axes),
              extent = x.shape[axis];
  return moved(x, x.shape, [&](Position& at) {
    at[axis] = (at[axis] - (call.step->shift % extent) + extent) % extent;
    return true;
  });
}

/// The repetitions and the shape align from the right, as in broadcasting.
Places tiled(const Invocation& call) {
  const std::vector<Index>& repetitions = call.step->repetitions;
  const Index rank = std::max(call.operand().rank(), std::ssize(repetitions));
  Shape own(rank), shape(rank);
  for (Index axis = 0; axis < rank; ++axis) {
    own[axis] = aligned_extent(call.operand().shape, axis, rank);
    shape[axis] = own[axis] * aligned_extent(repetitions, axis, rank);
  }
  return moved(broadcast_view(call.operand(), own), shape, [&](Position& at) {
    std::ranges::transform(at, own, at.begin(), std::modulus());
    return true;
  });
}

Places repeated(const Invocation& call) {
  const Tensor& x = call.operand();
  const Index axis = resolve_axis(call.step->axis, x.rank(), rule::bad_axes);
  const Index repeats = call.step->integer("repeats");
  if (repeats < 0) throw Refusal(rule::bad_view, "the number of repeats is negative");
  check_shape({repeats});
  Shape shape = x.shape;
  shape[axis] *= repeats;
  return moved(x, shape, [&](Position& at) {
    at[axis] /= repeats;
    return true;
  });
}

Places padded(const Invocation& call) {
  const Tensor& x = call.operand();
  const std::vector<Index>& widths = call.step->widths;
  if (std::ssize(widths) != 2 * x.rank())
    throw Unspecified("the widths are not one pair for each axis");
  Shape shape = x.shape;
  for (Index axis = 0; axis < x.rank(); ++axis)
    shape[axis] += widths[2 * axis] + widths[(2 * axis) + 1];
  return moved(x, shape, [&](Position& at) {
    bool inside = true;
    for (Index axis = 0; axis < x.rank(); ++axis) {
      at[axis] -= widths[2 * axis];
      inside = inside && at[axis] >= 0 && at[axis] < x.shape[axis];
    }
    return inside;
  });
}

/// Keeps the elements whose diagonal compares so with `k`.
template <class Compare>
Places triangle(const Invocation& call) {
  const Tensor& x = call.operand();
  // NumPy makes a matrix of a vector.
  if (x.rank() < 2) throw Unspecified("a triangle is taken of fewer than two axes");
  return moved(x, x.shape, [&](const Position& at) {
    return Compare()(at.back() - at.end()[-2], call.step->k);
  });
}

Schema rearranging(Index least_rank, std::vector<Attribute> attributes) {
  return {.operands = {tensor("x")}, .attributes = std::move(attributes), .least_rank = least_rank};
}

}  // namespace

// clang-format off
void define_rearrangements(OpTable& ops) {
  ops.define(Op::roll, rearranging(1, {attribute::of(Role::lane_axis), attribute::integer("shift")}),
             Gather{Family::rearrangement, rolled});
  ops.define(Op::tile, rearranging(0, {attribute::list("repetitions", {.per_axis = 1}).with_role(Role::repetitions).positional()}),
             Gather{Family::rearrangement, tiled});
  ops.define(Op::repeat, rearranging(1, {attribute::of(Role::lane_axis), attribute::integer("repeats", 1, {0, 1, 2, 2, 2, 2, 3, 3})}),
             Gather{Family::rearrangement, repeated});
  ops.define(Op::pad, rearranging(1, {attribute::list("widths", {.per_axis = 2}).positional()}),
             Gather{Family::rearrangement, padded});
  ops.define(Op::tril, rearranging(2, {attribute::of(Role::diagonal)}),
             Gather{.family = Family::rearrangement, .places = triangle<std::less_equal<>>, .is_mask = true});
  ops.define(Op::triu, rearranging(2, {attribute::of(Role::diagonal)}),
             Gather{.family = Family::rearrangement, .places = triangle<std::greater_equal<>>, .is_mask = true});
}
// clang-format on

}  // namespace tensorcheck
