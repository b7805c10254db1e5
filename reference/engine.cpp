#include "reference/engine.hpp"

#include "program/error.hpp"
#include "reference/ops.hpp"

namespace tensorcheck {
namespace {

bool is_surely_row_major(const Tensor* x) {
  return x->is_contiguous() && x->storage->surely_row_major;
}

bool has_one_layout(const Shape& shape) {
  return std::ranges::count_if(shape, [](Index extent) { return extent != 1; }) <= 1;
}

}  // namespace

OnError on_error(const Rule& broken, const Conventions& conventions) {
  const bool about_index =
      broken.number == rule::bad_view.number || broken.number == rule::bad_axes.number;
  return about_index ? conventions.bad_index : conventions.bad_shape;
}

const Tensor& Value::tensor() const { return engine->tensor(arg.tensor); }

Value call(Step step, std::initializer_list<Value> args) {
  Engine* engine = nullptr;
  step.args.reserve(args.size());
  for (const Value& value : args) {
    step.args.push_back(value.arg);
    if (value.engine == nullptr) continue;
    if (engine != nullptr && engine != value.engine)
      throw InputError("the operands belong to different engines");
    engine = value.engine;
  }
  if (engine == nullptr) throw InputError("a step needs a tensor among its operands");
  return engine->take(step);
}

Arithmetic Call::promoted(Op op) const {
  const std::size_t first = op == Op::where ? 1 : 0;
  std::array<OperandType, 3> types{};
  for (std::size_t i = first; i < operands.size(); ++i) {
    types[i] = {operand(i).dtype, step->args[i].is_scalar(), operand(i).rank() == 0};
  }
  const auto values = std::span(types).subspan(first, operands.size() - first);
  const DType dtype = computation_dtype(op, values, conventions().promotion);
  for (const Arg& arg : step->args) {
    if (!arg.is_scalar() || !std::isfinite(arg.scalar)) continue;
    // NumPy compares and divides by such a scalar, PyTorch wraps it, and others refuse it.
    const auto outside = [&](DType range) {
      return arg.scalar < info(range).lowest || arg.scalar > info(range).highest;
    };
    const auto too_narrow = [&](const OperandType& x) {
      return !arg.is_float && integer_dtypes.contains(x.dtype) && outside(x.dtype);
    };
    if (outside(dtype) || std::ranges::any_of(values, too_narrow)) {
      throw Unspecified("a host scalar is outside the range of its tensor's dtype");
    }
  }
  return arithmetic.in(dtype);
}

Engine::Engine(const Conventions& conventions, EngineOptions options)
    : conventions_(&conventions), options_(options) {}

const Conventions& Engine::default_conventions() {
  static const Conventions defaults;
  return defaults;
}

Arithmetic Engine::arithmetic(DType dtype) const {
  return {conventions_, dtype, deriving_ || options_.wary, options_.wary};
}

bool Engine::records() const {
  return deriving_ ? composes() : options_.transcript != Transcript::none;
}

TensorId Engine::store(TensorId id, Tensor tensor) {
  elements_ += tensor.size();
  if (elements_ > limits::case_elements) {
    throw InputError("the case's tensors are past the limit of " +
                     std::to_string(limits::case_elements) + " elements in all");
  }
  if (id == no_tensor) id = static_cast<TensorId>(tensors_.size());
  if (id >= std::ssize(tensors_)) tensors_.resize(id + 1);
  if (records()) transcript_.names.resize(tensors_.size());
  tensors_[id] = std::move(tensor);
  return id;
}

void Engine::define(const Input& input) {
  Tensor tensor = Tensor::from(input.data);
  tensor.storage->surely_row_major =
      !input.hints.contains("layout") || has_one_layout(tensor.shape);
  store(input.id, std::move(tensor));
  if (input.requires_grad) autograd_.add_leaf(input.id);
}

Value Engine::input(Array data, bool requires_grad, Hints hints) {
  if (std::ssize(data.values) != element_count(data.shape))
    throw InputError("an input's values do not fill its shape");
  if (is_float(data.dtype)) {
    for (Real& value : data.values) value = round_to(data.dtype, value);
  }
  Input input{static_cast<TensorId>(tensors_.size()), std::move(data), requires_grad,
              std::move(hints)};
  define(input);
  const Value result(*this, input.id);
  input.requires_grad = requires_grad && !composes();
  if (records()) transcript_.inputs.push_back(std::move(input));
  return result;
}

Value Engine::filled(DType dtype, const Shape& shape, Real value) {
  return input({dtype, shape, std::vector<Real>(element_count(shape), value)});
}

Value Engine::hold(Tensor tensor) { return {*this, store(no_tensor, std::move(tensor))}; }

void Engine::load_inputs(const Program& program) {
  tensors_.resize(program.names.size());
  for (const Input& input : program.inputs) define(input);
  if (!records()) return;
  transcript_ = {.names = program.names, .inputs = program.inputs};
  for (Input& input : transcript_.inputs) input.requires_grad = input.requires_grad && !composes();
}

Tensor Engine::compute(const Step& step) {
  std::array<Tensor, 3> scalars;
  std::array<const Tensor*, 3> operands{};
  for (std::size_t i = 0; i < step.args.size(); ++i) {
    const Arg& arg = step.args[i];
    if (arg.is_scalar()) scalars[i] = Tensor::from({arg.scalar_dtype(), {}, {arg.scalar}});
    operands[i] = arg.is_scalar() ? &scalars[i] : &tensors_[arg.tensor];
  }
  Call call{&step, std::span(operands).first(step.args.size()), arithmetic(DType::float64)};
  call.arithmetic.intermediate |= step.lazy;

  Tensor result;
  switch (family_of(step.op)) {
    case Family::view:
      return conventions_->slices == Slices::copies && !deriving_ ? view(call).copy() : view(call);
    case Family::write: write(call, tensors_[step.args[0].tensor]); return result;
    case Family::reduction: result = reduction(call); break;
    case Family::matmul: result = matrix_product(call); break;
    default: result = elementwise(step.op, call);
  }
  // PyTorch and NumPy give a result the layout of its operands.
  result.storage->surely_row_major =
      has_one_layout(result.shape) || std::ranges::all_of(call.operands, is_surely_row_major);
  return result;
}

Value Engine::take_forward(const Step& step) {
  if (family_of(step.op) == Family::write && !deriving_) autograd_.check_write(step);
  Tensor result = compute(step);
  const TensorId out = has_output(step.op) ? store(step.out, std::move(result)) : no_tensor;
  if (out != no_tensor && !deriving_) autograd_.note(step, out);
  if (records()) {
    Step& recorded = transcript_.steps.emplace_back(step);
    recorded.out = out;
    recorded.lazy = step.lazy && !(composes() && requires_grad(out));
  }
  return {*this, out};
}

Value Engine::take_autograd(const Step& step) {
  const std::size_t tensors_before = tensors_.size();
  const Index elements_before = elements_;
  // Unless the derivative's steps are wanted, they are forgotten at the end.
  const auto finish = [&] {
    deriving_ = false;
    if (composes()) return;
    tensors_.resize(tensors_before);
    elements_ = elements_before;
  };
  Value result;
  deriving_ = true;
  try {
    result = autograd_.take(step);
  } catch (...) {
    finish();
    throw;
  }
  Tensor gradient = step.op == Op::grad ? result.tensor() : Tensor();
  finish();
  if (composes()) return result;
  const TensorId out = step.op == Op::grad ? store(step.out, std::move(gradient)) : no_tensor;
  if (records()) transcript_.steps.emplace_back(step).out = out;
  return {*this, out};
}

Value Engine::take(const Step& step) {
  try {
    return family_of(step.op) == Family::autograd ? take_autograd(step) : take_forward(step);
  } catch (const Refusal& refusal) {
    if (on_error(refusal.rule, *conventions_) != OnError::unchecked) throw;
    throw Unspecified(std::string("the backend does not check that ") + refusal.what());
  }
}

}  // namespace tensorcheck
