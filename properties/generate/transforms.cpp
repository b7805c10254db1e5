#include "properties/generate/transforms.hpp"

#include <utility>

#include <tensorcheck/error.hpp>

#include "properties/generate/nest.hpp"

namespace tensorcheck {
namespace {

/// Of a tensor in the function. The derivatives of some ops take tables of their lanes.
constexpr Index most_elements = 200;
constexpr Index most_elements_at_higher_order = 48;

TensorId draw_parameter(Dice& dice, const Nest& nest) {
  const auto inner = std::ranges::find_if(nest.levels.rbegin(), nest.levels.rend(), is_derivative,
                                          &Nest::Level::op);
  if (inner != nest.levels.rend() && dice.chance(0.7))
    return dice.chance(0.85) ? inner->wrt : inner->vector;
  std::vector<TensorId> leaves;
  for (const Input& input : nest.body.inputs) {
    if (input.requires_grad) leaves.push_back(input.id);
  }
  if (leaves.empty()) throw Unspecified("the function has no leaf");
  return dice.pick(leaves);
}

/// Near either end, so that it suits any rank.
Index draw_mapped_axis(Dice& dice) { return dice.pick<Index>({0, 0, 0, 0, 1, 1, 2, -1, -1, -2}); }

void draw_mapping(Dice& dice, const Nest& nest, Nest::Level& level) {
  std::vector<TensorId> ids;
  ids.reserve(nest.body.inputs.size() + nest.levels.size());
  for (const Input& input : nest.body.inputs) ids.push_back(input.id);
  for (const Nest::Level& inner : nest.levels) {
    if (is_derivative(inner.op)) ids.push_back(inner.vector);
  }
  const TensorId surely = dice.pick(ids);
  const double share = dice.pick({0.0, 0.5, 0.5, 1.0});
  for (const TensorId id : ids) {
    if (id == surely || dice.chance(share)) level.in_axes[id] = draw_mapped_axis(dice);
  }
  level.examples = dice.weighted({0, 1, 6, 5, 1});
  level.out_axis = dice.chance(0.7) ? 0 : draw_mapped_axis(dice);
}

void draw_level(Dice& dice, Op op, Nest& nest) {
  Nest::Level level{op};
  if (is_derivative(op)) {
    level.wrt = draw_parameter(dice, nest);
    level.vector = nest.body.new_tensor();
  } else {
    draw_mapping(dice, nest, level);
  }
  nest.levels.push_back(std::move(level));
}

/// A value like those that the function was drawn for: one of them, or one a little nearer to 0.
Real value_like(Dice& dice, const Array& example) {
  const Real value = dice.pick(example.values);
  if (example.dtype == DType::boolean) return dice.chance(0.3) ? 1 - value : value;
  if (dice.chance(example.values.size() > 2 ? 0.7 : 0.3)) return value;
  if (is_float(example.dtype)) return value * static_cast<Real>(dice.between(9, 15)) / 16;
  return value > 1 && value < 100 ? static_cast<Real>(dice.between(1, static_cast<Index>(value)))
                                  : value;
}

Value draw_argument(Draft& draft, const NestOperand& operand, const Array& example) {
  const bool as_it_is =
      operand.mapped.empty() && (!is_float(operand.dtype) || draft.dice().chance(0.5));
  if (as_it_is) return draft.input(example);
  return draft.operand_with(operand.dtype, operand.shape, [&] {
    return example.values.empty() ? 1 : value_like(draft.value_dice(), example);
  });
}

/// A cotangent or tangent: often broadcast or strided, and now and then all zeros, or mostly.
Value draw_vector(Draft& draft, const NestOperand& operand) {
  const double usual = std::exchange(draft.odds.view, 0.5);
  const double zeros = draft.value_dice().pick({0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.5, 0.5, 1.0});
  const Value vector = draft.operand_with(operand.dtype, operand.shape, [&] {
    Dice& dice = draft.value_dice();
    return dice.chance(zeros)
               ? 0
               : draw_values(dice, draft.regime, Domain::moderate, operand.dtype, 1)[0];
  });
  draft.odds.view = usual;
  return vector;
}

void check_sizes(const Draft& body, const std::vector<Op>& transforms) {
  const bool is_higher = transforms.size() > 1 || has_transform(body.program());
  for (const Value& each : body.tensors()) {
    if (each.tensor().size() > (is_higher ? most_elements_at_higher_order : most_elements))
      throw Unspecified("the function is too large");
  }
}

}  // namespace

Value transformed(Draft& draft, const std::vector<Op>& transforms, const DrawBody& body) {
  for (const Op op : transforms) {
    if (!draft.can().has(op)) throw Unsupported("it has no " + std::string(name_of(op)));
  }
  const bool differentiates = std::ranges::any_of(transforms, is_derivative);
  if (differentiates) draft.regime = std::min(draft.regime, Regime::bounded);
  Draft inside(draft.dice(), draft.value_dice(), draft.backend());
  inside.regime = draft.regime;
  inside.odds.view = 0.15;
  inside.odds.leaf = differentiates || draft.odds.leaf > 0 ? 0.8 : 0;
  try {
    const Value result = body(inside);
    check_sizes(inside, transforms);
    Nest nest = pruned({inside.program(), result.arg.tensor});
    for (const Op op : transforms) draw_level(draft.dice(), op, nest);
    const NestedStep nested = nested_step(nest, result.tensor(), draft.program());
    std::vector<Value> args;
    for (const NestOperand& operand : nested.operands) {
      const Input* input = nest.body.input(operand.id);
      args.push_back(input != nullptr ? draw_argument(draft, operand, input->data)
                                      : draw_vector(draft, operand));
    }
    return draft.take(nested.step, args);
  } catch (const DraftEnds&) {
    throw Unspecified("the function refuses its operands");
  } catch (const InputError& past_a_limit) {
    throw Unspecified(past_a_limit.what());
  }
}

}  // namespace tensorcheck
