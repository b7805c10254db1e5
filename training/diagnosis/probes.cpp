#include "training/diagnosis/probes.hpp"

namespace tensorcheck::training {
namespace {

constexpr Index features = 3;

double draw_number(Dice& dice) {
  return static_cast<double>(dice.between(4, 24) * dice.pick({-1, 1})) / 16;
}

std::vector<double> draw_vector(Dice& dice) {
  std::vector<double> numbers(features);
  for (double& number : numbers) number = draw_number(dice);
  return numbers;
}

void draw_options(Dice& dice, TagSet options, Training& training) {
  Optimizer& optimizer = training.optimizer;
  optimizer.lr = dice.pick({0.03125, 0.0625});
  if (options.contains(Tag::adam)) {
    optimizer.name = Algorithm::adam;
    optimizer.beta2 = 0.9;
    optimizer.epsilon = 0.5;  // With a small one, Adam would hide a wrongly scaled gradient.
  } else if (options.contains(Tag::momentum)) {
    optimizer.momentum = dice.pick({0.5, 0.75});
  }
  if (options.contains(Tag::weight_decay)) optimizer.weight_decay = dice.pick({0.25, 0.375});
  if (options.contains(Tag::schedule)) optimizer.lr_decay = dice.pick({0.75, 0.875});
  if (options.contains(Tag::clipping)) training.clip_norm = dice.pick({0.125, 0.5, 1.0, 2.0});
  if (options.contains(Tag::loss_scale)) training.loss_scale = dice.pick({4.0, 8.0});
  if (options.contains(Tag::epochs)) training.epochs = dice.between(2, 3);
  if (options.contains(Tag::ranks)) training.ranks = dice.between(2, 3);
}

}  // namespace

Training draw_probe(Dice& dice, DType dtype, TagSet options) {
  Training training{.dtype = dtype, .weights = draw_vector(dice)};
  draw_options(dice, options, training);
  training.window =
      training.ranks > 1 ? training.ranks * dice.between(1, 2) : dice.pick({2, 3, 3, 4, 5});
  training.micro_batches.resize(dice.between(training.window, (3 * training.window) - 1));
  for (MicroBatch& batch : training.micro_batches) {
    for (Index rows = dice.between(1, 4); rows > 0; --rows) {
      const bool masked = options.contains(Tag::masks) && !batch.empty() && dice.chance(0.5);
      batch.push_back({draw_vector(dice), 2 * draw_number(dice), !masked});
    }
  }
  // The odd micro-batch goes in the first window, which is full and so has other items.
  MicroBatch& odd_one = training.micro_batches[dice.below(training.window)];
  if (options.contains(Tag::skipped_window)) {
    odd_one.front().x.front() = static_cast<double>(infinity);
  } else if (options.contains(Tag::fully_masked)) {
    for (Row& row : odd_one) row.counted = false;
    training.loss_scale.reset();  // With a scale, the loop might skip a step that 0/0 makes NaN.
  }
  return training;
}

}  // namespace tensorcheck::training
