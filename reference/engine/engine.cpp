#include <tensorcheck/engine.hpp>
#include <tensorcheck/error.hpp>

#include "reference/autograd/autograd.hpp"
#include "reference/engine/regrouping.hpp"
#include "reference/engine/sampler.hpp"
#include "reference/engine/scope.hpp"
#include "reference/engine/transforms.hpp"

namespace tensorcheck {
namespace {

/// The stride of an axis of extent 1 counts too: PyTorch orders a result's axes by it.
bool is_surely_row_major(const Tensor* x) {
  auto strides = x->strides;
  std::erase(strides, 0);
  return x->is_contiguous() && x->storage->surely_row_major &&
         std::ranges::is_sorted(strides, std::greater());
}

bool has_one_layout(const Shape& shape) {
  return std::ranges::count_if(shape, [](Index extent) { return extent != 1; }) <= 1;
}

Tensor shared_as(Slices slices, Tensor view) {
  if (slices == Slices::copies) return view.copy();
  if (slices == Slices::either) view = view_or_copy(view);
  view.is_broadcast = view.is_broadcast || slices != Slices::views;
  view.is_view = true;
  return view;
}

/// PyTorch and NumPy give a result the layout of its operands, or of the way that they gather it.
void note_layout(Tensor& result, const Invocation& call) {
  const Family family = family_of(call.step->op);
  const bool keeps_order = family != Family::gather && family != Family::attention &&
                           family != Family::tensor_product && family != Family::convolution;
  result.storage->surely_row_major =
      has_one_layout(result.shape) ||
      (keeps_order && std::ranges::all_of(call.operands, is_surely_row_major));
}

/// The op's result, as its own conventions have it.
Tensor take_as_declared(Invocation call) {
  const OpConventions& own = *call.own;
  std::optional<Conventions> changed;
  if (own.integer_overflow) {
    changed.emplace(call.conventions()).integer_overflow = *own.integer_overflow;
    call.arithmetic.conventions = &*changed;
  }
  const auto& kernel = entry_of(call.step->op).kernel;
  Tensor result = kernel(call);
  const auto declared = own.result_dtype.find(result.dtype);
  if (declared == own.result_dtype.end()) return result;
  // The library may have computed in either dtype.
  const Arithmetic stored = call.arithmetic.in(declared->second);
  call.arithmetic = call.arithmetic.unrounded();
  return converted(kernel(call), stored);
}

/// For a library that promises nothing about NaN, the infinities and the sign of a zero.
void leave_out_special_values(std::span<Tensor* const> operands, const Tensor& result) {
  const auto is_ordinary = [](const Tensor* x) { return !is_float(x->dtype) || all_finite(*x); };
  if (!is_ordinary(&result) || !std::ranges::all_of(operands, is_ordinary))
    throw Unspecified("the backend leaves NaN and the infinities unspecified");
  drop_signs_of_zeros(result);
}

}  // namespace

OnError on_error(const Rule& broken, Op op, const Conventions& conventions) {
  if (broken.number == rule::open_step.number) return OnError::throws;
  const bool about_index =
      broken.number == rule::bad_view.number || broken.number == rule::bad_axes.number;
  return about_index ? conventions.of(op, &OpConventions::bad_index, conventions.bad_index)
                     : conventions.of(op, &OpConventions::bad_shape, conventions.bad_shape);
}

bool Value::is_traced() const { return engine != nullptr && !engine->evaluates(); }

const Tensor& Value::tensor() const {
  if (is_traced())
    throw InputError(
        "a formula holds for any operands, so it cannot read a shape, a dtype or a value");
  return engine->tensor(arg.tensor);
}

Value call(Step step, std::span<const Value> args) {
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

Engine::Engine(const Conventions& conventions, EngineOptions options)
    : conventions_(&conventions),
      options_(std::move(options)),
      autograd_(std::make_unique<Autograd>(*this)),
      mode_{.within = options_.within, .recorder = options_.recorder, .tape = &autograd_->tape} {}

Engine::~Engine() = default;

const Conventions& Engine::default_conventions() {
  static const Conventions defaults;
  return defaults;
}

Arithmetic Engine::arithmetic(DType dtype, const Step& step) const {
  return {conventions_, dtype, liberties(step),
          sampler() != nullptr ? std::optional(sampler()->next_step()) : std::nullopt};
}

bool Engine::requires_grad(TensorId id) const {
  return autograd_->tape.tracks(id) || (mode_.tape != nullptr && mode_.tape->reaches(id));
}

bool Engine::needs_recorded_writes() const {
  return autograd_->has_recorded_write || (autograd_->has_overwritten && passed_writes() > 0);
}

Index Engine::passed_writes() const { return autograd_->tape.passed_writes; }

TensorId Engine::store(TensorId id, Tensor tensor) {
  if (mode_.counted) limits::check_case_elements(elements_ += tensor.size());
  if (id == no_tensor) id = static_cast<TensorId>(tensors_.size());
  if (id >= std::ssize(tensors_)) tensors_.resize(id + 1);
  tensors_[id] = std::move(tensor);
  return id;
}

void Engine::define(const Input& input) {
  Tensor tensor = Tensor::from(input.data);
  // Each copy of an input then inherits the doubt, as each result of arithmetic has it anyway.
  if (conventions_->subnormals == Subnormals::flushed_in_copies && is_float(tensor.dtype)) {
    const Arithmetic in = arithmetic(tensor.dtype);
    update(tensor, [&](const auto& each) { return in.flushed(each, tensor.dtype); });
  }
  tensor.storage->surely_row_major =
      !input.hints.contains("layout") || has_one_layout(tensor.shape);
  tensor.has_gradient = input.requires_grad;
  store(input.id, std::move(tensor));
  if (input.requires_grad) autograd_->add_leaf(input.id);
}

Value Engine::input(Array data, bool requires_grad, Hints hints) {
  if (std::ssize(data.values) != element_count(data.shape))
    throw InputError("an input's values do not fill its shape");
  if (is_float(data.dtype)) {
    for (Real& value : data.values) {
      // Most are rounded already, and a long double is slow to store.
      if (const Real rounded = round_to(data.dtype, value); rounded != value) value = rounded;
    }
  }
  Input input{static_cast<TensorId>(tensors_.size()), std::move(data), requires_grad,
              std::move(hints)};
  define(input);
  const Value result(*this, input.id);
  if (mode_.recorder != nullptr) mode_.recorder->note(std::move(input));
  return result;
}

Value Engine::filled(DType dtype, const Shape& shape, Real value) {
  if (mode_.recorder != nullptr)
    return input({dtype, shape, std::vector<Real>(element_count(shape), value)});
  return hold(Tensor::full(dtype, shape, is_float(dtype) ? round_to(dtype, value) : value));
}

Value Engine::hold(Tensor tensor) { return {*this, store(no_tensor, std::move(tensor))}; }

void Engine::load_inputs(const Program& program) {
  tensors_.resize(program.names.size());
  for (const Input& input : program.inputs) define(input);
  if (mode_.recorder == nullptr) return;
  mode_.recorder->program = {.names = program.names};
  for (const Input& input : program.inputs) mode_.recorder->note(input);
}

void Engine::record(const Step& step, const std::vector<TensorId>& outs) const {
  if (mode_.recorder == nullptr) return;
  Step named = step;
  named.set_outs(outs);
  mode_.recorder->note(*this, std::move(named));
}

// They hold for the steps that the backend takes, and not inside a formula of ours.
const OpConventions* Engine::conventions_of(Op op) const {
  if (mode_.within.contains(Within::formula) && mode_.recorder == nullptr) return nullptr;
  const auto found = conventions_->by_op.find(op);
  return found == conventions_->by_op.end() ? nullptr : &found->second;
}

Tensor Engine::compute(const Step& step, std::size_t result) {
  std::vector<Tensor> scalars;
  std::vector<Tensor*> operands;
  scalars.reserve(std::ranges::count_if(step.args, &Arg::is_scalar));
  operands.reserve(step.args.size());
  for (const Arg& arg : step.args) {
    if (arg.is_scalar()) scalars.push_back(Tensor::scalar(arg.scalar_dtype(), {arg.scalar}));
    operands.push_back(arg.is_scalar() ? &scalars.back() : &tensors_[arg.tensor]);
  }
  const Arithmetic in = arithmetic(DType::float64, step);
  const Invocation call{this, &step, operands, in, conventions_of(step.op), result};

  Tensor tensor = call.own != nullptr ? take_as_declared(call) : entry_of(step.op).kernel(call);
  if (in.may(Liberty::signless_zero)) drop_signs_of_zeros(is_write(step) ? *operands[0] : tensor);
  const SpecialValues special = conventions_->of(inner_op(step), &OpConventions::special_values,
                                                 conventions_->special_values);
  const bool is_the_backends = !mode_.within.contains(Within::formula) && !options_.predicts;
  if (special == SpecialValues::unspecified && is_the_backends && !is_view(step) && !in.sample)
    leave_out_special_values(operands, is_write(step) ? *operands[0] : tensor);
  if (in.sample) finish_sampled_step(call, is_write(step) ? *operands[0] : tensor, *in.sample);
  if (is_write(step)) return tensor;
  if (is_view(step)) {
    const Slices slices = call.own != nullptr ? call.own->slices.value_or(conventions_->slices)
                                              : conventions_->slices;
    if (mode_.within.contains(Within::formula)) return tensor;
    tensor = shared_as(slices, std::move(tensor));
    if (slices != Slices::copies || !traits_of(step.op).copy_keeps_layout) return tensor;
  }
  note_layout(tensor, call);
  return tensor;
}

std::uint64_t Engine::mapped_by(const Step& step) const {
  std::uint64_t maps = 0;
  for (const Arg& arg : step.args) maps |= arg.is_scalar() ? 0 : tensors_[arg.tensor].mapped_by;
  return maps;
}

void Engine::take_write(const Step& step) {
  const auto first_new = static_cast<TensorId>(tensors_.size());
  autograd_->write(step, [&] { compute(step); });
  hide_from(first_new);
  const Tensor& destination = tensors_[step.args[0].tensor];
  if (first_new == std::ssize(tensors_) && mapped_by(step) == 0) return;
  for (TensorId id = 0; id < first_new; ++id) {
    if (tensors_[id].storage != destination.storage) continue;
    tensors_[id].has_gradient = requires_grad(id);
    tensors_[id].mapped_by = mapped_by(step);
  }
}

void Engine::hide_from(TensorId first) {
  for (TensorId id = first; id < std::ssize(tensors_) && transforms_.empty(); ++id)
    hidden_.push_back(id);
}

void Engine::note_result(const Step& step, TensorId out, std::size_t result) {
  if (mode_.tape != nullptr) mode_.tape->note(step, out, result);
  tensors_[out].is_lazy = step.lazy;
  tensors_[out].has_gradient = requires_grad(out);
  tensors_[out].mapped_by = mapped_by(step);
}

Value Engine::take_forward(const Step& step) {
  if (!transforms_.empty()) limits::check_transformed_steps(++transformed_steps_);
  if (is_write(step)) {
    mode_.within.contains(Within::formula) ? static_cast<void>(compute(step)) : take_write(step);
    record(step, {});
    return {*this, no_tensor};
  }
  Tensor first = compute(step);
  std::vector<Tensor> others;
  while (1 + others.size() < schema_of(step.op).results)
    others.push_back(compute(step, 1 + others.size()));

  const TensorId out = store(step.out, std::move(first));
  if (others.empty()) {
    note_result(step, out, 0);
    if (mode_.recorder != nullptr) record(step, {out});
    return {*this, out};
  }
  // The derivative of one result may need another, so the tape gets them all.
  Step named = step;
  named.more_outs.resize(others.size(), no_tensor);
  for (auto id = named.more_outs.begin(); Tensor& each : others) {
    *id = store(*id, std::move(each));
    ++id;
  }
  named.out = out;
  for (std::size_t result = 0; const TensorId id : named.outs()) note_result(named, id, result++);
  record(named, named.outs());
  return {*this, out};
}

Value Engine::take_autograd(const Step& step) {
  if (!transforms_.empty())
    throw Unspecified(std::string(name_of(step.op)) + " is called inside a transform");
  Tensor gradient;
  {
    const Surroundings open = mode_.within & Surroundings{Within::open_formula};
    const Scope derivative(*this, {.within = open | Surroundings{Within::formula},
                                   .recorder = composes() ? options_.recorder : nullptr});
    const Value result = autograd_->take(step);
    if (composes()) return result;
    if (result.engine != nullptr) gradient = result.tensor();
  }
  if (gradient.storage && conventions_->special_values == SpecialValues::unspecified)
    leave_out_special_values({}, gradient);
  const TensorId out = gradient.storage ? store(step.out, std::move(gradient)) : no_tensor;
  record(step, {out});
  return {*this, out};
}

std::deque<Tensor> Engine::release() {
  for (const TensorId id : hidden_) tensors_[id] = {};
  return std::move(tensors_);
}

Value Engine::take(const Step& step) {
  if (is_call(step)) {
    const std::vector<TensorId> results = take_call(step);
    return {*this, results.empty() ? no_tensor : results.front()};
  }
  try {
    if (is_transform(step)) return Transformer(*this, step).take();
    return is_autograd(step) ? take_autograd(step) : take_forward(step);
  } catch (const Refusal& refusal) {
    if (on_error(refusal.rule, inner_op(step), *conventions_) != OnError::unchecked) throw;
    throw Unspecified(std::string("the backend does not check that ") + refusal.what());
  }
}

}  // namespace tensorcheck
