#include "properties/generate/rewrites.hpp"

#include <utility>

#include "properties/generate/steps.hpp"

namespace tensorcheck {
namespace {

using Pattern = Value (*)(Draft&, const Value&);

void require_rank(const Value& x, Index least) {
  if (x.rank() < least) throw Unspecified("the operand has too few axes");
}

Axes axes_in_order(Index rank) {
  Axes axes(rank);
  std::iota(axes.begin(), axes.end(), 0);
  return axes;
}

/// As a host scalar of either kind, or now and then as a tensor.
Value constant_beside(Draft& draft, const Value& x, int number) {
  if (!draft.can().host_scalars || draft.dice().chance(0.15))
    return draft.input({x.dtype(), {}, {static_cast<Real>(number)}});
  return is_float(x.dtype()) && draft.dice().chance(0.5) ? Value(1.0 * number) : Value(number);
}

Value with_neutral_element(Draft& draft, const Value& x) {
  const Op op =
      draft.dice().pick({Op::add, Op::subtract, Op::multiply, Op::multiply, Op::divide, Op::pow});
  std::vector args{x, constant_beside(draft, x, op == Op::add || op == Op::subtract ? 0 : 1)};
  if (op == Op::add || op == Op::multiply) draft.dice().shuffle(args);
  return draft.take({.op = op}, args);
}

Value with_idle_attributes(Draft& draft, const Value& x) {
  const std::vector<Index> zeros(2 * x.rank()), ones(x.rank(), 1);
  switch (draft.dice().below(x.rank() > 0 ? 10 : 5)) {
    case 0: return draft.take({.op = Op::copy}, {x});
    case 1: return draft.take({.op = Op::astype, .dtype = x.dtype()}, {x});
    case 2: return draft.take({.op = Op::reshape, .shape = x.shape()}, {x});
    case 3: return draft.take({.op = Op::broadcast_to, .shape = x.shape()}, {x});
    case 4: return draft.take({.op = Op::maximum}, {x, x});
    case 5: return draft.take({.op = Op::permute_dims, .axes = axes_in_order(x.rank())}, {x});
    case 6: return draft.take({.op = Op::concat, .axis = draft.shapes().axis(x.rank())}, {x});
    case 7: return draft.take({.op = Op::tile, .repetitions = ones}, {x});
    case 8: return draft.take({.op = Op::pad, .widths = zeros}, {x});
    default:
      return draft.take({.op = Op::roll, .shift = draft.dice().pick({Index{0}, x.shape()[0]})},
                        {x});
  }
}

Value there_and_back(Draft& draft, const Value& x) {
  const auto twice = [&](const Step& there, const Step& back) {
    return draft.take(back, {draft.take(there, {x})});
  };
  const Axes order = draft.shapes().permutation(x.rank());
  Axes inverse(order.size());
  for (Index axis = 0; axis < x.rank(); ++axis) inverse[order[axis]] = axis;
  const Index place = draft.dice().between(0, x.rank());
  const Step flip{.op = Op::flip}, unit_axis{.op = Op::expand_dims, .axis = place};
  switch (draft.dice().below(6)) {
    case 0: return twice({.op = Op::negative}, {.op = Op::negative});
    case 1: return twice(flip, flip);
    case 2:
      return twice(unit_axis, {.op = draft.dice().pick({Op::sum, Op::max}), .axes = Axes{place}});
    case 3:
      return twice({.op = Op::permute_dims, .axes = order},
                   {.op = Op::permute_dims, .axes = inverse});
    case 4:
      return twice({.op = Op::reshape, .shape = draft.shapes().regrouped(x.shape())},
                   {.op = Op::reshape, .shape = x.shape()});
    default:
      return twice({.op = Op::astype, .dtype = draft.pick_dtype(Op::astype)},
                   {.op = Op::astype, .dtype = x.dtype()});
  }
}

/// Algebra makes each a constant, which it is not for NaN or an infinity.
Value seemingly_constant(Draft& draft, const Value& x) {
  if (draft.dice().chance(0.4)) {
    std::vector args{x, constant_beside(draft, x, 0)};
    draft.dice().shuffle(args);
    return draft.take({.op = draft.dice().pick({Op::multiply, Op::subtract})}, args);
  }
  return draft.take(
      {.op = draft.pick_op({Op::subtract, Op::divide, Op::equal, Op::not_equal, Op::less_equal},
                           {x.dtype()})},
      {x, x});
}

Value with_constants(Draft& draft, const Value& start) {
  const auto ops = draft.dice().pick<OpSet>({{Op::add, Op::subtract},
                                             {Op::multiply, Op::divide},
                                             {Op::add, Op::multiply, Op::pow, Op::maximum}});
  const double usual = std::exchange(draft.odds.scalar, 0.85);
  Value x = start;
  for (Index left = draft.dice().between(2, 3); left > 0; --left) x = grow(draft, ops, x);
  draft.odds.scalar = usual;
  return x;
}

Value nearly_inverse(Draft& draft, const Value& x) {
  using Pair = std::array<Op, 2>;
  Pair ops = draft.dice().pick<Pair>({{Op::exp, Op::log},
                                      {Op::square, Op::sqrt},
                                      {Op::abs, Op::negative},
                                      {Op::sqrt, Op::reciprocal},
                                      {Op::reciprocal, Op::reciprocal},
                                      {Op::expm1, Op::log1p},
                                      {Op::relu, Op::abs},
                                      {Op::softmax, Op::log}});
  if (draft.dice().chance(0.5)) std::swap(ops[0], ops[1]);
  return grow(draft, {ops[1]}, grow(draft, {ops[0]}, x));
}

Value transposed(Draft& draft, const Value& x) {
  Axes axes = axes_in_order(x.rank());
  std::swap(axes.end()[-1], axes.end()[-2]);
  if (draft.dice().chance(0.25)) axes = draft.shapes().permutation(x.rank());
  return draft.take({.op = Op::permute_dims, .axes = axes}, {x});
}

/// A linear layer, as it is fused: transposed, scaled, with a bias and an activation.
Value transposed_product(Draft& draft, const Value& start) {
  require_rank(start, 2);
  Value x = draft.dice().chance(0.8) ? transposed(draft, start) : start;
  const bool on_left = draft.dice().chance(0.5);
  const Index inner = x.shape().end()[on_left ? -1 : -2], outer = draft.dice().between(1, 5);
  Value other;
  switch (draft.dice().below(3)) {
    case 0: other = draft.input(x.dtype(), {inner}); break;
    case 1:
      other = draft.input(x.dtype(), on_left ? Shape{inner, outer} : Shape{outer, inner});
      break;
    default:
      other = transposed(
          draft, draft.input(x.dtype(), on_left ? Shape{outer, inner} : Shape{inner, outer}));
  }
  x = draft.take({.op = Op::matmul}, on_left ? std::vector{x, other} : std::vector{other, x});
  if (draft.dice().chance(0.2))
    x = draft.take({.op = Op::multiply}, {x, constant_beside(draft, x, 3)});
  if (draft.dice().chance(0.3)) x = grow(draft, {Op::add, Op::subtract}, x);
  return draft.dice().chance(0.2) ? grow(draft, OpSet{Op::relu, Op::gelu, Op::tanh}, x) : x;
}

Value broadcast_then_reduced(Draft& draft, const Value& x) {
  const Step expand{.op = Op::broadcast_to, .shape = draft.shapes().beyond(x.shape())};
  return grow(draft, every::reduction | every::lanewise, draft.take(expand, {x}));
}

/// A compiler folds the moves into the index of whatever reads them.
Value moved_twice(Draft& draft, const Value& x) {
  const OpSet moves = every::selection | every::rearrangement | every::join;
  return grow(draft, moves, grow(draft, moves, x));
}

Value fusable_chain(Draft& draft, const Value& start) {
  Value x = start;
  for (Index left = draft.dice().between(2, 4); left > 0; --left) {
    const OpSet others = every::reduction | every::lanewise | every::selection | every::gather;
    x = grow(draft, draft.dice().chance(0.75) ? every::elementwise : others, x);
  }
  return x;
}

/// Two results that are alike must still be two tensors.
Value common_subexpression(Draft& draft, const Value& x) {
  const Value first = grow(draft, every::unary | every::reduction, x);
  if (first.arg.tensor == x.arg.tensor) return x;
  Step again = draft.program().steps.back();
  again.set_outs({});
  return draft.take(again, {});
}

/// Only for some ops is that a common subexpression.
Value both_ways_round(Draft& draft, const Value& x) {
  const Step step{.op = draft.pick_op({Op::subtract, Op::divide, Op::less, Op::add}, {x.dtype()})};
  const Value y = draft.input(x.dtype(), x.shape());
  draft.take(step, {x, y});
  return draft.take(step, {y, x});
}

}  // namespace

Value sum_of_views(Draft& draft, const Value& x) {
  const Step view = x.rank() > 1 && draft.dice().chance(0.4)
                        ? Step{.op = Op::permute_dims, .axes = draft.shapes().permutation(x.rank())}
                        : Step{.op = Op::reshape, .shape = draft.shapes().regrouped(x.shape())};
  const Value left = draft.take(view, {x});
  return draft.take({.op = Op::add}, {left, draft.take(view, {draft.input(x.dtype(), x.shape())})});
}

Value idle_steps_on(Draft& draft, const Value& x) {
  return draft.dice().pick<Pattern>({with_neutral_element, with_idle_attributes, there_and_back})(
      draft, x);
}

Value rewritable_steps_on(Draft& draft, const Value& x) {
  return draft.dice().pick<Pattern>(
      {idle_steps_on, idle_steps_on, seemingly_constant, with_constants, nearly_inverse,
       transposed_product, transposed_product, broadcast_then_reduced, moved_twice, fusable_chain,
       fusable_chain, common_subexpression, both_ways_round, sum_of_views})(draft, x);
}

void write_rearranged(Draft& draft, const Value& x) {
  require_rank(x, 1);
  const Index axis = draft.dice().chance(0.5) ? 0 : draft.dice().below(x.rank());
  const Index extent = x.shape()[axis];
  std::vector<Subscript> to(axis + 1), from(axis + 1);
  Value source;
  if (const Index kind = draft.dice().below(6); kind < 3 && extent > 1) {
    const Index kept = draft.dice().chance(0.6) ? extent - 1 : draft.dice().between(1, extent - 1);
    to.back() = Subscript::slice(extent - kept);
    from.back() = Subscript::slice({}, kept);
    if (draft.dice().chance(0.4)) std::swap(to, from);
    source = draft.take({.op = Op::index, .at = from}, {x});
  } else if (kind == 3 && x.rank() > 1) {
    source = transposed(draft, x);
  } else {
    source = kind == 4 ? draft.take({.op = Op::flip, .axes = Axes{axis}}, {x})
                       : draft.take({.op = Op::roll, .axis = axis, .shift = 1}, {x});
  }
  if (source.tensor().is_view || draft.dice().chance(0.3)) {
    source = draft.dice().chance(0.6) ? draft.take({.op = Op::copy}, {source})
                                      : grow(draft, {Op::add, Op::multiply, Op::negative}, source);
  }
  const Op op = draft.dice().chance(0.6) ? Op::assign_at : draft.pick_op(every::keyed_write);
  draft.take({.op = op, .at = to}, {x, source});
}

}  // namespace tensorcheck
