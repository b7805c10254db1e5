// Shapes, axes and slices, aimed at where faults live and not spread evenly.
#pragma once

#include <tensorcheck/declaration.hpp>

#include "program/dice.hpp"

namespace tensorcheck {

/// The permutation that gives a tensor whose channels come last the usual order of axes.
inline Axes from_channels_last(Index rank) {
  Axes axes(rank);
  std::iota(axes.begin(), axes.end(), 0);
  std::rotate(axes.begin() + 1, axes.end() - 1, axes.end());
  return axes;
}

class Shapes {
 public:
  Shapes(Dice& dice, const Capabilities& can) : dice_(&dice), can_(&can) {}

  /// Mostly of low rank and small extents; now and then of rank up to 8, or with a length near a
  /// vector register's, or empty.
  Shape small(Index least_rank = 0);
  /// Larger than most, so that a slice of it still holds several elements.
  Shape roomy();
  /// With one axis of a length near a vector register's.
  Shape vectors();
  /// From hundreds to tens of thousands of elements, often just past a power of two.
  Shape large();
  Shape empty();

  /// One that broadcasts to `shape`.
  Shape within(Shape shape);
  /// A shape that broadcasts with `shape`, so that each is expanded on some axis.
  Shape partner(const Shape& shape);
  /// One that `shape` broadcasts to.
  Shape beyond(Shape shape);
  /// One that nearly broadcasts with `shape`: left-aligned, a divisor, off by one, or transposed.
  Shape near_miss(const Shape& shape);
  /// One with as many elements.
  Shape regrouped(const Shape& shape);

  /// Counted from either end.
  Index axis(Index rank);
  Axes permutation(Index rank);
  /// For a reduction.
  std::optional<Axes> axes(Index rank, const Conventions& conventions);

  /// Start, stop and step are drawn apart, and may lie out of range.
  Subscript slice(Index extent, const Conventions& conventions);
  std::vector<Subscript> subscripts(const Shape& shape, const Conventions& conventions);
  /// A slice that selects exactly `count` elements of an axis of `extent`, `step` apart.
  Subscript slice_of(Index count, Index step, Index extent);
  Index step(const Conventions& conventions);

 private:
  Index rank(Index least);
  Index extent();
  Index vector_length();

  Dice* dice_;
  const Capabilities* can_;
};

}  // namespace tensorcheck
