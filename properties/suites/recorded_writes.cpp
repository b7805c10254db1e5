// Gradients through writes, and past them. Rules G3 and G4.

#include <utility>

#include "properties/suites/suites.hpp"

namespace tensorcheck {
namespace {

/// A tensor of its own that no derivative needs, so that a library has no reason to refuse: the
/// result of a plain step on a leaf, or a buffer with no history yet.
Value writable_result(Draft& draft) {
  const DType dtype = draft.pick_dtype(Op::multiply, float_dtypes);
  Shape shape(draft.dice().weighted({1, 6, 6, 2}));
  for (Index& extent : shape) extent = draft.dice().between(shape.size() > 1 ? 1 : 2, 4);
  const double usual = std::exchange(draft.odds.leaf, draft.dice().chance(0.75) ? 1 : 0);
  const Value x = draft.input(dtype, shape, Domain::factor);
  draft.odds.leaf = usual;
  if (!draft.can().host_scalars || draft.dice().chance(0.3))
    return draft.take({.op = Op::copy}, {x});
  return draft.take({.op = Op::multiply}, {x, draft.dice().between(2, 3)});
}

/// The tensor, or a view of it, or a view of that.
Value part_of(Draft& draft, Value x) {
  if (draft.conventions().slices != Slices::views) return x;
  for (Index views = draft.dice().weighted({4, 5, 2}); views > 0; --views) {
    const OpSet others = every::selection - OpSet{Op::broadcast_to};
    x = grow(draft, draft.dice().chance(0.6) ? OpSet{Op::index} : others, x);
  }
  return x;
}

/// Its own elements, shifted along the first axis, are the source.
void write_shifted(Draft& draft, const Value& x) {
  if (x.rank() == 0 || x.shape()[0] < 2) return;
  const Index rows = draft.dice().between(1, x.shape()[0] - 1);
  std::vector parts{Subscript::slice({}, rows), Subscript::slice(-rows)};
  draft.dice().shuffle(parts);
  const Value source = draft.take({.op = Op::index, .at = {parts[0]}}, {x});
  if (draft.conventions().slices == Slices::views && draft.dice().chance(0.5)) {
    const Value destination = draft.take({.op = Op::index, .at = {parts[1]}}, {x});
    draft.take({.op = draft.pick_op(write_ops)}, {destination, source});
  } else {
    draft.take({.op = draft.pick_op(every::keyed_write), .at = {parts[1]}}, {x, source});
  }
}

void write_once(Draft& draft, const Value& x) {
  if (draft.dice().chance(0.15)) {
    write_shifted(draft, x);
  } else {
    write_into(draft, part_of(draft, x),
               draft.dice().chance(0.25) ? every::keyed_write : write_ops | every::keyed_write);
  }
}

void require_recorded_writes(Draft& draft) {
  if (!draft.can().recorded_writes) throw Unsupported("its backward does not go through writes");
  draft.regime = std::min(draft.regime, Regime::bounded);
  draft.odds.leaf = 0.8;
}

}  // namespace

Value through_writes(Draft& draft) {
  draft.odds.reuse = 0.2;
  draft.odds.scalar = 0.15;
  const Value base = writable_result(draft);
  // A view that is made before the writes shows them, and so does its gradient.
  const Value seen = draft.dice().chance(0.25) ? part_of(draft, base) : base;
  const Value earlier =
      draft.dice().chance(0.2) ? grow(draft, {Op::add, Op::subtract}, seen) : seen;
  for (Index left = draft.dice().weighted({0, 6, 3, 1}); left > 0; --left)
    if_specified([&] { write_once(draft, base); });
  if (!writes(draft.program())) throw Unspecified("no write was drawn");
  const bool is_both = earlier.arg.tensor != seen.arg.tensor;
  const Value result = is_both ? draft.take({.op = Op::add}, {earlier, seen}) : seen;
  return draft.dice().chance(0.4) ? grow(draft, linear_ops | OpSet{Op::tanh}, result) : result;
}

void gradient_through_writes(Draft& draft) {
  require_recorded_writes(draft);
  const Value output = through_writes(draft);
  differentiate(draft, output);
  if (draft.dice().chance(0.15)) differentiate(draft, output);
}

void gradient_after_write(Draft& draft) {
  require_recorded_writes(draft);
  draft.odds.leaf = 0.6;
  const Value result =
      draft.dice().chance(0.4)
          ? grow(draft, differentiable_ops, writable_result(draft))
          : one_of(draft, differentiable_ops, draft.shapes().small(1), float_dtypes);
  const Value output = draft.dice().chance(0.5) ? draft.take({.op = Op::sum}, {result}) : result;
  const Value victim = draft.dice().pick(draft.tensors());
  draft.odds.leaf = 0;
  const Value part = is_float(victim.dtype()) ? part_of(draft, victim) : victim;
  if (part.tensor().size() <= 1 && draft.dice().chance(0.8))
    throw Unspecified("the write changes little that a derivative needs");
  if (is_float(victim.dtype())) {
    write_into(draft, part);
  } else {
    draft.take({.op = Op::assign}, {victim, draft.input({victim.dtype(), {}, {0}})});
  }
  if (output.rank() > 0) {
    differentiate(draft, output);
  } else {
    draft.take({.op = Op::backward}, {output});
    read_gradients(draft);
  }
}

}  // namespace tensorcheck
