// A training case: a small model, its micro-batches and an optimizer. docs/reference/semantics.md
// says what each option means.
#pragma once

#include <optional>
#include <vector>

#include <tensorcheck/shape.hpp>
#include <tensorcheck/tag.hpp>

namespace tensorcheck {

enum class Model : std::uint8_t { linear, linear_bias, two_layer };
constexpr auto names(Model /*unused*/) { return name_list("linear", "linear_bias", "two_layer"); }

enum class Loss : std::uint8_t { half_mse, cross_entropy };
constexpr auto names(Loss /*unused*/) { return name_list("half_mse", "cross_entropy"); }

enum class LossReduction : std::uint8_t { mean, sum };
constexpr auto names(LossReduction /*unused*/) { return name_list("mean", "sum"); }

enum class Algorithm : std::uint8_t { sgd, adam };
constexpr auto names(Algorithm /*unused*/) { return name_list("sgd", "adam"); }

struct Row {
  std::vector<double> x;
  double y = 0;            ///< The target, or the class for cross-entropy.
  bool counted = true;     ///< False for a masked item.
  std::vector<bool> keep;  ///< With dropout: which features survive.
};
using MicroBatch = std::vector<Row>;

struct Optimizer {
  Algorithm name = Algorithm::sgd;
  double lr = 0;
  double lr_decay = 1;  ///< The schedule: the factor on `lr` after each step.
  double momentum = 0;
  double weight_decay = 0;
  double beta1 = 0.9;
  double beta2 = 0.999;
  double epsilon = 1e-8;
};

inline constexpr double batch_norm_epsilon = 1e-5;

struct Training {
  DType dtype = DType::float64;
  Model model = Model::linear;
  Loss loss = Loss::half_mse;
  LossReduction reduction = LossReduction::mean;
  Index classes = 1;
  Index hidden = 0;
  std::vector<double> weights;  ///< Every parameter, flattened and joined in order.
  std::vector<MicroBatch> micro_batches;
  Index window = 1;
  Index epochs = 1;
  Index ranks = 1;
  Optimizer optimizer;
  std::optional<double> clip_norm;
  std::optional<double> loss_scale;
  bool batch_norm = false;
  double dropout = 0;

  [[nodiscard]] Index features() const { return std::ssize(micro_batches.front().front().x); }
  [[nodiscard]] std::vector<Shape> parameter_shapes() const;
  [[nodiscard]] Index parameter_count() const;
  /// The weights cut into parameters, and rounded to the dtype.
  [[nodiscard]] std::vector<Array> parameters() const;
};

/// What becomes of the micro-batches left over at the end of an epoch.
enum class LastWindow : std::uint8_t { step, padded, dropped, carried };
constexpr auto names(LastWindow /*unused*/) {
  return name_list("step", "padded", "dropped", "carried");
}

/// The micro-batches of one optimizer step.
using Window = std::vector<const MicroBatch*>;
std::vector<Window> windows_of(const Training& training, LastWindow last = LastWindow::step);

Index counted_items(const MicroBatch& batch);
Index counted_items(const Window& window);
bool has_non_finite_data(const Window& window);

TagSet tags_of(const Training& training);

/// Throws an InputError that names the key which is out of range or does not fit the others.
void validate(const Training& training);

}  // namespace tensorcheck
