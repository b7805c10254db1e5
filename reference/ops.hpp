// What the engine asks of each family of ops: a step's result, and its derivative.
#pragma once

#include <functional>

#include "reference/arithmetic.hpp"
#include "reference/promotion.hpp"
#include "reference/value.hpp"

namespace tensorcheck {

/// A step with its operands in hand. A host scalar comes as a 0-d tensor.
struct Call {
  const Step* step;
  std::span<const Tensor* const> operands;
  Arithmetic arithmetic;  ///< Each op sets the dtype.

  [[nodiscard]] const Tensor& operand(std::size_t i = 0) const { return *operands[i]; }
  [[nodiscard]] const Conventions& conventions() const { return *arithmetic.conventions; }
  /// The arithmetic in which `op` takes these operands.
  [[nodiscard]] Arithmetic promoted(Op op) const;
};

Tensor elementwise(Op op, const Call& call);
Tensor reduction(const Call& call);
Tensor matrix_product(const Call& call);
Tensor view(const Call& call);
void write(const Call& call, Tensor& destination);

/// One step on the way back. A rule takes forward steps, so a backend without autograd can too.
struct Derivation {
  const Step* step;
  const Conventions* conventions;
  std::size_t wrt;       ///< Which operand's gradient is asked for.
  Value g;               ///< The gradient of the result.
  Value y;               ///< The result.
  std::vector<Value> x;  ///< The operands, as tensors of the result's dtype (but a condition).
};

// Each gives a gradient that `sum_to_shape` brings to the operand's shape.
Value elementwise_derivative(const Derivation& d);
Value reduction_derivative(const Derivation& d);
Value matrix_product_derivative(const Derivation& d);
Value view_derivative(const Derivation& d);

/// Undoes a broadcast: sums over the axes that were stretched.
Value sum_to_shape(const Value& gradient, const Shape& shape);

/// Formulas that are all right. The reference allows any; a composed gradient takes the first.
Value any_of(std::initializer_list<std::function<Value()>> formulas);

/// True wherever the condition may hold. A composed gradient takes the condition itself.
Value possibly(const Value& condition);

/// The axis counted from the front. Throws a Refusal under `rule` if there is none such.
struct Rule;
Index resolve_axis(Index axis, Index rank, const Rule& rule);

/// The axes that a reduction removes, in order.
Axes reduced_axes(const Step& step, Index rank, const Conventions& conventions);

/// What a slice selects on an axis, by Python's rules.
struct Selection {
  Index first;
  Index count;
  Index step;
};
Selection resolve_slice(const Subscript& slice, Index extent);

/// The same index with one entry for each axis or new axis, and no ellipsis.
std::vector<Subscript> expand_ellipsis(const std::vector<Subscript>& at, Index rank);

/// Whether a gradient flows through the op.
bool is_differentiable(Op op);

}  // namespace tensorcheck
