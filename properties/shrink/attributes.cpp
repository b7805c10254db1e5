#include "properties/shrink/attributes.hpp"

namespace tensorcheck {
namespace {

std::vector<std::optional<Index>> simpler_numbers(std::optional<Index> number) {
  if (!number) return {};
  return {std::nullopt, 0, 1, -1, 2, -2, *number / 2, *number > 0 ? *number - 1 : *number + 1,
          -*number};
}

void simplify_subscripts(Proposals& p, std::size_t i) {
  const std::vector<Subscript>& at = p.program.steps[i].at;
  for (Index k = 0; k < std::ssize(at); ++k) {
    const auto vary = [&](auto change) { p.vary([&](Program& v) { change(v.steps[i].at); }); };
    vary([&](auto& own) { own.erase(own.begin() + k); });
    vary([&](auto& own) { own[k] = Subscript::slice(); });
    if (at[k].type == Subscript::Type::integer) {
      for (const auto position : simpler_numbers(at[k].position))
        vary([&](auto& own) { own[k].position = position.value_or(0); });
    }
    for (const auto part : {&Subscript::start, &Subscript::stop, &Subscript::step}) {
      for (const auto number : simpler_numbers(at[k].*part))
        vary([&](auto& own) { own[k].*part = number; });
    }
    if (at[k].step) vary([&](auto& own) { own[k].start = own[k].stop = std::nullopt; });
  }
}

void simplify_shape(Proposals& p, std::size_t i) {
  const Shape& shape = p.program.steps[i].shape;
  for (Index k = 0; k < std::ssize(shape); ++k) {
    p.vary_step(i, [&](Step& own) { own.shape.erase(own.shape.begin() + k); });
    for (const auto extent : simpler_numbers(shape[k]))
      p.vary_step(i, [&](Step& own) { own.shape[k] = extent.value_or(1); });
  }
}

void simplify_axes(Proposals& p, std::size_t i) {
  const Step& step = p.program.steps[i];
  if (!step.axes) return;
  p.vary_step(i, [](Step& own) { own.axes.reset(); });
  p.vary_step(i, [](Step& own) { std::ranges::sort(*own.axes); });
  for (Index k = 0; k < std::ssize(*step.axes); ++k) {
    p.vary_step(i, [&](Step& own) { own.axes->erase(own.axes->begin() + k); });
    p.vary_step(
        i, [&](Step& own) { (*own.axes)[k] += p.expected.tensors[step.args[0].tensor].rank(); });
    for (const auto axis : simpler_numbers((*step.axes)[k]))
      p.vary_step(i, [&](Step& own) { (*own.axes)[k] = axis.value_or(0); });
  }
}

void simplify_axis(Proposals& p, std::size_t i) {
  if (p.program.steps[i].axis == 0) return;
  for (const auto axis : simpler_numbers(p.program.steps[i].axis))
    p.vary_step(i, [&](Step& own) { own.axis = axis.value_or(0); });
}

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
    if (!each.takes_an_axis() || !removal.goes(x, axis++)) kept.push_back(each);
  }
  step.at = kept.empty() ? std::vector{Subscript::ellipsis()} : kept;
}

}  // namespace

void propose_simpler_attributes(Proposals& p, std::size_t position) {
  for (const Attribute attribute : schema_of(p.program.steps[position].op).attributes) {
    switch (attribute) {
      case Attribute::reduced_axes:
      case Attribute::permutation: simplify_axes(p, position); break;
      case Attribute::keepdims:
        p.vary_step(position, [](Step& own) { own.keepdims = false; });
        break;
      case Attribute::lane_axis:
      case Attribute::joined_axis:
      case Attribute::new_axis:
      case Attribute::unit_axis: simplify_axis(p, position); break;
      case Attribute::broadcast_shape:
      case Attribute::regrouped_shape: simplify_shape(p, position); break;
      case Attribute::subscripts: simplify_subscripts(p, position); break;
      case Attribute::dtype: break;  // It goes with those of the inputs.
    }
  }
}

bool link_by_attributes(Links& links, const Step& step, const Conventions& conventions) {
  const TensorId x = step.args[0].tensor;
  for (const Attribute attribute : schema_of(step.op).attributes) {
    switch (attribute) {
      case Attribute::reduced_axes:
        links.in_order(x, step.keepdims ? Axes{} : reduced_axes(step, links.rank(x), conventions),
                       step.out, {});
        return true;
      case Attribute::permutation:
        for (Index to = 0; to < links.rank(x); ++to)
          links.join(links.axis(x, (*step.axes)[to]), {step.out, to});
        return true;
      case Attribute::new_axis:
        links.in_order(x, {}, step.out, {links.axis(step.out, step.axis).second});
        return true;
      case Attribute::unit_axis:
        links.in_order(x, {links.axis(x, step.axis).second}, step.out, {});
        return true;
      case Attribute::subscripts: link_subscripts(links, step); return true;
      case Attribute::joined_axis: link_joined(links, step); return true;
      case Attribute::regrouped_shape: return true;
      case Attribute::lane_axis:
      case Attribute::keepdims:
      case Attribute::broadcast_shape:
      case Attribute::dtype: break;
    }
  }
  return false;
}

void remove_from_attributes(const Removal& removal, Step& step) {
  for (const Attribute attribute : schema_of(step.op).attributes) {
    switch (attribute) {
      case Attribute::reduced_axes:
      case Attribute::permutation: remove_from_axes(removal, step); break;
      case Attribute::new_axis: step.axis = removal.renumbered(step.out, step.axis); break;
      case Attribute::lane_axis:
      case Attribute::joined_axis:
      case Attribute::unit_axis:
        step.axis = removal.renumbered(step.args[0].tensor, step.axis);
        break;
      case Attribute::broadcast_shape:
      case Attribute::regrouped_shape: step.shape = removal.without(step.out, step.shape); break;
      case Attribute::subscripts: remove_from_subscripts(removal, step); break;
      case Attribute::keepdims:
      case Attribute::dtype: break;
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
