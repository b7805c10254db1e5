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

}  // namespace

bool has_attributes_for(Op op, const Value& x) {
  const Schema& schema = schema_of(op);
  if (schema.has(Attribute::lane_axis) || schema.has(Attribute::joined_axis)) return x.rank() > 0;
  return !schema.has(Attribute::unit_axis) || std::ranges::count(x.shape(), 1) > 0;
}

void draw_attributes(Draft& draft, const Value& x, Step& step) {
  Shapes& shapes = draft.shapes();
  for (const Attribute attribute : schema_of(step.op).attributes) {
    switch (attribute) {
      case Attribute::reduced_axes: step.axes = shapes.axes(x.rank(), draft.conventions()); break;
      case Attribute::keepdims: step.keepdims = draft.dice().chance(0.4); break;
      case Attribute::permutation: step.axes = shapes.permutation(x.rank()); break;
      case Attribute::lane_axis:
      case Attribute::joined_axis: step.axis = shapes.axis(x.rank()); break;
      case Attribute::new_axis: step.axis = shapes.axis(x.rank() + 1); break;
      case Attribute::unit_axis: step.axis = draw_unit_axis(draft, x); break;
      case Attribute::broadcast_shape: step.shape = shapes.beyond(x.shape()); break;
      case Attribute::regrouped_shape: step.shape = draw_regrouped_shape(draft, x); break;
      case Attribute::subscripts:
        step.at = shapes.subscripts(x.shape(), draft.conventions());
        break;
      case Attribute::dtype: step.dtype = draw_target_dtype(draft, x, step.op); break;
    }
  }
}

Shape set_plain_attributes(Step& step) {
  Shape shape{2, 2};
  for (const Attribute attribute : schema_of(step.op).attributes) {
    switch (attribute) {
      case Attribute::reduced_axes: step.axes = Axes{0}; break;
      case Attribute::keepdims: step.keepdims = false; break;
      case Attribute::permutation: step.axes = Axes{1, 0}; break;
      case Attribute::unit_axis: shape.front() = 1; [[fallthrough]];
      case Attribute::lane_axis:
      case Attribute::joined_axis:
      case Attribute::new_axis: step.axis = 0; break;
      case Attribute::broadcast_shape:
      case Attribute::regrouped_shape: step.shape = shape; break;
      case Attribute::subscripts: step.at = {Subscript::at(0)}; break;
      case Attribute::dtype: break;
    }
  }
  return shape;
}

}  // namespace tensorcheck
