// What one match of a known fault predicts for one failure, and whether the library gave that.
#pragma once

#include "properties/blame/failure.hpp"
#include "properties/known/formula.hpp"

namespace tensorcheck {

/// What a claim says of one wrong value. It hides the value if it would have accepted any other.
enum class Explanation : std::uint8_t { none, predicts, hides };

class Claim {
 public:
  /// The failure must have its blamed step. Nothing if the library's message lacks that of the
  /// match, if `when` holds nowhere, or if an expression does not apply to the step.
  static std::optional<Claim> of(const KnownFault& fault, const FaultMatch& match,
                                 const Failure& failure, const Declaration& backend);

  /// Whether `when` may hold at this element of the step's result, or without one at any element.
  [[nodiscard]] bool applies(std::optional<Index> element = {}) const;

  /// For each of these wrong values, how the fault explains it.
  [[nodiscard]] std::vector<Explanation> explains(const Difference& wrong) const;

  /// Whether it explains a failure of another kind than `value`, such as a refusal or a wrong
  /// shape.
  [[nodiscard]] bool explains_the_whole() const;

  const FaultMatch* match;

 private:
  Claim(const FaultMatch& own, const Failure& failure) : match(&own), failure_(&failure) {}

  void take_expressions(const Conventions& conventions);
  void take_expressions_inside(const Conventions& conventions);
  [[nodiscard]] bool is_among(Real value) const;

  const Failure* failure_;
  std::vector<bool> when_;
  bool by_element_ = false;  ///< Whether `when_` has the elements of the result.
  std::optional<Trial> predicted_;
  std::optional<Tensor> within_;
  std::vector<Ball> among_;  ///< Sorted by midpoint, with NaN last.
  bool has_the_mistakes_ = true;
};

}  // namespace tensorcheck
