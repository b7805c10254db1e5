// Accumulation with one row at a time: the mean of the rows' gradients is that of their batch.

#include "properties/generate/nest.hpp"
#include "properties/suites/suites.hpp"

namespace tensorcheck {
namespace {

struct Regression {
  DType dtype;
  Index features;
  Index outputs;
  std::optional<Op> activation;

  /// The weights, the features and the targets: of one row, or with a leading axis of many.
  [[nodiscard]] std::vector<Value> inputs(Draft& draft, const Shape& rows, double leaf) const {
    const auto row_by_row = [&](Index last) {
      Shape shape = rows;
      shape.push_back(last);
      return draft.input(dtype, shape, Domain::factor);
    };
    draft.odds.leaf = leaf;
    const Value weights = draft.input(dtype, {features, outputs}, Domain::factor);
    draft.odds.leaf = 0;
    const Value x = row_by_row(features);
    return {weights, x, row_by_row(outputs)};
  }

  /// The squared error of each row.
  [[nodiscard]] Value loss(Draft& draft, const std::vector<Value>& in) const {
    Value output = draft.take({.op = Op::matmul}, {in[1], in[0]});
    if (activation) output = draft.take({.op = *activation}, {output});
    const Value error = draft.take({.op = Op::subtract}, {output, in[2]});
    return draft.take({.op = Op::sum, .axes = Axes{-1}},
                      {draft.take({.op = Op::multiply}, {error, error})});
  }
};

Step gradients_of_rows(Draft& draft, const Regression& model, Index rows) {
  Draft row(draft.dice(), draft.value_dice(), draft.backend());
  const std::vector<Value> in = model.inputs(row, {}, 1);
  const Value loss = model.loss(row, in);
  Nest nest{row.program(), loss.arg.tensor};
  nest.levels = {{.op = Op::vjp, .wrt = in[0].arg.tensor, .vector = nest.body.new_tensor()},
                 {.op = Op::vmap,
                  .in_axes = {{in[1].arg.tensor, 0}, {in[2].arg.tensor, 0}},
                  .examples = rows}};
  return nested_step(nest, loss.tensor(), draft.program()).step;
}

}  // namespace

void per_example_gradients(Draft& draft) {
  if (!draft.can().ops().includes(OpSet{Op::vjp, Op::vmap, Op::backward}))
    throw Unsupported("it does not have all of vjp, vmap and backward");
  Dice& dice = draft.dice();
  draft.regime = std::min(draft.regime, Regime::bounded);
  Regression model{draft.pick_dtype(Op::matmul, float_dtypes - half_dtypes), dice.between(1, 4),
                   dice.between(1, 3)};
  if (dice.chance(0.6))
    model.activation = draft.pick_op(OpSet{Op::tanh, Op::sigmoid, Op::relu, Op::gelu, Op::silu});
  const Index rows = dice.chance(0.1) ? dice.between(8, 33) : dice.between(1, 5);
  const Step by_rows = gradients_of_rows(draft, model, rows);

  std::vector<Value> in = model.inputs(draft, {rows}, 1);
  draft.take({.op = Op::backward}, {draft.take({.op = Op::mean}, {model.loss(draft, in)})});
  const Value of_batch = draft.take({.op = Op::grad}, {in[0]});
  in.push_back(draft.input({model.dtype, {}, {1}}));
  const Value mean = draft.take({.op = Op::mean, .axes = Axes{0}}, {draft.take(by_rows, in)});
  draft.take({.op = Op::subtract}, {mean, of_batch});
}

}  // namespace tensorcheck
