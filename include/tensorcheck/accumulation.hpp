// Gradient accumulation: a training case as steps of an engine. Rule A1.
#pragma once

#include <tensorcheck/declaration.hpp>
#include <tensorcheck/evaluate.hpp>
#include <tensorcheck/training.hpp>

namespace tensorcheck {

/// Which steps the backend has to write a training loop with.
struct LoopStyle {
  bool matmul = true;    ///< Or else a broadcast product and a sum.
  bool in_place = true;  ///< Or else each step makes new parameters.
  OpSet lacking;         ///< A loop that would take one of these is Unsupported.
};

/// Nothing, if the backend cannot multiply in this dtype.
std::optional<LoopStyle> loop_style_for(const Capabilities& can, DType dtype);

struct LoweredTraining {
  Program program;
  std::vector<TensorId> parameters;              ///< As they are at the end.
  std::vector<std::vector<TensorId>> gradients;  ///< Of each step: unscaled, clipped, by parameter.
};

/// The loop that a user writes: a backward call for each micro-batch, and a step for each window.
LoweredTraining lower(const Training& training, const Conventions& conventions,
                      LoopStyle style = {});

/// The relative error of a loop that holds its loss scale and the reciprocal as float32, whatever
/// its dtype. PyTorch's GradScaler does.
Real unscaling_error(double loss_scale);

/// What any right loop gives: for each window, the step on its rows joined into one batch.
/// Tensor 0 is the final weights, and tensor k the gradient of step k. The radii are those of
/// `precision`, and leave room for every usual way to weigh the micro-batches.
Expectation evaluate(const Training& training, const Conventions& conventions,
                     DType precision = DType::float64);

}  // namespace tensorcheck
