// Views: each is a new shape, strides and offset on the same storage. Rules V1, V2 and V4.

#include <numeric>

#include <tensorcheck/engine.hpp>

#include "reference/ops/places.hpp"

namespace tensorcheck {
namespace {

using namespace entries;

Tensor broadcast_to_view(const Tensor& x, const Shape& shape) {
  if (try_broadcast(x.shape, shape) != shape) {
    throw Refusal(rule::clash,
                  format_list(x.shape) + " does not broadcast to " + format_list(shape));
  }
  Tensor result = broadcast_view(x, shape);
  result.is_broadcast = true;
  return result;
}

Tensor reshape_view(const Tensor& x, Shape shape) {
  if (const auto inferred = std::ranges::find(shape, -1); inferred != shape.end()) {
    const Index others = -element_count(shape);
    if (others == 0) throw Unspecified("an extent is inferred beside a zero");
    *inferred = x.size() / others;
  }
  if (element_count(shape) != x.size()) {
    throw Refusal(rule::bad_view,
                  format_list(x.shape) + " cannot be reshaped to " + format_list(shape));
  }
  Tensor result = x.is_contiguous() && x.storage->surely_row_major ? x : view_or_copy(x);
  result.strides = row_major_strides(shape);
  result.shape = std::move(shape);
  return result;
}

Tensor permuted_view(const Tensor& x, const Axes& axes) {
  Tensor result = x;
  std::vector<bool> taken(x.rank());
  for (Index to = 0; to < std::min(x.rank(), std::ssize(axes)); ++to) {
    const Index from = resolve_axis(axes[to], x.rank(), rule::bad_view);
    taken[from] = true;
    result.shape[to] = x.shape[from];
    result.strides[to] = x.strides[from];
  }
  if (std::ssize(axes) != x.rank() || std::count(taken.begin(), taken.end(), true) != x.rank()) {
    throw Refusal(rule::bad_view, format_list(axes) + " is not a permutation of the axes");
  }
  return result;
}

/// The permutation that moves one axis.
Axes moved_axes(const Step& step, Index rank) {
  const Index from = resolve_axis(step.integer("source"), rank, rule::bad_view);
  const Index to = resolve_axis(step.integer("destination"), rank, rule::bad_view);
  Axes axes(rank);
  std::iota(axes.begin(), axes.end(), 0);
  axes.erase(axes.begin() + from);
  axes.insert(axes.begin() + to, from);
  return axes;
}

Labels labels_of_move(const Step& step, std::span<const Index> ranks) {
  Labels labels{{moved_axes(step, ranks[0])}, moved_axes(step, ranks[0])};
  std::ranges::sort(labels.operands[0]);
  return labels;
}

Value moved_back(D d) {
  const Attributes back{{"source", d.step->integer("destination")},
                        {"destination", d.step->integer("source")}};
  return call({.op = d.step->op, .attributes = back}, {d.g});
}

/// One of the parts that `unstack` gives.
Tensor unstacked_view(const Invocation& call) {
  std::vector<Subscript> at(resolve_axis(call.step->axis, call.operand().rank(), rule::bad_view));
  at.push_back(Subscript::at(call.step->integer("position")));
  const Tensor part = subscripted(call.operand(), at, call.conventions());
  return part.rank() == 0 && part.storage ? view_or_copy(part) : part;
}

Value unstack_vjp(D d) {
  return adjoint(d, [](const Invocation& call) { return places_of(unstacked_view(call)); });
}

Tensor expanded_view(Tensor x, Index axis) {
  axis = resolve_axis(axis, x.rank() + 1, rule::bad_view);
  x.shape.insert(x.shape.begin() + axis, 1);
  x.strides.insert(x.strides.begin() + axis, 0);
  return x;
}

Tensor squeezed_view(Tensor x, Index axis) {
  axis = resolve_axis(axis, x.rank(), rule::bad_view);
  // NumPy refuses, and PyTorch leaves the axis.
  if (x.shape[axis] != 1) throw Unspecified("a squeezed axis has another extent than 1");
  x.shape.erase(x.shape.begin() + axis);
  x.strides.erase(x.strides.begin() + axis);
  return x;
}

Tensor view_at(const Invocation& call) {
  const std::vector<Subscript>& at = call.step->at;
  const Tensor result = subscripted(call.operand(), at, call.conventions());
  const bool integers_alone =
      std::ranges::count(at, Subscript::Type::integer, &Subscript::type) == std::ssize(at);
  return integers_alone && result.rank() == 0 ? view_or_copy(result) : result;
}

Tensor flipped_view(const Invocation& call) {
  Tensor x = call.operand();
  for (const Index axis : reduced_axes(*call.step, x.rank(), Engine::default_conventions())) {
    if (x.size() > 0) x.offset += (x.shape[axis] - 1) * x.strides[axis];
    x.strides[axis] = -x.strides[axis];
  }
  return x.rank() == 0 ? view_or_copy(x) : x;
}

Tensor diagonal_view(const Invocation& call) {
  Tensor x = call.operand();
  if (x.rank() < 2) throw Refusal(rule::bad_view, "a diagonal needs two axes");
  const Index rows = x.shape.end()[-2], columns = x.shape.back();
  const Index k = std::clamp(call.step->k, -rows, columns);
  const Index row_stride = x.strides.end()[-2], column_stride = x.strides.back();
  x.shape.pop_back();
  x.strides.pop_back();
  x.shape.back() = k >= 0 ? std::min(rows, columns - k) : std::min(rows + k, columns);
  x.strides.back() = row_stride + column_stride;
  if (x.size() > 0) x.offset += k >= 0 ? k * column_stride : -k * row_stride;
  return x;
}

Tensor detached_view(const Invocation& call) {
  Tensor x = call.operand();
  x.is_detached = true;
  return x;
}

Value diagonal_vjp(D d) {
  return adjoint(d, [](const Invocation& call) { return places_of(diagonal_view(call)); });
}

/// Zeros of the operand's shape, with the gradient written through the same index.
Value index_vjp(D d) {
  if (is_differentiated(d.g)) {
    return adjoint(d, [](const Invocation& call) {
      return places_of(subscripted(call.operand(), call.step->at, call.conventions()));
    });
  }
  if (d.g.engine->composes() && d.conventions->slices == Slices::copies) {
    throw Unspecified("the gradient of an index is composed of a write through a view");
  }
  const Value gradient = d.g.engine->filled(d.g.dtype(), d.x[0].shape(), 0);
  std::vector<Subscript> at = d.step->at;
  if (d.g.rank() == 0) at.push_back(Subscript::new_axis());  // Makes sure of a view.
  assign(subscript(gradient, at), d.g);
  return gradient;
}

Value permute_vjp(D d) {
  const Axes axes = d.step->axes.value_or(Axes{});
  Axes inverse(axes.size());
  for (Index to = 0; to < std::ssize(axes); ++to)
    inverse[resolve_axis(axes[to], d.g.rank(), rule::bad_view)] = to;
  return permute_dims(d.g, inverse);
}

Value reshaped_back(D d) { return reshape(d.g, d.x[0].shape()); }

Schema view(Role role) { return {.operands = {tensor("x")}, .attributes = {attribute::of(role)}}; }

}  // namespace

// clang-format off
void define_views(OpTable& ops) {
  using C = const Invocation&;

  ops.define(Op::broadcast_to, view(Role::broadcast_shape), View{
      .select = [](C c) { return broadcast_to_view(c.operand(), c.step->shape); },
      .vjp = [](D d) { return d.g; }});

  // A reshape or a flip of strided elements is a copy in some libraries, so the sweep takes them.
  ops.define(Op::reshape, view(Role::regrouped_shape), View{
      .select = [](C c) { return reshape_view(c.operand(), c.step->shape); },
      .vjp = reshaped_back},
      {.is_swept = true});

  ops.define(Op::permute_dims, view(Role::permutation), View{
      .select = [](C c) { return permuted_view(c.operand(), c.step->axes.value_or(Axes{})); },
      .vjp = permute_vjp});

  ops.define(Op::expand_dims, view(Role::new_axis), View{
      .select = [](C c) { return expanded_view(c.operand(), c.step->axis); },
      .vjp = reshaped_back});

  ops.define(Op::squeeze, view(Role::unit_axis), View{
      .select = [](C c) { return squeezed_view(c.operand(), c.step->axis); },
      .vjp = reshaped_back});

  ops.define(Op::index, view(Role::subscripts), View{
      .select = view_at,
      .vjp = index_vjp});

  ops.define(Op::detach, {.operands = {tensor("x")}}, View{.select = detached_view});
  ops.define(Op::flip, view(Role::flipped_axes), View{
      .select = flipped_view,
      .vjp = [](D d) { return call({.op = d.step->op, .axes = d.step->axes}, {d.g}); }},
      {.copy_keeps_layout = true, .is_swept = true});

  ops.define(Op::diagonal, {.operands = {tensor("x")}, .attributes = {attribute::of(Role::diagonal)}, .least_rank = 2}, View{
      .select = diagonal_view,
      .vjp = diagonal_vjp},
      {.copy_keeps_layout = true});

  const auto axis = [](std::string_view key) { return attribute::integer(key).with_role(Role::operand_axis); };
  ops.define(Op::moveaxis, {.operands = {tensor("x")}, .attributes = {axis("source"), axis("destination")}, .least_rank = 1}, View{
      .select = [](C c) { return permuted_view(c.operand(), moved_axes(*c.step, c.operand().rank())); },
      .vjp = moved_back},
      {.labels = labels_of_move});

  ops.define(Op::unstack, {.operands = {tensor("x")}, .attributes = {attribute::of(Role::dropped_axis), attribute::of(Role::position)}, .least_rank = 1}, View{
      .select = unstacked_view,
      .vjp = unstack_vjp});
}
// clang-format on

}  // namespace tensorcheck
