#include "reference/autograd.hpp"

#include <numeric>

#include "reference/broadcast.hpp"
#include "reference/engine.hpp"

namespace tensorcheck {
namespace {

/// A tensor like `x` whose elements are `change(element of x, element of other)`.
template <class Change>
Value changed(const Value& x, const Value& other, Change change) {
  const Shape shape = broadcast_shapes(x.shape(), other.shape());
  Tensor result = stretch(x.tensor(), shape).copy();
  const Tensor others = stretch(other.tensor(), shape);
  auto next = others.begin();
  for (Ball& element : result.storage->elements) {
    element = change(element, *next);
    ++next;
  }
  return x.engine->hold(std::move(result));
}

/// The uses of a tensor add up in any order, in its own dtype.
Value total(const std::vector<Value>& terms) {
  Engine& engine = *terms[0].engine;
  if (terms.size() == 1) return terms[0];
  if (engine.composes()) return std::accumulate(terms.begin() + 1, terms.end(), terms[0]);
  std::vector<Tensor::Cursor> cursors;
  cursors.reserve(terms.size());
  for (const Value& term : terms) cursors.push_back(term.tensor().begin());
  Tensor result = Tensor::zeros(terms[0].dtype(), terms[0].shape());
  std::vector<Ball> lane(terms.size());
  for (Ball& out : result.storage->elements) {
    for (std::size_t i = 0; i < lane.size(); ++i) {
      lane[i] = *cursors[i];
      ++cursors[i];
    }
    out = engine.arithmetic(result.dtype).sum(lane);
  }
  return engine.hold(std::move(result));
}

Value derivative(const Derivation& d) {
  switch (family_of(d.step->op)) {
    case Family::reduction: return reduction_derivative(d);
    case Family::matmul: return matrix_product_derivative(d);
    case Family::view: return view_derivative(d);
    default: return elementwise_derivative(d);
  }
}

/// These have one derivative formula, so IEEE arithmetic settles their NaNs and infinities.
constexpr OpSet one_formula_ops =
    view_ops | OpSet{Op::add,    Op::subtract, Op::multiply, Op::negative, Op::copy,
                     Op::astype, Op::sum,      Op::mean,     Op::matmul};

bool all_finite(const Value& x) {
  bool finite = true;
  for (const Ball& element : x.tensor()) finite = finite && element.is_finite();
  return finite;
}

/// Leaves the gradient undecided wherever it, or a value that it came from, is not finite.
Value only_where_finite(Value gradient, const Derivation& d) {
  const auto forget = [](const Ball& own, const Ball& other) {
    return other.is_finite() ? own : Ball::undecided();
  };
  std::vector<Value> sources = d.x;
  sources.insert(sources.end(), {d.g, d.y, gradient});
  for (const Value& source : sources) {
    if (all_finite(source)) continue;
    const bool by_element = family_of(d.step->op) == Family::elementwise;
    gradient = changed(gradient,
                       by_element ? source : d.g.engine->filled(d.g.dtype(), {}, infinity), forget);
  }
  return gradient;
}

}  // namespace

Value sum_to_shape(const Value& gradient, const Shape& shape) {
  const Axes axes = stretched_axes(shape, gradient.shape());
  return axes.empty() ? gradient : reshape(sum(gradient, axes, true), shape);
}

Value any_of(std::initializer_list<std::function<Value()>> formulas) {
  Value result = (*formulas.begin())();
  if (result.engine->composes()) return result;
  for (const auto& formula : std::span(formulas).subspan(1))
    result = changed(result, formula(), hull);
  return result;
}

Value possibly(const Value& condition) {
  if (condition.engine->composes()) return condition;
  return changed(condition, condition,
                 [](const Ball& p, const Ball&) { return Ball{p.is(0) ? 0.0L : 1.0L}; });
}

void Autograd::track(TensorId id) {
  if (id >= std::ssize(tracked_)) tracked_.resize(id + 1);
  tracked_[id] = true;
}

void Autograd::add_leaf(TensorId id) {
  track(id);
  leaves_[id] = {};
}

Index Autograd::writes_to_operands(const Step& step) const {
  Index writes = 0;
  for (const Arg& arg : step.args)
    writes += arg.is_scalar() ? 0 : engine_->tensor(arg.tensor).storage->writes;
  return writes;
}

void Autograd::note(const Step& step, TensorId out) {
  const auto values = std::span(step.args).subspan(step.op == Op::where ? 1 : 0);
  if (!std::ranges::any_of(values, [&](const Arg& arg) { return tracks(arg.tensor); })) return;
  if (!is_differentiable(step.op) || !is_float(engine_->tensor(out).dtype)) return;
  track(out);
  tape_.push_back({step, writes_to_operands(step)});
  tape_.back().step.out = out;
}

void Autograd::check_write(const Step& step) const {
  const auto is_destination = [&](TensorId id) {
    return engine_->tensor(id).storage == engine_->tensor(step.args[0].tensor).storage;
  };
  if (std::ranges::any_of(leaves_, is_destination, &std::pair<const TensorId, Leaf>::first)) return;
  const bool recorded =
      std::ranges::any_of(tape_, [&](const Use& use) { return is_destination(use.step.out); });
  if (recorded || tracks(step.args[1].tensor)) {
    throw Unspecified("a write that is not to a leaf involves a tensor with a gradient");
  }
}

Value Autograd::seed_of(const Step& step) const {
  const Value output(*engine_, step.args[0].tensor);
  if (!tracks(output.arg.tensor))
    throw Unspecified("backward is called on a tensor without a gradient");
  if (step.args.size() == 1) {
    if (output.tensor().size() != 1) throw Unspecified("backward on several elements has no seed");
    return engine_->filled(output.dtype(), output.shape(), 1);
  }
  const Value seed(*engine_, step.args[1].tensor);
  if (seed.shape() != output.shape() || seed.dtype() != output.dtype() || tracks(seed.arg.tensor)) {
    throw Unspecified("a seed is not a plain tensor of its output's shape and dtype");
  }
  return seed;
}

void Autograd::propagate(const Use& use, const Value& gradient, Contributions& pending) const {
  const Step& step = use.step;
  if (use.writes != writes_to_operands(step)) {
    throw Unspecified("a tensor is written between its use and a backward call through that use");
  }
  const DType dtype = gradient.dtype();
  Derivation d{&step, &engine_->conventions(), 0, gradient, Value(*engine_, step.out), {}};
  for (const Arg& arg : step.args) {
    Value operand;
    operand.arg = arg;
    if (arg.is_scalar()) {
      d.x.push_back(engine_->filled(dtype, {}, 0) + operand);
    } else {
      operand.engine = engine_;
      d.x.push_back(step.op == Op::astype || (step.op == Op::where && d.x.empty())
                        ? operand
                        : astype(operand, dtype));
    }
  }
  for (d.wrt = step.op == Op::where ? 1 : 0; d.wrt < step.args.size(); ++d.wrt) {
    const TensorId id = step.args[d.wrt].tensor;
    if (!tracks(id)) continue;
    Value share = derivative(d);
    if (!one_formula_ops.contains(step.op) && !engine_->composes())
      share = only_where_finite(share, d);
    const Tensor& operand = engine_->tensor(id);
    pending[id].push_back(astype(sum_to_shape(share, operand.shape), operand.dtype));
  }
}

void Autograd::backward(const Step& step) {
  Contributions pending{{step.args[0].tensor, {seed_of(step)}}};
  for (std::size_t i = tape_.size(); i-- > 0;) {
    const Use& use = tape_[i];
    if (const auto uses = pending.extract(use.step.out))
      propagate(use, total(uses.mapped()), pending);
  }
  for (auto& [id, terms] : pending) accumulate(id, std::move(terms));
}

void Autograd::accumulate(TensorId id, std::vector<Value> terms) {
  if (engine_->composes()) {
    gradient_of(id) += total(terms);
    return;
  }
  if (leaves_[id].gradient) terms.push_back(gradient_of(id));
  Tensor& gradient = leaves_[id].gradient.emplace(total(terms).tensor().copy());
  for (Ball& element : gradient.storage->elements) element = unsigned_zero(element);
}

Value Autograd::gradient_of(TensorId id) {
  Leaf& leaf = leaves_[id];
  if (leaf.gradient) return engine_->hold(*leaf.gradient);
  const Tensor& like = engine_->tensor(id);
  if (!engine_->composes()) return engine_->filled(like.dtype, like.shape, 0);
  if (!leaf.composed) leaf.composed = engine_->filled(like.dtype, like.shape, 0);
  return *leaf.composed;
}

Value Autograd::take(const Step& step) {
  if (step.op == Op::backward) {
    backward(step);
    return {};
  }
  const TensorId id = step.args[0].tensor;
  if (!leaves_.contains(id))
    throw Unspecified(std::string(name_of(step.op)) + " is asked of a tensor that is no leaf");
  if (step.op == Op::zero_grad) {
    leaves_[id].gradient.reset();
    if (leaves_[id].composed) assign(gradient_of(id), 0);
    return {};
  }
  const Value copy =
      call({.op = Op::copy, .out = engine_->composes() ? step.out : no_tensor}, {gradient_of(id)});
  Storage& storage = *copy.tensor().storage;
  for (Ball& element : storage.elements) element = unsigned_zero(element);
  storage.surely_row_major = copy.rank() <= 1;
  return copy;
}

}  // namespace tensorcheck
