#include "reference/training/optimizer.hpp"

namespace tensorcheck {

OptimizerState::OptimizerState(Engine& engine, const Optimizer& settings,
                               const std::vector<Value>& parameters)
    : settings_(settings), decouples_decay_(engine.conventions().decouples_decay(settings.name)) {
  const DType dtype = parameters[0].dtype();
  // The settings become tensors, so that their radii allow a library to round them to the dtype.
  const Value one = engine.filled(dtype, {}, 1);
  lr_ = one * settings.lr;
  if (settings.name == Algorithm::adam) {
    beta1_ = one * settings.beta1;
    beta2_ = one * settings.beta2;
    beta1_power_ = beta2_power_ = one;
  }
  if (settings.name == Algorithm::sgd && settings.momentum == 0) return;
  for (const Value& parameter : parameters)
    first_moments_.push_back(engine.filled(dtype, parameter.shape(), 0));
  second_moments_ = first_moments_;
}

Value OptimizerState::sgd_direction(std::size_t i, const Value& gradient) {
  if (settings_.momentum == 0) return gradient;
  return first_moments_[i] = (settings_.momentum * first_moments_[i]) + gradient;
}

Value OptimizerState::adam_direction(std::size_t i, const Value& gradient) {
  Value &mean = first_moments_[i], &square = second_moments_[i];
  mean = (beta1_ * mean) + ((1 - beta1_) * gradient);
  square = (beta2_ * square) + ((1 - beta2_) * (gradient * gradient));
  const Value spread = call(Op::sqrt, {square / (1 - beta2_power_)});
  return mean / (1 - beta1_power_) / (spread + settings_.epsilon);
}

std::vector<Value> OptimizerState::step(const std::vector<Value>& parameters,
                                        const std::vector<Value>& gradients) {
  const bool adam = settings_.name == Algorithm::adam;
  if (adam) {
    beta1_power_ = beta1_power_ * beta1_;
    beta2_power_ = beta2_power_ * beta2_;
  }
  std::vector<Value> updates;
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    const auto decayed = [&](const Value& x, bool here) {
      return here && settings_.weight_decay != 0
                 ? x + (settings_.weight_decay * detach(parameters[i]))
                 : x;
    };
    const Value gradient = decayed(gradients[i], !decouples_decay_);
    const Value direction = adam ? adam_direction(i, gradient) : sgd_direction(i, gradient);
    updates.push_back(lr_ * decayed(direction, decouples_decay_));
  }
  if (settings_.lr_decay != 1) lr_ = lr_ * settings_.lr_decay;
  return updates;
}

}  // namespace tensorcheck
