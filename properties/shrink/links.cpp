#include "properties/shrink/links.hpp"

#include "properties/shrink/attributes.hpp"

namespace tensorcheck {

Links::Links(const Program& program, const Expectation& expected, const Conventions& conventions)
    : expected_(&expected) {
  for (const Step& given : program.steps) {
    const Step step = without_into(given);
    const bool refused = expected.refusal && &given == &program.steps.back();
    // The attributes of a refused step may name axes that there are not.
    if (refused && !schema_of(step.op).attributes.empty()) continue;
    if (traits_of(step.op).labels != nullptr && !refused) {
      link_labels(step);
    } else if (!link_by_attributes(*this, step, conventions)) {
      link_operands(step);
    }
    for (const TensorId id : step.function ? std::vector<TensorId>() : step.more_outs)
      align(step.out, id);
  }
}

Axis Links::root(Axis axis) const {
  for (auto up = parents_.find(axis); up != parents_.end(); up = parents_.find(axis))
    axis = up->second;
  return axis;
}

Index Links::rank(TensorId id) const { return id == no_tensor ? 0 : expected_->tensors[id].rank(); }

Axis Links::axis(TensorId id, Index from_either_end) const {
  return {id, from_either_end < 0 ? from_either_end + rank(id) : from_either_end};
}

void Links::join(Axis a, Axis b) {
  if (root(a) != root(b)) parents_[root(a)] = root(b);
}

void Links::align(TensorId a, TensorId b, Index skip) {
  for (Index back = 1 + skip; back <= std::min(rank(a), rank(b)); ++back)
    join({a, rank(a) - back}, {b, rank(b) - back});
}

void Links::in_order(TensorId from, const Axes& dropped, TensorId to, const Axes& added) {
  Index out = 0;
  for (Index axis = 0; axis < rank(from); ++axis) {
    if (std::ranges::count(dropped, axis) > 0) continue;
    while (std::ranges::count(added, out) > 0) ++out;
    join({from, axis}, {to, out++});
  }
}

Labels Links::labels_of(const Step& step) const {
  List ranks;
  for (const Arg& arg : step.args) ranks.push_back(rank(arg.tensor));
  return traits_of(step.op).labels(step, ranks);
}

void Links::link_labels(const Step& step) {
  const Labels labels = labels_of(step);
  std::map<Index, Axis> first;
  const auto link = [&](TensorId id, const List& own) {
    for (Index axis = 0; const Index label : own) {
      join({id, axis}, first.emplace(label, Axis{id, axis}).first->second);
      ++axis;
    }
  };
  for (std::size_t i = 0; i < step.args.size(); ++i) link(step.args[i].tensor, labels.operands[i]);
  link(step.out, labels.result);
}

void Links::link_matmul(const Step& step) {
  const TensorId a = step.args[0].tensor, b = step.args[1].tensor;
  if (rank(a) == 0 || rank(b) == 0) return;
  join({a, rank(a) - 1}, {b, std::max<Index>(rank(b) - 2, 0)});
  align(a, b, 2);
}

/// The batch axes, and the queries, keys and widths.
void Links::link_attention(const Step& step) {
  const auto of = [&](std::size_t i, Index back) { return axis(step.args[i].tensor, back); };
  for (const Arg& arg : step.args) align(arg.tensor, step.out, 2);
  join(of(0, -1), of(1, -1));
  join(of(1, -2), of(2, -2));
  join(of(0, -2), axis(step.out, -2));
  join(of(2, -1), axis(step.out, -1));
  if (step.args.size() < 4) return;
  join(of(3, -2), of(0, -2));
  join(of(3, -1), of(1, -2));
}

void Links::link_operands(const Step& step) {
  switch (family_of(step.op)) {
    case Family::matmul: link_matmul(step); break;
    case Family::attention: link_attention(step); break;
    case Family::loss:
      in_order(step.args[0].tensor, {1}, step.args[1].tensor, {});
      align(step.args[1].tensor, step.out);
      break;
    default:
      for (const Arg& arg : step.args) {
        align(arg.tensor, step.out);
        for (const Arg& other : step.args) align(arg.tensor, other.tensor);
      }
  }
}

void Removal::apply(Program& program, bool keep_last) const {
  for (Input& input : program.inputs) {
    Shape kept = input.data.shape;
    for (Index axis = 0; axis < std::ssize(kept); ++axis)
      kept[axis] = goes(input.id, axis) ? 1 : kept[axis];
    input.data = resized(input.data, kept, keep_last ? limits::tensor_elements : 0);
    input.data.shape = without(input.id, kept);
  }
  for (Step& step : program.steps) remove_from_attributes(*this, step);
}

bool Removal::goes(TensorId id, Index axis) const {
  return links->root(links->axis(id, axis)) == group_;
}

Shape Removal::without(TensorId id, const Shape& shape) const {
  Shape result;
  for (Index axis = 0; axis < std::ssize(shape); ++axis) {
    if (!goes(id, axis)) result.push_back(shape[axis]);
  }
  return result;
}

Index Removal::renumbered(TensorId id, Index axis) const {
  const Index before = std::clamp<Index>(links->axis(id, axis).second, 0, limits::rank);
  return std::ssize(without(id, Shape(before)));
}

}  // namespace tensorcheck
