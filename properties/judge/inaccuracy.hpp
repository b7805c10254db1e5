// A tensor that is within its bounds, but whose error is far beyond the typical one.
#pragma once

#include <tensorcheck/core/tensor.hpp>

namespace tensorcheck {

struct Inaccuracy {
  /// What the errors look like.
  enum class Pattern : std::uint8_t { outliers, noise, scale, offset, truncation, stall };

  Pattern pattern = Pattern::noise;
  double times_usual = 0;  ///< Of the whole tensor's error, or of that of the worst outlier.
  double amount = 0;       ///< The relative error of a scale, or the absolute one of an offset.
  bool is_of_the_whole = false;  ///< Otherwise only its outliers are too far off.
  std::vector<Index> outliers;   ///< Row-major positions, in order.
  /// The few elements that show it best, the worst first. Each has a ball that it lies outside.
  std::vector<std::pair<Index, Ball>> examples;

  /// Whether one that was found on fresh values is the same. An element that is far off by
  /// chance, as beside a kink, is not so again.
  [[nodiscard]] bool is_confirmed_by(const Inaccuracy& again) const;

  /// Such as "has 5.1 times the usual rounding error".
  [[nodiscard]] std::string summary() const;
  /// A sentence or two on the pattern and its likely cause.
  [[nodiscard]] std::string explanation() const;
};
constexpr auto names(Inaccuracy::Pattern /*unused*/) {
  return name_list("outliers", "noise", "scale", "offset", "truncation", "stall");
}

/// A finding is reported only if it shows again with each float input times each of these. That
/// keeps ties, signs and offsets, and changes every rounding.
inline constexpr std::array fresh_factors{0.947, 0.883};

}  // namespace tensorcheck
