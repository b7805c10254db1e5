#include <tensorcheck/accumulation.hpp>
#include <tensorcheck/core/map.hpp>

#include "reference/training/model.hpp"
#include "reference/training/optimizer.hpp"

namespace tensorcheck {
namespace {

using Values = std::vector<Value>;

/// `micro_batches` is one concrete loop, which a backend runs step by step. `joined` is the full
/// batch, with radii wide enough for any right loop.
enum class Form : std::uint8_t { micro_batches, joined };

class Loop {
 public:
  Loop(Engine& engine, const Training& training, Form form, LoopStyle style)
      : engine_(&engine), training_(&training), form_(form), style_(style) {
    for (Array& initial : training.parameters()) leaves_.push_back(engine.leaf(std::move(initial)));
    parameters = leaves_;
    loosen_parameters(1);
    OptimizerState optimizer(engine, training.optimizer, parameters);
    for (const Window& window : windows_of(training, engine.conventions().last_window)) {
      if (has_non_finite_data(window) && !training.loss_scale) {
        throw Unspecified("the data is not finite, and there is no loss scale to skip the window");
      }
      loosen_parameters(roundings(window));
      const Values scaled = accumulated(window);
      if (has_non_finite_data(window)) continue;  // Its gradient is not finite either.
      gradients.push_back(clipped(unscaled(scaled)));
      subtract(optimizer.step(parameters, gradients.back()));
    }
  }

  Values parameters;
  std::vector<Values> gradients;

 private:
  /// What the summed loss of a micro-batch is divided by.
  [[nodiscard]] double divisor(const Window& window, const MicroBatch& batch) const {
    if (training_->reduction == LossReduction::sum) return 1;
    const Conventions& conventions = engine_->conventions();
    const Index items = conventions.weighting == Weighting::by_items
                            ? counted_items(window)
                            : counted_items(batch) * std::ssize(window);
    if (items == 0) throw Unspecified("a mean is taken over no items");
    const Index places =
        conventions.last_window == LastWindow::padded ? training_->window : std::ssize(window);
    return static_cast<double>(items) * static_cast<double>(places) /
           static_cast<double>(window.size());
  }

  /// How often a right loop may round while it weighs a row: for the mean of its micro-batch, its
  /// share of the window, a running mean, and the average over ranks.
  static Real roundings(const Window& window) {
    return static_cast<Real>(4 + (3 * std::ssize(window)) + counted_items(window));
  }

  /// A right loop may round the weights more often than ours: it may subtract each row's part from
  /// a copy, decay them by a factor, or multiply them by X'X. In a half type none does.
  void loosen_parameters(Real count) {
    if (form_ == Form::micro_batches || is_half(training_->dtype)) return;
    for (const Value& parameter : parameters) {
      update(parameter.tensor(), [&](Ball weight) {
        if (weight.is_finite())
          weight.radius += count * info(training_->dtype).unit_roundoff * weight.magnitude();
        return weight;
      });
    }
  }

  Value one_within(Real radius) {
    return engine_->hold(Tensor::scalar(training_->dtype, {1, radius}));
  }

  /// The number 1, with a radius for the roundings of weighing a row.
  Value weighing_error(const Window& window) {
    return one_within(roundings(window) * info(training_->dtype).unit_roundoff);
  }

  void add_gradient(const Window& window, const MicroBatch& rows) {
    Value loss = summed_loss(*training_, parameters, rows, style_) / divisor(window, rows);
    if (training_->loss_scale) loss = loss * *training_->loss_scale;
    backward(form_ == Form::joined ? loss * weighing_error(window) : loss);
  }

  Values take_gradients() {
    Values taken;
    for (const Value& leaf : leaves_) {
      taken.push_back(grad(leaf));
      zero_grad(leaf);
    }
    return taken;
  }

  Values accumulated(const Window& window) {
    // Batch normalisation takes each micro-batch's own statistics, so the rows cannot be joined.
    const bool joins = form_ == Form::joined && !training_->batch_norm &&
                       engine_->conventions().weighting == Weighting::by_items;
    if (joins) {
      MicroBatch rows;
      for (const MicroBatch* batch : window) rows.insert(rows.end(), batch->begin(), batch->end());
      add_gradient(window, rows);
      return take_gradients();
    }
    Values total;
    for (Index rank = 0; rank < std::min(training_->ranks, std::ssize(window)); ++rank) {
      for (Index i = rank; i < std::ssize(window); i += training_->ranks)
        add_gradient(window, *window[i]);
      Values own = take_gradients();
      for (std::size_t i = 0; i < total.size(); ++i) own[i] = total[i] + own[i];
      total = own;
    }
    return total;
  }

