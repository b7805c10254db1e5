#include "properties/generate/attributes.hpp"

namespace tensorcheck {
namespace {

Shape draw_regrouped_shape(Draft& draft, const Value& x) {
  Shape shape = draft.shapes().regrouped(x.shape());
  const bool infers = !shape.empty() && x.tensor().size() > 0 && draft.dice().chance(0.15);
  if (infers) shape[draft.dice().below(std::ssize(shape))] = -1;
  return shape;
}

Index draw_unit_axis(Draft& draft, const Value& x) {
  const Axes order = draft.shapes().permutation(x.rank());
  const auto found = std::ranges::find_if(order, [&](Index axis) { return x.shape()[axis] == 1; });
  return found == order.end() ? 0 : *found - (draft.dice().chance(0.25) ? x.rank() : 0);
}

DType draw_target_dtype(Draft& draft, const Value& x, Op op) {
  const DTypeSet targets =
      draft.can().dtypes(op) & (draft.tracks(x) ? float_dtypes : DTypeSet::all());
  return draft.dice().pick(targets.members());
}

/// Mostly within the axis, and now and then just at its length or far past it.
Index draw_offset(Dice& dice, Index extent) {
  if (dice.chance(0.15)) return dice.pick({extent, -extent, (2 * extent) + 1, (-3 * extent) - 1});
  return dice.chance(0.5) ? dice.between(-1, 1) : dice.between(-extent, extent);
}

std::vector<Index> draw_repetitions(Draft& draft, const Value& x) {
  Dice& dice = draft.dice();
  const Index count = dice.chance(0.6) ? x.rank() : dice.between(1, x.rank() + 1);
  std::vector<Index> repetitions(std::clamp<Index>(count, 1, draft.can().max_rank), 1);
  for (Index size = x.tensor().size(), tries = 0; tries < 3 && (tries == 0 || size < 100);
       ++tries) {
    Index& each = repetitions[dice.below(std::ssize(repetitions))];
    const bool may_be_empty = draft.can().empty_tensors && !draft.aimed_axis;
    size *= each = dice.weighted({may_be_empty ? 1 : 0, 12, 25, 12});
  }
  return repetitions;
}

std::vector<Index> draw_widths(Dice& dice, const Value& x) {
  std::vector<Index> widths(2 * x.rank());
  for (Index left = x.rank() == 0 ? 0 : dice.weighted({1, 6, 6, 3, 2}); left > 0; --left)
    widths[dice.below(std::ssize(widths))] = dice.between(1, x.rank() > 3 ? 1 : 3);
  return widths;
}

double draw_correction(Draft& draft, const Value& x, const Step& step) {
  const Axes axes = reduced_axes(step, x.rank(), draft.conventions());
  const double correction = draft.dice().pick({0.0, 0.0, 0.0, 1.0, 1.0, 1.0, 2.0, 0.5});
  // With no degree of freedom left, no value would be judged.
  return correction < static_cast<double>(lane_length(x.shape(), axes)) ? correction : 0;
}

Index draw_axis(Draft& draft, const Value& x) {
  if (!draft.aimed_axis) return draft.shapes().axis(x.rank());
  return *draft.aimed_axis - (draft.dice().chance(0.25) ? x.rank() : 0);
}

std::optional<Axes> draw_axes(Draft& draft, const Value& x) {
  if (!draft.aimed_axis) return draft.shapes().axes(x.rank(), draft.conventions());
  // A library may take every axis and nothing else.
  const bool all = draft.dice().chance(x.rank() == 1 || draft.attempt > 0 ? 0.5 : 0.1);
  return all ? std::nullopt : std::optional(Axes{draw_axis(draft, x)});
}

Index extent_along(const Value& x, Index axis) {
  return x.rank() == 0 ? 1 : x.shape()[resolve_axis(axis, x.rank(), rule::bad_axes)];
}

}  // namespace

bool has_attributes_for(Op op, const Value& x) {
  const Schema& schema = schema_of(op);
  if (x.rank() < schema.least_rank) return false;
  if (schema.has(Attribute::lane_axis) || schema.has(Attribute::joined_axis)) return x.rank() > 0;
  return !schema.has(Attribute::unit_axis) || std::ranges::count(x.shape(), 1) > 0;
}

void draw_attributes(Draft& draft, const Value& x, Step& step) {
  Shapes& shapes = draft.shapes();
  Dice& dice = draft.dice();
  for (const Attribute attribute : schema_of(step.op).attributes) {
    switch (attribute) {
      case Attribute::flipped_axes:
      case Attribute::reduced_axes: step.axes = draw_axes(draft, x); break;
      case Attribute::keepdims: step.keepdims = draft.dice().chance(0.4); break;
      case Attribute::permutation: step.axes = shapes.permutation(x.rank()); break;
      case Attribute::lane_axis:
      case Attribute::taken_axis:
      case Attribute::paired_axis:
      case Attribute::joined_axis: step.axis = draw_axis(draft, x); break;
      case Attribute::new_axis: step.axis = shapes.axis(x.rank() + 1); break;
      case Attribute::unit_axis: step.axis = draw_unit_axis(draft, x); break;
      case Attribute::broadcast_shape: step.shape = shapes.beyond(x.shape()); break;
      case Attribute::regrouped_shape: step.shape = draw_regrouped_shape(draft, x); break;
      case Attribute::subscripts:
        step.at = shapes.subscripts(x.shape(), draft.conventions());
        break;
      case Attribute::dtype: step.dtype = draw_target_dtype(draft, x, step.op); break;
      case Attribute::reduced_axis:
        if (x.rank() > 0 && dice.chance(0.85)) step.axes = {draw_axis(draft, x)};
        break;
      case Attribute::key: break;  // It is drawn with its tensors.
      case Attribute::shift: step.shift = draw_offset(dice, extent_along(x, step.axis)); break;
      case Attribute::diagonal: step.k = draw_offset(dice, extent_along(x, -1) / 2); break;
      case Attribute::repetitions: step.repetitions = draw_repetitions(draft, x); break;
      case Attribute::widths: step.widths = draw_widths(dice, x); break;
      case Attribute::correction: step.correction = draw_correction(draft, x, step); break;
      case Attribute::epsilon: step.epsilon = dice.pick({1e-5, 1e-5, 1e-6, 1e-3, 0.25}); break;
      case Attribute::reduction: step.reduction = static_cast<Reduce>(dice.below(3)); break;
      case Attribute::ignore_index:
        step.ignore_index = dice.pick<Index>({-100, -100, -1, 0, 1});
        break;
      case Attribute::causal: step.causal = dice.chance(0.35); break;
      case Attribute::wrt:
      case Attribute::in_axes:
      case Attribute::out_axis: break;  // They are drawn with their function.
    }
  }
}

Shape set_plain_attributes(Step& step) {
  Shape shape{2, 2};
  for (const Attribute attribute : schema_of(step.op).attributes) {
    switch (attribute) {
      case Attribute::flipped_axes:
      case Attribute::reduced_axis:
      case Attribute::reduced_axes: step.axes = Axes{0}; break;
      case Attribute::permutation: step.axes = Axes{1, 0}; break;
      case Attribute::unit_axis: shape.front() = 1; break;
      case Attribute::broadcast_shape:
      case Attribute::regrouped_shape: step.shape = shape; break;
      case Attribute::subscripts: step.at = {Subscript::at(0)}; break;
      case Attribute::key:
        step.at.assign(step.args.size() - (is_write(step) ? 2 : 1), Subscript::tensor());
        break;
      case Attribute::repetitions: step.repetitions = {1}; break;
      case Attribute::widths: step.widths = {0, 0, 0, 0}; break;
      case Attribute::keepdims:
      case Attribute::lane_axis:
      case Attribute::joined_axis:
      case Attribute::new_axis:
      case Attribute::taken_axis:
      case Attribute::paired_axis:
      case Attribute::dtype:
      case Attribute::shift:
      case Attribute::diagonal:
      case Attribute::correction:
      case Attribute::epsilon:
      case Attribute::reduction:
      case Attribute::ignore_index:
      case Attribute::wrt:
      case Attribute::in_axes:
      case Attribute::out_axis:
      case Attribute::causal: break;  // A new step has them plain.
    }
  }
  return shape;
}

}  // namespace tensorcheck
