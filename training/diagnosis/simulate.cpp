#include "training/diagnosis/simulate.hpp"

#include <cmath>
#include <utility>
#include <valarray>

#include <tensorcheck/accumulation.hpp>

#include "training/diagnosis/weigh.hpp"

namespace tensorcheck::training {
namespace {

using Vector = std::valarray<double>;

/// What a micro-batch adds to its window's gradient, and its own mean.
struct Part {
  Vector share;
  Vector mean;
};

Residue leak_of(LeftOver left_over) {
  switch (left_over) {
    case LeftOver::leaks_gradient: return Residue::gradient;
    case LeftOver::leaks_sum: return Residue::sum;
    case LeftOver::leaks_sum_and_count: return Residue::sum_and_count;
    default: return Residue::none;
  }
}

/// Runs a training case as a loop with this behaviour would. It holds gradients without the loss
/// scale, which matters only to the clip and to `gain_`.
class Simulation {
 public:
  Simulation(const Training& training, Behaviour behaviour)
      : training_(&training),
        behaviour_(std::move(behaviour)),
        weights_(training.weights.data(), training.weights.size()),
        zero_(weights_.size()),
        kept_(zero_),
        velocity_(zero_),
        squares_(zero_),
        lr_(training.optimizer.lr),
        scale_(training.loss_scale.value_or(1)) {
    if (has(Unscaling::never)) gain_ = scale_;
    if (has(Unscaling::twice)) gain_ = 1 / scale_;
  }

  Prediction run() && {
    note_magnitude();
    for (const Group& group : groups_of(*training_, behaviour_)) take(group);
    prediction_.weights.assign(std::begin(weights_), std::end(weights_));
    return std::move(prediction_);
  }

 private:
  template <class Axis>
  [[nodiscard]] bool has(Axis choice) const {
    return behaviour_.has(choice);
  }

  void note_magnitude() {
    prediction_.magnitude = std::max(prediction_.magnitude, std::abs(weights_).max());
  }

  [[nodiscard]] Vector summed_gradient(const MicroBatch& batch, double items) const {
    if (items == 0 && has(NoItems::divides_by_zero)) return zero_ + std::nan("");
    Vector sum = zero_;
    for (const Row& row : batch) {
      if (!row.counted && !has(Masking::ignored) && !has(Masking::only_counts)) continue;
      const Vector x(row.x.data(), row.x.size());
      sum += x * (((x * weights_).sum() - row.y) * (has(Objective::squares) ? 2 : 1));
    }
    return sum;
  }

  /// Clips `gradient / divisor` if the loop clips at this place.
  void clip(Clipping place, Vector& gradient, double divisor = 1) const {
    if (!has(place) || !training_->clip_norm || divisor == 0) return;
    const double limit =
        divisor * *training_->clip_norm / (has(ClipOrder::before_unscaling) ? scale_ : gain_);
    if (place == Clipping::by_value) {
      for (double& element : gradient) element = std::clamp(element, -limit, limit);
    } else if (const double norm = std::sqrt((gradient * gradient).sum()); norm > limit) {
      gradient *= limit / norm;
    }
  }

  void shrink_weights(Decay moment) {
    if (has(moment)) weights_ *= 1 - (lr_ * training_->optimizer.weight_decay);
  }

  void advance_schedule(bool due, double times = 1) {
    if (due) lr_ *= std::pow(training_->optimizer.lr_decay, times);
  }

  void take(const Group& group) {
    const Weights weights = weigh(*training_, behaviour_, group.batches);
    double divisor = weights.divisor + kept_count_;
    if (divisor == 0) {
      prediction_.open = true;
      divisor = 1;
    }
    Vector total = kept_ * (keeps_a_sum_ ? 1 : divisor);
    std::vector<Part> parts;
    for (std::size_t i = 0; i < group.batches.size(); ++i) {
      advance_schedule(has(Schedule::before_each) || (has(Schedule::after_each) && i > 0));
      shrink_weights(Decay::before_each);
      Vector sum = summed_gradient(*group.batches[i], weights.items[i]);
      shrink_weights(Decay::after_each);
      clip(Clipping::each_sum, sum);
      clip(Clipping::each_mean, sum, weights.items[i]);
      Vector term = zero_;  // A micro-batch that is left out adds nothing, not even a NaN.
      if (weights.factors[i] != 0 || weights.items[i] == 0) term = sum * weights.factors[i];
      clip(Clipping::each_share, term, divisor);
      total += term;
      clip(Clipping::running_sum, total);
      clip(Clipping::running_gradient, total, divisor);
      parts.push_back({term * (gain_ / divisor), sum * (gain_ / std::max(weights.items[i], 1.0))});
      if (has(Boundary::each_share) && i + 1 < group.batches.size()) {
        close(total, divisor, std::exchange(parts, {}));
        total = kept_ * (keeps_a_sum_ ? 1 : divisor);
      }
    }
    if (group.steps) {
      close(total, divisor, parts);
    } else {
      const Residue leak = leak_of(behaviour_.on<LeftOver>());
      if (leak != Residue::none)
        keep(has(Residue::none) ? leak : behaviour_.on<Residue>(), total, divisor, total / divisor);
    }
    advance_schedule(has(Schedule::after_each));
  }

