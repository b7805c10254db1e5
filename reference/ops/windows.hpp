// What a convolution and a pooling share: which elements lie in the window of each result.
#pragma once

#include "reference/ops/notation.hpp"

namespace tensorcheck {

/// How windows slide along one axis.
struct Slide {
  Index extent;    ///< Of the operand.
  Index taps;      ///< How many elements a window has,
  Index dilation;  ///< and how far apart they lie.
  Index stride;
  Index padding;               ///< On each side.
  bool is_transposed = false;  ///< Then it is the result that has the windows, strides and padding.
  Index windows = 0;           ///< The extent of the result.

  [[nodiscard]] Index span() const { return ((taps - 1) * dilation) + 1; }
  /// Where this tap of this window lies in the operand. It may be outside.
  [[nodiscard]] Index place(Index window, Index tap) const;
};

bool is_transposed(Op op);

/// One for each axis after the batch and the channels, without `windows`. Throws Unspecified.
std::vector<Slide> slides_of(const Step& step, const Shape& operand, const Shape& kernel);

/// The result's shape: these two extents, and then the windows.
Shape with_windows(Index batch, Index channels, std::span<const Slide> slides);

/// A table of the taps by the windows, or else the reverse. It has the place of each among the
/// elements of one channel. For one that lies outside, that is the number of those elements.
Array places_in_windows(std::span<const Slide> slides, bool taps_first);

/// The batch, the channels, and the elements at those places.
Value in_windows(const Value& x, const Array& places, Real outside);

/// The batch and the channels go together as the family has them, and no other axes do.
Labels labels_of_windows(const Step& step, std::span<const Index> ranks);

/// An op on a batch of channels with so many further axes.
Schema over_windows(Index axes, std::vector<Operand> operands, std::vector<Attribute> attributes);

}  // namespace tensorcheck
