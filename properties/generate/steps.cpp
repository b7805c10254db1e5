#include "properties/generate/steps.hpp"

#include "reference/broadcast.hpp"

namespace tensorcheck {
namespace {

constexpr Index most_elements_when_reusing = 512;

/// A tensor that the program has, of this dtype, whose shape and values suit.
template <class Fits>
std::optional<Value> reusable(Draft& draft, DType dtype, Role role, Fits fits) {
  if (!draft.dice().chance(draft.odds.reuse)) return std::nullopt;
  for (int tries = 0; tries < 4; ++tries) {
    const Value each = draft.dice().pick(draft.tensors());
    if (each.dtype() == dtype && fits(each.shape()) && suits(role, each.tensor())) return each;
  }
  return std::nullopt;
}

DType partner_dtype(Draft& draft, Op op, DType like) {
  const bool mixes = draft.can().mixed_dtypes.contains(op) && draft.dice().chance(draft.odds.mixed);
  return mixes ? draft.dice().pick(draft.can().dtypes(op).members()) : like;
}

bool draws_scalar(Draft& draft, Op op, std::size_t position, DType like) {
  const bool fits = like != DType::boolean || draft.can().mixed_dtypes.contains(op);
  return draft.can().host_scalars && fits && takes_scalar(op, position) &&
         draft.dice().chance(draft.odds.scalar);
}

/// An operand that broadcasts with `shape`.
Value further_operand(Draft& draft, Op op, std::size_t position, DType like, const Shape& shape) {
  const Role role = role_of(op, position);
  if (draws_scalar(draft, op, position, like)) return draft.scalar(like, role);
  const DType dtype =
      op == Op::where && position == 0 ? DType::boolean : partner_dtype(draft, op, like);
  const auto fits = [&](const Shape& other) {
    const auto joined = try_broadcast(shape, other);
    return joined &&
           element_count(*joined) <= std::max(most_elements_when_reusing, element_count(shape));
  };
  if (const auto existing = reusable(draft, dtype, role, fits)) return *existing;
  return draft.operand(dtype, draft.shapes().partner(shape), role);
}

/// Bounds that do not cross.
std::vector<Value> clip_operands(Draft& draft, const Value& x) {
  std::vector<Value> args{x};
  Shape shape = x.shape();
  for (const Role role : {Role::lower_bound, Role::upper_bound}) {
    if (draft.can().host_scalars && draft.dice().chance(0.3)) {
      args.push_back(draft.scalar(x.dtype(), role));
      continue;
    }
    args.push_back(draft.operand(partner_dtype(draft, Op::clip, x.dtype()),
                                 draft.shapes().partner(shape), role));
    shape = broadcast_shapes(shape, args.back().shape());
  }
  return args;
}

std::vector<Value> pointwise_operands(Draft& draft, Op op, const Value& x, std::size_t position) {
  if (op == Op::clip) return clip_operands(draft, x);
  std::vector<Value> args(info(op).arity, x);
  Shape shape = x.shape();
  for (std::size_t i = 0; i < args.size(); ++i) {
    if (i == position) continue;
    args[i] = further_operand(draft, op, i, x.dtype(), shape);
    if (!args[i].arg.is_scalar()) shape = broadcast_shapes(shape, args[i].shape());
  }
  return args;
}

std::vector<Value> matmul_operands(Draft& draft, const Value& x, std::size_t position) {
  if (x.rank() == 0) return {x, x};
  const bool on_left = position == 0;
  Shape shape{x.shape()[on_left || x.rank() == 1 ? x.rank() - 1 : x.rank() - 2]};
  if (draft.can().min_rank > 1 || draft.dice().chance(0.85)) {
    const bool wide = x.tensor().size() <= 64 && draft.dice().chance(0.1);
    shape.insert(on_left ? shape.end() : shape.begin(), draft.dice().between(1, wide ? 20 : 4));
    Shape batch(x.shape().begin(), x.shape().end() - std::min<Index>(x.rank(), 2));
    for (Index& extent : batch)
      extent = draft.dice().chance(0.35) ? draft.dice().between(1, extent == 1 ? 3 : 1) : extent;
    if (draft.dice().chance(0.25))
      batch.erase(batch.begin(), batch.begin() + draft.dice().between(0, std::ssize(batch)));
    if (std::ssize(batch) >= x.rank() - 2 && draft.dice().chance(0.25))
      batch.insert(batch.begin(), draft.dice().between(1, 3));
    shape.insert(shape.begin(), batch.begin(), batch.end());
  }
  const Value other = draft.operand(partner_dtype(draft, Op::matmul, x.dtype()), shape);
  return on_left ? std::vector{x, other} : std::vector{other, x};
}

void draw_view_keys(Draft& draft, const Value& x, Step& step) {
  Shapes& shapes = draft.shapes();
  if (step.op == Op::broadcast_to) step.shape = shapes.beyond(x.shape());
  if (step.op == Op::expand_dims) step.axis = shapes.axis(x.rank() + 1);
  if (step.op == Op::index) step.at = shapes.subscripts(x.shape(), draft.conventions());
  if (step.op == Op::permute_dims) step.axes = shapes.permutation(x.rank());
  if (step.op == Op::reshape) {
    step.shape = shapes.regrouped(x.shape());
    const bool infers = !step.shape.empty() && x.tensor().size() > 0 && draft.dice().chance(0.15);
    if (infers) step.shape[draft.dice().below(std::ssize(step.shape))] = -1;
  }
  if (step.op == Op::squeeze) {
    const Axes order = shapes.permutation(x.rank());
    const auto found =
        std::ranges::find_if(order, [&](Index axis) { return x.shape()[axis] == 1; });
    step.axis = found == order.end() ? 0 : *found - (draft.dice().chance(0.25) ? x.rank() : 0);
  }
}

std::size_t draw_position(Draft& draft, Op op) {
  if (op == Op::where) return draft.dice().between(1, 2);
  return op == Op::clip ? 0 : draft.dice().below(info(op).arity);
}

bool can_take(Op op, const Value& x, std::size_t position) {
  if (op == Op::squeeze) return std::ranges::count(x.shape(), 1) > 0;
  if (op == Op::matmul && x.rank() == 0) return false;
  const bool any_dtype = !OpSet::range(Op::add, Op::floor_divide).contains(op) &&
                         !OpSet{Op::clip, Op::matmul, Op::negative, Op::abs}.contains(op);
  return (any_dtype || x.dtype() != DType::boolean) && suits(role_of(op, position), x.tensor());
}

}  // namespace

Value step_on(Draft& draft, Op op, const Value& x, std::size_t position, bool lazy) {
  Step step{.op = op, .lazy = lazy};
  if (op == Op::astype) {
    const DTypeSet targets =
        draft.can().dtypes(op) & (draft.tracks(x) ? float_dtypes : DTypeSet::all());
    step.dtype = draft.dice().pick(targets.members());
  } else if (reduction_ops.contains(op)) {
    step.axes = draft.shapes().axes(x.rank(), draft.conventions());
    step.keepdims = draft.dice().chance(0.4);
  } else if (view_ops.contains(op)) {
    draw_view_keys(draft, x, step);
  }
  return draft.take(step, op == Op::matmul ? matmul_operands(draft, x, position)
                                           : pointwise_operands(draft, op, x, position));
}

Value new_step(Draft& draft, Op op, DType dtype, const Shape& shape) {
  const std::size_t position = draw_position(draft, op);
  // Now and then out of the op's domain, or a negative base for a whole exponent.
  const Role role = is_float(dtype) && draft.odds.leaf == 0 && draft.dice().chance(0.05)
                        ? Role::moderate
                        : role_of(op, position);
  return step_on(draft, op, draft.operand(dtype, shape, role), position);
}

Value grow(Draft& draft, OpSet ops, const Value& x) {
  const std::vector<Op> choices = draft.ops_for(x.dtype(), ops).members();
  for (int tries = 0; tries < 4 && !choices.empty(); ++tries) {
    const Op op = draft.dice().pick(choices);
    const std::size_t position = draw_position(draft, op);
    if (can_take(op, x, position)) return step_on(draft, op, x, position);
  }
  return x;
}

Value recent_tensor(Draft& draft) {
  return draft.dice().chance(0.6) ? draft.tensors().back() : draft.dice().pick(draft.tensors());
}

void write_into(Draft& draft, const Value& destination, OpSet ops) {
  const DType dtype = destination.dtype();
  if (dtype == DType::boolean) ops = ops & OpSet{Op::assign};
  if (!is_float(dtype) && draft.conventions().promotion != Promotion::cpp)
    ops = ops - OpSet{Op::divide_assign};
  const Op op = draft.pick_op(ops, {dtype});
  const Role role = role_of(op, 1);
  const auto fits = [&](const Shape& other) {
    return try_broadcast(destination.shape(), other) == destination.shape();
  };
  std::optional<Value> source = reusable(draft, dtype, role, fits);
  if (draws_scalar(draft, op, 1, dtype)) source = draft.scalar(dtype, role);
  if (!source)
    source = draft.operand(partner_dtype(draft, op, dtype),
                           draft.shapes().within(destination.shape()), role);
  draft.take({.op = op}, {destination, *source});
}

}  // namespace tensorcheck
