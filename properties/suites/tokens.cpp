// A language model with only an embedding and an output layer, which share their weights. So
// gradients add up over repeated tokens, over the two uses and over micro-batches.

#include "properties/suites/suites.hpp"

namespace tensorcheck {
namespace {

constexpr Index ignored = -100;

struct Tokens {
  Array inputs;
  Array targets;

  [[nodiscard]] Index counted() const {
    return std::ranges::count_if(targets.values, [](Real target) { return target != ignored; });
  }
};

class TokenModel {
 public:
  explicit TokenModel(Draft& draft)
      : draft_(&draft),
        dtype_(draft.pick_dtype(Op::take, float_dtypes - half_dtypes)),
        vocabulary_(draft.dice().between(3, 7)) {
    const Index width = draft.dice().between(3, 5);
    draft.regime = Regime::bounded;
    draft.odds = {.view = 0, .leaf = 1};
    embedding_ = draft.input(dtype_, {vocabulary_, width}, Domain::factor);
    weight_ = draft.input(dtype_, {width}, Domain::factor);
    if (has(Op::layer_norm) && draft.dice().chance(0.5))
      bias_ = draft.input(dtype_, {width}, Domain::factor);
    draft.odds.leaf = 0;
  }

  void window() {
    std::vector<Tokens> batches(draft_->dice().between(1, 4));
    std::ranges::generate(batches, [&] { return draw_tokens(); });
    Index counted = 0;
    for (const Tokens& batch : batches) counted += batch.counted();
    if (counted == 0) throw Unspecified("every target of the window is ignored");
    for (const Tokens& batch : batches)
      take(Op::backward, {share_of_loss(batch, static_cast<Real>(counted))});
    for (const Value& leaf : draft_->leaves()) take(Op::grad, {leaf});
  }

  void zero_gradients() {
    for (const Value& leaf : draft_->leaves()) take(Op::zero_grad, {leaf});
  }

 private:
  [[nodiscard]] bool has(Op op) const { return draft_->can().dtypes(op).contains(dtype_); }

  Value take(Op op, const std::vector<Value>& args, Step step = {}) {
    step.op = op;
    return draft_->take(std::move(step), args);
  }

  Value constant(Real value) { return draft_->input({dtype_, {1}, {value}}); }

  Tokens draw_tokens() {
    Dice& dice = draft_->value_dice();
    const Shape shape{draft_->dice().between(1, 5)};
    const double padding = dice.pick({0.0, 0.3, 0.3, 0.7});
    Tokens tokens{{DType::int64, shape, {}}, {DType::int64, shape, {}}};
    for (Index i = 0; i < shape[0]; ++i) {
      tokens.inputs.values.push_back(static_cast<Real>(dice.below(vocabulary_)));
      tokens.targets.values.push_back(
          static_cast<Real>(dice.chance(padding) ? ignored : dice.below(vocabulary_)));
    }
    return tokens;
  }

  // Where a library lacks a layer, its users write the formula.

  Value normalised(const Value& x) {
    if (bias_) return take(Op::layer_norm, {x, weight_, *bias_});
    if (has(Op::rms_norm)) return take(Op::rms_norm, {x, weight_});
    const Value squares =
        take(Op::mean, {take(Op::multiply, {x, x})}, {.axes = Axes{1}, .keepdims = true});
    const Value root = take(Op::sqrt, {take(Op::add, {squares, constant(1e-5L)})});
    return take(Op::multiply, {take(Op::divide, {x, root}), weight_});
  }

  Value cross_entropy_by_formula(const Value& scores, const Array& targets) {
    Array chosen{dtype_, scores.shape(), std::vector<Real>(scores.tensor().size())};
    for (Index row = 0; const Real target : targets.values) {
      if (target != ignored) chosen.values[(row * vocabulary_) + static_cast<Index>(target)] = 1;
      ++row;
    }
    const Value total =
        take(Op::sum, {take(Op::exp, {scores})}, {.axes = Axes{1}, .keepdims = true});
    const Value losses = take(Op::subtract, {take(Op::log, {total}), scores});
    return take(Op::sum, {take(Op::multiply, {losses, draft_->input(std::move(chosen))})});
  }

  /// The micro-batch's part in the mean over the window's targets: from its sum, or from its mean.
  Value share_of_loss(const Tokens& tokens, Real in_window) {
    const Value hidden = normalised(take(Op::take, {embedding_, draft_->input(tokens.inputs)}));
    const Value scores =
        take(Op::matmul, {hidden, take(Op::permute_dims, {embedding_}, {.axes = Axes{1, 0}})});
    const bool by_mean = tokens.counted() > 0 && draft_->dice().chance(0.5);
    const auto by_the_library = [&] {
      const Value loss = take(Op::cross_entropy, {scores, draft_->input(tokens.targets)},
                              {.reduction = by_mean ? Reduce::mean : Reduce::sum});
      return by_mean ? take(Op::multiply, {loss, constant(static_cast<Real>(tokens.counted()))})
                     : loss;
    };
    const auto loss = has(Op::cross_entropy) ? draft_->within_domain(by_the_library) : std::nullopt;
    return take(Op::divide, {loss ? *loss : cross_entropy_by_formula(scores, tokens.targets),
                             constant(in_window)});
  }

  Draft* draft_;
  DType dtype_;
  Index vocabulary_;
  Value embedding_;
  Value weight_;
  std::optional<Value> bias_;
};

}  // namespace

void token_model(Draft& draft) {
  TokenModel model(draft);
  model.window();
  if (!draft.dice().chance(0.3)) return;
  model.zero_gradients();
  model.window();
}

}  // namespace tensorcheck
