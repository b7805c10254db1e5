#pragma once

#include "properties/judge.hpp"

namespace tensorcheck {

/// The name that stands in place of an op when a tensor does not come back as it went in.
inline constexpr std::string_view input_op = "input";

/// What shrinking holds fixed, so that a case cannot slide into another fault.
struct Signature {
  std::string op;
  Mismatch kind = Mismatch::value;
  std::string known;  ///< The id of the known fault that it matches, if any.

  auto operator<=>(const Signature&) const = default;
};

/// A failing case, cut off after its first wrong step.
struct Failure {
  Signature signature;
  TagSet tags;  ///< Of that step, and of all its wrong elements.
  Rule rule;
  Trial trial;
  Observation observed;
  Difference difference;
  std::optional<std::size_t> step;  ///< The one that is blamed.
  Index masked = 0;                 ///< The steps that were cut off, and so not judged.
  bool repeats = true;
};

/// Names the op, the kind, the tags, the broken rule and the known fault. `step` is the step to
/// blame; in a program that ends with gradients, one that is not the last has a wrong derivative.
Failure classify(Trial trial, Observation observed, Difference difference,
                 std::optional<std::size_t> step, const Declaration& backend);

/// Whether a known fault might have crashed at one of the steps, even if this time it did not.
bool risks_known_crash(const Trial& trial, const Declaration& backend);

/// One line on what is wrong, such as "2 of the 4 values of c are wrong".
std::string summary(const Failure& failure);

}  // namespace tensorcheck
