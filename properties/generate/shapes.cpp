#include "properties/generate/shapes.hpp"

#include <tensorcheck/core/broadcast.hpp>
#include <tensorcheck/core/indexing.hpp>

namespace tensorcheck {
namespace {

constexpr Index small_elements = 160;

}  // namespace

Index Shapes::rank(Index least) {
  const Index drawn = std::max(least, dice_->weighted({2, 22, 32, 22, 10, 4, 4, 2, 2}));
  return std::clamp(drawn, can_->min_rank, can_->max_rank);
}

Index Shapes::extent() { return dice_->weighted({0, 0, 40, 32, 22, 3, 1, 2}); }

Index Shapes::vector_length() {
  if (dice_->chance(0.25)) return dice_->between(5, 70);
  return dice_->pick<Index>({8, 8, 16, 16, 32, 64}) + dice_->pick<Index>({-1, 0, 0, 1, 1, 3});
}

Shape Shapes::small(Index least_rank) {
  Shape shape(rank(least_rank));
  if (shape.empty()) return shape;
  const auto any_axis = [&]() -> Index& { return shape[dice_->below(std::ssize(shape))]; };
  for (Index& each : shape) {
    each = shape.size() > 4 ? 2 : extent();
    if (shape.size() > 1 && dice_->chance(0.18)) each = 1;
  }
  if (shape.size() < 4 && dice_->chance(0.15)) any_axis() = vector_length();
  while (element_count(shape) > small_elements) {
    Index& each = any_axis();
    if (each < 8 || dice_->chance(0.1)) each = (each + 1) / 2;
  }
  if (can_->empty_tensors && dice_->chance(0.02)) any_axis() = 0;
  return shape;
}

Shape Shapes::roomy() {
  Shape shape = small(1);
  for (Index& each : shape) {
    if (each > 1 && element_count(shape) < 40) each += dice_->between(1, 3);
  }
  return shape;
}

Shape Shapes::vectors() {
  Shape shape(std::clamp(dice_->between(1, 2), can_->min_rank, can_->max_rank),
              dice_->between(1, 3));
  if (!shape.empty()) (dice_->chance(0.8) ? shape.back() : shape.front()) = vector_length();
  return shape;
}

Shape Shapes::large() {
  const Index power = Index{256} << dice_->weighted({20, 20, 20, 14, 10, 6, 4, 4, 2});
  const Index target = power + dice_->pick<Index>({0, 1, 1, 7, dice_->below(power / 2)});
  Shape shape(std::clamp(dice_->between(1, 3), can_->min_rank, can_->max_rank), 1);
  if (shape.empty()) return shape;
  // Either one long axis and short ones beside it, or several of middle length.
  const bool one_long_axis = dice_->chance(0.5);
  for (Index& each : std::span(shape).subspan(1)) {
    each = one_long_axis || element_count(shape) * 70 > target ? dice_->between(1, 3)
                                                               : vector_length();
  }
  const Index others = element_count(shape);
  shape.front() = one_long_axis && others <= 2 ? target : (target / others) + 1;
  dice_->shuffle(shape);
  return shape;
}

Shape Shapes::empty() {
  Shape shape = small(1);
  for (auto zeros = dice_->pick<Index>({1, 1, 1, 2}); zeros > 0 && !shape.empty(); --zeros) {
    shape[dice_->below(std::ssize(shape))] = 0;
  }
  return shape;
}

Shape Shapes::within(Shape shape) {
  if (dice_->chance(0.2)) return shape;
  for (Index& each : shape) {
    if (dice_->chance(0.3)) each = 1;
  }
  const Index spare = std::ssize(shape) - can_->min_rank;
  if (spare > 0 && dice_->chance(0.4))
    shape.erase(shape.begin(), shape.begin() + dice_->between(1, spare));
  return shape;
}

Shape Shapes::beyond(Shape shape) {
  const Index limit = std::max(2 * small_elements, element_count(shape));
  const auto grow = [&](Index& each) {
    const Index drawn = can_->empty_tensors && dice_->chance(0.02) ? 0 : extent();
    if (element_count(shape) * drawn <= limit) each = drawn;
  };
  while (std::ssize(shape) < can_->max_rank && dice_->chance(shape.empty() ? 0.9 : 0.2))
    shape.insert(shape.begin(), 1);
  for (Index& each : shape) {
    if (each == 1 && dice_->chance(0.75)) grow(each);
  }
  return shape;
}

Shape Shapes::partner(const Shape& shape) {
  Shape result = beyond(shape);
  const Index added = std::ssize(result) - std::ssize(shape);
  const double expanded = dice_->pick({0.0, 0.3, 0.3, 0.6});
  for (Index axis = 0; axis < std::ssize(shape); ++axis) {
    if (shape[axis] != 1 && dice_->chance(expanded)) result[axis + added] = 1;
  }
  const Index spare = std::ssize(result) - can_->min_rank;
  if (added == 0 && spare > 0 && dice_->chance(0.3))
    result.erase(result.begin(), result.begin() + dice_->between(1, spare));
  return result;
}

Shape Shapes::near_miss(const Shape& shape) {
  Shape result = dice_->chance(0.5) ? shape : partner(shape);
  if (result.empty()) return result;
  Index& each = result[dice_->below(std::ssize(result))];
  switch (dice_->weighted({3, 2, 2, 3, 1, 1})) {
    case 0: return {shape.begin(), shape.begin() + dice_->between(0, std::ssize(shape))};
    case 1: return {shape.rbegin(), shape.rend()};
    case 2: each = each % 2 == 0 && each > 2 ? each / 2 : each * 2; break;
    case 3: each += each > 2 && dice_->chance(0.5) ? -1 : 1; break;
    case 4: return {element_count(shape)};
    default: each = can_->empty_tensors && dice_->chance(0.5) ? 0 : extent();
  }
  return result;
}

Shape Shapes::regrouped(const Shape& shape) {
  Index rest = element_count(shape);
  Shape result(std::clamp(dice_->between(rest == 1 ? 0 : 1, 4), can_->min_rank, can_->max_rank), 1);
  if (result.empty()) return result;
  for (const Index factor : {2, 2, 3, 2, 5, 3, 2, 2, 7}) {
    if (rest == 0 || rest % factor != 0) continue;
    result[dice_->below(std::ssize(result))] *= factor;
    rest /= factor;
  }
  result[dice_->below(std::ssize(result))] *= rest;
  return result;
}

Index Shapes::axis(Index rank) {
  return dice_->below(std::max<Index>(rank, 1)) - (dice_->chance(0.25) ? rank : 0);
}

Axes Shapes::permutation(Index rank) {
  Axes axes(rank);
  std::iota(axes.begin(), axes.end(), 0);
  for (int tries = 0; tries < 2 && std::ranges::is_sorted(axes); ++tries) dice_->shuffle(axes);
  return axes;
}

std::optional<Axes> Shapes::axes(Index rank, const Conventions& conventions) {
  if (dice_->chance(0.03)) return Axes{};
  if (rank == 0 || dice_->chance(0.15)) return std::nullopt;
  Axes axes = permutation(rank);
  axes.resize(dice_->chance(0.55) ? 1 : dice_->between(1, rank));
  if (conventions.unsorted_axes == Acceptance::refused || dice_->chance(0.5))
    std::ranges::sort(axes);
  for (Index& each : axes) {
    if (dice_->chance(0.2)) each -= rank;
  }
  return axes;
}

Index Shapes::step(const Conventions& conventions) {
  const auto size = dice_->pick<Index>({1, 1, 2, 2, 3});
  return conventions.negative_step == Acceptance::accepted && dice_->chance(0.35) ? -size : size;
}

Subscript Shapes::slice(Index extent, const Conventions& conventions) {
  const auto bound = [&]() -> std::optional<Index> {
    if (dice_->chance(0.35)) return std::nullopt;
    return dice_->chance(0.03) ? dice_->pick<Index>({-1000, 1000})
                               : dice_->between(-extent - 2, extent + 2);
  };
  // Most of the draws that select nothing are drawn again, so that most cases hold data.
  for (;;) {
    const auto start = bound();
    const auto stop = bound();
    const Subscript drawn = Subscript::slice(
        start, stop, dice_->chance(0.4) ? std::nullopt : std::optional(step(conventions)));
    if (extent == 0 || resolve_slice(drawn, extent).count > 0 ||
        (can_->empty_tensors && dice_->chance(0.05)))
      return drawn;
  }
}

std::vector<Subscript> Shapes::subscripts(const Shape& shape, const Conventions& conventions) {
  std::vector<Subscript> at;
  for (const Index each : shape) {
    const Index form = dice_->weighted({6, 2, each > 0 ? 2 : 0});
    if (form == 0) at.push_back(slice(each, conventions));
    if (form == 1) at.push_back(Subscript::slice());
    if (form == 2) at.push_back(Subscript::at(dice_->between(-each, each - 1)));
  }
  if (dice_->chance(0.2)) {
    const Index first = dice_->between(0, std::ssize(at));
    const auto gap =
        at.erase(at.begin() + first, at.begin() + dice_->between(first, std::ssize(at)));
    at.insert(gap, Subscript::ellipsis());
  } else if (at.size() > 1 && dice_->chance(0.3)) {
    at.resize(dice_->between(1, std::ssize(at)));
  }
  while (dice_->chance(0.12))
    at.insert(at.begin() + dice_->between(0, std::ssize(at)), Subscript::new_axis());
  if (at.empty()) at.push_back(Subscript::ellipsis());
  return at;
}

Subscript Shapes::slice_of(Index count, Index step, Index extent) {
  if (count == 0) return Subscript::slice(0, 0);
  const Index span = ((count - 1) * std::abs(step)) + 1;
  const Index lowest = dice_->between(0, extent - span);
  if (step > 0)
    return Subscript::slice(lowest, lowest + span, step == 1 ? std::nullopt : std::optional(step));
  return Subscript::slice(lowest + span - 1, lowest == 0 ? std::nullopt : std::optional(lowest - 1),
                          step);
}

}  // namespace tensorcheck
