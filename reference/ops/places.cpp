#include "reference/ops/places.hpp"

#include <numeric>
#include <ranges>

#include <tensorcheck/engine.hpp>

namespace tensorcheck {
namespace {

using Type = Subscript::Type;

Index resolve_position(Index position, Index extent) {
  if (position < -extent || position >= extent) {
    throw Refusal(rule::bad_view, "index " + std::to_string(position) +
                                      " is outside an extent of " + std::to_string(extent));
  }
  return position < 0 ? position + extent : position;
}

/// How far in storage each index of a tensor leads.
struct Distances {
  Shape shape;
  std::vector<Index> values;
};

Distances distances_along(const Tensor& x, Index axis, const Tensor& indices,
                          const Invocation& call) {
  Distances result{indices.shape, known_indices(indices)};
  const NegativeIndex negative = call.conventions().negative_index_of(call.step->op);
  for (Index& each : result.values) {
    if (each < 0 && negative == NegativeIndex::undefined)
      throw Unspecified("an index tensor holds a negative index");
    try {
      each = resolve_position(each, x.shape[axis]) * x.strides[axis];
    } catch (const Refusal&) {
      if (x.size() == 0) throw Unspecified("an index is outside an empty tensor");
      throw;
    }
  }
  return result;
}

Distances distances_under(const Tensor& x, Index axis, const Tensor& mask) {
  Tensor covered{.shape = {x.shape.begin() + axis, x.shape.begin() + axis + mask.rank()},
                 .strides = {x.strides.begin() + axis, x.strides.begin() + axis + mask.rank()}};
  if (covered.shape != mask.shape) {
    if (mask.size() == 0) throw Unspecified("an empty mask does not fit");
    throw Refusal(rule::bad_view, "a mask of shape " + format_list(mask.shape) +
                                      " lies over extents of " + format_list(covered.shape));
  }
  Distances result;
  auto at = covered.begin();
  for (const Ball& flag : mask) {
    if (!flag.is_exact()) throw Unspecified("a mask is not known exactly");
    if (flag.mid != 0) result.values.push_back(at.position());
    ++at;
  }
  result.shape = {std::ssize(result.values)};
  return result;
}

/// Moves each place by its distance. These broadcast to the places, less their last `after` axes.
void move_by(Places& places, Distances distances, Index after) {
  distances.shape.resize(distances.shape.size() + after, 1);
  const Tensor layout = broadcast_view(
      {.shape = distances.shape, .strides = row_major_strides(distances.shape)}, places.shape);
  auto at = layout.begin();
  for (Index& position : places.positions) {
    position += distances.values[at.position()];
    ++at;
  }
}

/// The `indexed` axes of `x` go, and those of the broadcast distances come in at axis `place`.
Places with_index_axes(Tensor x, const Axes& indexed, const std::vector<Distances>& all,
                       Index place) {
  Shape block;
  for (const Distances& each : all) {
    const auto joined = try_broadcast(block, each.shape);
    if (!joined) throw Refusal(rule::bad_view, "the index tensors do not broadcast");
    block = *joined;
  }
  for (const Index axis : std::views::reverse(indexed)) {
    x.shape.erase(x.shape.begin() + axis);
    x.strides.erase(x.strides.begin() + axis);
  }
  const Index after = x.rank() - place;
  x.shape.insert(x.shape.begin() + place, block.begin(), block.end());
  x.strides.insert(x.strides.begin() + place, block.size(), 0);
  Places places = places_of(x);
  for (const Distances& each : all) move_by(places, each, after);
  return places;
}

Index axes_under(const Tensor& index) { return index.dtype == DType::boolean ? index.rank() : 1; }

/// A mask counts once for each axis that it covers.
std::vector<Subscript> with_masks_spread(const std::vector<Subscript>& at,
                                         std::span<Tensor* const> tensors) {
  std::vector<Subscript> spread;
  for (auto next = tensors.begin(); const Subscript& each : at) {
    const Index count = each.type == Type::tensor ? axes_under(**next++) : 1;
    if (count == 0) throw Unspecified("a mask has no axis");
    spread.insert(spread.end(), count, each);
  }
  return spread;
}

/// Whether something stands between the entries of these types.
bool are_parted(const std::vector<Subscript>& at, Type one, Type other) {
  const auto counts = [&](const Subscript& each) { return each.type == one || each.type == other; };
  const auto past_run = std::find_if_not(std::ranges::find_if(at, counts), at.end(), counts);
  return std::any_of(past_run, at.end(), counts);
}

/// NumPy counts an integer as an index tensor, and PyTorch a 0-d tensor as an integer. An ellipsis
/// that stands for no axis parts them in NumPy alone.
void check_order_of_axes(const std::vector<Subscript>& at, const std::vector<Subscript>& whole,
                         std::span<Tensor* const> tensors) {
  if (!are_parted(at, Type::tensor, Type::integer)) return;
  const bool has_integer = std::ranges::count(at, Type::integer, &Subscript::type) > 0 ||
                           std::ranges::count(tensors, 0, &Tensor::rank) > 0;
  if (has_integer) throw Unspecified("an integer is parted from an index tensor");
  if (!are_parted(whole, Type::tensor, Type::tensor))
    throw Unspecified("an ellipsis for no axis stands between index tensors");
}

}  // namespace

Places places_of(const Tensor& x) {
  check_shape(x.shape);
  Places places{x.shape};
  places.positions.reserve(x.size());
  for (auto at = x.begin(); at != Tensor::end(); ++at) places.positions.push_back(at.position());
  return places;
}

Tensor subscripted(const Tensor& x, const std::vector<Subscript>& at,
                   const Conventions& conventions) {
  Tensor result = x;
  result.shape.clear();
  result.strides.clear();
  Index axis = 0;
  for (const Subscript& each : expand_ellipsis(at, x.rank())) {
    if (each.type == Type::integer) {
      result.offset += resolve_position(each.position, x.shape[axis]) * x.strides[axis];
    } else if (each.type == Type::new_axis) {
      result.shape.push_back(1);
      result.strides.push_back(0);
    } else {
      const Selection selected = resolve_slice(each, x.shape[axis]);
      if (selected.step < 0 && conventions.negative_step == Acceptance::refused) {
        throw Unspecified("the backend takes no negative step");
      }
      if (selected.count > 0) result.offset += selected.first * x.strides[axis];
      result.shape.push_back(selected.count);
      result.strides.push_back(selected.count > 1 ? selected.step * x.strides[axis] : 0);
    }
    if (each.takes_an_axis()) ++axis;
  }
  return result;
}

std::vector<Index> known_indices(const Tensor& indices) {
  // PyTorch takes uint8 for a mask.
  if (kind_of(indices.dtype) != Kind::integer || indices.dtype == DType::uint8)
    throw Unspecified("indices are not signed integers");
  std::vector<Index> values;
  values.reserve(indices.size());
  for (const Ball& each : indices) {
    if (!each.is_exact()) throw Unspecified("an index is not known exactly");
    values.push_back(static_cast<Index>(each.mid));
  }
  return values;
}

Places keyed_places(const Invocation& call) {
  const std::size_t count = std::ranges::count(call.step->at, Type::tensor, &Subscript::type);
  if (count >= call.operands.size()) throw Unspecified("a key lacks its index tensors");
  const auto tensors = call.operands.last(count);
  const std::vector<Subscript> at = with_masks_spread(call.step->at, tensors);
  const std::vector<Subscript> whole = expand_ellipsis(at, call.operand().rank());
  // An index tensor has no bounds, so here it selects its whole axis.
  const Tensor x = subscripted(call.operand(), whole, call.conventions());
  if (tensors.empty()) return places_of(x);
  check_order_of_axes(at, whole, tensors);

  Axes indexed;
  for (Index axis = 0; const Subscript& each : whole) {
    if (each.type == Type::tensor) indexed.push_back(axis);
    if (each.type != Type::integer) ++axis;
  }
  std::vector<Distances> all;
  for (auto axis = indexed.begin(); const Tensor* index : tensors) {
    all.push_back(index->dtype == DType::boolean ? distances_under(x, *axis, *index)
                                                 : distances_along(x, *axis, *index, call));
    axis += axes_under(*index);
  }
  return with_index_axes(x, indexed, all,
                         are_parted(at, Type::tensor, Type::integer) ? 0 : indexed[0]);
}

Places taken_places(const Invocation& call) {
  const Tensor& x = call.operand();
  const Index axis = resolve_axis(call.step->axis, x.rank(), rule::bad_axes);
  return with_index_axes(x, {axis}, {distances_along(x, axis, call.operand(1), call)}, axis);
}

Places paired_places(const Invocation& call) {
  Tensor x = call.operand();
  const Index axis = resolve_axis(call.step->axis, x.rank(), rule::bad_axes);
  if (call.operand(1).rank() != x.rank())
    throw Refusal(rule::bad_view, "the indices have another rank than the operand");
  const Distances distances = distances_along(x, axis, call.operand(1), call);
  x.shape[axis] = 1;
  Places places = places_of(broadcast_view(x, broadcast_shapes(x.shape, distances.shape)));
  move_by(places, distances, 0);
  return places;
}

Tensor gathered(const Tensor& x, const Places& places) {
  Tensor result = Tensor::zeros(x.dtype, places.shape);
  for (Index i = 0; const Index position : places.positions) {
    if (position != Places::none)
      result.storage->elements.copy(i, 1, x.storage->elements, position, 1, 1);
    ++i;
  }
  return result;
}

Value adjoint(const Vjp& d, Places (*places)(const Invocation&)) {
  Engine& engine = *d.g.engine;
  const Shape& shape = d.x[0].shape();
  std::vector<Tensor> operands{{.shape = shape, .strides = row_major_strides(shape)}};
  for (const Value& other : std::span(d.x).subspan(1)) operands.push_back(other.tensor());
  std::vector<Tensor*> pointers;
  pointers.reserve(operands.size());
  for (Tensor& each : operands) pointers.push_back(&each);
  const Arithmetic in = engine.arithmetic(d.g.dtype());
  std::vector<Index> to = places({&engine, d.step, pointers, in, nullptr, d.result}).positions;

  // The gradient of an element that came from no place goes to one extra place, which is cut off.
  const Index size = element_count(shape), count = std::ssize(to);
  std::ranges::replace(to, Places::none, size);
  const Value sums = call(Op::index_add, {engine.filled(d.g.dtype(), {size + 1}, 0),
                                          engine.input(Array::from(DType::int64, Shape{count}, to)),
                                          reshape(d.g, {count})});
  return reshape(subscript(sums, {Subscript::slice(0, size)}), shape);
}

}  // namespace tensorcheck
