// The wrong element that a reader would most readily see to be wrong.
#pragma once

#include "properties/judge/judge.hpp"

namespace tensorcheck {

struct ElementError {
  Index position = -1;
  Ball expected;
  Real observed = 0;
  /// From 0 to 1: the error over the largest of the inputs and the right value. So 256 for 4,000 is
  /// plain, and 0 for what is left of `1 + 0.001 - 1` is not.
  Real plainness = 0;

  /// The error in units of the last place of the right value. Infinite unless both are finite.
  [[nodiscard]] Real ulps(DType dtype) const;
};

/// The difference must have wrong elements.
ElementError plainest_error(const Trial& trial, const Observation& observed,
                            const Difference& difference);

}  // namespace tensorcheck
