// Compares what a backend showed with what it should have.
#pragma once

#include "properties/judge/inaccuracy.hpp"
#include "properties/judge/trial.hpp"

namespace tensorcheck {

struct Difference {
  Mismatch kind = Mismatch::value;
  TensorId tensor = no_tensor;  ///< Of a wrong value, shape or dtype.
  std::vector<Index> elements;  ///< The row-major positions of its wrong values.
  /// What was expected, if the values are within the trial's own bounds. Then they are inaccurate,
  /// or wrong for the observed operands of their step.
  std::optional<Tensor> sharper;
  std::optional<Inaccuracy> inaccuracy;

  [[nodiscard]] bool is_from_observed() const { return sharper && !inaccuracy; }
};

struct Verdict {
  std::optional<Difference> difference;
  /// An inaccurate result. It is a difference only once fresh values have confirmed it.
  std::optional<Difference> suspicion;
  Index elements = 0;  ///< Compared in results, and in inputs that were written to.
  Index undecided = 0;
  /// The same two counts for each float32 or float64 result, with its op.
  std::vector<std::pair<Op, std::array<Index, 2>>> wide_floats;
  // With either of these, nothing was compared.
  std::string no_rule;  ///< How the library says that it cannot transform or compile it.
  bool refused_after_write = false;  ///< As rule G4 allows.

  [[nodiscard]] bool is_undecided() const { return undecided > 0 && undecided == elements; }
};

/// Throws an InputError if the observation breaks the adapter contract.
Verdict judge(const Trial& trial, const Observation& observed, const Declaration& backend);

/// One for each tensor that was observed, and is wrong.
std::vector<Difference> differences(const Trial& trial, const Observation& observed);

/// The tensor that the step gives, or writes to.
TensorId target_of(const Step& step);

/// The tensors of the case that are compared. A lazy result is not.
std::vector<TensorId> observed_tensors(const Trial& trial);

}  // namespace tensorcheck
