// The generators of shapes and dtypes.

#include "properties/generate/shapes.hpp"

#include <tensorcheck/core/broadcast.hpp>
#include <tensorcheck/rapidcheck.hpp>

#include "properties/shrink/order.hpp"

namespace tensorcheck::gen {
namespace {

using Group = std::vector<Shape>;

Group draw_group(const rc::Random& random, int size, std::size_t count) {
  Dice dice(random);
  Capabilities can;
  can.max_rank = std::min(can.max_rank, Index{1} + (size / 8));
  Shapes shapes(dice, can);
  Group group;
  for (Shape joined; group.size() < count; joined = broadcast_shapes(joined, group.back())) {
    Shape& shape = group.emplace_back(group.empty() ? shapes.small() : shapes.partner(joined));
    for (Index& extent : shape) extent = std::min<Index>(extent, 2 + size);
  }
  dice.shuffle(group);
  return group;
}

/// The group, after `change` on each shape that has this axis, counted from the right.
template <class Change>
Group on_axis(Group group, Index back, Change change) {
  for (Shape& shape : group) {
    if (back <= std::ssize(shape)) change(shape, shape.end() - back);
  }
  return group;
}

/// An axis goes or shortens in all of them at once, or becomes 1 in one of them.
rc::Seq<Group> smaller_groups(const Group& group) {
  Shape joined;
  for (const Shape& shape : group) joined = broadcast_shapes(joined, shape);
  std::vector<Group> smaller;
  for (Index back = std::ssize(joined); back > 0; --back)
    smaller.push_back(on_axis(group, back, [](Shape& shape, auto extent) { shape.erase(extent); }));
  for (Index back = std::ssize(joined); back > 0; --back) {
    rc::seq::forEach(rc::shrink::towards<Index>(joined.end()[-back], 1), [&](Index lower) {
      smaller.push_back(
          on_axis(group, back, [&](Shape&, auto extent) { *extent = *extent == 1 ? 1 : lower; }));
    });
  }
  for (std::size_t i = 0; i < group.size() && group.size() > 1; ++i) {
    if (!group[i].empty())
      smaller.emplace_back(group)[i].assign(group[i].begin() + 1, group[i].end());
    for (std::size_t axis = 0; axis < group[i].size(); ++axis) {
      if (group[i][axis] != 1) smaller.emplace_back(group)[i][axis] = 1;
    }
  }
  return rc::seq::fromContainer(std::move(smaller));
}

}  // namespace

rc::Gen<std::vector<Shape>> broadcastable(std::size_t count) {
  return [count](const rc::Random& random, int size) {
    return rc::shrinkable::shrinkRecur(draw_group(random, size, count), smaller_groups);
  };
}

rc::Gen<Shape> shape() {
  return rc::gen::map(broadcastable(1), [](const Group& one) { return one.front(); });
}

rc::Gen<DType> dtype(DTypeSet choices) {
  std::vector<DType> simplest_first;
  std::ranges::copy_if(dtypes_by_simplicity, std::back_inserter(simplest_first),
                       [&](DType each) { return choices.contains(each); });
  const auto place =
      rc::gen::resize(rc::kNominalSize, rc::gen::inRange<std::size_t>(0, simplest_first.size()));
  return rc::gen::map(place, [simplest_first](std::size_t i) { return simplest_first[i]; });
}

}  // namespace tensorcheck::gen
