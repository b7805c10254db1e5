#include "properties/known/formula.hpp"

#include <numeric>
#include <ranges>

#include <tensorcheck/core/broadcast.hpp>

#include "program/functions.hpp"
#include "program/history.hpp"

namespace tensorcheck {
namespace {

Axes inverse_of(const Axes& permutation) {
  const Index rank = std::ssize(permutation);
  Axes inverse(permutation.size());
  for (Index to = 0; to < rank; ++to) inverse[(permutation[to] + rank) % rank] = to;
  return inverse;
}

Value host_scalar(Real number, bool is_float) {
  Value scalar;
  scalar.arg = {.is_float = is_float, .scalar = number};
  return scalar;
}

Value host_scalar(Real number) {
  return host_scalar(number, !holds(DType::int64, number) || (number == 0 && std::signbit(number)));
}

bool has_finite_upstream(const Step& backward, const Tensors& tensors) {
  if (backward.args.size() < 2 || backward.args[1].is_scalar()) return true;
  const Tensor& upstream = tensors[backward.args[1].tensor];
  return !upstream.storage || all_finite(upstream.whole_storage());
}

/// The word `largest`: the largest finite magnitude among the case's tensors and the terms of its
/// gradients, though not their sums. It is infinite if an upstream gradient is not finite.
Real largest_in(const Program& program, Conventions conventions) {
  conventions.slices = Slices::views;  // The derivative of an index writes through one.
  // A gradient cannot be composed through a write or a transform. There the summed gradients stand
  // in for their terms.
  const bool composes = !has_transform(program) && !may_write_under_gradient(program);
  Tensors tensors =
      evaluate(composes ? compose(program, conventions) : program, conventions).tensors;
  for (const Step& step : program.steps) {
    if (step.op == Op::backward && !has_finite_upstream(step, tensors)) return infinity;
    if (step.op == Op::grad && composes) tensors[step.out] = {};
  }
  Real largest = 0;
  for (const Tensor& tensor : tensors) {
    if (!tensor.storage || tensor.storage->writes > 0) continue;
    for (const Ball& element : tensor)
      largest = std::max(largest, element.is_finite() ? element.magnitude() : 0);
  }
  return largest;
}

Tensor with_last_stride(Tensor x, Real stride) {
  const Index elements = std::ssize(x.storage->elements);
  if (x.rank() == 0 || !(std::abs(stride) <= static_cast<Real>(elements))) throw NoSuchFact();
  x.strides.back() = static_cast<Index>(stride);
  for (auto at = x.begin(); at != Tensor::end(); ++at) {
    if (at.position() < 0 || at.position() >= elements) throw NoSuchFact();
  }
  return x;
}

}  // namespace

Value FaultFormula::as_tensor(const Value& x) {
  if (!x.arg.is_scalar()) return x;
  return engine_->hold(Tensor::from({x.arg.scalar_dtype(), {}, {x.arg.scalar}}));
}

Value FaultFormula::as_float(const Value& x) {
  const Value tensor = as_tensor(x);
  return is_float(tensor.dtype()) ? tensor : astype(tensor, DType::float64);
}

Value FaultFormula::operand(const Arg& arg) {
  return arg.is_scalar() ? host_scalar(arg.scalar, arg.is_float) : Value(*engine_, arg.tensor);
}

/// Applies the op with the attributes of the blamed step.
Value FaultFormula::apply(Op op, std::vector<Value> args) {
  const Schema& schema = schema_of(op);
  for (std::size_t i = 0; i < args.size(); ++i) {
    const bool is_alone = i + 1 == args.size() && std::ranges::all_of(args, [](const Value& x) {
                            return x.arg.is_scalar();
                          });
    if (!schema.operand(i).may_be_scalar || is_alone) args[i] = as_tensor(args[i]);
    if (schema.operand(i).use == Operand::Use::condition) args[i] = astype(args[i], DType::boolean);
  }
  Step step = facts_->step;
  if (family_of(step.op) == Family::normalisation) {
    step.axes = Axes{-1};
    step.keepdims = true;
  }
  step.op = op;
  step.set_outs({});
  step.args.clear();
  step.lazy = false;
  return call(std::move(step), args);
}

Value FaultFormula::apply_op(const ExpressionNode& node) {
  std::vector args{value_of(node.args[0])};
  const Arg first = args[0].arg;
  if (first.is_scalar() && node.op == Op::negative)
    return host_scalar(-first.scalar, first.is_float);
  if (first.is_scalar() && node.op == (first.scalar != 0 ? Op::logical_or : Op::logical_and))
    return host_scalar(first.scalar != 0 ? 1 : 0);
  for (const ExpressionNode& each : std::span(node.args).subspan(1)) args.push_back(value_of(each));
  if (node.op == Op::isnan) args[0] = as_float(args[0]);  // The op itself takes no bool.
  if (node.op != Op::astype) return apply(node.op, std::move(args));
  const Real dtype = args[1].arg.scalar;
  const bool is_dtype = args[1].arg.is_scalar() && dtype >= 0 && dtype < count_of<DType>;
  if (!is_dtype) throw NoSuchFact();
  return astype(as_tensor(args[0]), static_cast<DType>(dtype));
}

/// The blamed step on these operands. For a write, it gives the new values of the whole
/// destination.
Value FaultFormula::own_step(const Step& given, std::vector<Value> args) {
  const Step step = without_into(given);
  if (args.size() > step.args.size() || is_autograd(step)) throw NoSuchFact();
  while (args.size() < step.args.size()) args.push_back(operand(step.args[args.size()]));
  if (!is_write(step)) return apply(step.op, args);
  if (!has_key(step)) {
    const std::optional<Op> combine = schema_of(step.op).combines;
    return combine ? apply(*combine, args) : as_tensor(args[1]);
  }
  args[0] = engine_->hold(as_tensor(args[0]).tensor().copy());
  apply(step.op, args);
  return args[0];
}

Value FaultFormula::ball_around(Real mid, const Value& radius, DType dtype) {
  const auto around = [&](const Ball& each) {
    return each.is_finite() ? Ball{mid, each.magnitude()} : Ball::undecided();
  };
  return engine_->hold(mapped(dtype, around, as_tensor(radius).tensor()));
}

/// The destination after a write that goes element by element, and reads what it has written.
Value FaultFormula::written_in_order() {
  const Step& write = facts_->step;
  if (!write_ops.contains(write.op)) throw NoSuchFact();
  const Tensor original = engine_->tensor(write.args[0].tensor);
  Tensor destination = original;
  destination.storage = std::make_shared<Storage>(*original.storage);
  const Step* lazy = facts_->program.producer(write.args[1].tensor);
  if (lazy != nullptr && !lazy->lazy) lazy = nullptr;

  Index i = 0;
  for (auto element = destination.begin(); element != Tensor::end(); ++element) {
    const std::vector<Index> index = unravel(i++, destination.shape);
    const auto element_of = [&](const Arg& arg) {
      if (arg.is_scalar()) return operand(arg);
      Tensor x = broadcast_view(engine_->tensor(arg.tensor), destination.shape);
      const Storage& now = x.storage == original.storage ? *destination.storage : *x.storage;
      const Index at = std::inner_product(index.begin(), index.end(), x.strides.begin(), x.offset);
      return engine_->hold(Tensor::scalar(x.dtype, now.elements[at]));
    };
    std::vector<Value> sources;
    for (const Arg& arg : lazy != nullptr ? lazy->args : std::vector{write.args[1]})
      sources.push_back(element_of(arg));
    const Value source = lazy != nullptr ? apply(lazy->op, sources) : sources[0];
    const Value written = own_step(write, {element_of(write.args[0]), source});
    element.set(*astype(written, original.dtype).tensor().begin());
  }
  return engine_->hold(std::move(destination));
}

Value FaultFormula::unpermuted(const Value& x) {
  std::optional<Value> undone;
  TensorId id = x.arg.tensor;
  for (const Step& step : std::views::reverse(facts_->program.steps)) {
    if (step.out != id) continue;
    if (step.op == Op::permute_dims)
      undone = permute_dims(undone.value_or(x), inverse_of(step.axes.value_or(Axes{})));
    else if (step.op != Op::copy && (undone || family_of(step.op) != Family::elementwise))
      break;
    const auto operand = std::ranges::find_if(step.args, [&](const Arg& arg) {
      return !arg.is_scalar() && Value(*engine_, arg.tensor).rank() == x.rank();
    });
    if (operand != step.args.end()) id = operand->tensor;
  }
  if (!undone) throw NoSuchFact();
  return reshape(*undone, x.shape());
}

Value FaultFormula::value_of(const ExpressionNode& node) {
  if (!node.reads_values) return host_scalar(facts_->number(node));
  if (node.word == Word::op) return apply_op(node);
  std::vector<Value> x;
  x.reserve(node.args.size());
  for (const ExpressionNode& each : node.args) x.push_back(value_of(each));
  const Step& step = facts_->step;
  switch (node.word) {
    case Word::result:
      for (const Arg& arg : std::span(step.args).subspan(is_into(step) ? 1 : 0))
        x.push_back(operand(arg));
      [[fallthrough]];
    case Word::step: return own_step(step, x);
    case Word::largest:
      return host_scalar(largest_in(facts_->program, engine_->conventions()), true);
    case Word::destination:
      if (!is_write(step)) throw NoSuchFact();
      return operand(step.args[0]);
    case Word::target: return engine_->filled(DType::boolean, step.shape, 0);
    case Word::in_order: return written_in_order();
    case Word::unpermuted: return unpermuted(x[0]);
    case Word::like: return astype(as_tensor(x[0]), as_tensor(x[1]).dtype());
    case Word::scalar_in:
      if (x[1].arg.scalar >= count_of<DType> || x[1].arg.scalar < 0) throw NoSuchFact();
      if (const auto dtype = static_cast<DType>(x[1].arg.scalar);
          x[0].arg.is_scalar() && is_float(dtype))
        x[0].arg.scalar = round_to(dtype, x[0].arg.scalar);
      return x[0];
    case Word::with_stride:
      return engine_->hold(with_last_stride(as_tensor(x[0]).tensor(), x[1].arg.scalar));
    case Word::about: return as_float(x[0]) + ball_around(0, x[1], as_float(x[0]).dtype());
    case Word::roughly: return as_float(x[0]) * ball_around(1, x[1], as_float(x[0]).dtype());
    default: return operand(facts_->named(node.word));
  }
}

}  // namespace tensorcheck
