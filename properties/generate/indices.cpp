#include "properties/generate/indices.hpp"

#include "reference/ops/places.hpp"

namespace tensorcheck {
namespace {

/// How often an index counts from the end.
double negative_share(Draft& draft, Op op) {
  const bool allowed = draft.conventions().negative_index_of(op) == NegativeIndex::from_end;
  return allowed ? draft.value_dice().pick({0.0, 0.0, 0.4}) : 0;
}

/// Mostly few, and beside a long axis up to as many.
Index draw_index_count(Draft& draft, Index extent) {
  Dice& dice = draft.dice();
  if (extent > 8 && draft.aimed_axis) return dice.between(extent - 1, extent);
  if (extent == 0 || (draft.can().empty_tensors && dice.chance(0.02))) return 0;
  if (extent > 8 && dice.chance(0.5)) return dice.between(extent / 2, extent + 1);
  return dice.weighted({0, 2, 5, 5, 3, 1});
}

Shape draw_index_shape(Draft& draft, const Value& x, Index extent, Index least_rank) {
  const Index rank = std::max(draft.dice().weighted({1, 12, 5, 1}), extent == 0 ? 1 : least_rank);
  Shape shape(std::clamp(rank, draft.can().min_rank, draft.can().max_rank), 1);
  for (Index& each : shape) each = x.tensor().size() > 500 ? 1 : draft.dice().between(1, 3);
  if (!shape.empty())
    shape[draft.dice().below(std::ssize(shape))] = draw_index_count(draft, extent);
  return shape;
}

/// No two name one position. Now and then they are every other element of a longer tensor.
Value distinct_indices(Draft& draft, Op op, Shape shape, Index extent) {
  std::vector<Real> values(extent);
  std::iota(values.begin(), values.end(), 0);
  draft.value_dice().shuffle(values);
  values.resize(element_count(shape));
  const double negative = negative_share(draft, op);
  for (Real& each : values)
    each -= draft.value_dice().chance(negative) ? static_cast<Real>(extent) : 0;
  const DType dtype = draw_index_dtype(draft);
  if (!draft.can().dtypes(Op::index).contains(dtype) || !draft.dice().chance(0.2))
    return draft.input({dtype, shape, values});
  shape.push_back(2);
  Array pairs{dtype, shape, {}};
  for (const Real each : values) pairs.values.insert(pairs.values.end(), {0, each});
  return draft.take({.op = Op::index, .at = {Subscript::ellipsis(), Subscript::at(1)}},
                    {draft.input(std::move(pairs))});
}

/// For a write: either the first tensor alone tells the positions apart, or each has an axis of its
/// own, as in `a[rows[:, None], columns]`.
std::vector<Value> distinct_key_tensors(Draft& draft, Op op, const Shape& extents) {
  const bool outer = draft.dice().chance(0.4);
  std::vector<Value> tensors;
  for (const Index extent : extents) {
    if (!outer && !tensors.empty()) {
      tensors.push_back(draw_indices(
          draft, op, draft.dice().chance(0.7) ? tensors[0].shape() : Shape{1}, extent));
      continue;
    }
    Shape shape(outer ? extents.size() - tensors.size() : 1, 1);
    shape.front() = std::min(extent, draw_index_count(draft, extent));
    tensors.push_back(distinct_indices(draft, op, shape, extent));
  }
  return tensors;
}

std::vector<Value> broadcasting_key_tensors(Draft& draft, Op op, const Value& x,
                                            const Shape& extents) {
  const Shape whole = draw_index_shape(draft, x, std::ranges::min(extents), 1);
  std::vector<Value> tensors;
  for (const Index extent : extents) {
    const Shape shape = extents.size() == 1 || extent == 0 ? whole : draft.shapes().within(whole);
    tensors.push_back(draw_indices(draft, op, shape.empty() ? Shape{1} : shape, extent));
  }
  return tensors;
}

/// Slices for the first axes, and a mask over the next.
Value draw_mask(Draft& draft, const Value& x, Step& step) {
  Dice& dice = draft.dice();
  const Index first = dice.chance(0.6) ? 0 : dice.below(x.rank());
  const Index last = dice.chance(0.5) ? x.rank() : dice.between(first + 1, x.rank());
  for (Index axis = 0; axis < x.rank(); ++axis) {
    if (axis == first) step.at.push_back(Subscript::tensor());
    if (axis >= first && axis < last) continue;
    step.at.push_back(dice.chance(0.7)
                          ? Subscript::slice()
                          : draft.shapes().slice(x.shape()[axis], draft.conventions()));
  }
  const double share = dice.chance(0.9) ? 0.7 : dice.pick({0.0, 1.0});
  return draft.operand_with(DType::boolean, {x.shape().begin() + first, x.shape().begin() + last},
                            [&] { return dice.chance(share) ? 1 : 0; });
}

/// Gives the extents of the axes that it leaves to tensors.
Shape draw_entries(Draft& draft, const Value& x, Step& step) {
  Dice& dice = draft.dice();
  const Index chosen = draft.aimed_axis.value_or(dice.below(x.rank()));
  Shape extents;
  for (Index axis = 0; const Index extent : x.shape()) {
    const bool beside = std::abs(axis - chosen) == 1 && extent > 0;
    const Index form =
        axis++ == chosen
            ? 0
            : dice.weighted({extents.size() < 2 && extent > 0 ? 4 : 0, 4, 3, beside ? 1 : 0});
    if (form == 0) step.at.push_back(Subscript::tensor());
    if (form == 0) extents.push_back(extent);
    if (form == 1) step.at.push_back(Subscript::slice());
    if (form == 2) step.at.push_back(draft.shapes().slice(extent, draft.conventions()));
    if (form == 3) step.at.push_back(Subscript::at(dice.between(-extent, extent - 1)));
  }
  return extents;
}

/// As people write it: whole axes at either end are left out, and now and then there is a new one.
void abbreviate(Dice& dice, std::vector<Subscript>& at) {
  const auto is_whole = [](const Subscript& each) {
    return each.type == Subscript::Type::slice && !each.start && !each.stop && !each.step;
  };
  if (is_whole(at.front()) && dice.chance(0.4)) {
    at.erase(at.begin(), std::ranges::find_if_not(at, is_whole));
    at.insert(at.begin(), Subscript::ellipsis());
  } else if (dice.chance(0.6)) {
    while (is_whole(at.back())) at.pop_back();
  }
  if (dice.chance(0.1))
    at.insert(at.begin() + dice.between(0, std::ssize(at)), Subscript::new_axis());
}

/// For `take_along_axis`: what `argmax` gives, or a tensor that broadcasts with `x` on the other
/// axes.
Value paired_indices(Draft& draft, const Value& x, const Step& step, Index axis) {
  Dice& dice = draft.dice();
  const Op argmax = Op::argmax;
  if (draft.can().dtypes(argmax).contains(x.dtype()) && x.dtype() != DType::boolean &&
      x.tensor().size() > 0 && dice.chance(0.05))
    return draft.take({.op = argmax, .axes = Axes{step.axis}, .keepdims = true}, {x});
  const bool may_broadcast_x = schema_of(step.op).operands.size() == 2;
  Shape shape = x.shape();
  for (Index& each : shape) {
    if (dice.chance(0.2)) each = each == 1 && may_broadcast_x ? dice.between(2, 3) : 1;
  }
  shape[axis] = draw_index_count(draft, x.shape()[axis]);
  return draw_indices(draft, step.op, shape, x.shape()[axis]);
}

}  // namespace

DType draw_index_dtype(Draft& draft) {
  const DTypeSet dtypes = draft.can().dtypes();
  const bool narrow = dtypes.contains(DType::int32) &&
                      (!dtypes.contains(DType::int64) || draft.dice().chance(0.15));
  return narrow ? DType::int32 : DType::int64;
}

Value draw_indices(Draft& draft, Op op, const Shape& shape, Index extent) {
  Dice& dice = draft.value_dice();
  const double negative = negative_share(draft, op);
  // Now and then from the last few positions alone, so that they repeat on a long axis too.
  const Index choices = std::max<Index>(1, dice.chance(0.2) ? std::min<Index>(extent, 2) : extent);
  return draft.operand_with(draw_index_dtype(draft), shape, [&] {
    return static_cast<Real>(extent - 1 - dice.below(choices) -
                             (dice.chance(negative) ? extent : 0));
  });
}

std::vector<Value> draw_key(Draft& draft, const Value& x, Step& step) {
  if (x.rank() == 0 || (is_write(step) && draft.dice().chance(0.45))) {
    if (!is_write(step)) throw Unspecified("there is no axis for an index tensor");
    step.at = draft.shapes().subscripts(x.shape(), draft.conventions());
    return {};
  }
  std::vector<Value> tensors;
  if (draft.can().dtypes().contains(DType::boolean) && draft.dice().chance(0.25)) {
    tensors = {draw_mask(draft, x, step)};
  } else {
    const Shape extents = draw_entries(draft, x, step);
    tensors = is_write(step) ? distinct_key_tensors(draft, step.op, extents)
                             : broadcasting_key_tensors(draft, step.op, x, extents);
  }
  abbreviate(draft.dice(), step.at);
  return tensors;
}

Shape selected_shape(Draft& draft, const Step& step, const std::vector<Value>& args) {
  std::vector<Tensor> operands;
  operands.reserve(args.size());
  std::vector<Tensor*> pointers;
  pointers.reserve(args.size());
  for (const Value& each : args) pointers.push_back(&operands.emplace_back(each.tensor()));
  const Invocation call{args[0].engine, &step, pointers, {&draft.conventions()}};
  try {
    if (has_key(step)) return keyed_places(call).shape;
    return (schema_of(step.op).has(Role::taken_axis) ? taken_places : paired_places)(call).shape;
  } catch (const Refusal& refusal) {
    throw Unspecified(refusal.what());
  }
}

std::vector<Value> gathering_operands(Draft& draft, const Value& x, Step& step) {
  std::vector<Value> args{x};
  if (has_key(step)) {
    std::ranges::copy(draw_key(draft, x, step), std::back_inserter(args));
    return args;
  }
  const Index axis = resolve_axis(step.axis, x.rank(), rule::bad_axes), extent = x.shape()[axis];
  args.push_back(schema_of(step.op).has(Role::taken_axis)
                     ? draw_indices(draft, step.op, draw_index_shape(draft, x, extent, 0), extent)
                     : paired_indices(draft, x, step, axis));
  if (schema_of(step.op).operands.size() > 2)
    args.push_back(draft.operand(x.dtype(), selected_shape(draft, step, args)));
  return args;
}

}  // namespace tensorcheck
