#include "adapters/libtorch/training.hpp"

#include <torch/nn/functional/loss.h>
#include <torch/nn/utils/clip_grad.h>
#include <torch/optim/adam.h>
#include <torch/optim/sgd.h>

#include "adapters/libtorch/tensors.hpp"

namespace tensorcheck::libtorch {
namespace {

using Tensors = std::vector<torch::Tensor>;
namespace F = torch::nn::functional;

constexpr Index ignored_index = -100;

std::unique_ptr<torch::optim::Optimizer> make_optimizer(const Optimizer& settings,
                                                        const Tensors& parameters) {
  if (settings.name == Algorithm::sgd) {
    return std::make_unique<torch::optim::SGD>(parameters,
                                               torch::optim::SGDOptions(settings.lr)
                                                   .momentum(settings.momentum)
                                                   .weight_decay(settings.weight_decay));
  }
  return std::make_unique<torch::optim::Adam>(parameters,
                                              torch::optim::AdamOptions(settings.lr)
                                                  .betas({settings.beta1, settings.beta2})
                                                  .eps(settings.epsilon)
                                                  .weight_decay(settings.weight_decay));
}

template <class Cell>
torch::Tensor column(const MicroBatch& batch, DType dtype, Cell cell) {
  Array array{dtype, {std::ssize(batch)}, {}};
  for (const Row& row : batch) array.values.push_back(cell(row));
  return to_tensor(array);
}

torch::Tensor predict(const Training& training, const Tensors& parameters,
                      const MicroBatch& batch) {
  Array x{training.dtype, {std::ssize(batch), training.features()}, {}};
  for (const Row& row : batch) x.values.insert(x.values.end(), row.x.begin(), row.x.end());
  if (training.model == Model::linear) return to_tensor(x).matmul(parameters[0]);
  const torch::Tensor first = torch::linear(to_tensor(x), parameters[0].t(), parameters[1]);
  return training.model == Model::linear_bias
             ? first
             : torch::linear(first.tanh(), parameters[2].t(), parameters[3]);
}

torch::Tensor summed_loss(const Training& training, const torch::Tensor& output,
                          const MicroBatch& batch) {
  if (training.loss == Loss::cross_entropy) {
    const auto target = column(batch, DType::int64,
                               [](const Row& row) { return row.counted ? row.y : ignored_index; });
    return F::cross_entropy(
        output, target,
        F::CrossEntropyFuncOptions().ignore_index(ignored_index).reduction(torch::kSum));
  }
  const auto target = column(batch, training.dtype, [](const Row& row) { return row.y; });
  const auto mask = column(batch, training.dtype, [](const Row& row) { return row.counted; });
  return 0.5 *
         (F::mse_loss(output.squeeze(1), target, F::MSELossFuncOptions(torch::kNone)) * mask).sum();
}

torch::Tensor joined(const Tensors& tensors) {
  Tensors flat;
  for (const torch::Tensor& tensor : tensors) flat.push_back(tensor.detach().flatten());
  return torch::cat(flat);
}

Tensors accumulate(const Training& training, const Tensors& parameters, const Window& window) {
  const Index items = training.reduction == LossReduction::mean ? counted_items(window) : 1;
  const double scale = training.loss_scale.value_or(1);
  for (const MicroBatch* batch : window) {
    (summed_loss(training, predict(training, parameters, *batch), *batch) / items * scale)
        .backward();
  }
  Tensors gradients;
  for (const torch::Tensor& parameter : parameters)
    gradients.push_back(parameter.mutable_grad().div_(scale));
  return gradients;
}

}  // namespace

std::vector<std::optional<Array>> train(const Training& training) {
  Tensors parameters;
  for (const Array& initial : training.parameters())
    parameters.push_back(to_tensor(initial).requires_grad_());
  const auto optimizer = make_optimizer(training.optimizer, parameters);
  std::vector<std::optional<Array>> observed(1);
  for (const Window& window : windows_of(training)) {
    optimizer->zero_grad();
    const Tensors gradients = accumulate(training, parameters, window);
    if (training.loss_scale && !joined(gradients).isfinite().all().item<bool>()) continue;
    if (training.clip_norm) torch::nn::utils::clip_grad_norm_(parameters, *training.clip_norm);
    observed.emplace_back(to_array(joined(gradients)));
    optimizer->step();
    auto& options = optimizer->param_groups().front().options();
    options.set_lr(options.get_lr() * training.optimizer.lr_decay);
  }
  observed.front() = to_array(joined(parameters));
  return observed;
}

}  // namespace tensorcheck::libtorch
