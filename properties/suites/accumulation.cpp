#include "properties/suites/suites.hpp"

namespace tensorcheck {
namespace {

/// What a property is about, and what may come with it.
struct Subject {
  TagSet options;   ///< One or more of these are in each case.
  TagSet possible;  ///< Each of these is in some.
  DTypeSet dtypes{DType::float32, DType::float64};
  bool extreme = false;
  bool is_long = false;
};

constexpr TagSet models{Tag::bias, Tag::two_layer, Tag::cross_entropy, Tag::sum_reduction};
constexpr TagSet optimizer_options{Tag::momentum, Tag::weight_decay, Tag::adam, Tag::schedule};

TagSet draw_options(Draft& draft, const Subject& subject) {
  // A backend with ops runs every option as a program, and a loop only those that it names.
  const TagSet offered =
      draft.can().ops().empty() ? draft.can().training.options : training_options;
  TagSet options;
  for (const Tag tag : (subject.possible & offered).members())
    options.insert_if(draft.dice().chance(0.25), tag);
  if (subject.options.empty()) return options;
  const std::vector<Tag> choices = (subject.options & offered).members();
  if (choices.empty()) throw Unsupported("its loop has none of the options that this checks");
  for (const Tag tag : choices) options.insert_if(draft.dice().chance(0.3), tag);
  options.insert(draft.dice().pick(choices));
  return options;
}

/// Multiples of 1/16, which every dtype holds, so that a loop in float32 sees the same data.
double draw_number(Draft& draft, Index most_sixteenths) {
  const Index size = draft.value_dice().between(1, most_sixteenths);
  return static_cast<double>(draft.value_dice().chance(0.4) ? -size : size) / 16;
}

void draw_model(Draft& draft, TagSet options, Training& training) {
  if (options.contains(Tag::bias)) training.model = Model::linear_bias;
  if (options.contains(Tag::two_layer)) {
    training.model = Model::two_layer;
    training.hidden = draft.dice().between(1, 3);
  }
  if (options.contains(Tag::cross_entropy)) {
    training.loss = Loss::cross_entropy;
    training.classes = draft.dice().between(2, 3);
  }
  if (options.contains(Tag::sum_reduction)) training.reduction = LossReduction::sum;
  training.batch_norm = options.contains(Tag::batch_norm);
  if (options.contains(Tag::dropout)) training.dropout = draft.dice().pick({0.5, 0.25, 0.1});
}

void draw_optimizer(Draft& draft, TagSet options, Training& training) {
  Dice& dice = draft.dice();
  Optimizer& optimizer = training.optimizer;
  optimizer.lr =
      dice.pick({0.1, 0.125, 0.05, 0.25}) / (options.contains(Tag::sum_reduction) ? 8 : 1);
  if (options.contains(Tag::adam)) {
    optimizer.name = Algorithm::adam;
    optimizer.beta2 = dice.pick({0.999, 0.9});
    // A large epsilon keeps Adam from hiding a wrong scale.
    optimizer.epsilon = dice.pick({1e-8, 0.125});
  } else if (options.contains(Tag::momentum)) {
    optimizer.momentum = dice.pick({0.5, 0.9});
  }
  if (options.contains(Tag::weight_decay)) optimizer.weight_decay = dice.pick({0.125, 0.01});
  if (options.contains(Tag::schedule)) optimizer.lr_decay = dice.pick({0.5, 0.9});
  if (options.contains(Tag::clipping)) training.clip_norm = dice.pick({0.25, 0.6, 1.0, 4.0});
  if (options.contains(Tag::loss_scale))
    training.loss_scale = is_half(training.dtype) ? 16 : dice.pick({8.0, 1024.0, 100.0});
}

Row draw_row(Draft& draft, const Training& training, Index features) {
  Row row{.y = training.classes > 1
                   ? static_cast<double>(draft.value_dice().below(training.classes))
                   : draw_number(draft, 48)};
  for (Index j = 0; j < features; ++j) {
    row.x.push_back(draw_number(draft, 32));
    if (training.dropout > 0) row.keep.push_back(!draft.value_dice().chance(training.dropout));
  }
  return row;
}

/// A loop with a fixed loss scale need not look for an overflow, so it says whether it does.
bool skips_overflows(const Capabilities& can) {
  return !can.ops().empty() || can.training.options.contains(Tag::skipped_window);
}

void draw_partition(Draft& draft, TagSet options, Training& training) {
  Dice& dice = draft.dice();
  training.window = dice.weighted({0, 1, 8, 6, 3});
  if (options.contains(Tag::ranks)) {
    training.ranks = dice.between(2, 3);
    training.window = training.ranks * dice.between(1, 2);
  }
  // In a half type the radii soon decide nothing, so the case has one optimizer step.
  const bool one_window = is_half(training.dtype);
  if (options.contains(Tag::epochs) && !one_window) training.epochs = dice.pick({2, 2, 3});
  const Index full_windows = one_window ? 1 : dice.weighted({1, 5, 4, training.epochs > 1 ? 0 : 1});
  const Index left_over = !one_window && (full_windows == 0 || dice.chance(0.45))
                              ? dice.between(1, training.window)
                              : 0;
  const Index features = dice.between(1, 3);
  const Index least_rows = training.batch_norm ? 3 : 1;
  const Index equal_rows = dice.chance(0.25) ? dice.between(least_rows, 3) : 0;
  training.micro_batches.resize((full_windows * training.window) + left_over);
  for (MicroBatch& batch : training.micro_batches) {
    batch.resize(equal_rows > 0 ? equal_rows : dice.between(least_rows, 5));
    const double masked = options.contains(Tag::masks) ? dice.pick({0.0, 0.4, 0.4, 0.4, 1.0}) : 0;
    for (Row& row : batch) {
      row = draw_row(draft, training, features);
      row.counted = !dice.chance(masked);
    }
  }
  if (training.loss_scale && !one_window && skips_overflows(draft.can()) && dice.chance(0.25)) {
    Row& row = training.micro_batches[dice.below(std::ssize(training.micro_batches))].front();
    row.counted = true;
    row.x.front() = static_cast<double>(dice.pick({infinity, not_a_number}));
  }
}

/// Past the usual sizes in one way: the window, the number of windows, the rows or the features.
void draw_extreme_partition(Draft& draft, Training& training) {
  Dice& dice = draft.dice();
  const Index way = dice.below(4);
  training.window = way == 0 ? dice.pick({5, 6, 7, 8, 9, 16, 17, 33}) : dice.between(1, 3);
  training.micro_batches.resize(way == 1 ? dice.between(8, 36)
                                         : dice.between(1, (2 * training.window) + 1));
  const Index features = way == 2 ? dice.pick({4, 5, 8, 9, 17}) : dice.between(1, 2);
  for (MicroBatch& batch : training.micro_batches) {
    batch.resize(way == 3 && dice.chance(0.5) ? dice.pick({6, 8, 9, 17, 33, 65, 130, 260})
                                              : dice.between(1, 3));
    for (Row& row : batch) row = draw_row(draft, training, features);
  }
  // Small steps keep the radii narrow over many windows or features.
  if (way == 1 || way == 2) training.optimizer.lr /= 8;
}

/// Hundreds of micro-batches: in windows above 64, or in many short ones.
void draw_long_partition(Draft& draft, Training& training) {
  Dice& dice = draft.dice();
  const bool long_window = dice.chance(0.7);
  training.window = long_window ? dice.pick({65, 66, 100, 128, 129, 257}) : dice.between(6, 16);
  training.micro_batches.resize(dice.between(std::max<Index>(training.window + 1, 200), 300));
  for (MicroBatch& batch : training.micro_batches) {
    batch.resize(dice.between(1, 3));
    for (Row& row : batch) row = draw_row(draft, training, 1);
  }
  if (!long_window) training.optimizer.lr /= 8;
}

/// Values that a loop might mistake for padding, a duplicate, an outlier or an empty row.
void draw_extreme_values(Draft& draft, Training& training) {
  Dice& dice = draft.value_dice();
  const double scale = dice.pick({1.0, 1.0, 0x1p-30, 0x1p-12, 0x1p12, 0x1p20});
  const double zeros = dice.pick({0.0, 0.3});
  // Nearly all the bits of a float32, which a narrower type on the way would lose.
  const auto refined = [&](double value) {
    return dice.chance(zeros) ? 0 : value + (static_cast<double>(dice.below(1 << 16)) * 0x1p-21);
  };
  for (double& weight : training.weights) weight = scale * refined(weight);
  for (MicroBatch& batch : training.micro_batches) {
    for (Row& row : batch) {
      std::ranges::transform(row.x, row.x.begin(), refined);
      row.y = scale * refined(row.y);
      if (dice.chance(0.05)) row = batch.front();
    }
    if (dice.chance(0.05)) batch = MicroBatch(training.micro_batches.front());
  }
  training.optimizer.lr *= dice.pick({1.0, 1.0, 1.0, 0x1p-10, 8.0});
}

void draw_training(Draft& draft, const Subject& subject) {
  const TagSet options = draw_options(draft, subject);
  const DTypeSet dtypes =
      (draft.can().dtypes(Op::multiply) | draft.can().training.dtypes) & subject.dtypes;
  if (dtypes.empty()) throw Unsupported("it has none of the dtypes that this needs");
  Training training{.dtype = draft.dice().pick(dtypes.members())};
  draw_model(draft, options, training);
  draw_optimizer(draft, options, training);
  if (subject.is_long) {
    draw_long_partition(draft, training);
  } else if (subject.extreme) {
    draw_extreme_partition(draft, training);
  } else {
    draw_partition(draft, options, training);
  }
  training.weights.resize(training.parameter_count());
  for (double& weight : training.weights) weight = draw_number(draft, 24);
  if (subject.extreme) draw_extreme_values(draft, training);
  draft.set(std::move(training));
}

// clang-format off
constexpr auto properties = std::to_array<Property>({
    {"accumulation/partitions", "equal and unequal micro-batches, short last windows, epochs", 2 * training_cases,
     [](Draft& d) { draw_training(d, {{}, {Tag::epochs}}); }},
    {"accumulation/extremes", "long windows, many rows, zeros, repeats, tiny and large values", training_cases / 2,
     [](Draft& d) { draw_training(d, {.extreme = true}); }},
    {"accumulation/long", "hundreds of micro-batches, and windows above 64", training_cases / 12,
     [](Draft& d) { draw_training(d, {.is_long = true}); }},
    {"accumulation/tokens", "an embedding, a norm, a tied output layer and ignored targets", 2 * training_cases, token_model},
    {"accumulation/per-example", "the mean of the gradients that vmap gives is that of the batch", training_cases, per_example_gradients},
    {"accumulation/models", "a bias, two layers, cross-entropy, a summed loss", training_cases,
     [](Draft& d) { draw_training(d, {models, {Tag::masks}}); }},
    {"accumulation/masks", "masked items, and fully masked micro-batches", training_cases,
     [](Draft& d) { draw_training(d, {{Tag::masks}, {Tag::cross_entropy, Tag::epochs}}); }},
    {"accumulation/optimizers", "momentum, weight decay, Adam and a schedule advance once a window", training_cases,
     [](Draft& d) { draw_training(d, {optimizer_options, {Tag::bias, Tag::epochs, Tag::clipping}}); }},
    {"accumulation/clipping", "unscale once, skip what is not finite, then clip once", training_cases,
     [](Draft& d) { draw_training(d, {{Tag::clipping, Tag::loss_scale}, {Tag::bias, Tag::momentum, Tag::schedule}}); }},
    {"accumulation/ranks", "data-parallel ranks with unequal counts", training_cases,
     [](Draft& d) { draw_training(d, {{Tag::ranks}, {Tag::masks, Tag::clipping}}); }},
    {"accumulation/half", "one window in float16 or bfloat16", training_cases,
     [](Draft& d) { draw_training(d, {{}, {Tag::bias, Tag::masks, Tag::loss_scale}, half_dtypes}); }},
    {"accumulation/batch-norm", "each micro-batch has its own statistics", training_cases / 2,
     [](Draft& d) { draw_training(d, {{Tag::batch_norm}, models}); }},
    {"accumulation/dropout", "each row keeps its mask", training_cases / 2,
     [](Draft& d) { draw_training(d, {{Tag::dropout}, models}); }},
});
// clang-format on

}  // namespace

std::span<const Property> accumulation_suite() { return properties; }

}  // namespace tensorcheck