  void close(const Vector& total, double divisor, const std::vector<Part>& parts) {
    Vector gradient = total;
    clip(Clipping::before_dividing, gradient);
    gradient /= divisor;
    clip(Clipping::once, gradient);
    clip(Clipping::by_value, gradient);
    gradient *= gain_;
    keep(behaviour_.on<Residue>(), total, divisor, gradient / scale_);
    const bool overflows = training_->loss_scale && !std::isfinite(gradient.sum());
    if (overflows && !has(Overflow::stepped)) {
      advance_schedule(has(Overflow::advances_schedule));
    } else {
      step(gradient, parts);
    }
  }

  void keep(Residue residue, const Vector& total, double divisor, const Vector& used) {
    keeps_a_sum_ = residue != Residue::gradient && residue != Residue::used_gradient;
    kept_count_ = residue == Residue::sum_and_count ? divisor : 0;
    switch (residue) {
      case Residue::none: kept_ = zero_; break;
      case Residue::gradient: kept_ = total / divisor; break;
      case Residue::sum:
      case Residue::sum_and_count: kept_ = total; break;
      default: kept_ = used;
    }
  }

  void step(Vector gradient, const std::vector<Part>& parts) {
    const auto length = static_cast<double>(parts.size());
    const Optimizer& optimizer = training_->optimizer;
    advance_schedule(has(Schedule::early));
    const bool decouples = behaviour_.decoupling.contains(optimizer.name);
    if (decouples) shrink_weights(Decay::per_step);
    if (has(Decay::coupled) || (has(Decay::per_step) && !decouples))
      gradient += optimizer.weight_decay * weights_;
    if (has(Decay::added_for_each)) gradient += length * optimizer.weight_decay * weights_;
    shrink_weights(Decay::decoupled);
    weights_ -= lr_ * (optimizer.name == Algorithm::adam ? adam_direction(gradient, length)
                                                         : sgd_direction(gradient, parts));
    advance_schedule(has(Schedule::per_step));
    advance_schedule(has(Schedule::all_after_step), length);
    note_magnitude();
  }

  Vector sgd_direction(const Vector& gradient, const std::vector<Part>& parts) {
    const double momentum = training_->optimizer.momentum;
    if (momentum == 0) return gradient;
    if (has(Momentum::per_step)) return velocity_ = (momentum * velocity_) + gradient;
    Vector rest = gradient;
    for (const Part& part : parts) {
      velocity_ *= momentum;
      if (has(Momentum::fades_for_each)) continue;
      velocity_ += has(Momentum::takes_each_share) ? part.share : part.mean;
      rest -= part.share;
    }
    return velocity_ += rest;
  }

  Vector adam_direction(const Vector& gradient, double length) {
    const Optimizer& adam = training_->optimizer;
    steps_ += has(AdamCounter::per_step) ? 1 : length;
    velocity_ = (adam.beta1 * velocity_) + ((1 - adam.beta1) * gradient);
    squares_ = (adam.beta2 * squares_) + ((1 - adam.beta2) * gradient * gradient);
    const Vector spread = std::sqrt(squares_ / (1 - std::pow(adam.beta2, steps_)));
    return velocity_ / (1 - std::pow(adam.beta1, steps_)) / (spread + adam.epsilon);
  }

  const Training* training_;
  Behaviour behaviour_;
  Vector weights_;
  Vector zero_;
  Vector kept_;  ///< What earlier windows have left in the accumulator.
  bool keeps_a_sum_ = true;
  double kept_count_ = 0;
  Vector velocity_;
  Vector squares_;
  double steps_ = 0;
  double lr_;
  double scale_;
  double gain_ = 1;  ///< What is left of the loss scale when the optimizer gets the gradient.
  Prediction prediction_;
};

bool is_finite(const std::vector<double>& values) {
  return std::ranges::all_of(values, [](double value) { return std::isfinite(value); });
}

/// A relative tolerance far above the rounding errors of a small case, and far below the effect of
/// any mistake.
double tolerance(const Training& training, const Declaration& loop) {
  const Real roundoff = std::max({info(training.dtype).unit_roundoff,
                                  info(loop.capabilities.training.precision).unit_roundoff,
                                  unscaling_error(training.loss_scale.value_or(1))});
  const double clip = training.clip_norm ? 8 * loop.conventions.clip_epsilon : 0;
  return std::max(512 * static_cast<double>(roundoff), 1e-11) +
         (clip / std::min(training.clip_norm.value_or(1), 1.0));
}

}  // namespace

bool can_simulate(const Training& training) {
  return training.model == Model::linear && training.loss == Loss::half_mse &&
         training.reduction == LossReduction::mean && !training.batch_norm &&
         training.dropout == 0 && !is_half(training.dtype);
}

Prediction simulate(const Training& training, const Behaviour& behaviour) {
  return Simulation(training, behaviour).run();
}

bool fits(const Behaviour& behaviour, const Training& training, const std::vector<double>& weights,
          const Declaration& loop) {
  const Prediction predicted = simulate(training, behaviour);
  if (!is_finite(predicted.weights)) return !is_finite(weights);
  if (predicted.open) return is_finite(weights);
  const double allowed = tolerance(training, loop) * predicted.magnitude;
  return std::ranges::equal(predicted.weights, weights,
                            [&](double a, double b) { return std::abs(a - b) <= allowed; });
}

}  // namespace tensorcheck::training
