#include "properties/generate/layers.hpp"

#include <utility>

#include "properties/generate/indices.hpp"

namespace tensorcheck {
namespace {

/// Each row attends to some key. Under `causal` that is the first, which every query sees.
Value attention_mask(Draft& draft, Shape shape, bool causal) {
  const Index keys = shape.back();
  for (Index& each : std::span(shape).first(shape.size() - 1))
    each = draft.dice().chance(0.3) ? 1 : each;
  if (draft.dice().chance(0.4)) shape.erase(shape.begin(), shape.end() - 2);
  Dice& dice = draft.value_dice();
  Array mask{DType::boolean, shape, std::vector<Real>(element_count(shape))};
  const double share = dice.pick({0.2, 0.6, 0.9});
  for (Real& flag : mask.values) flag = dice.chance(share) ? 1 : 0;
  for (Index row = 0; row < std::ssize(mask.values); row += keys)
    mask.values[row + (causal ? 0 : dice.below(keys))] = 1;
  return draft.input(std::move(mask));
}

}  // namespace

std::vector<Value> norm_operands(Draft& draft, const Value& x, const Step& step) {
  std::vector<Value> args{x};
  while (args.size() < schema_of(step.op).operands.size())
    args.push_back(draft.operand(x.dtype(), {x.shape().back()}, domain_of(step.op, args.size())));
  return args;
}

std::vector<Value> channel_norm_operands(Draft& draft, const Value& x, const Step& step) {
  const auto of_channels = [&](Domain domain) {
    return draft.operand(x.dtype(), {x.shape()[1]}, domain);
  };
  std::vector args{x, of_channels(domain_of(step.op, 1)), of_channels(domain_of(step.op, 2))};
  if (schema_of(step.op).operands.size() == args.size() || draft.dice().chance(0.6)) return args;
  const double usual = std::exchange(draft.odds.leaf, 0);
  args.insert(args.end(), {of_channels(Domain::moderate), of_channels(Domain::positive)});
  draft.odds.leaf = usual;
  return args;
}

std::vector<Value> loss_operands(Draft& draft, const Value& x, const Step& step) {
  Dice& dice = draft.value_dice();
  const double ignored = dice.pick({0.0, 0.3, 0.3});
  const Index classes = std::max<Index>(x.shape()[1], 1);
  return {
      x, draft.operand_with(draw_index_dtype(draft), reduced_shape(x.shape(), {1}, false), [&] {
        return static_cast<Real>(dice.chance(ignored) ? step.ignore_index : dice.below(classes));
      })};
}

std::vector<Value> attention_operands(Draft& draft, const Value& x, const Step& step) {
  Dice& dice = draft.dice();
  const Index queries = x.shape().end()[-2], width = x.shape().back();
  const Index keys = dice.chance(0.3) && queries <= 300
                         ? std::max<Index>(queries, 1)
                         : dice.between(1, dice.chance(0.15) ? 40 : 5);
  const Shape batch(x.shape().begin(), x.shape().end() - 2);
  // Fused kernels take equal batches and widths, so those are the usual.
  const bool alike = dice.chance(0.6);
  const auto operand = [&](std::size_t position, Index last) {
    Shape shape = alike || batch.empty() ? batch : draft.shapes().within(batch);
    shape.insert(shape.end(), {keys, last});
    return draft.operand(x.dtype(), shape, domain_of(step.op, position));
  };
  std::vector<Value> args{x, operand(1, width)};
  args.push_back(operand(2, alike ? width : dice.between(1, 4)));
  if (!draft.can().dtypes().contains(DType::boolean) || !dice.chance(step.causal ? 0.15 : 0.5))
    return args;
  Shape scores = batch;
  scores.insert(scores.end(), {queries, keys});
  args.push_back(attention_mask(draft, scores, step.causal));
  return args;
}

}  // namespace tensorcheck
