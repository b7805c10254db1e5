// Functions for a compiler, and what happens around their calls.

#include <numeric>
#include <utility>

#include "properties/generate/rewrites.hpp"
#include "properties/generate/write_orders.hpp"
#include "properties/generate/written_out.hpp"
#include "properties/suites/suites.hpp"

namespace tensorcheck {
namespace {

using Sources = std::vector<const Property*>;

constexpr double most_in_an_argument = 100'000;

void draw_from(Draft& draft, const Sources& sources) {
  const Property& source = *draft.dice().pick(sources);
  if (source.cells != nullptr) {
    draft.cell = draft.dice().below(std::max<Index>(1, source.cells(draft.can())));
    draft.turn = draft.dice().below(1000);
  }
  source.draw(draft);
}

void steps_of_any_op(Draft& draft) {
  static const Sources sources = select_properties(
      {"broadcast/pairs",      "broadcast/triples",   "broadcast/unary",    "broadcast/vectors",
       "broadcast/scalars",    "broadcast/promotion", "broadcast/matmul",   "broadcast/chains",
       "broadcast/empty",      "reduce/axes",         "reduce/lanes",       "reduce/then-broadcast",
       "reduce/of-expression", "axis/lanes",          "axis/concat",        "axis/rearrange",
       "views/chains",         "index/along-axis",    "index/tensors",      "layers/norms",
       "layers/losses",        "layers/attention",    "broadcast/products", "axis/order",
       "windows/convolutions", "windows/pooling",     "windows/norms"});
  draw_from(draft, sources);
}

Value first_operand(Draft& draft, DTypeSet dtypes, Index longest = 5) {
  Shape shape(draft.dice().weighted({0, 3, 6, 2}));
  for (Index& extent : shape) extent = draft.dice().between(2, longest);
  if (draft.dice().chance(0.2)) shape = draft.shapes().vectors();
  if (draft.dice().chance(0.1)) shape = draft.shapes().small();
  return draft.operand(draft.pick_dtype(Op::multiply, dtypes), shape, Domain::any, true);
}

Value rewritable(Draft& draft, DTypeSet dtypes = numeric_dtypes) {
  draft.odds.view = 0.2;
  draft.odds.reuse = 0.15;
  draft.odds.alike = 0.4;
  const Value x = rewritable_steps_on(draft, first_operand(draft, dtypes));
  return draft.dice().chance(0.4) ? rewritable_steps_on(draft, x) : x;
}

/// Mostly a layer. Its extents are often equal, so that another axis fits too, or 1 for a batch.
Value written_out(Draft& draft) {
  Dice& dice = draft.dice();
  const OpSet rarely = every::on_channels | every::tensor_product;
  const std::array groups{every::elementwise, every::computation - every::elementwise - rarely,
                          every::attention, rarely};
  const Op op = dice.pick((every::written_out & groups[dice.weighted({8, 8, 3, 1})]).members());
  const Schema& schema = schema_of(op);
  Shape shape(std::clamp(dice.weighted({0, 2, 5, 4, 4}), schema.least_rank, schema.most_rank));
  const Index side = dice.chance(0.6) ? dice.pick<Index>({2, 3, 4, 8}) : 0;
  for (Index& extent : shape) extent = side > 0 ? side : dice.between(2, 5);
  if (shape.size() > 3 && side > 4) shape[0] = shape[1] = 2;
  if (dice.chance(0.25)) shape[0] = 1;
  draft.odds.view = 0.1;
  draft.odds.alike = 0.3;
  const DType dtype = draft.pick_dtype(Op::multiply, float_dtypes);
  Value x = draft.operand(dtype, shape, domain_of(op, 0));
  if (dice.chance(0.2)) x = grow(draft, linear_ops | every::contraction, x);
  x = written_out_on(draft, op, x);
  return dice.chance(0.25) ? grow(draft, linear_ops | every::contraction, x) : x;
}

/// Compilers fold what follows a convolution into its weights, or into its kernel.
void around_convolution(Draft& draft) {
  static const Sources sources = select_properties({"windows/convolutions"});
  draw_from(draft, sources);
  Value x = draft.tensors().back();
  for (Index left = draft.dice().between(1, 3); left > 0; --left) {
    const OpSet activations{Op::relu, Op::clip, Op::sigmoid, Op::tanh, Op::silu};
    x = grow(draft, draft.dice().pick({linear_ops, activations, every::on_channels}), x);
  }
}

void steps_that_write(Draft& draft) {
  static const Sources sources =
      select_properties({"inplace/writes", "inplace/overlap", "inplace/of-expression",
                         "inplace/sequences", "inplace/into", "index/writes", "views/sharing"});
  if (draft.dice().chance(0.6)) {
    draw_from(draft, sources);
    return;
  }
  // A write that fits into one SIMD register reads all its source first, and would hide an overlap.
  Value x = first_operand(draft, numeric_dtypes, 12);
  if (draft.dice().chance(0.25)) x = grow(draft, linear_ops, x);
  // What is read before the write must keep its values, and what is read after must not.
  const OpSet reads = every::elementwise | every::reduction;
  std::optional<Step> read;
  if (draft.dice().chance(0.4) && grow(draft, reads, x).arg.tensor != x.arg.tensor)
    read = draft.program().steps.back();
  write_rearranged(draft, x);
  if (read && draft.dice().chance(0.6)) {
    // It looks like a common subexpression, and is none.
    read->set_outs({});
    draft.take(*read, {});
  } else if (draft.dice().chance(0.3)) {
    grow(draft, reads, x);
  }
}

void make_leaves(Draft& draft) {
  draft.odds.leaf = 0.9;
  draft.regime = std::min(draft.regime, Regime::bounded);
}

/// Steps, and one backward call.
void steps_with_gradient(Draft& draft) {
  static const Sources sources =
      select_properties({"gradient/steps", "gradient/views", "gradient/programs", "gradient/writes",
                         "index/gradients", "layers/gradients", "windows/gradients"});
  if (draft.dice().chance(0.55)) {
    draw_from(draft, sources);
  } else {
    make_leaves(draft);
    switch (draft.dice().weighted({3, 5, 3})) {
      case 0: differentiate(draft, sum_of_views(draft, first_operand(draft, float_dtypes))); break;
      case 1: differentiate(draft, rewritable(draft, float_dtypes)); break;
      default: differentiate(draft, written_out(draft));
    }
  }
  if (std::ranges::count(draft.program().steps, Op::backward, &Step::op) != 1)
    throw Unspecified("programs that share a graph must go back through it together");
}

std::vector<Value> values_of(Draft& draft, const std::vector<TensorId>& ids) {
  std::vector<Value> values;
  values.reserve(ids.size());
  for (const TensorId id : ids) values.push_back(draft.value_of(id));
  return values;
}

std::vector<Value> arguments_of(Draft& draft, const Step& call) {
  std::vector<TensorId> ids;
  std::ranges::transform(call.args, std::back_inserter(ids), &Arg::tensor);
  return values_of(draft, ids);
}

Value tracked_among(Draft& draft, std::vector<Value> results) {
  std::erase_if(results, [&](const Value& x) { return !draft.tracks(x); });
  if (results.empty()) throw Unspecified("no result has a gradient");
  return results.back();
}

/// To one of the call's results or arguments. It shows in no other that the function computed.
void write_after(Draft& draft, const Step& call) {
  const bool to_result = !call.outs().empty() && draft.dice().chance(0.7);
  const Value victim =
      draft.dice().pick(to_result ? values_of(draft, call.outs()) : arguments_of(draft, call));
  draft.odds = {.view = 0, .scalar = 0.7, .reuse = 0};
  write_into(draft, victim, write_ops);
}

/// A new tensor with some of the old one's values, and a layout of its own.
Value argument_like(Draft& draft, const Value& old, const Shape& shape) {
  const std::vector<Real> values = old.tensor().to_array().values;
  draft.odds.leaf = draft.tracks(old) ? 1 : 0;
  const Value made = draft.operand_with(
      old.dtype(), shape, [&] { return values.empty() ? 0 : draft.value_dice().pick(values); });
  draft.odds.leaf = 0;
  return made;
}

/// Two arguments that shared storage no longer do, or two that did not now do.
void vary_aliasing(Draft& draft, std::vector<Value>& args) {
  Value &one = args[draft.dice().below(std::ssize(args))],
        &other = args[draft.dice().below(std::ssize(args))];
  if (&one == &other || one.dtype() != other.dtype()) throw Unspecified("no two can be aliased");
  if (one.tensor().storage == other.tensor().storage) {
    other = argument_like(draft, other, other.shape());
  } else if (one.shape() != other.shape()) {
    throw Unspecified("no two can be aliased");
  } else if (one.rank() == 0 || draft.dice().chance(0.4)) {
    other = one;
  } else {
    Shape longer = one.shape();
    const Index extent = longer[0], shift = draft.dice().pick({Index{1}, extent});
    longer[0] += shift;
    const Value base = argument_like(draft, one, longer);
    one = draft.take({.op = Op::index, .at = {Subscript::slice({}, extent)}}, {base});
    other = draft.take({.op = Op::index, .at = {Subscript::slice(shift)}}, {base});
  }
}

void vary_layouts(Draft& draft, std::vector<Value>& args, bool extents_too) {
  const Shape some = draft.dice().pick(args).shape();
  const Index old = extents_too && !some.empty() ? draft.dice().pick(some) : -1;
  const Index other = draft.dice().pick({old + 1, old + 1, (2 * old) + 1, old + 17, Index{1}});
  draft.odds.view = extents_too ? 0.1 : 0.8;
  for (Value& arg : args) {
    Shape shape = arg.shape();
    std::ranges::replace(shape, old, other);
    if (std::accumulate(shape.begin(), shape.end(), 1.0, std::multiplies()) > most_in_an_argument)
      throw Unspecified("an argument grows too large");
    if (shape != arg.shape() || draft.dice().chance(0.6)) arg = argument_like(draft, arg, shape);
  }
}

Hints dynamic_shapes(const Draft& draft) {
  Hints hints;
  for (const HintChoice& choice : draft.can().hints) {
    if (!(choice.ops & OpSet{Op::call}).empty()) hints[choice.key] = choice.value;
  }
  return hints;
}

void any_steps(Draft& draft) {
  switch (draft.dice().below(3)) {
    case 0: steps_of_any_op(draft); break;
    case 1: rewritable(draft); break;
    default: steps_that_write(draft);
  }
}

void ops(Draft& draft) {
  require_calls(draft);
  steps_of_any_op(draft);
  draft.make_function();
}

void rewrites(Draft& draft) {
  require_calls(draft);
  rewritable(draft);
  draft.make_function();
}

void writes(Draft& draft) {
  require_calls(draft);
  steps_that_write(draft);
  draft.make_function();
}

void by_hand(Draft& draft) {
  require_calls(draft);
  if (draft.dice().chance(0.1)) {
    around_convolution(draft);
  } else {
    written_out(draft);
  }
  draft.make_function();
}

void write_order(Draft& draft) {
  require_calls(draft);
  uses_around_writes(draft);
  draft.make_function();
}

void results(Draft& draft) {
  require_calls(draft);
  if (draft.dice().chance(0.4)) {
    idle_steps_on(draft, first_operand(draft, numeric_dtypes));
  } else {
    any_steps(draft);
  }
  write_after(draft, draft.make_function());
}

void gradients(Draft& draft) {
  require_calls(draft);
  steps_with_gradient(draft);
  draft.make_function();
}

void accumulation(Draft& draft) {
  require_calls(draft);
  if (draft.dice().chance(0.2)) {
    // The gradient of a sum is a broadcast view, which a compiler copies into a buffer.
    make_leaves(draft);
    const Value output = sum_of_views(draft, first_operand(draft, float_dtypes));
    differentiate(draft, draft.take({.op = Op::sum}, {output}));
  } else {
    steps_with_gradient(draft);
  }
  const Step call = draft.make_function();
  const Value output = tracked_among(draft, draft.call_again(call, arguments_of(draft, call)));
  differentiate(draft, output);
  differentiate(draft, output);
}

void after_write(Draft& draft) {
  require_calls(draft);
  if (!draft.can().recorded_writes) throw Unsupported("its backward does not go through writes");
  draft.odds.leaf = 0.7;
  draft.regime = std::min(draft.regime, Regime::bounded);
  grow(draft, differentiable_ops, grow(draft, linear_ops, first_operand(draft, float_dtypes)));
  const Step call = draft.make_function();
  const Value output = tracked_among(draft, values_of(draft, call.outs()));
  write_after(draft, call);
  differentiate(draft, output);
}

void again(Draft& draft) {
  require_calls(draft);
  const Index change = draft.dice().below(3);
  draft.odds.alike = 0.8;
  if (change == 0 && draft.dice().chance(0.8)) {
    steps_that_write(draft);
  } else {
    any_steps(draft);
  }
  const Step call = draft.make_function(draft.dice().chance(0.4) ? dynamic_shapes(draft) : Hints());
  std::vector<Value> args = arguments_of(draft, call);
  if (change == 0) {
    vary_aliasing(draft, args);
  } else {
    vary_layouts(draft, args, change == 2);
  }
  draft.call_again(call, args);
}

void dynamic(Draft& draft) {
  require_calls(draft);
  if (dynamic_shapes(draft).empty()) throw Unsupported("it has no hint for dynamic shapes");
  any_steps(draft);
  draft.make_function(dynamic_shapes(draft));
}

void large(Draft& draft) {
  static const Sources sources = select_properties(
      {"broadcast/large", "reduce/large", "axis/large", "views/large", "inplace/large",
       "index/large", "layers/large", "sizes/edges", "sizes/threads", "sizes/matmul"});
  require_calls(draft);
  draw_from(draft, sources);
  draft.make_function();
}

constexpr auto properties = std::to_array<Property>({
    {"compiled/ops", "each op inside a function, on views from outside too", 1000, ops},
    {"compiled/rewrites", "what optimisers remove, reorder and fuse", 1000, rewrites},
    {"compiled/writes", "writes inside a function, also of a shifted or flipped source", 750,
     writes},
    {"compiled/by-hand", "layers written out as plain steps, and their near misses", 1000, by_hand},
    {"compiled/write-order", "views, reads and writes of one storage, whose order matters", 500,
     write_order},
    {"compiled/results", "a result or an argument is written to after the call", 500, results},
    {"compiled/gradients", "backward from outside the function", 300, gradients},
    {"compiled/accumulation", "two calls, and three backward calls", 150, accumulation},
    {"compiled/dynamic", "a function compiled for any extents", 200, dynamic},
    {"compiled/large", "long axes, and extents around the powers of two", 100, large},
    {"compiled/again", "a second call, with other aliasing, strides or extents", 40, again},
    {"compiled/after-write", "a write between the call and backward", 10, after_write},
});

}  // namespace

std::span<const Property> compiled_suite() { return properties; }

}  // namespace tensorcheck
