#include "reference/training/model.hpp"

namespace tensorcheck {
namespace {

/// An input with a line for each row, whose element j is `cell(row, j)`.
template <class Cell>
Value table(const Value& like, const MicroBatch& rows, Index width, Cell cell) {
  Array array{like.dtype(), {std::ssize(rows), width}, {}};
  for (const Row& row : rows) {
    for (Index j = 0; j < width; ++j) array.values.push_back(static_cast<Real>(cell(row, j)));
  }
  return like.engine->input(std::move(array));
}

Value times(const Value& x, const Value& weights, LoopStyle style) {
  return style.matmul ? matmul(x, weights) : sum(expand_dims(x, 2) * weights, Axes{1});
}

Value normalised(const Value& z) {
  const auto batch_mean = [](const Value& x) { return reduce(Op::mean, x, Axes{0}); };
  const Value centred = z - batch_mean(z);
  return centred / call(Op::sqrt, {batch_mean(centred * centred) + batch_norm_epsilon});
}

Value log_softmax(const Value& logits) {
  const Value shifted = logits - reduce(Op::max, detach(logits), Axes{1}, true);
  return shifted - call(Op::log, {sum(call(Op::exp, {shifted}), Axes{1}, true)});
}

Value predict(const Training& training, const std::vector<Value>& parameters,
              const MicroBatch& rows, LoopStyle style) {
  const Value& like = parameters[0];
  Value x =
      table(like, rows, training.features(), [](const Row& row, Index j) { return row.x[j]; });
  if (training.dropout > 0) {
    const Value keep = table(like, rows, training.features(),
                             [](const Row& row, Index j) -> bool { return row.keep[j]; });
    x = x * keep / (1 - training.dropout);
  }
  Value z = times(x, parameters[0], style);
  if (training.batch_norm) z = normalised(z);
  if (training.model == Model::linear) return z;
  z = z + parameters[1];
  if (training.model == Model::linear_bias) return z;
  return times(call(Op::tanh, {z}), parameters[2], style) + parameters[3];
}

}  // namespace

Value summed_loss(const Training& training, const std::vector<Value>& parameters,
                  const MicroBatch& rows, LoopStyle style) {
  const Value output = predict(training, parameters, rows, style);
  Value losses;
  if (training.loss == Loss::half_mse) {
    const Value error =
        output - table(output, rows, 1, [](const Row& row, Index) { return row.y; });
    losses = 0.5 * (error * error);
  } else {
    const auto is_target = [](const Row& row, Index j) { return row.y == static_cast<double>(j); };
    losses = -(log_softmax(output) * table(output, rows, training.classes, is_target));
  }
  if (counted_items(rows) == std::ssize(rows)) return sum(losses);
  return sum(losses * table(output, rows, 1, [](const Row& row, Index) { return row.counted; }));
}

}  // namespace tensorcheck
