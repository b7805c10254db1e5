// Convolution, pooling, and the norms with a weight for each channel.

#include "properties/suites/suites.hpp"

namespace tensorcheck {
namespace {

/// A batch, channels that have divisors or fill a vector register, and sides that fit a few
/// windows.
Shape images_for(Draft& draft, Op op) {
  Dice& dice = draft.dice();
  const Schema& schema = schema_of(op);
  const Index axes =
      every::window.contains(op) ? schema.least_rank - 2 : dice.weighted({2, 3, 6, 1});
  const Index channels = dice.chance(0.15) ? dice.pick<Index>({8, 12, 16, 17})
                                           : dice.pick<Index>({1, 2, 2, 3, 4, 4, 6});
  Shape shape{dice.weighted({0, 4, 5, 1}), channels};
  const Index longest = channels > 6 ? 7 - axes : 13 - (3 * axes);
  while (std::ssize(shape) < axes + 2) shape.push_back(dice.between(1, longest));
  draft.odds.channels_last = 0.8;
  return shape;
}

Value one_on_images(Draft& draft, OpSet ops) {
  const Op op = draft.pick_op(ops, float_dtypes);
  return new_step(draft, op, draft.pick_dtype(op), images_for(draft, op));
}

void convolutions(Draft& draft) { one_on_images(draft, every::convolution); }

void pooling(Draft& draft) { one_on_images(draft, every::pooling); }

void norms(Draft& draft) { one_on_images(draft, every::channel_norm); }

void gradients(Draft& draft) {
  draft.odds.leaf = 0.85;
  draft.regime = std::min(draft.regime, Regime::bounded);
  const bool of_norm = draft.dice().chance(0.2);
  differentiate(draft, one_on_images(draft, of_norm ? every::channel_norm : every::on_channels));
}

void special_values(Draft& draft) {
  draft.regime = Regime::special;
  one_on_images(draft, every::pooling | every::channel_norm);
}

/// Beside an infinity a convolution is undecided, so this is the one special value that it takes.
void one_nan(Draft& draft) {
  draft.regime = std::min(draft.regime, Regime::bounded);
  const Op op = draft.pick_op(every::window);
  const DType dtype = draft.pick_dtype(op);
  Array x{dtype, images_for(draft, op), {}};
  Dice& dice = draft.value_dice();
  x.values = draw_values(dice, draft.regime, Domain::moderate, dtype, element_count(x.shape));
  x.values[dice.below(std::ssize(x.values))] = not_a_number;
  step_on(draft, op, draft.input(std::move(x)));
}

void empty(Draft& draft) {
  const Op op = draft.pick_op(every::on_channels);
  Shape shape = images_for(draft, op);
  shape[0] = 0;
  new_step(draft, op, draft.pick_dtype(op), shape);
}

/// The operand has further channels, or the bias has.
void refusals(Draft& draft) {
  Step step = draft.take_back(one_on_images(draft, every::convolution | every::channel_norm));
  const bool of_last = step.args.size() > 2 && draft.dice().chance(0.5);
  Arg& wrong = of_last ? step.args.back() : step.args.front();
  const Value old = draft.value_of(wrong.tensor);
  Shape shape = old.shape();
  shape[of_last ? 0 : 1] *= 2;
  wrong = draft.input(old.dtype(), shape, Domain::positive).arg;
  step.set_outs({});
  draft.take(step, {});
  expect_refusal();
}

/// The sizes at which libraries turn to Winograd's algorithms, the FFT or blocked layouts.
void tiles(Draft& draft) {
  Dice& dice = draft.dice();
  const bool differentiates = dice.chance(0.3);
  draft.odds.leaf = differentiates ? 1 : 0;
  draft.regime = std::min(draft.regime, Regime::bounded);
  const Op op = draft.pick_op(dice.chance(0.6) ? every::convolution : every::on_channels);
  Shape shape = images_for(draft, op);
  shape[0] = dice.pick<Index>({1, 2, 2, 16});
  shape[1] = shape[0] > 2 ? 3 : dice.pick<Index>({8, 16, 17, 32});
  const auto side =
      static_cast<Index>(std::pow(64, 1.0 / std::max(std::ssize(shape) - 2, Index{1})));
  for (Index& extent : std::span(shape).subspan(2)) extent = dice.between(side, side + (side / 2));
  const Value result = new_step(draft, op, draft.pick_dtype(op), shape);
  if (differentiates) differentiate(draft, result);
}

constexpr auto properties = std::to_array<Property>({
    {"windows/convolutions", "stride, padding, dilation, groups and the transpose, on any layout",
     longer_cases / 2, convolutions},
    {"windows/pooling", "average and max, with padding and windows that overhang", longer_cases / 2,
     pooling},
    {"windows/norms", "batch_norm, also with given statistics, and group_norm", longer_cases / 4,
     norms},
    {"windows/gradients", "of convolution, pooling and those norms", longer_cases / 2, gradients},
    {"windows/special", "NaN, infinities and extremes", longer_cases / 8, special_values},
    {"windows/nan", "one NaN reaches each of its windows", longer_cases / 16, one_nan},
    {"windows/empty", "a batch of 0", longer_cases / 32, empty},
    {"windows/refusals", "channels that do not fit the weights", longer_cases / 16, refusals},
    {"windows/tiles", "images and channels past a tile, with gradients", large_cases / 2, tiles},
});

}  // namespace

std::span<const Property> windows_suite() { return properties; }

}  // namespace tensorcheck
