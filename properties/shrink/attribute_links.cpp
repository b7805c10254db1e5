// How attributes tie the axes of a step together, and follow the shapes as they shrink.

#include <numeric>

#include "properties/shrink/attributes.hpp"

namespace tensorcheck {
namespace {

void link_subscripts(Links& links, const Step& step) {
  Axes dropped, added;
  Index in = 0, out = 0;
  for (const Subscript& each : expand_ellipsis(step.at, links.rank(step.args[0].tensor))) {
    if (each.type == Subscript::Type::integer) dropped.push_back(in);
    if (each.type == Subscript::Type::new_axis) added.push_back(out);
    in += each.takes_an_axis() ? 1 : 0;
    out += each.type == Subscript::Type::integer ? 0 : 1;
  }
  links.in_order(step.args[0].tensor, dropped, step.out, added);
}

void link_joined(Links& links, const Step& step) {
  const Axes joined{links.axis(step.out, step.axis).second};
  for (const Arg& arg : step.args) links.in_order(arg.tensor, joined, step.out, joined);
}

/// The axes of the indices stand in the place of the taken one, in the result or in the values.
void link_taken(Links& links, const Step& step) {
  const TensorId x = step.args[0].tensor, indices = step.args[1].tensor;
  const TensorId taken = step.args.size() > 2 ? step.args[2].tensor : step.out;
  const Index axis = links.axis(x, step.axis).second;
  Axes added(links.rank(indices));
  std::iota(added.begin(), added.end(), axis);
  links.in_order(x, {axis}, taken, added);
  for (const Index each : added) links.join({indices, each - axis}, {taken, each});
  if (taken != step.out) links.in_order(x, {}, step.out, {});
}

void link_paired(Links& links, const Step& step) {
  const TensorId x = step.args[0].tensor, indices = step.args[1].tensor;
  const Axes axis{links.axis(x, step.axis).second};
  links.in_order(x, axis, indices, axis);
  links.in_order(indices, {}, step.args.size() > 2 ? step.args[2].tensor : step.out, {});
  if (step.args.size() > 2) links.in_order(x, {}, step.out, {});
}

bool has_mask(const Links& links, const Step& step) {
  return std::ranges::any_of(index_tensors(step),
                             [&](const Arg& arg) { return links.is_mask(arg.tensor); });
}

/// The index tensors go with each other, and a mask with the axes that it covers.
void link_key(Links& links, const Step& step) {
  const auto tensors = index_tensors(step);
  for (const Arg& each : tensors) links.align(each.tensor, tensors.front().tensor);
  if (tensors.size() != 1 || !has_mask(links, step)) return;
  const TensorId x = step.args[0].tensor, mask = tensors.front().tensor;
  Index first = 0;
  for (const Subscript& each : expand_ellipsis(step.at, links.rank(x) + 1 - links.rank(mask))) {
    if (each.type == Subscript::Type::tensor) break;
    first += each.takes_an_axis() ? 1 : 0;
  }
  for (Index axis = 0; axis < links.rank(mask); ++axis) links.join({mask, axis}, {x, first + axis});
}

void link_examples(Links& links, const Step& step) {
  for (std::size_t i = 0; i < step.args.size(); ++i) {
    if (const auto axis = step.in_axes[i])
      links.join(links.axis(step.args[i].tensor, *axis), links.axis(step.out, step.out_axis));
  }
}

/// For a list with so many numbers for each axis.
void remove_from_list(const Removal& removal, const Attribute& attribute, Step& step) {
  const TensorId id = attribute.role == Role::repetitions ? step.out : step.args[0].tensor;
  const Index each = attribute.form.per_axis;
  List list = std::get<List>(attribute.get(step));
  for (Index back = std::ssize(list) / each; back > 0; --back) {
    if (back <= removal.links->rank(id) && removal.goes(id, -back))
      list.erase(list.end() - (back * each), list.end() - ((back - 1) * each));
  }
  attribute.set(step, std::move(list));
}

void remove_from_axes(const Removal& removal, Step& step) {
  if (!step.axes) return;
  const TensorId x = step.args[0].tensor;
  std::erase_if(*step.axes, [&](Index axis) { return removal.goes(x, axis); });
  for (Index& axis : *step.axes) axis = removal.renumbered(x, axis);
}

/// It is still counted from the same end.
Index renumbered_alike(const Removal& removal, TensorId id, Index axis) {
  const Index rank = removal.renumbered(id, removal.links->rank(id));
  return removal.renumbered(id, axis) - (axis < 0 ? rank : 0);
}

void remove_from_pairs(const Removal& removal, const Attribute& attribute, Step& step,
                       TensorId id) {
  List axes = std::get<List>(attribute.get(step));
  std::erase_if(axes, [&](Index axis) { return removal.goes(id, axis); });
  for (Index& axis : axes) axis = removal.renumbered(id, axis);
  attribute.set(step, axes);
}

void remove_from_equation(const Removal& removal, const Attribute& attribute, Step& step) {
  Labels labels = parse_equation(step.text(attribute.key), step.args.size());
  List gone;
  for (std::size_t i = 0; i < step.args.size(); ++i) {
    const List& term = labels.operands[i];
    // Those after an ellipsis are counted from the end.
    for (Index place = 0, back = 0; place < std::ssize(term); ++place) {
      if (term[place] == Labels::ellipsis) {
        back = std::ssize(term);
      } else if (removal.goes(step.args[i].tensor, place - back)) {
        gone.push_back(term[place]);
      }
    }
  }
  const auto is_gone = [&](Index label) { return std::ranges::count(gone, label) > 0; };
  for (List& term : labels.operands) std::erase_if(term, is_gone);
  std::erase_if(labels.result, is_gone);
  attribute.set(step, equation_text(labels));
}

void remove_from_subscripts(const Removal& removal, Step& step) {
  const TensorId x = step.args[0].tensor;
  const Index rank = removal.links->rank(x);
  if (std::ranges::count_if(step.at, &Subscript::takes_an_axis) > rank) return;
  std::vector<Subscript> kept;
  for (Index axis = 0; const Subscript& each : expand_ellipsis(step.at, rank)) {
    if (!each.takes_an_axis() || !removal.goes(x, axis++) || each.type == Subscript::Type::tensor)
      kept.push_back(each);
  }
  step.at = kept.empty() ? std::vector{Subscript::ellipsis()} : kept;
}

}  // namespace

bool link_by_attributes(Links& links, const Step& step, const Conventions& conventions) {
  const TensorId x = step.args[0].tensor;
  for (const Attribute& attribute : schema_of(step.op).attributes) {
    switch (attribute.role) {
      case Role::reduced_axis:
      case Role::reduced_axes:
        links.in_order(x, step.keepdims ? Axes{} : reduced_axes(step, links.rank(x), conventions),
                       step.out, {});
        return true;
      case Role::permutation:
        for (Index to = 0; to < links.rank(x); ++to)
          links.join(links.axis(x, (*step.axes)[to]), {step.out, to});
        return true;
      case Role::new_axis:
        for (const Arg& arg : step.args)
          links.in_order(arg.tensor, {}, step.out, {links.axis(step.out, step.axis).second});
        return true;
      case Role::dropped_axis:
      case Role::unit_axis:
        links.in_order(x, {links.axis(x, step.axis).second}, step.out, {});
        return true;
      case Role::subscripts: link_subscripts(links, step); return true;
      case Role::joined_axis: link_joined(links, step); return true;
      case Role::taken_axis: link_taken(links, step); return true;
      case Role::paired_axis: link_paired(links, step); return true;

      case Role::key: link_key(links, step); return true;
      case Role::diagonal:
        links.in_order(x, is_view(step) ? Axes{links.rank(x) - 1} : Axes{}, step.out, {});
        return true;
      case Role::of_function:
        if (is_derivative(step.op)) break;
        link_examples(links, step);
        return true;
      case Role::regrouped_shape: return true;
      default: break;
    }
  }
  return false;
}

void remove_from_attributes(const Removal& removal, Step& step) {
  if (is_into(step)) {
    Step inner = without_into(step);
    remove_from_attributes(removal, inner);
    step = into_its_out(std::move(inner));
  }
  const TensorId x = step.args[0].tensor;
  for (const Attribute& attribute : schema_of(step.op).attributes) {
    switch (attribute.role) {
      case Role::reduced_axes:
      case Role::reduced_axis:
      case Role::flipped_axes:
      case Role::permutation: remove_from_axes(removal, step); break;
      case Role::new_axis: step.axis = removal.renumbered(step.out, step.axis); break;
      case Role::lane_axis:
      case Role::joined_axis:
      case Role::taken_axis:
      case Role::paired_axis:
      case Role::unit_axis: step.axis = removal.renumbered(x, step.axis); break;
      case Role::dropped_axis:
      case Role::operand_axis:
        attribute.set(step, renumbered_alike(removal, x, std::get<Index>(attribute.get(step))));
        break;
      case Role::left_axes: remove_from_pairs(removal, attribute, step, x); break;
      case Role::right_axes:
        remove_from_pairs(removal, attribute, step, step.args[1].tensor);
        break;
      case Role::equation: remove_from_equation(removal, attribute, step); break;
      case Role::broadcast_shape:
      case Role::regrouped_shape: step.shape = removal.without(step.out, step.shape); break;
      case Role::key:
        if (!has_mask(*removal.links, step)) remove_from_subscripts(removal, step);
        break;
      case Role::subscripts: remove_from_subscripts(removal, step); break;
      default:
        if (attribute.form.per_axis > 0) remove_from_list(removal, attribute, step);
    }
  }
}

void refit_attributes(Step& step, const Shape& operand) {
  const Schema& op = schema_of(step.op);
  if (op.has(Role::broadcast_shape)) step.shape = fitted(step.shape, operand);
  if (op.has(Role::regrouped_shape) && element_count(step.shape) != element_count(operand)) {
    step.shape.assign(std::max<std::size_t>(step.shape.size(), 1), 1);
    step.shape.back() = element_count(operand);
  }
}

Shape fitted(Shape own, const Shape& other) {
  for (Index back = 1; back <= std::min(std::ssize(own), std::ssize(other)); ++back) {
    if (own.end()[-back] != 1 && other.end()[-back] != 1) own.end()[-back] = other.end()[-back];
  }
  return own;
}

}  // namespace tensorcheck
