// How an op is taken, and differentiated, by its definition.

#include "reference/autograd/gradients.hpp"
#include "reference/autograd/tape.hpp"
#include "reference/engine/scope.hpp"

namespace tensorcheck {
namespace {

/// The result may share its storage with an operand.
Tensor evaluate_body(const Defined& op, const Invocation& call) {
  const DType dtype = call.promoted(op.dtype).dtype;
  Surroundings within{Within::formula};
  within.insert_if(op.is_open || call.arithmetic.may(Liberty::own_formula), Within::open_formula);
  const Scope intermediates(*call.engine, {.within = within, .counted = false});
  std::vector<Value> operands;
  for (const Tensor* operand : call.operands) {
    const Value held = call.engine->hold(*operand);
    const bool is_value =
        schema_of(call.step->op).operand(operands.size()).use == Operand::Use::value;
    operands.push_back(is_value ? astype(held, dtype) : held);
  }
  return op.body(*call.step, operands).tensor();
}

/// An axis of the first operand at each index of which the op is taken on its own, if there is one.
std::optional<Index> batch_axis(const Defined& op, const Invocation& call) {
  const Tensor& x = call.operand();
  Index own_axis = x.rank();
  if (op.family == Family::lanewise) {
    own_axis = resolve_axis(call.step->axis, x.rank(), rule::bad_axes);
  } else if (op.family == Family::normalisation) {
    own_axis = x.rank() - 1;
  } else if (op.family != Family::elementwise || call.operands.size() > 1) {
    return std::nullopt;
  }
  const auto is_weight = [&](const Tensor* each) { return each->shape == Shape{x.shape.back()}; };
  if (!std::ranges::all_of(call.operands.subspan(1), is_weight)) return std::nullopt;
  for (Index axis = 0; axis < x.rank(); ++axis) {
    if (axis != own_axis && x.shape[axis] > simd::width) return axis;
  }
  return std::nullopt;
}

/// A body has a dozen intermediates or more. Slab by slab, they stay in the cache.
Tensor evaluate_in_slabs(const Defined& op, const Invocation& call) {
  constexpr Index slab_elements = 1 << 14;
  const Tensor& x = call.operand();
  // In a sample, all rows must round alike.
  const bool is_cut = x.size() > 2 * slab_elements && !call.arithmetic.sample;
  const auto axis = is_cut ? batch_axis(op, call) : std::nullopt;
  if (!axis) return evaluate_body(op, call).copy();

  const Index extent = x.shape[*axis];
  const Index step =
      simd::width * std::max<Index>(1, slab_elements * extent / x.size() / simd::width);
  Tensor result = Tensor::empty(call.promoted(op.dtype).dtype, x.shape);
  std::vector operands(call.operands.begin(), call.operands.end());
  Invocation of_slab = call;
  of_slab.operands = operands;
  for (Index first = 0; first < extent; first += step) {
    Tensor slab = narrowed(x, *axis, first, step);
    operands[0] = &slab;
    copy_into(narrowed(result, *axis, first, step),
              step == simd::width ? evaluate_in_slabs(op, of_slab) : evaluate_body(op, of_slab));
  }
  return result;
}

/// Takes the body again, on a tape of its own, and goes back along that.
std::vector<Share> back_through_body(const Defined& op, const Vjp& d) {
  Engine& engine = *d.g.engine;
  std::vector<Value> x = d.x;
  // A tensor that is given twice has a gradient for each place.
  if (std::ranges::count(d.step->args, d.step->args[d.wrt].tensor, &Arg::tensor) > 1)
    x[d.wrt] = call(Op::copy, {x[d.wrt]});
  Scope::Mode taped = Scope::mode_of(engine);
  GradientTape tape(engine, taped.tape);
  tape.is_of_a_body = true;
  tape.track(x[d.wrt].arg.tensor);
  taped.tape = &tape;
  Value y;
  {
    const Scope forward(engine, taped, Scope::Tensors::kept);
    y = op.body(*d.step, x);
  }
  return tape.pull_back(y, d.g)[x[d.wrt].arg.tensor];
}

Value defined_vjp(const Defined& op, const Vjp& d) {
  Engine& engine = *d.g.engine;
  std::vector<Tensor> parts;
  const auto by_body = [&] {
    const std::vector<Share> shares = back_through_body(op, d);
    for (const Value& part : parts_of(shares)) parts.push_back(part.tensor());
    return shares.empty() ? engine.filled(d.g.dtype(), d.x[d.wrt].shape(), 0) : total(shares);
  };
  const auto usual = [&] { return op.usual_vjp(d); };
  const auto by_any = [&] {
    if (op.usual_vjp == nullptr) return by_body();
    return op.body_has_vjp ? any_of({by_body, usual}) : usual();
  };
  if (engine.composes()) return by_any();
  Scope::Mode inside = Scope::mode_of(engine);
  inside.within.insert_if(op.is_open, Within::open_formula);
  if (is_taped(engine)) {
    const Scope differentiated_again(engine, inside, Scope::Tensors::kept);
    return by_any();
  }
  inside.counted = false;
  Tensor gradient;
  {
    const Scope intermediates(engine, inside);
    gradient = by_any().tensor();
  }
  if (parts.size() > 1) {
    for (Tensor& part : parts) d.parts->push_back(engine.hold(std::move(part)));
  }
  return engine.hold(std::move(gradient));
}

}  // namespace

Primitive as_primitive(const Defined& form, const Schema& /*unused*/) {
  return {form.family, std::bind_front(evaluate_in_slabs, form),
          std::bind_front(defined_vjp, form)};
}

}  // namespace tensorcheck
