// What one match of a known fault says of one failure.
#pragma once

#include "properties/blame/failure.hpp"
#include "properties/known/formula.hpp"

namespace tensorcheck {

class Claim {
 public:
  /// For a failure that has its blamed step. Nothing, if the match's message is not in it, or an
  /// expression does not apply.
  static std::optional<Claim> of(const KnownFault& fault, const FaultMatch& match,
                                 const Failure& failure, const Declaration& backend);

  /// Whether `when` may hold at an element of the step's result, or with none at any.
  [[nodiscard]] bool applies(std::optional<Index> element = {}) const;

  /// Whether the fault explains these wrong values, each in turn.
  [[nodiscard]] std::vector<bool> explains(const Difference& wrong) const;

  /// Whether it explains a failure that is not one of single values.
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
  std::vector<Ball> among_;  ///< By midpoint, with NaN last.
  bool has_the_mistakes_ = true;
};

}  // namespace tensorcheck
