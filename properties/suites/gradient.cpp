#include <utility>

#include "properties/suites/suites.hpp"

namespace tensorcheck {
namespace {

void want_leaves(Draft& draft) {
  draft.odds.leaf = 0.85;
  draft.odds.reuse = 0.15;
  if (draft.regime == Regime::special && draft.dice().chance(0.6)) draft.regime = Regime::exact;
}

/// From an upstream gradient, or from the sum of the output, or from its weighted sum. A 0-d output
/// may also be used as it is.
std::vector<Value> backward_arguments(Draft& draft, Value output) {
  const double usual = std::exchange(draft.odds.leaf, 0);
  std::vector args{output};
  const int summed = draft.can().has(Op::sum) ? 2 : 0;
  const Index form = draft.dice().weighted({5, summed, summed, output.rank() == 0 ? 5 : 0});
  if (form == 0) {
    args.push_back(draft.operand(output.dtype(), output.shape()));
  } else if (form < 3) {
    if (form == 2)
      output =
          draft.take({.op = Op::multiply}, {output, draft.input(output.dtype(), output.shape())});
    args = {draft.take({.op = Op::sum}, {output})};
  }
  draft.odds.leaf = usual;
  return args;
}

void single_steps(Draft& draft) {
  want_leaves(draft);
  if (draft.can().mixed_dtypes_on_views && draft.composes_with(Op::astype) &&
      draft.dice().chance(0.1))
    draft.odds.mixed = 0.7;
  differentiate(draft, one_of(draft, differentiable_ops, draft.shapes().small(), float_dtypes));
}

/// A derivative may be taken in the narrower operand's dtype, or a gradient left in the wider.
void mixed_dtypes(Draft& draft) {
  if (!draft.composes_with(Op::astype)) throw Unsupported("it has no astype");
  draft.odds = {.view = 0.1, .scalar = 0, .mixed = 1, .leaf = 1};
  draft.regime = Regime::bounded;
  const OpSet ops =
      differentiable_ops & draft.can().mixed_dtypes & (every::binary | every::ternary);
  differentiate(draft, one_of(draft, ops, draft.shapes().small(1), float_dtypes));
}

/// Every pattern of broadcast and missing axes is as likely as any other. It is also the work on
/// which the speed benchmark compares us with Hypothesis.
void broadcasts(Draft& draft) {
  draft.odds.leaf = 1;
  draft.regime = std::min(draft.regime, Regime::bounded);
  const Op op = draft.pick_op({Op::add, Op::multiply}, float_dtypes);
  const bool has_float64 = draft.can().dtypes(op).contains(DType::float64);
  const DType dtype = has_float64 ? DType::float64 : draft.pick_dtype(op, float_dtypes);
  std::array<Shape, 2> shapes;
  for (Index axes = draft.dice().between(1, 5); axes > 0; --axes) {
    const Index extent = draft.dice().between(2, 5);
    for (Shape& shape : shapes) {
      const bool expanded = draft.dice().chance(0.5);
      if (!expanded || !shape.empty() || draft.dice().chance(0.5))
        shape.push_back(expanded ? 1 : extent);
    }
  }
  if (!draft.composes_with(Op::sum)) shapes[0] = broadcast_shapes(shapes[0], shapes[1]);
  const Value left = draft.input(dtype, shapes[0]);
  if (!draft.composes_with(Op::sum) && shapes[1] != shapes[0]) draft.odds.leaf = 0;
  const Value output = draft.take({.op = op}, {left, draft.input(dtype, shapes[1])});
  draft.odds.leaf = 0;
  draft.take({.op = Op::backward}, {output, draft.input(dtype, output.shape())});
  read_gradients(draft);
}

void through_views(Draft& draft) {
  want_leaves(draft);
  draft.odds.leaf = 1;
  Value x =
      draft.input(draft.pick_dtype(draft.pick_op(every::selection), float_dtypes),
                  draft.dice().chance(0.15) ? draft.shapes().small(1) : draft.shapes().roomy());
  for (Index steps = draft.dice().between(1, 3); steps > 0; --steps) {
    x = grow(draft, draft.dice().chance(0.4) ? OpSet{Op::index} : every::selection, x);
  }
  // Slices of slices often leave one element or none.
  if (x.tensor().size() <= 1 && draft.dice().chance(0.5)) throw Unspecified("too little is left");
  differentiate(draft, draft.dice().chance(0.3) ? grow(draft, linear_ops, x) : x);
}

Value random_graph(Draft& draft, Index most_steps) {
  draft.odds.reuse = 0.6;
  draft.regime = std::min(draft.regime, Regime::bounded);
  Value x = one_of(draft, linear_ops, draft.shapes().small(1), float_dtypes);
  for (Index steps = draft.dice().between(0, most_steps); steps > 0; --steps) {
    if (draft.dice().chance(0.2)) grow(draft, {Op::detach}, recent_tensor(draft));
    x = grow(draft, draft.dice().chance(0.4) ? linear_ops : differentiable_ops | every::selection,
             x);
  }
  return x;
}

void programs(Draft& draft) {
  want_leaves(draft);
  const Value output = random_graph(draft, 4);
  if (draft.dice().chance(0.15))
    draft.input(output.dtype(), draft.shapes().small());  // An unused leaf.
  differentiate(draft, output);
}

/// Leaves of one shape, each reached through a view, joined by ops that pass a gradient on as it
/// is.
Value pass_through_graph(Draft& draft) {
  draft.odds.leaf = 1;
  const DType dtype = draft.pick_dtype(Op::add, float_dtypes);
  const Shape shape = draft.shapes().small(1);
  const Step view = draft.dice().pick<Step>(
      {{.op = Op::expand_dims},
       {.op = Op::reshape, .shape = draft.shapes().regrouped(shape)},
       {.op = Op::permute_dims, .axes = draft.shapes().permutation(std::ssize(shape))},
       {.op = Op::copy}});
  const Value left = draft.take(view, {draft.input(dtype, shape)});
  const Value right = draft.take(view, {draft.input(dtype, shape)});
  return draft.take({.op = draft.pick_op({Op::add, Op::subtract})}, {left, right});
}

void repeated(Draft& draft) {
  want_leaves(draft);
  draft.regime = std::min(draft.regime, Regime::bounded);
  const Value output =
      draft.dice().chance(0.15) ? pass_through_graph(draft) : random_graph(draft, 1);
  std::vector args = backward_arguments(draft, output);
  draft.take({.op = Op::backward}, args);
  for (Index calls = draft.dice().between(1, 3); calls > 0; --calls) {
    if (draft.dice().chance(0.3)) read_gradients(draft);
    if (draft.dice().chance(0.3))
      draft.take({.op = Op::zero_grad}, {draft.dice().pick(draft.leaves())});
    if (draft.dice().chance(0.3))
      args = backward_arguments(draft, grow(draft, linear_ops, draft.dice().pick(draft.leaves())));
    if (calls > 1 || draft.dice().chance(0.9)) draft.take({.op = Op::backward}, args);
  }
  read_gradients(draft);
}

void ties(Draft& draft) {
  want_leaves(draft);
  draft.odds.tied = 1;
  draft.regime = Regime::exact;
  differentiate(draft, one_of(draft, kinked_ops(), draft.shapes().small(1), float_dtypes));
}

void empty(Draft& draft) {
  want_leaves(draft);
  differentiate(draft, one_of(draft, differentiable_ops | OpSet{Op::index, Op::broadcast_to},
                              draft.shapes().empty(), float_dtypes));
}

/// A small leaf broadcast over hundreds of terms, on neighbouring axes or with its own between.
Value widely_broadcast(Draft& draft, DType dtype) {
  const Index terms = draft.dice().between(260, 1100);
  const auto outer = draft.dice().pick<Index>({1, 2, 20, terms / 2, terms});
  const Index own = draft.dice().between(1, 3);
  const Value leaf = draft.input(dtype, {own, 1});
  const Shape shape{outer, own, (terms / outer) + 1};
  const Op op = draft.pick_op({Op::add, Op::multiply, Op::broadcast_to}, {dtype});
  if (op == Op::broadcast_to) return draft.take({.op = op, .shape = shape}, {leaf});
  draft.odds.leaf = 0;
  return draft.take({.op = op}, {leaf, draft.input(dtype, shape)});
}

void many_terms(Draft& draft) {
  draft.odds.leaf = 1;
  draft.odds.tied = 0.5;
  draft.regime = std::min(draft.regime, Regime::bounded);
  const DType dtype =
      draft.pick_dtype(Op::add, draft.dice().chance(0.4) ? half_dtypes : float_dtypes);
  if (draft.composes_with(Op::sum) && draft.dice().chance(0.8)) {
    differentiate(draft, widely_broadcast(draft, dtype));
    return;
  }
  // Or one leaf that is used, or differentiated, again and again.
  const Value leaf = draft.input(dtype, {2});
  const Index count = draft.dice().between(20, is_half(dtype) ? 60 : 300);
  const bool by_uses = draft.dice().chance(0.5);
  Value total = draft.take({.op = Op::add}, {leaf, leaf});
  for (Index i = 0; by_uses && i < count; ++i) total = draft.take({.op = Op::add}, {total, leaf});
  const std::vector args = backward_arguments(draft, total);
  for (Index i = 0; i < (by_uses ? 1 : count); ++i) draft.take({.op = Op::backward}, args);
  read_gradients(draft);
}

constexpr auto properties = std::to_array<Property>({
    {"gradient/steps", "the derivative of each op, summed back to each operand", 2 * small_cases,
     single_steps},
    {"gradient/broadcasts", "add and multiply, over every pattern of up to 5 axes", longer_cases,
     broadcasts},
    {"gradient/promotion", "operands of different dtypes", longer_cases / 2, mixed_dtypes},
    {"gradient/views", "through slices, permutations, reshapes and broadcasts", longer_cases,
     through_views},
    {"gradient/programs", "graphs with reused operands, detach and unused leaves", longer_cases,
     programs},
    {"gradient/repeated", "several backward calls, with zero_grad between", longer_cases, repeated},
    {"gradient/ties", "ties, kinks and zero factors", longer_cases / 2, ties},
    {"gradient/empty", "empty operands", longer_cases / 4, empty},
    {"gradient/many-terms", "hundreds of terms summed into one element", 2 * large_cases,
     many_terms},
    {"gradient/writes", "through writes to results and their views, with keys and overlaps",
     longer_cases, gradient_through_writes},
    {"gradient/after-write", "an operand or a result is written to before backward",
     longer_cases / 2, gradient_after_write},
});

}  // namespace

OpSet kinked_ops() {
  return OpSet{Op::maximum,
               Op::minimum,
               Op::clip,
               Op::abs,
               Op::max,
               Op::min,
               Op::prod,
               Op::where,
               Op::relu,
               Op::logaddexp,
               Op::cumulative_prod,
               Op::cumulative_max,
               Op::copysign,
               Op::vector_norm,
               Op::sort,
               Op::topk,
               Op::max_pool1d,
               Op::max_pool2d};
}

void read_gradients(Draft& draft) {
  for (const Value& leaf : draft.leaves()) draft.take({.op = Op::grad}, {leaf});
}

void differentiate(Draft& draft, const Value& output) {
  draft.take({.op = Op::backward}, backward_arguments(draft, output));
  read_gradients(draft);
}

std::span<const Property> gradient_suite() { return properties; }

}  // namespace tensorcheck
