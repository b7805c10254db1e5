#include "runner/exact_training.hpp"

#include <charconv>
#include <cmath>

namespace tensorcheck::exact {
namespace {

/// The row's features, and a 1 for the bias.
Vector features(const Training& training, const Row& row) {
  Vector x;
  for (const double value : row.x) x.push_back(rational(value));
  if (training.model == Model::linear_bias) x.emplace_back(1);
  return x;
}

mpq_class error(const Training& training, const Vector& weights, const Row& row) {
  const Vector x = features(training, row);
  mpq_class result = -rational(row.y);
  for (std::size_t j = 0; j < x.size(); ++j) result += x[j] * weights[j];
  return result;
}

void add_scaled(Vector& total, const mpq_class& factor, const Vector& term) {
  for (std::size_t j = 0; j < total.size(); ++j) total[j] += factor * term[j];
}

mpq_class ratio(Index a, Index b) { return mpq_class(a) / b; }

MicroBatchTrace trace(const Training& training, const Vector& weights, const MicroBatch& batch) {
  MicroBatchTrace result{.mean = Vector(weights.size())};
  for (const Row& row : batch) {
    if (!row.counted) continue;
    Vector& gradient = result.row_gradients.emplace_back(weights.size());
    add_scaled(gradient, error(training, weights, row), features(training, row));
    add_scaled(result.mean, ratio(1, counted_items(batch)), gradient);
  }
  return result;
}

mpq_class loss(const Training& training, const Vector& weights, const MicroBatch& rows) {
  mpq_class total;
  for (const Row& row : rows) {
    const mpq_class each = error(training, weights, row);
    if (row.counted) total += each * each / 2;
  }
  return training.reduction == LossReduction::sum ? total
                                                  : total / std::max<Index>(counted_items(rows), 1);
}

/// The share of a micro-batch's mean in the window's gradient.
mpq_class weight(const Training& training, Method method, const Window& window,
                 const MicroBatch& batch) {
  if (method == Method::mean_of_means) return ratio(1, std::ssize(window));
  const bool summed = training.reduction == LossReduction::sum;
  return ratio(counted_items(batch), summed ? 1 : std::max<Index>(counted_items(window), 1));
}

}  // namespace

mpq_class rational(double value) {
  std::array<char, 400> text{};
  std::string digits(text.data(),
                     std::to_chars(text.begin(), text.end(), value, std::chars_format::fixed).ptr);
  const std::size_t point = digits.find('.');
  if (point == std::string::npos) return mpq_class(digits, 10);
  const std::string denominator = "1" + std::string(digits.size() - point - 1, '0');
  mpq_class result(digits.erase(point, 1) + "/" + denominator, 10);
  result.canonicalize();
  return result;
}

std::optional<std::string> obstacle(const Training& training) {
  constexpr std::size_t most_steps = 50;  // The number of digits multiplies with each step.
  const TagSet beyond =
      tags_of(training) & TagSet{Tag::two_layer, Tag::cross_entropy, Tag::adam,
                                 Tag::clipping,  Tag::batch_norm,    Tag::dropout};
  if (!beyond.empty()) return "it uses " + std::string(name_of(beyond.members().front()));
  const std::vector<Window> windows = windows_of(training);
  const auto finite = [](double value) { return std::isfinite(value); };
  if (std::ranges::any_of(windows, has_non_finite_data) ||
      !std::ranges::all_of(training.weights, finite)) {
    return "it holds a value that is not finite";
  }
  if (windows.size() > most_steps)
    return "it takes more than " + std::to_string(most_steps) + " steps";
  return std::nullopt;
}

std::vector<StepTrace> train(const Training& training, Method method) {
  Training schedule = training;
  if (method == Method::step_per_micro_batch) schedule.window = 1;
  const Optimizer& optimizer = training.optimizer;
  Vector weights;
  for (const double each : training.weights) weights.push_back(rational(each));
  Vector velocity(weights.size());
  mpq_class lr = rational(optimizer.lr);

  std::vector<StepTrace> steps;
  for (const Window& window : windows_of(schedule)) {
    MicroBatch rows;
    for (const MicroBatch* batch : window) rows.insert(rows.end(), batch->begin(), batch->end());
    StepTrace step{.before = weights, .gradient = Vector(weights.size())};
    for (const MicroBatch* batch : method == Method::joined ? Window{&rows} : window) {
      MicroBatchTrace& each = step.micro_batches.emplace_back(trace(training, weights, *batch));
      each.weight = weight(training, method, window, *batch);
      add_scaled(step.gradient, each.weight, each.mean);
    }
    Vector direction = step.gradient;
    add_scaled(direction, rational(optimizer.weight_decay), weights);
    add_scaled(direction, rational(optimizer.momentum), velocity);
    velocity = direction;
    add_scaled(weights, -lr, direction);
    lr *= rational(optimizer.lr_decay);
    step.after = weights;
    step.loss_before = loss(training, step.before, rows);
    step.loss_after = loss(training, step.after, rows);
    steps.push_back(std::move(step));
  }
  return steps;
}

}  // namespace tensorcheck::exact
