#include "properties/generate/layers.hpp"

#include "properties/suites/suites.hpp"

namespace tensorcheck {
namespace {

Shape features(Draft& draft) {
  return draft.dice().chance(0.4) ? draft.shapes().vectors() : draft.shapes().roomy();
}

/// Often with a batch and heads, as the fused kernels need.
Shape queries(Draft& draft) {
  Dice& dice = draft.dice();
  Shape shape(dice.weighted({2, 2, 6, 1}));
  for (Index& each : shape) each = dice.between(1, 2);
  shape.push_back(dice.between(1, dice.chance(0.1) ? 20 : 4));
  shape.push_back(dice.pick<Index>({1, 2, 3, 4, 8, 9}));
  return shape;
}

Value any_layer(Draft& draft) {
  const Op op = draft.pick_op(every::layer);
  return new_step(draft, op, draft.pick_dtype(op),
                  every::attention.contains(op) ? queries(draft) : features(draft));
}

void norms(Draft& draft) { one_of(draft, every::normalisation, features(draft)); }

/// Where the mean of the squares less the square of the mean loses every digit.
void far_from_zero(Draft& draft) {
  const Op op =
      draft.pick_op(every::normalisation | every::channel_norm | every::op_with(Role::correction));
  const DType dtype = draft.pick_dtype(op, float_dtypes - half_dtypes);
  Dice& dice = draft.value_dice();
  const Real centre = dice.pick<Real>({30, -300}) * (dtype == DType::float64 ? 1e4L : 1);
  draft.regime = Regime::bounded;
  Shape shape = features(draft);
  if (std::ssize(shape) < schema_of(op).least_rank) shape.push_back(3);
  step_on(draft, op,
          draft.operand_with(dtype, shape, [&] { return centre + (4 * dice.fraction()); }));
}

void losses(Draft& draft) { one_of(draft, every::loss, features(draft)); }

void attention(Draft& draft) { one_of(draft, every::attention, queries(draft)); }

void gradients(Draft& draft) {
  draft.odds.leaf = 0.85;
  draft.regime = std::min(draft.regime, Regime::bounded);
  differentiate(draft, any_layer(draft));
}

void special_values(Draft& draft) {
  draft.regime = Regime::special;
  one_of(draft, every::normalisation | every::loss, features(draft));
}

void empty(Draft& draft) { one_of(draft, every::layer, draft.shapes().empty()); }

/// The second operand is one too long on one axis.
void refusals(Draft& draft) {
  const Step step{.op = draft.pick_op(every::layer)};
  const Value x = draft.input(draft.pick_dtype(step.op), queries(draft));
  auto* draw_operands = every::loss.contains(step.op) ? loss_operands : norm_operands;
  if (every::attention.contains(step.op)) draw_operands = attention_operands;
  std::vector args = draw_operands(draft, x, step);
  Shape shape = args[1].shape();
  ++shape.back();
  args[1] = draft.operand_with(args[1].dtype(), shape, [] { return 0; });
  draft.take(step, args);
  expect_refusal();
}

void large(Draft& draft) {
  one_of(draft, every::normalisation | every::loss, draft.shapes().large(),
         float_dtypes - half_dtypes);
}

constexpr auto properties = std::to_array<Property>({
    {"layers/norms", "layer_norm and rms_norm, on any layout", longer_cases / 2, norms},
    {"layers/far-from-zero", "norms and variances of values with a large mean", longer_cases / 4,
     far_from_zero},
    {"layers/losses", "each reduction, with ignored targets and further axes", longer_cases / 2,
     losses},
    {"layers/attention", "masks, causal, and batches that broadcast", longer_cases / 2, attention},
    {"layers/gradients", "of norms, losses and attention", longer_cases / 2, gradients},
    {"layers/special", "NaN, infinities and extremes", longer_cases / 4, special_values},
    {"layers/empty", "extents of 0", longer_cases / 8, empty},
    {"layers/refusals", "weights, targets and keys that do not fit", longer_cases / 8, refusals},
    {"layers/large", "many features, classes and rows", large_cases / 4, large},
});

}  // namespace

std::span<const Property> layers_suite() { return properties; }

}  // namespace tensorcheck
