// Comparisons, logic, and the ops that choose between their operands.

#include "reference/ops/entry.hpp"

namespace tensorcheck {
namespace {

using namespace entries;

/// All of the gradient where `strictly` holds, and any part of it where only `weakly` does.
Value subgradient(D d, const Value& strictly, const Value& weakly) {
  return any_between([&] { return where(d.wrt == 0 ? weakly : strictly, d.g, 0); },
                     [&] { return where(d.wrt == 0 ? strictly : weakly, d.g, 0); });
}

Value extremum_vjp(D d, const Value& wins, const Value& ties_or_wins) {
  const Tie tie = d.conventions->maximum_tie;
  if (tie == Tie::any) return subgradient(d, wins, ties_or_wins);
  if (tie == Tie::split) return where(wins, d.g, where(ties_or_wins, d.g * 0.5, 0));
  return where((tie == Tie::first) == (d.wrt == 0) ? ties_or_wins : wins, d.g, 0);
}

Value maximum_vjp(D d) {
  const Value wins = d.x[d.wrt] > d.x[1 - d.wrt];
  return extremum_vjp(d, wins, d.x[d.wrt] >= d.x[1 - d.wrt]);
}

Value minimum_vjp(D d) {
  const Value wins = d.x[d.wrt] < d.x[1 - d.wrt];
  return extremum_vjp(d, wins, d.x[d.wrt] <= d.x[1 - d.wrt]);
}

constexpr auto clipped = []<class B>(A in, const B& x, const B& low, const B& high) {
  // The Array API leaves crossed bounds open.
  if (!is_less(high, low).is(0)) return B::undecided();
  // Either bound may be taken last, which shows if they are zeros of two signs.
  const auto has_two_zeros = low.is(0) && high.is(0) && !identical(low.mid, high.mid);
  if (has_two_zeros && !x.is_nan() && !x.is_too_wide()) return B::any_zero();
  return in.minimum(in.maximum(x, low), high);
};

void check_bounds(const Invocation& call) {
  if (call.conventions().odd_clip != OddClip::open) return;
  const DType dtype = call.operand().dtype;
  for (const std::size_t i : {1, 2}) {
    const Arg& bound = call.step->args[i];
    if (bound.is_scalar() ? kind_of(bound.scalar_dtype()) > kind_of(dtype)
                          : call.operand(i).dtype != dtype)
      throw Refusal(rule::open_step, "a bound is of another dtype");
  }
  const Shape shape = broadcast_shapes(call.operand(1).shape, call.operand(2).shape);
  const Tensor highs = broadcast_view(call.operand(2), shape);
  auto high = highs.begin();
  for (const Ball& low : broadcast_view(call.operand(1), shape)) {
    if (!is_less(*high, low).is(0)) throw Refusal(rule::open_step, "the bounds may cross");
    ++high;
  }
}

Value clip_vjp(D d) {
  const Value &x = d.x[0], &low = d.x[1], &high = d.x[2];
  if (d.wrt == 1)
    return subgradient(d, logical_and(x < low, low < high), logical_or(x <= low, low >= high));
  if (d.wrt == 2)
    return subgradient(d, logical_and(x > high, low < high), logical_or(x >= high, low >= high));
  return subgradient(d, logical_and(x > low, x < high), logical_and(x >= low, x <= high));
}

Elementwise predicate(ElementFormula value) { return {.gives = DType::boolean, .value = value}; }

}  // namespace

// clang-format off
void define_comparisons(OpTable& ops) {
  const std::vector two{tensor_or_scalar("a"), tensor_or_scalar("b")};
  std::vector truths = two;
  for (Operand& each : truths) each.use = Operand::Use::truth;

  ops.define(Op::maximum, {.operands = two}, Elementwise{
      .value = [](A in, auto a, auto b) { return in.maximum(a, b); },
      .vjp = maximum_vjp},
      {.selects = true});

  ops.define(Op::minimum, {.operands = two}, Elementwise{
      .value = [](A in, auto a, auto b) { return in.minimum(a, b); },
      .vjp = minimum_vjp},
      {.selects = true});

  ops.define(Op::equal,         {"==", two}, predicate([](A, auto a, auto b) { return is_equal(a, b); }));
  ops.define(Op::not_equal,     {"!=", two}, predicate([](A, auto a, auto b) { return opposite(is_equal(a, b)); }));
  ops.define(Op::less,          {"<",  two}, predicate([](A, auto a, auto b) { return is_less(a, b); }));
  ops.define(Op::less_equal,    {"<=", two}, predicate([](A, auto a, auto b) { return is_less(a, b, true); }));
  ops.define(Op::greater,       {">",  two}, predicate([](A, auto a, auto b) { return is_less(b, a); }));
  ops.define(Op::greater_equal, {">=", two}, predicate([](A, auto a, auto b) { return is_less(b, a, true); }));

  ops.define(Op::logical_and, {.operands = truths},
             predicate([](A, auto a, auto b) { return both(is_nonzero(a), is_nonzero(b)); }));
  ops.define(Op::logical_or, {.operands = truths},
             predicate([](A, auto a, auto b) { return opposite(both(is_equal(a, {0}), is_equal(b, {0}))); }));
  ops.define(Op::logical_xor, {.operands = truths},
             predicate([](A, auto a, auto b) { return choose(is_nonzero(a), opposite(is_nonzero(b)), is_nonzero(b)); }));

  ops.define(Op::where, {.operands = {{.name = "condition", .use = Operand::Use::condition}, two[0], two[1]}}, Elementwise{
      .value = [](A, auto condition, auto a, auto b) { return choose(condition, a, b); },
      .vjp = [](D d) { return d.wrt == 1 ? where(d.x[0], d.g, 0) : where(d.x[0], 0, d.g); }},
      {.selects = true, .is_common = true});

  ops.define(Op::clip, {.operands = {tensor("x"), tensor_or_scalar("low", Domain::lower_bound), tensor_or_scalar("high", Domain::upper_bound)},
              .dtypes = numeric_dtypes}, Elementwise{
      .value = clipped,
      .check = check_bounds,
      .vjp = clip_vjp},
      {.written_out = [](S, Args x) { return minimum(maximum(x[0], x[1]), x[2]); }});
}
// clang-format on

}  // namespace tensorcheck
