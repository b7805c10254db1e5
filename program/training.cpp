#include <fmt/format.h>

#include <cmath>
#include <utility>

#include <tensorcheck/error.hpp>
#include <tensorcheck/limits.hpp>
#include <tensorcheck/training.hpp>

namespace tensorcheck {

std::vector<Shape> Training::parameter_shapes() const {
  if (model == Model::linear) return {{features(), classes}};
  if (model == Model::linear_bias) return {{features(), classes}, {classes}};
  return {{features(), hidden}, {hidden}, {hidden, classes}, {classes}};
}

Index Training::parameter_count() const {
  Index count = 0;
  for (const Shape& shape : parameter_shapes()) count += element_count(shape);
  return count;
}

std::vector<Array> Training::parameters() const {
  std::vector<Array> result;
  auto next = weights.begin();
  for (const Shape& shape : parameter_shapes()) {
    Array& parameter = result.emplace_back(Array{dtype, shape, {}});
    for (Index i = 0; i < element_count(shape); ++i)
      parameter.values.push_back(round_to(dtype, *next++));
  }
  return result;
}

std::vector<Window> windows_of(const Training& training, LastWindow last) {
  std::vector<Window> windows;
  Window open;
  for (Index epoch = 0; epoch < training.epochs; ++epoch) {
    for (const MicroBatch& batch : training.micro_batches) {
      open.push_back(&batch);
      if (std::ssize(open) == training.window) windows.push_back(std::exchange(open, {}));
    }
    if (last == LastWindow::carried || open.empty()) continue;
    if (last != LastWindow::dropped) windows.push_back(open);
    open.clear();
  }
  return windows;
}

Index counted_items(const MicroBatch& batch) {
  return std::ranges::count(batch, true, &Row::counted);
}

Index counted_items(const Window& window) {
  Index count = 0;
  for (const MicroBatch* batch : window) count += counted_items(*batch);
  return count;
}

bool has_non_finite_data(const Window& window) {
  const auto finite = [](double value) { return std::isfinite(value); };
  return std::ranges::any_of(window, [&](const MicroBatch* batch) {
    return std::ranges::any_of(*batch, [&](const Row& row) {
      return !finite(row.y) || !std::ranges::all_of(row.x, finite);
    });
  });
}

namespace {

TagSet partition_tags(const Training& training) {
  TagSet tags;
  const std::vector<Window> windows = windows_of(training);
  tags.insert_if(windows.size() > 1, Tag::several_windows);
  for (const Window& window : windows) {
    tags.insert_if(std::ssize(window) < training.window, Tag::short_window);
    tags.insert_if(training.loss_scale && has_non_finite_data(window), Tag::skipped_window);
    for (const MicroBatch* batch : window) {
      tags.insert_if(counted_items(*batch) != counted_items(*window.front()), Tag::unequal);
      tags.insert_if(batch->size() == 1, Tag::single_row);
      tags.insert_if(counted_items(*batch) < std::ssize(*batch), Tag::masks);
      tags.insert_if(counted_items(*batch) == 0, Tag::fully_masked);
    }
  }
  return tags;
}

void require(bool condition, std::string_view key, std::string_view complaint) {
  if (!condition) throw InputError(fmt::format("training.{}: {}", key, complaint));
}

bool is_fraction(double value) { return value >= 0 && value < 1; }
bool is_positive(double value) { return value > 0 && std::isfinite(value); }

void validate_rows(const Training& training) {
  require(!training.micro_batches.empty(), "micro_batches", "needs a micro-batch");
  for (std::size_t i = 0; i < training.micro_batches.size(); ++i) {
    const std::string key = fmt::format("micro_batches[{}]", i);
    require(!training.micro_batches[i].empty(), key, "needs a row");
    for (const Row& row : training.micro_batches[i]) {
      require(!row.x.empty() && std::ssize(row.x) == training.features(), key,
              "every row of x needs the same number of features, and at least one");
      require(row.keep.size() == (training.dropout > 0 ? row.x.size() : 0), key,
              "'keep' goes with 'dropout', and has the shape of x");
      const bool is_class =
          row.y >= 0 && row.y < static_cast<double>(training.classes) && row.y == std::rint(row.y);
      require(training.loss != Loss::cross_entropy || is_class, key,
              "y must be a class, from 0 to classes - 1");
    }
  }
}

void validate_model(const Training& training) {
  require(is_float(training.dtype), "dtype", "must be a float dtype");
  require(training.loss == Loss::cross_entropy ? training.classes >= 2 : training.classes == 1,
          "classes", "cross_entropy needs two or more, and half_mse takes none");
  require(training.model == Model::two_layer ? training.hidden >= 1 : training.hidden == 0,
          "hidden", "two_layer needs one or more, and other models take none");
  require(is_fraction(training.dropout), "dropout", "must be at least 0 and below 1");
  validate_rows(training);
  for (const Shape& shape : training.parameter_shapes()) check_shape(shape);
  require(std::ssize(training.weights) == training.parameter_count(), "weights",
          fmt::format("this model has {}, and {} are given", training.parameter_count(),
                      training.weights.size()));
}

void validate_optimizer(const Optimizer& optimizer) {
  require(optimizer.lr == 0 || is_positive(optimizer.lr), "optimizer.lr",
          "must be finite, and not negative");
  require(is_positive(optimizer.lr_decay), "optimizer.lr_decay", "must be positive");
  require(is_fraction(optimizer.momentum), "optimizer.momentum", "must be at least 0 and below 1");
  require(optimizer.name == Algorithm::sgd || optimizer.momentum == 0, "optimizer.momentum",
          "adam takes none");
  require(optimizer.weight_decay == 0 || is_positive(optimizer.weight_decay),
          "optimizer.weight_decay", "must be finite, and not negative");
  require(is_fraction(optimizer.beta1) && is_fraction(optimizer.beta2), "optimizer",
          "the betas must be at least 0 and below 1");
  require(is_positive(optimizer.epsilon), "optimizer.epsilon", "must be positive");
}

}  // namespace

TagSet tags_of(const Training& training) {
  TagSet tags = partition_tags(training);
  tags.insert(parse_name<Tag>("tag", name_of(training.dtype)));
  tags.insert_if(training.model == Model::linear_bias, Tag::bias);
  tags.insert_if(training.model == Model::two_layer, Tag::two_layer);
  tags.insert_if(training.loss == Loss::cross_entropy, Tag::cross_entropy);
  tags.insert_if(training.reduction == LossReduction::sum, Tag::sum_reduction);
  tags.insert_if(training.epochs > 1, Tag::epochs);
  tags.insert_if(training.ranks > 1, Tag::ranks);
  tags.insert_if(training.optimizer.momentum != 0, Tag::momentum);
  tags.insert_if(training.optimizer.weight_decay != 0, Tag::weight_decay);
  tags.insert_if(training.optimizer.name == Algorithm::adam, Tag::adam);
  tags.insert_if(training.optimizer.lr_decay != 1, Tag::schedule);
  tags.insert_if(training.clip_norm.has_value(), Tag::clipping);
  tags.insert_if(training.loss_scale.has_value(), Tag::loss_scale);
  tags.insert_if(training.batch_norm, Tag::batch_norm);
  tags.insert_if(training.dropout > 0, Tag::dropout);
  return tags;
}

void validate(const Training& training) {
  validate_model(training);
  validate_optimizer(training.optimizer);
  require(training.window >= 1, "window", "must be at least 1");
  require(training.ranks >= 1 && training.ranks <= std::min(training.window, limits::micro_batches),
          "ranks", "must be from 1 to the window");
  require(training.epochs >= 1, "epochs", "must be at least 1");
  require(
      training.epochs <= limits::micro_batches / std::ssize(training.micro_batches), "epochs",
      fmt::format("micro-batches times epochs are past the limit of {}", limits::micro_batches));
  require(is_positive(training.clip_norm.value_or(1)), "clip_norm", "must be positive");
  require(is_positive(training.loss_scale.value_or(1)), "loss_scale", "must be positive");
}

}  // namespace tensorcheck
