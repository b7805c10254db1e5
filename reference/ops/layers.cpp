// The losses and attention. Rule N1.

#include "reference/ops/notation.hpp"
#include "reference/ops/places.hpp"

namespace tensorcheck {
namespace {

using namespace entries;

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
  return any_of({[&] { return sum(losses); },
                 [&] { return stored_total(reshape(losses, {losses.tensor().size()})); }});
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
