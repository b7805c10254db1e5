#include "reference/engine/transforms.hpp"

#include <fmt/format.h>

#include "reference/autograd/autograd.hpp"
#include "reference/engine/scope.hpp"
#include "reference/ops/notation.hpp"

namespace tensorcheck {
namespace {

/// Steps of ours that a tape may note.
Scope::Mode derived(const Engine& engine, GradientTape* tape) {
  Scope::Mode mode = Scope::mode_of(engine);
  mode.within.insert(Within::formula);
  mode.tape = tape;
  return mode;
}

/// The gradient that reaches `source` from `output`. Its steps are noted on `outer`.
Value pulled_back(GradientTape& tape, const Value& output, const Value& upstream,
                  const Value& source, GradientTape* outer) {
  Engine& engine = *source.engine;
  const Scope derivative(engine, derived(engine, outer), Scope::Tensors::kept);
  const auto reached = tape.pull_back(output, upstream);
  const auto shares = reached.find(source.arg.tensor);
  return shares == reached.end() ? engine.filled(source.dtype(), source.shape(), 0)
                                 : total(shares->second);
}

/// A library may hand back an argument, or a view or a broadcast of one, in a layout of its own.
void leave_sharing_open(const Tensor& x) {
  x.storage->maybe_shared.assign(x.storage->elements.size(), true);
}

}  // namespace

Transformer::Transformer(Engine& engine, const Step& step)
    : engine_(&engine), step_(&step), outer_(std::exchange(engine.transformer_, this)) {
  for (const Arg& arg : step.args) arguments_.emplace_back(engine, arg.tensor);
  engine.transforms_.push_back(&step);
}

Transformer::~Transformer() {
  engine_->transforms_.pop_back();
  engine_->transformer_ = outer_;
  if (outer_ != nullptr) outer_->path_error += path_error;
}

Value Transformer::result_for(const std::vector<Value>& arguments) {
  Step call{.function = step_->function};
  Index writes = 0;
  for (const Value& each : arguments) {
    call.args.push_back(each.arg);
    writes += each.tensor().storage->writes;
  }
  const Value result(*engine_, engine_->take_body(call).front());
  for (const Value& each : arguments) writes -= each.tensor().storage->writes;
  if (writes != 0) throw Unspecified("a function that is transformed writes to a parameter");
  return result;
}

Transformer::Linearised Transformer::linearised() {
  std::vector<Value> arguments(arguments_.begin(), arguments_.end() - 1);
  Value& parameter = arguments[step_->wrt];
  if (!is_float(parameter.dtype())) throw Unspecified("a derivative is asked by what is no float");
  // The parameter gets a new id, so that it is independent of any other argument that is the same
  // tensor.
  Scope::Mode mode = Scope::mode_of(*engine_);
  const TensorId given = parameter.arg.tensor;
  parameter = engine_->hold(parameter.tensor());
  if (mode.tape != nullptr) mode.tape->note_alias(given, parameter.arg.tensor);
  engine_->tensors_[parameter.arg.tensor].has_gradient = true;

  auto tape = std::make_unique<GradientTape>(*engine_, mode.tape);
  tape->track(parameter.arg.tensor);
  mode.tape = tape.get();
  const Scope taped(*engine_, mode, Scope::Tensors::kept);
  const Value result = result_for(arguments);
  if (!is_float(result.dtype())) throw Unspecified("a derivative is asked of what is no float");
  return {std::move(tape), parameter, result};
}

// With the roundings of the longest path as the radius of the cotangent, ball arithmetic gives just
// the bound that holds for every order of the paths.
Value Transformer::loosened(const Value& x) const {
  const Scope ours(*engine_, derived(*engine_, Scope::mode_of(*engine_).tape),
                   Scope::Tensors::kept);
  return x * engine_->hold(Tensor::scalar(x.dtype(), {1, std::expm1(path_error)}));
}

Value Transformer::last_argument_like(const Value& x) const {
  const Value& last = arguments_.back();
  if (last.shape() == x.shape() && last.dtype() == x.dtype()) return loosened(last);
  throw Unspecified(fmt::format("the {} is {}{}, and not {}{}",
                                schema_of(step_->op).operands.back().name, name_of(last.dtype()),
                                format_list(last.shape()), name_of(x.dtype()),
                                format_list(x.shape())));
}

Value Transformer::vjp() {
  const auto [tape, x, y] = linearised();
  const Value gradient =
      pulled_back(*tape, y, last_argument_like(y), x, Scope::mode_of(*engine_).tape);
  engine_->autograd_->tape.passed_writes += tape->passed_writes;
  return gradient;
}

/// A VJP is linear in its cotangent, and the VJP of a linear map is its transpose.
Value Transformer::jvp() {
  GradientTape* outer = Scope::mode_of(*engine_).tape;
  const auto [tape, x, y] = linearised();
  const Value cotangent = engine_->filled(y.dtype(), y.shape(), 0);
  GradientTape linear(*engine_, outer);
  linear.track(cotangent.arg.tensor);
  const Value gradient = pulled_back(*tape, y, cotangent, x, &linear);
  const Value tangent = pulled_back(linear, gradient, last_argument_like(x), cotangent, outer);
  const Scope ours(*engine_, derived(*engine_, outer), Scope::Tensors::kept);
  const Value result = copy(only_where_finite(tangent, y));
  // The way back through this tangent passes the steps whose tensors were written to. Rule G4.
  result.tensor().storage->is_past = tape->passed_writes > 0;
  return result;
}

Index Transformer::examples() const {
  std::vector<Index> extents;
  for (std::size_t i = 0; i < arguments_.size(); ++i) {
    const Value& x = arguments_[i];
    if (const auto axis = step_->in_axes[i])
      extents.push_back(x.shape()[resolve_axis(*axis, x.rank(), rule::mapping)]);
  }
  const auto [least, most] = std::ranges::minmax(extents);
  if (least == 0) throw Unspecified("a mapped axis is empty");
  if (least == most) return most;
  // TensorFlow broadcasts the shorter one.
  if (least == 1) throw Unspecified("one mapped axis has extent 1, and another has not");
  throw Refusal(rule::mapping, "the mapped axes have the extents " + format_list(extents));
}

std::vector<Value> Transformer::example(Index number) const {
  const Scope ours(*engine_, derived(*engine_, Scope::mode_of(*engine_).tape),
                   Scope::Tensors::kept);
  std::vector<Value> arguments = arguments_;
  for (std::size_t i = 0; Value& x : arguments) {
    const auto axis = step_->in_axes[i++];
    if (!axis) continue;
    x.tensor().storage->surely_row_major = false;  // With the other examples, it may have gaps.
    std::vector<Subscript> at(resolve_axis(*axis, x.rank(), rule::mapping));
    at.insert(at.end(), {Subscript::at(number), Subscript::ellipsis()});
    x = subscript(x, at);
    engine_->tensors_[x.arg.tensor].mapped_by |= 1ULL << (engine_->transforms().size() - 1);
  }
  return arguments;
}

Value Transformer::vmap() {
  const Index count = examples();
  std::vector<Value> results;
  for (Index number = 0; number < count; ++number) {
    path_error = 0;  // Each path runs through one example.
    results.push_back(result_for(example(number)));
    if (results.back().shape() != results.front().shape())
      throw Unspecified("the examples give results of different shapes");
  }
  const DType dtype = results.front().dtype();
  path_error += static_cast<Real>(count) * (is_float(dtype) ? info(dtype).unit_roundoff : 0);
  const Scope ours(*engine_, derived(*engine_, Scope::mode_of(*engine_).tape),
                   Scope::Tensors::kept);
  return entries::stacked(results, step_->out_axis);
}

Value Transformer::by_its_rule() {
  if (!is_derivative(step_->op)) return vmap();
  Value result = is_reverse_mode(step_->op) ? vjp() : jvp();
  // Where the derivative is constant, a library may still carry a zero from each argument to it.
  const Scope ours(*engine_, derived(*engine_, Scope::mode_of(*engine_).tape),
                   Scope::Tensors::kept);
  for (const Value& each : arguments_) {
    if (!is_differentiated(each)) continue;
    const Value flat = entries::flat_in(each, result.dtype());
    result = carried_by(result + flat, result);
  }
  return result;
}

Value Transformer::stored(Tensor result, const Arg& history) {
  for (const Value& each : arguments_) leave_sharing_open(each.tensor());
  leave_sharing_open(result);
  result.storage->surely_row_major = false;
  result.mapped_by = engine_->mapped_by(*step_);
  if (is_derivative(step_->op)) {
    drop_signs_of_zeros(result);
    allow_for_underflow(result);
  }
  const TensorId out = engine_->store(step_->out, std::move(result));
  if (!history.is_scalar()) engine_->mode_.tape->note_alias(history.tensor, out);
  engine_->tensors_[out].has_gradient = engine_->requires_grad(out);
  engine_->record(*step_, {out});
  return {*engine_, out};
}

Value Transformer::take() {
  Scope::Mode inside = Scope::mode_of(*engine_);
  const bool is_tracked = std::ranges::any_of(arguments_, is_differentiated);
  if (is_tracked && engine_->composes())
    throw Unspecified("a gradient is composed through a transform");
  inside.recorder = nullptr;
  inside.within.insert(Within::transform);
  if (!is_tracked) inside.tape = nullptr;

  const auto first_inside = static_cast<TensorId>(engine_->tensors_.size());
  Value result;
  Tensor tensor;
  {
    const Scope scope(*engine_, inside, is_tracked ? Scope::Tensors::kept : Scope::Tensors::freed);
    result = by_its_rule();
    tensor = result.tensor().copy();
    // A gradient that comes from outside takes those paths too.
    if (is_differentiated(result)) result = loosened(result);
  }
  for (TensorId id = first_inside; id < std::ssize(engine_->tensors_) && is_outermost(); ++id)
    engine_->hidden_.push_back(id);
  return stored(std::move(tensor), is_tracked ? result.arg : Arg());
}

}  // namespace tensorcheck
