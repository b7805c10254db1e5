// Which dtype an op computes in: rule T1.
#pragma once

#include <tensorcheck/conventions.hpp>

namespace tensorcheck {

/// The dtypes of a step's values.
class OperandTypes {
 public:
  explicit OperandTypes(Promotion rules) : rules(rules) {}

  void add_tensor(DType dtype, Index rank);
  void add_scalar(bool is_float);
  [[nodiscard]] DType common() const;
  [[nodiscard]] DTypeSet of_tensors() const { return by_weakness_[0] | by_weakness_[1]; }

  Promotion rules;
  bool ends_with_scalar = false;
  DType asked = DType::float64;  ///< The step's `dtype`.

 private:
  /// The dtypes of tensors, of 0-d tensors in PyTorch, and of host scalars. Each group is weaker
  /// than the one before: it counts only if it is of a higher kind, such as a float beside
  /// integers.
  std::array<DTypeSet, 3> by_weakness_{};
};

using DTypeRule = DType (*)(const OperandTypes&);

/// The rules that an op's entry chooses among.
namespace promote {
DType common(const OperandTypes& x);
DType as_asked(const OperandTypes& x);
DType arithmetic(const OperandTypes& x);
DType difference(const OperandTypes& x);
DType quotient(const OperandTypes& x);
DType power(const OperandTypes& x);
DType accumulated(const OperandTypes& x);  ///< Small integers widen.
DType to_float(const OperandTypes& x);
DType to_narrow_float(const OperandTypes& x);  ///< In NumPy, the narrowest that holds the integers.
}  // namespace promote

}  // namespace tensorcheck
