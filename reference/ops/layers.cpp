// The norms, the losses and attention. Rule N1.

#include "reference/ops/notation.hpp"
#include "reference/ops/places.hpp"

namespace tensorcheck {
namespace {

using namespace entries;

/// False if there is nothing to normalise.
bool has_features(Args x) {
  if (x[0].rank() == 0) throw Unspecified("a 0-d tensor is normalised");
  for (const Value& each : x.subspan(1)) {
    if (each.shape() == Shape{x[0].shape().back()}) continue;
    if (try_broadcast(each.shape(), x[0].shape()))
      throw Unspecified("a weight is not one for each feature");
    throw Refusal(rule::layer,
                  format_list(each.shape()) + " is no weight for " + format_list(x[0].shape()));
  }
  return x[0].tensor().size() > 0;
}

Value scaled(const Value& x, const Value& mean_square, const Value& weight, double epsilon) {
  const Value padded = mean_square + epsilon;
  return any_of({[&] { return (x / sqrt(padded)) * weight; },
                 [&] { return product(x, of(Op::rsqrt, padded), weight); }});
}

Value layer_norm(S step, Args x) {
  if (!has_features(x)) return x[0];
  const Axes last{-1};
  const auto count = static_cast<double>(x[0].shape().back());
  const Value centred = x[0] - mean(x[0], last, true);
  // Both give the same balls. But a derivative goes back through each use of the mean by itself.
  const Value spread = keeps_its_steps(x[0]) ? variance(x[0], last, count)
                                             : sum(centred * centred, last, true) / count;
  return scaled(centred, spread, x[1], step.epsilon) + x[2];
}

Value rms_norm(S step, Args x) {
  if (!has_features(x)) return x[0];
  return scaled(x[0], mean(x[0] * x[0], Axes{-1}, true), x[1], step.epsilon);
}

/// As fused kernels have it: a multiple of the gradient, one of x, and for `layer_norm` a constant.
/// They come from the cube of the scale, and from sums that are not centred.
Value norm_vjp(D d) {
  const Value &x = d.x[0], &weight = d.x[1];
  if (x.tensor().size() == 0) return filled_like(d.x[d.wrt], 0);
  if (d.wrt == 2) return sum_to_shape(d.g, weight.shape());
  const Axes last{-1};
  const auto count = static_cast<double>(x.shape().back());
  const bool centres = d.x.size() > 2;
  const Value centre = centres ? mean(x, last, true) : filled_like(mean(x, last, true), 0);
  const Value scale = of(
      Op::rsqrt, (centres ? variance(x, last, count) : mean(x * x, last, true)) + d.step->epsilon);
  if (d.wrt == 1) return sum_to_shape(d.g * ((x * scale) - (centre * scale)), weight.shape());
  const Value total = sum(d.g * weight, last, true);
  const Value moment = sum(product(d.g, weight, x), last, true);
  const Value of_x = ((total * centre) - moment) * (scale * scale * scale) / count;
  const Value linear = product(d.g, weight, scale) + (of_x * x);
  return centres ? linear - (of_x * centre) - (total * scale / count) : linear;
}

/// The class of each item, with 0 for an ignored one, and whether it counts.
std::pair<Array, Array> classes_of(S step, const Value& scores, const Value& targets) {
  if (scores.rank() < 2 || scores.shape()[1] == 0)
    throw Unspecified("scores have no classes on axis 1");
  if (const Shape items = reduced_shape(scores.shape(), {1}, false); targets.shape() != items) {
    if (try_broadcast(targets.shape(), items))
      throw Unspecified("targets are not one for each item");
    throw Refusal(rule::layer, format_list(targets.shape()) + " are no targets for " +
                                   format_list(scores.shape()));
  }
  Array classes{DType::int64, reduced_shape(scores.shape(), {1}, true), {}};
  Array counted{DType::boolean, targets.shape(), {}};
  for (const Index target : known_indices(targets.tensor())) {
    const bool counts = target != step.ignore_index;
    if (counts && (target < 0 || target >= scores.shape()[1]))
      throw Refusal(rule::bad_view, "there is no class " + std::to_string(target));
    classes.values.push_back(counts ? static_cast<Real>(target) : 0);
    counted.values.push_back(counts ? 1 : 0);
  }
  return {classes, counted};
}

/// A library may add the losses up in their own dtype, whatever its `sum` does.
Value total_of(const Value& losses) {
  Engine& engine = *losses.engine;
  const Index count = losses.tensor().size();
  const auto narrowly = [&] {
    return reshape(
        call(Op::index_add, {engine.filled(losses.dtype(), {1}, 0),
                             engine.filled(DType::int64, {count}, 0), reshape(losses, {count})}),
        {});
  };
  return any_of({[&] { return sum(losses); }, narrowly});
}

Value nll_loss(S step, Args x) {
  Engine& engine = *x[0].engine;
  const auto [classes, counted] = classes_of(step, x[0], x[1]);
  const Value picked = call({.op = Op::take_along_axis, .axis = 1}, {x[0], engine.input(classes)});
  const Value losses = where(engine.input(counted), -reshape(picked, counted.shape), 0);
  if (step.reduction != Reduce::mean)
    return step.reduction == Reduce::sum ? total_of(losses) : losses;
  const Index count = std::ranges::count(counted.values, 1);
  if (count == 0) return adjusted(sum(losses) / 0, [](const Ball&) { return Ball{not_a_number}; });
  return any_of(
      {[&] { return total_of(losses) / count; }, [&] { return total_of(losses / count); }});
}

Value cross_entropy(S step, Args x) {
  classes_of(step, x[0], x[1]);
  return call({.op = Op::nll_loss, .ignore_index = step.ignore_index, .reduction = step.reduction},
              {along(Op::log_softmax, x[0], 1), x[1]});
}

void check_attention(Args x) {
  for (const Value& each : x.first(3)) {
    if (each.rank() < 2) throw Unspecified("an operand of attention has fewer than two axes");
  }
  const Shape &query = x[0].shape(), &key = x[1].shape(), &value = x[2].shape();
  if (key.back() == 0 || key.end()[-2] == 0)
    throw Unspecified("there is no key, or it has no width");
  if (query.back() != key.back() || key.end()[-2] != value.end()[-2]) {
    throw Refusal(rule::layer, format_list(query) + ", " + format_list(key) + " and " +
                                   format_list(value) + " are no query, key and value");
  }
}

/// What is added to the scores: 0 where a query attends to a key, and otherwise -inf.
Array bias_of(S step, Args x, const Value& scores) {
  if (x.size() > 3 && broadcast_shapes(x[3].shape(), scores.shape()) != scores.shape())
    throw Unspecified("a mask is larger than the scores");
  // Batches that share their mask share the bias too.
  Shape shape = scores.shape();
  if (scores.tensor().size() > 0) shape.erase(shape.begin(), shape.end() - 2);
  if (x.size() > 3) shape = broadcast_shapes(x[3].shape(), shape);
  Array bias{scores.dtype(), shape, std::vector<Real>(element_count(shape))};
  if (x.size() == 3 && !step.causal) return bias;
  const Tensor mask =
      broadcast_view(x.size() > 3 ? x[3].tensor() : Tensor::from({DType::boolean, {}, {1}}), shape);
  const Index queries = shape.end()[-2], keys = shape.back();
  auto flag = mask.begin();
  for (Index row = 0; flag != Tensor::end(); ++row) {
    const Index last_key = step.causal ? row % queries : keys;
    bool attends = false;
    for (Index key = 0; key < keys; ++key, ++flag) {
      if (!(*flag).is_exact()) throw Unspecified("a mask is not known exactly");
      const bool allowed = (*flag).mid != 0 && key <= last_key;
      if (!allowed) bias.values[(row * keys) + key] = -infinity;
      attends = attends || allowed;
    }
    if (!attends) throw Unspecified("a row of attention is wholly masked");
  }
  return bias;
}

/// The product over the root of `width`: scaled afterwards, or half on each side beforehand.
Value scaled_product(const Value& a, const Value& b, Index width) {
  const double root = std::sqrt(static_cast<double>(width));
  return any_of({[&] { return matmul(a, b) / root; },
                 [&] { return matmul(a / std::sqrt(root), b / std::sqrt(root)); }});
}

Value attention_weights(S step, Args x) {
  const Value scores = scaled_product(x[0], transposed(x[1]), x[1].shape().back());
  return along(Op::softmax, scores + x[0].engine->input(bias_of(step, x, scores)), -1);
}

/// A fused kernel adds the values up with weights of up to 1 each, and divides only then.
bool may_overflow_over_keys(const Value& value) {
  const Index keys = value.shape().end()[-2], width = value.shape().back();
  const DType accumulator = value.engine->arithmetic(value.dtype()).accumulator().dtype;
  const Real rounding = 1 + (2 * static_cast<Real>(keys) * info(accumulator).unit_roundoff);
  const Real largest = largest_of(value.tensor(), [](const auto& x) { return x.magnitude(); });
  if (largest * static_cast<Real>(keys) * rounding < info(accumulator).highest) return false;
  std::vector<Real> totals(width);
  for (Index i = 0; const Ball& each : value.tensor()) {
    const Index key = i / width % keys;
    Real& total = totals[i++ % width];
    total = (key == 0 ? 0 : total) + each.magnitude();
    if (total * rounding > info(accumulator).highest) return true;
  }
  return false;
}

/// Kernels differ in how far a value that is not finite spreads.
Value attention(S step, Args x) {
  check_attention(x);
  bool known = !may_overflow_over_keys(x[2]);
  for (const Value& operand : x.first(3)) known = known && all_finite(operand.tensor());
  const Value result = matmul(attention_weights(step, x), x[2]);
  return known ? result : left_undecided(result);
}

Value attention_vjp(D d) {
  const Value weights = once(d, "weights", [&] { return attention_weights(*d.step, d.x); });
  if (d.wrt == 2) return matmul(transposed(weights), d.g);
  const Value of_scores = once(d, "scores", [&] {
    const Value of_weights = matmul(d.g, transposed(d.x[2]));
    // A fused kernel has the result at hand, and not the weights.
    const auto by_result = [&] { return weights * (of_weights - sum(d.g * d.y, Axes{-1}, true)); };
    return any_of({[&] { return back_through_softmax(weights, of_weights, -1); }, by_result});
  });
  return scaled_product(d.wrt == 0 ? of_scores : transposed(of_scores), d.x[1 - d.wrt],
                        d.x[1].shape().back());
}

Schema norm(std::vector<Operand> operands) {
  return {.operands = std::move(operands),
          .attributes = {attribute::number("epsilon", 1e-5, {1e-5, 1e-5, 1e-6, 1e-3, 0.25})},
          .dtypes = float_dtypes,
          .least_rank = 1};
}

Schema loss() {
  return {.operands = {tensor("scores", Domain::moderate), indices("targets")},
          .attributes = {attribute::choice("reduction",
                                           {names_of<Reduce>.begin(), names_of<Reduce>.end()}),
                         attribute::integer("ignore_index", -100, {-100, -100, -1, 0, 1})},
          .dtypes = float_dtypes,
          .least_rank = 2};
}

}  // namespace

// clang-format off
void define_layers(OpTable& ops) {
  const Operand weight = tensor("weight", Domain::moderate), bias = tensor("bias", Domain::moderate);
  ops.define(Op::layer_norm, norm({tensor("x"), weight, bias}), Defined{.family = Family::normalisation, .body = layer_norm, .usual_vjp = norm_vjp, .is_open = true});
  ops.define(Op::rms_norm,   norm({tensor("x"), weight}),       Defined{.family = Family::normalisation, .body = rms_norm,   .usual_vjp = norm_vjp, .is_open = true});

  ops.define(Op::nll_loss, loss(),      Defined{.family = Family::loss, .body = nll_loss});
  ops.define(Op::cross_entropy, loss(), Defined{.family = Family::loss, .body = cross_entropy, .is_open = true});

  const Operand mask{.name = "mask", .use = Operand::Use::condition, .count = Operand::Count::optional};
  ops.define(Op::attention, {.operands = {tensor("query", Domain::factor), tensor("key", Domain::factor), tensor("value", Domain::moderate), mask},
              .attributes = {attribute::flag("causal", 0.35)},
              .dtypes = float_dtypes,
              .least_rank = 2}, Defined{
      .family = Family::attention,
      .body = attention,
      .usual_vjp = attention_vjp,
      .is_open = true,
      .body_has_vjp = false});  // The way back through a score of -inf is undecided.
}
// clang-format on

}  // namespace tensorcheck
