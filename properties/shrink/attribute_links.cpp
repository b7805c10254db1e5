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

/// The batch axes, and the queries, keys and widths.
void link_attention(Links& links, const Step& step) {
  const auto axis = [&](std::size_t i, Index back) {
    return links.axis(step.args[i].tensor, back);
  };
  for (const Arg& arg : step.args) links.align(arg.tensor, step.out, 2);
  links.join(axis(0, -1), axis(1, -1));
  links.join(axis(1, -2), axis(2, -2));
  links.join(axis(0, -2), links.axis(step.out, -2));
  links.join(axis(2, -1), links.axis(step.out, -1));
  if (step.args.size() < 4) return;
  links.join(axis(3, -2), axis(0, -2));
  links.join(axis(3, -1), axis(1, -2));
}

void link_examples(Links& links, const Step& step) {
  for (std::size_t i = 0; i < step.args.size(); ++i) {
    if (const auto axis = step.in_axes[i])
      links.join(links.axis(step.args[i].tensor, *axis), links.axis(step.out, step.out_axis));
  }
}

/// What stands for each axis, as `each` numbers of a list.
void remove_from_counts(const Removal& removal, TensorId id, std::vector<Index>& counts,
                        Index each) {
  for (Index back = std::ssize(counts) / each; back > 0; --back) {
    if (back <= removal.links->rank(id) && removal.goes(id, -back))
      counts.erase(counts.end() - (back * each), counts.end() - ((back - 1) * each));
  }
}

void remove_from_axes(const Removal& removal, Step& step) {
  if (!step.axes) return;
  const TensorId x = step.args[0].tensor;
  std::erase_if(*step.axes, [&](Index axis) { return removal.goes(x, axis); });
  for (Index& axis : *step.axes) axis = removal.renumbered(x, axis);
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
  for (const Attribute attribute : schema_of(step.op).attributes) {
    switch (attribute) {
      case Attribute::reduced_axis:
      case Attribute::reduced_axes:
        links.in_order(x, step.keepdims ? Axes{} : reduced_axes(step, links.rank(x), conventions),
                       step.out, {});
        return true;
      case Attribute::permutation:
        for (Index to = 0; to < links.rank(x); ++to)
          links.join(links.axis(x, (*step.axes)[to]), {step.out, to});
        return true;
      case Attribute::new_axis:
        for (const Arg& arg : step.args)
          links.in_order(arg.tensor, {}, step.out, {links.axis(step.out, step.axis).second});
        return true;
      case Attribute::unit_axis:
        links.in_order(x, {links.axis(x, step.axis).second}, step.out, {});
        return true;
      case Attribute::subscripts: link_subscripts(links, step); return true;
      case Attribute::joined_axis: link_joined(links, step); return true;
      case Attribute::taken_axis: link_taken(links, step); return true;
      case Attribute::paired_axis: link_paired(links, step); return true;
      case Attribute::causal: link_attention(links, step); return true;
      case Attribute::key: link_key(links, step); return true;
      case Attribute::reduction:
        links.in_order(x, {1}, step.args[1].tensor, {});
        links.align(step.args[1].tensor, step.out);
        return true;
      case Attribute::diagonal:
        links.in_order(x, is_view(step) ? Axes{links.rank(x) - 1} : Axes{}, step.out, {});
        return true;
      case Attribute::in_axes: link_examples(links, step); return true;
      case Attribute::regrouped_shape: return true;
      case Attribute::wrt:
      case Attribute::out_axis:
      case Attribute::lane_axis:
      case Attribute::keepdims:
      case Attribute::broadcast_shape:
      case Attribute::dtype:
      case Attribute::flipped_axes:
      case Attribute::shift:
      case Attribute::repetitions:
      case Attribute::widths:
      case Attribute::correction:
      case Attribute::epsilon:
      case Attribute::ignore_index: break;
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
  for (const Attribute attribute : schema_of(step.op).attributes) {
    switch (attribute) {
      case Attribute::reduced_axes:
      case Attribute::reduced_axis:
      case Attribute::flipped_axes:
      case Attribute::permutation: remove_from_axes(removal, step); break;
      case Attribute::new_axis: step.axis = removal.renumbered(step.out, step.axis); break;
      case Attribute::lane_axis:
      case Attribute::joined_axis:
      case Attribute::taken_axis:
      case Attribute::paired_axis:
      case Attribute::unit_axis: step.axis = removal.renumbered(x, step.axis); break;
      case Attribute::broadcast_shape:
      case Attribute::regrouped_shape: step.shape = removal.without(step.out, step.shape); break;
      case Attribute::key:
        if (!has_mask(*removal.links, step)) remove_from_subscripts(removal, step);
        break;
      case Attribute::subscripts: remove_from_subscripts(removal, step); break;
      case Attribute::repetitions:
        remove_from_counts(removal, step.out, step.repetitions, 1);
        break;
      case Attribute::widths: remove_from_counts(removal, x, step.widths, 2); break;
      case Attribute::keepdims:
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
      case Attribute::causal: break;
    }
  }
}

void refit_attributes(Step& step, const Shape& operand) {
  const Schema& op = schema_of(step.op);
  if (op.has(Attribute::broadcast_shape)) step.shape = fitted(step.shape, operand);
  if (op.has(Attribute::regrouped_shape) && element_count(step.shape) != element_count(operand)) {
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
