// Cases whose bounds leave much open, with enough elements for the typical error to judge them.

#include "properties/generate/indices.hpp"
#include "properties/suites/suites.hpp"

namespace tensorcheck {
namespace {

constexpr Index precision_cases = 60;

/// Mostly a half type, if the backend has one.
DType narrow_dtype(Draft& draft, Op op) {
  draft.regime = Regime::bounded;
  draft.odds.view = 0.1;
  const bool has_half = !(draft.can().dtypes(op) & half_dtypes).empty();
  const bool in_half = has_half && draft.dice().chance(0.8);
  return draft.pick_dtype(op, in_half ? half_dtypes : float_dtypes - DTypeSet{DType::float64});
}

/// Of one sign, so that a sum of them grows. In half of the cases they are all equal.
Value like_terms(Draft& draft, DType dtype, const Shape& shape) {
  Dice& dice = draft.value_dice();
  const Real spread = dice.pick<Real>({0, 1});
  return draft.operand_with(dtype, shape,
                            [&] { return round_to(dtype, 1 + (spread * dice.fraction())); });
}

Index long_extent(Draft& draft) { return draft.dice().pick<Index>({700, 3'000, 4'096}); }

void elementwise(Draft& draft) {
  const Op op = draft.pick_op(every::elementwise & every::differentiable, half_dtypes);
  draft.regime = Regime::bounded;
  draft.odds.alike = 1;
  new_step(draft, op, draft.pick_dtype(op, half_dtypes), {8, 100});
}

void sums(Draft& draft) {
  const Op op = draft.pick_op({Op::sum, Op::mean, Op::var, Op::cumulative_sum, Op::matmul});
  const DType dtype = narrow_dtype(draft, op);
  const Index terms = long_extent(draft);
  if (op == Op::matmul) {
    const Value left = like_terms(draft, dtype, {draft.dice().between(1, 2), terms});
    draft.take({.op = op}, {left, like_terms(draft, dtype, {terms, draft.dice().between(1, 2)})});
    return;
  }
  const Index axis = draft.dice().below(2);
  draft.aimed_axis = axis;
  step_on(draft, op, like_terms(draft, dtype, axis == 0 ? Shape{terms, 2} : Shape{2, terms}));
}

/// A bias gets a term from each row, and the row of an embedding one from each use of it.
void gradient_sums(Draft& draft) {
  const Op op = draft.pick_op({Op::add, Op::take}, float_dtypes);
  const DType dtype = narrow_dtype(draft, op);
  const Index rows = long_extent(draft);
  draft.odds.leaf = 1;
  const Value weight = draft.input(dtype, {1, 2}, Domain::moderate);
  draft.odds.leaf = 0;
  const Value result =
      op == Op::add
          ? draft.take({.op = op}, {draft.input(dtype, {rows, 2}, Domain::moderate), weight})
          : draft.take(
                {.op = op, .axis = 0},
                {weight, draft.operand_with(draw_index_dtype(draft), {rows}, [] { return 0; })});
  draft.take({.op = Op::backward}, {result, like_terms(draft, dtype, result.shape())});
  read_gradients(draft);
}

void layers(Draft& draft) {
  const Op op = draft.pick_op(every::layer | OpSet{Op::softmax, Op::log_softmax});
  const DType dtype = narrow_dtype(draft, op);
  const bool differentiates = draft.dice().chance(0.6);
  draft.odds.leaf = differentiates ? 1 : 0;
  Value result;
  if (every::attention.contains(op)) {
    const auto operand = [&] { return draft.operand(dtype, {1, 2, 48, 16}, Domain::factor); };
    const std::vector operands{operand(), operand(), operand()};
    result = draft.take({.op = op, .causal = draft.dice().chance(0.3)}, operands);
  } else {
    const auto shape = draft.dice().pick<Shape>({{32, 64}, {4, 700}, {400, 8}});
    result = step_on(draft, op, draft.operand(dtype, shape, Domain::moderate));
  }
  if (differentiates) differentiate(draft, result);
}

constexpr auto properties = std::to_array<Property>({
    {"precision/elementwise", "each op on hundreds of values of a half type", 2 * precision_cases,
     elementwise},
    {"precision/sums", "sums, scans and matmul over thousands of terms of one sign",
     precision_cases, sums},
    {"precision/gradient-sums", "the gradient of a bias or an embedding, over thousands of rows",
     precision_cases / 2, gradient_sums},
    {"precision/layers", "softmax, norms, losses and attention at real widths, with gradients",
     precision_cases, layers},
});

}  // namespace

std::span<const Property> precision_suite() { return properties; }

}  // namespace tensorcheck