  Values unscaled(Values scaled) {
    const auto scale = training_->loss_scale;
    if (!scale) return scaled;
    const Real error = form_ == Form::joined ? unscaling_error(*scale) : 0;
    for (Value& gradient : scaled)
      gradient = error == 0 ? gradient / *scale : gradient / *scale * one_within(error);
    return scaled;
  }

  /// A loop may add up to the convention `clip_epsilon` to the norm. The concrete loop adds
  /// nothing.
  Value with_epsilon(const Value& norm) {
    if (form_ == Form::micro_batches) return norm;
    const Ball epsilon = Ball::between(0, 1.01L * engine_->conventions().clip_epsilon);
    return norm + engine_->hold(Tensor::scalar(training_->dtype, epsilon));
  }

  Values clipped(Values values) {
    const auto limit = training_->clip_norm;
    if (!limit) return values;
    Value squares = sum(values[0] * values[0]);
    for (const Value& gradient : std::span(values).subspan(1))
      squares = squares + sum(gradient * gradient);
    // This is min(1, limit / norm), written so that it never divides by zero.
    const Value factor =
        *limit / call(Op::maximum, {with_epsilon(call(Op::sqrt, {squares})), *limit});
    for (Value& gradient : values) gradient = gradient * factor;
    return values;
  }

  void subtract(const Values& updates) {
    for (std::size_t i = 0; i < parameters.size(); ++i) {
      if (style_.in_place) {
        parameters[i] -= updates[i];
      } else {
        parameters[i] = parameters[i] - updates[i];  // The leaf still gets the whole gradient.
      }
    }
  }

  Engine* engine_;
  const Training* training_;
  Form form_;
  LoopStyle style_;
  Values leaves_;
};

std::vector<TensorId> ids_of(const Values& values) {
  std::vector<TensorId> ids;
  for (const Value& value : values) ids.push_back(value.arg.tensor);
  return ids;
}

Tensor flattened(const Values& values, const Training& training) {
  Tensor result = Tensor::zeros(training.dtype, {training.parameter_count()});
  for (Index i = 0; const Value& value : values) {
    for (const Ball& element : value.tensor())
      result.storage->elements.set(i++, unsigned_zero(element));
  }
  return result;
}

}  // namespace

Real unscaling_error(double loss_scale) {
  const Real held = round_to(DType::float32, loss_scale);
  const Real inverse = round_to(DType::float32, 1 / held);
  if (!std::isnormal(static_cast<float>(inverse))) return 0;
  return std::abs((held / loss_scale) - 1) + std::abs((held * inverse) - 1);
}

std::optional<LoopStyle> loop_style_for(const Capabilities& can, DType dtype) {
  if (!can.dtypes(Op::multiply).contains(dtype)) return std::nullopt;
  return LoopStyle{.matmul = can.dtypes(Op::matmul).contains(dtype),
                   .in_place = can.has(Op::subtract_assign),
                   .lacking = can.lacking_ops()};
}

LoweredTraining lower(const Training& training, const Conventions& conventions, LoopStyle style) {
  Recorder recorder(Recorder::Gradients::as_given, style.lacking);
  Engine engine(conventions, {.recorder = &recorder});
  const Loop loop(engine, training, Form::micro_batches, style);
  LoweredTraining lowered{std::move(recorder.program), ids_of(loop.parameters), {}};
  std::ranges::transform(loop.gradients, std::back_inserter(lowered.gradients), ids_of);
  return lowered;
}

Expectation evaluate(const Training& training, const Conventions& conventions, DType precision) {
  Training narrowed = training;
  if (info(precision).precision < info(training.dtype).precision) narrowed.dtype = precision;
  Conventions of_any_loop = conventions;  // A loop need not use the ops that we take here.
  of_any_loop.by_op.clear();
  Engine engine(of_any_loop, {.within = {Within::open_formula}});
  const Loop loop(engine, narrowed, Form::joined, {});
  Expectation expectation;
  expectation.tensors.push_back(flattened(loop.parameters, training));
  for (const Values& gradient : loop.gradients)
    expectation.tensors.push_back(flattened(gradient, training));
  return expectation;
}

}  // namespace tensorcheck
