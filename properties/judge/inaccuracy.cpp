#include "properties/judge/inaccuracy.hpp"

#include <fmt/format.h>

namespace tensorcheck {

bool Inaccuracy::is_confirmed_by(const Inaccuracy& again) const {
  const auto is_outlier = [&](Index at) { return std::ranges::binary_search(again.outliers, at); };
  return (is_of_the_whole && again.is_of_the_whole) || std::ranges::any_of(outliers, is_outlier);
}

std::string Inaccuracy::summary() const {
  if (pattern == Pattern::truncation) return "is rounded toward zero";
  if (times_usual > 1e6) return "has over a million times the usual rounding error";
  return fmt::format("has {:.{}f} times the usual rounding error", times_usual,
                     times_usual < 10 ? 1 : 0);
}

std::string Inaccuracy::explanation() const {
  switch (pattern) {
    case Pattern::outliers:
      return "Only a few elements are off. Likely causes are terms that cancel there, an "
             "intermediate in a narrower dtype, or the edge of a tile.";
    case Pattern::noise:
      return "The errors are scattered, with no common scale or bias. Look for an intermediate or "
             "an accumulator in a narrower dtype, or for terms that cancel.";
    case Pattern::scale:
      return fmt::format(
          "This is a scale error: on average it is {:.{}g}% too {}. Look for a wrong constant or "
          "count, or for a term that is lost.{}",
          100 * std::abs(amount), std::abs(amount) < 0.99 ? 2 : 4, amount > 0 ? "large" : "small",
          std::abs(amount) < 2 * info(DType::bfloat16).unit_roundoff
              ? " A factor that is rounded to a narrower dtype than the formula's can also do this."
              : "");
    case Pattern::offset:
      return fmt::format(
          "This is a bias: on average it is {:.2g} too {}. Look for a wrong constant, or for a "
          "term that is lost.",
          std::abs(amount), amount > 0 ? "high" : "low");
    case Pattern::truncation:
      return "This is a bias: each value is the exact one with its last bits cut off. Look for a "
             "conversion that truncates, and does not round to nearest.";
    case Pattern::stall:
      return "It falls short at a power of two, as a sum does that stalls: the accumulator has too "
             "few bits to take further terms. Add in a wider dtype, or in blocks.";
  }
  return "";
}

}  // namespace tensorcheck
