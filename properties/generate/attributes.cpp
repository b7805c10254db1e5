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

/// The plainest, with a few numbers raised.
List draw_list(Dice& dice, const ListForm& form, Index rank) {
  List list(form.per_axis > 0 ? form.per_axis * rank : form.length, form.least);
  for (Index& each : list) each += form.is_mostly_raised ? dice.weighted({1, 4, 4}) : 0;
  const Index most = form.per_axis > 0 && rank > 3 ? form.least + 1 : form.most;
  for (Index left = list.empty() ? 0 : dice.weighted({1, 6, 6, 3, 2}); left > 0; --left)
    list[dice.below(std::ssize(list))] = dice.between(form.least + 1, most);
  return list;
}

/// If the correction left no degree of freedom, no value could be judged.
double below_lane_length(double correction, Draft& draft, const Value& x, const Step& step) {
  const Axes axes = reduced_axes(step, x.rank(), draft.conventions());
  return correction < static_cast<double>(lane_length(x.shape(), axes)) ? correction : 0;
}

Index draw_axis(Draft& draft, const Value& x) {
  if (!draft.aimed_axis) return draft.shapes().axis(x.rank());
  return *draft.aimed_axis - (draft.dice().chance(0.25) ? x.rank() : 0);
}

AttributeValue draw_axes(Draft& draft, const Value& x) {
  if (!draft.aimed_axis) {
    const std::optional<Axes> axes = draft.shapes().axes(x.rank(), draft.conventions());
    return axes ? *axes : AttributeValue();
  }
  // A library may take every axis and nothing else.
  const bool all = draft.dice().chance(x.rank() == 1 || draft.attempt > 0 ? 0.5 : 0.1);
  return all ? AttributeValue() : Axes{draw_axis(draft, x)};
}

Index extent_along(const Value& x, Index axis) {
  return x.rank() == 0 ? 1 : x.shape()[resolve_axis(axis, x.rank(), rule::bad_axes)];
}

/// Libraries select a few elements in one way, and many in another.
Index draw_count(Draft& draft, Index extent) {
  Dice& dice = draft.dice();
  if (extent == 0 || (draft.can().empty_tensors && dice.chance(0.03))) return 0;
  return dice.pick({Index{1}, dice.between(1, std::min<Index>(extent, 4)), dice.between(1, extent),
                    dice.between(1, extent), extent});
}

/// One, one for each channel, or a few.
Index draw_groups(Dice& dice, Index channels) {
  const Index few = std::gcd(channels, dice.pick<Index>({2, 3, 4, 6}));
  return std::max<Index>(dice.pick({Index{1}, Index{1}, few, few, channels}), 1);
}

AttributeValue draw_by_type(Dice& dice, const Attribute& attribute, const Value& x,
                            const Step& step) {
  if (!attribute.samples.empty()) return dice.pick(attribute.samples);
  switch (attribute.type) {
    case Attribute::Type::flag: return dice.chance(attribute.chance);
    case Attribute::Type::integer: return draw_offset(dice, extent_along(x, step.axis));
    case Attribute::Type::choice: return dice.below(std::ssize(attribute.choices));
    case Attribute::Type::list: return draw_list(dice, attribute.form, x.rank());
    default: return attribute.get(step);
  }
}

/// The step has the attributes that come before this one.
AttributeValue draw_attribute(Draft& draft, const Attribute& attribute, const Value& x,
                              const Step& step) {
  Shapes& shapes = draft.shapes();
  Dice& dice = draft.dice();
  switch (attribute.role) {
    case Role::none: return draw_by_type(dice, attribute, x, step);
    case Role::flipped_axes:
    case Role::reduced_axes: return draw_axes(draft, x);
    case Role::reduced_axis:
      return x.rank() > 0 && dice.chance(0.85) ? draw_axis(draft, x) : AttributeValue();
    case Role::permutation: return shapes.permutation(x.rank());
    case Role::lane_axis:
    case Role::taken_axis:
    case Role::paired_axis:
    case Role::dropped_axis:
    case Role::joined_axis: return draw_axis(draft, x);
    case Role::operand_axis: return shapes.axis(x.rank());
    case Role::position: return dice.below(std::max<Index>(extent_along(x, step.axis), 1));
    case Role::count: return draw_count(draft, extent_along(x, step.axis));
    case Role::groups: return draw_groups(dice, extent_along(x, 1));
    case Role::new_axis: return shapes.axis(x.rank() + 1);
    case Role::unit_axis: return draw_unit_axis(draft, x);
    case Role::broadcast_shape: return shapes.beyond(x.shape());
    case Role::regrouped_shape: return draw_regrouped_shape(draft, x);
    case Role::repetitions: return draw_repetitions(draft, x);
    case Role::diagonal: return draw_offset(dice, extent_along(x, -1) / 2);
    case Role::correction:
      return below_lane_length(std::get<double>(dice.pick(attribute.samples)), draft, x, step);
    case Role::subscripts: return shapes.subscripts(x.shape(), draft.conventions());
    case Role::dtype: return static_cast<Index>(draw_target_dtype(draft, x, step.op));
    case Role::left_axes:  // These are drawn with the further operands.
    case Role::right_axes:
    case Role::equation:
    case Role::key:
    case Role::of_function: break;
  }
  return attribute.get(step);
}

}  // namespace

bool has_attributes_for(Op op, const Value& x) {
  const Schema& schema = schema_of(op);
  if (x.rank() < schema.least_rank || x.rank() > schema.most_rank) return false;
  if (schema.has(Role::lane_axis) || schema.has(Role::joined_axis)) return x.rank() > 0;
  return !schema.has(Role::unit_axis) || std::ranges::count(x.shape(), 1) > 0;
}

void draw_attributes(Draft& draft, const Value& x, Step& step) {
  for (const Attribute& each : schema_of(step.op).attributes)
    each.set(step, draw_attribute(draft, each, x, step));
}

Shape set_plain_attributes(Step& step) {
  Shape shape(std::max<Index>(schema_of(step.op).least_rank, 2), 2);
  for (const Attribute& each : schema_of(step.op).attributes) {
    if (each.role != Role::dtype) each.set(step, each.plainest(std::ssize(shape)));
    switch (each.role) {
      case Role::flipped_axes:
      case Role::reduced_axis:
      case Role::reduced_axes: step.axes = Axes{0}; break;
      case Role::permutation: step.axes = Axes{1, 0}; break;
      case Role::unit_axis: shape.front() = 1; break;
      case Role::broadcast_shape:
      case Role::regrouped_shape: step.shape = shape; break;
      case Role::subscripts: step.at = {Subscript::at(0)}; break;
      case Role::key:
        step.at.assign(step.args.size() - (is_write(step) ? 2 : 1), Subscript::tensor());
        break;
      case Role::repetitions: each.set(step, List{1}); break;
      case Role::equation:
        each.set(step, equation_text({{step.args.size(), List{'i', 'j'}}, {'i'}}));
        break;
      default: break;
    }
  }
  return shape;
}

}  // namespace tensorcheck
