// An adapter made of a tensor type, conversions to and from it, and a kernel for each op.
#pragma once

#include <functional>
#include <numeric>
#include <tuple>

#include <tensorcheck/error.hpp>
#include <tensorcheck/spelling.hpp>

namespace tensorcheck {

/// The arguments of the step in hand.
template <class Tensor>
class Operands {
 public:
  using Function = std::function<Tensor(std::vector<Tensor>)>;

  Operands(const Step& step, std::vector<std::optional<Tensor>>& tensors, Function function = {})
      : step_(&step), tensors_(&tensors), function_(std::move(function)) {}

  [[nodiscard]] const Step& step() const { return *step_; }
  [[nodiscard]] const Arg& arg(std::size_t i) const { return step_->args.at(i); }
  [[nodiscard]] bool is_scalar(std::size_t i) const { return arg(i).is_scalar(); }

  /// The tensor itself and not a copy, so that a write to it lasts.
  Tensor& operator[](std::size_t i) const {
    auto& tensor = tensors_->at(arg(i).tensor);
    if (!tensor) throw std::logic_error("a tensor is used before it is made");
    return *tensor;
  }

  /// Copies of them all, for an op that takes any number.
  [[nodiscard]] std::vector<Tensor> all() const {
    std::vector<Tensor> tensors;
    tensors.reserve(step_->args.size());
    for (std::size_t i = 0; i < step_->args.size(); ++i) tensors.push_back((*this)[i]);
    return tensors;
  }

  /// Of `vjp`, `jvp` and `vmap`: takes the steps of their function, with the library's kernels.
  [[nodiscard]] const Function& function() const { return function_; }

  /// A reduction's axes as they were given, or else all `rank` of them.
  [[nodiscard]] Axes axes(std::size_t rank) const {
    Axes all(rank);
    std::iota(all.begin(), all.end(), 0);
    return step_->axes.value_or(all);
  }

 private:
  const Step* step_;
  std::vector<std::optional<Tensor>>* tensors_;
  Function function_;
};

/// Ops as constants or by their names in case files: `{Op::sum, Op::mean}` or `{"sum", "mean"}`.
struct Ops : OpSet {
  Ops(OpSet ops) : OpSet(ops) {}
  Ops(Op op) : OpSet{op} {}
  Ops(std::initializer_list<Op> ops) : OpSet(ops) {}
  Ops(const char* name) : OpSet{op_named(name)} {}
  Ops(std::initializer_list<std::string_view> names) {
    for (const std::string_view name : names) insert(op_named(name));
  }
};

/// An exception from an op is the library's refusal of that step.
template <class Tensor>
class Library : public Adapter {
 public:
  using ToTensor = std::function<Tensor(const Input&)>;
  using ToArray = std::function<Array(const Tensor&)>;

  Library(std::string name, std::string version, DTypeSet dtypes, ToTensor to_tensor,
          ToArray to_array)
      : declaration_{.name = std::move(name), .version = std::move(version)},
        dtypes_(dtypes),
        to_tensor_(std::move(to_tensor)),
        to_array_(std::move(to_array)) {
    capabilities().host_scalars = false;
  }

  /// `kernel(operands)` gives the step's result, a tuple if it has several, or nothing if it has
  /// none. It may be `Spelled`.
  template <class Kernel>
  void on(OpSet ops, DTypeSet dtypes, Kernel kernel) {  // NOLINT(*-unnecessary-value-param)
    for (const Op op : ops.members()) {
      if (family_of(op) == Family::call)
        throw InputError("a Library takes one step at a time, and gets a call as its steps");
      if (op == Op::into) throw InputError("an op takes a destination through on_into");
      kernels_[op] = erased(name_of(op), kernel);
    }
    capabilities().allow(ops, dtypes);
  }

  template <class Kernel>
  void on(Op op, DTypeSet dtypes, Kernel kernel) {
    on(OpSet{op}, dtypes, std::move(kernel));
  }

  /// For every dtype of the library.
  template <class Kernel>
  void on(Op op, Kernel kernel) {
    on(op, dtypes_, std::move(kernel));
  }

  /// The same for any op, by its name in case files.
  template <class Kernel>
  void on(std::string_view name, DTypeSet dtypes, Kernel kernel) {
    on(op_named(name), dtypes, std::move(kernel));
  }

  template <class Kernel>
  void on(std::string_view name, Kernel kernel) {
    on(op_named(name), std::move(kernel));
  }

  /// An op of your own, from `define_op`. Unless it names its dtypes, it has the library's floats.
  template <class Kernel>
  void on(UserOp op, Kernel kernel) {
    if (op.dtypes.empty()) op.dtypes = dtypes_ & float_dtypes;
    validate(op);
    const std::string name = op.definition->name;
    if (own_kernels_.contains(name)) throw InputError("the op '" + name + "' is defined twice");
    own_kernels_[name] = erased(name, kernel);
    capabilities().kernels.push_back(std::move(op));
  }

  /// The op can put its result into a given tensor. `kernel(operands, destination)` does that.
  template <class Kernel>
  void on_into(const Ops& ops, Kernel kernel) {
    for (const Op op : ops.members()) into_kernels_[op] = kernel;
    capabilities().into |= ops;
    capabilities().allow({Op::into}, dtypes_);
  }

  /// The library takes a step of these ops only if the condition holds, which
  /// docs/reference/expressions.md says how to write. `source` says what that leaves out, and where
  /// the library says so.
  void only_if(const Ops& ops, Expression condition, std::string source) {
    validate(capabilities().domain.emplace_back(
        Restriction{ops, std::move(condition), std::move(source)}));
  }

  /// The library's own `backward` does not pass through these ops.
  void no_gradient(const Ops& ops, std::string source) {
    only_if(ops, "!has_gradient(result)", std::move(source));
  }

  /// An exception with these words says that the library has no rule for what a transform asks of
  /// it. That case is unsupported, and not a fault.
  void no_rule(std::string words) { no_rule_.push_back(std::move(words)); }

  /// Called when the last case's tensors are gone, and before the next one's inputs are made.
  void before_each_case(std::function<void()> hook) { before_each_case_ = std::move(hook); }

  /// With this, `tensorcheck reproduce` prints the cases whose kernels are all `Spelled`.
  void write_reproducers(Idiom idiom) { idiom_ = std::move(idiom); }

  Capabilities& capabilities() { return declaration_.capabilities; }
  Conventions& conventions() { return declaration_.conventions; }
  std::vector<KnownFault>& known_faults() { return declaration_.known_faults; }

  /// Departs from a default. `source` is the place in the library's docs or code that says so.
  void convention(const std::string& name, std::string_view value, std::string source) {
    set_convention(conventions(), name, value);
    conventions().sources[name] = std::move(source);
  }

  [[nodiscard]] const Declaration& declaration() const override { return declaration_; }

  Observation run(const Case& content) override {
    const auto* program = std::get_if<Program>(&content);
    if (program == nullptr)
      return {.outcome = Outcome::unsupported, .message = "it takes no training case whole"};
    if (before_each_case_) before_each_case_();
    Observation observation;
    Tensors tensors(program->names.size());
    attempt(observation, [&] {
      for (const Input& input : program->inputs) tensors[input.id].emplace(to_tensor_(input));
      for (const Step& step : program->steps) {
        ++observation.step;
        take_step(step, tensors);
      }
    });
    read_back(*program, tensors, observation);
    note_missing_rule(*program, no_rule_, observation);
    return observation;
  }

  std::string reproduce(const Reproduction& reproduction) override {
    return idiom_ ? reproducer_from(reproduction, *idiom_, sources_)
                  : Adapter::reproduce(reproduction);
  }

 protected:
  [[nodiscard]] virtual std::string message_of(const std::exception& error) const {
    return error.what();
  }

  template <class Work>
  void attempt(Observation& observation, Work work) const {
    try {
      work();
    } catch (const Unsupported& error) {
      observation.outcome = Outcome::unsupported;
      observation.message = error.what();
    } catch (const std::exception& error) {
      observation.outcome = Outcome::refused;
      observation.message = message_of(error);
    }
  }

 private:
  using Tensors = std::vector<std::optional<Tensor>>;
  /// It puts the step's results among the tensors.
  using AnyKernel = std::function<void(const Operands<Tensor>&, Tensors&)>;

  template <class Kernel>
  AnyKernel erased(std::string_view op, const Spelled<Kernel>& spelled) {
    AnyKernel kernel = erased(op, spelled.kernel);
    sources_[std::string(op)] = spelled.source;
    if (!names_attribute(spelled.source, "axes")) return kernel;
    // A step without axes means them all, and only the conversion can tell the rank.
    return [this, kernel](const Operands<Tensor>& x, Tensors& tensors) {
      Step step = x.step();
      if (!step.axes) step.axes = x.axes(to_array_(x[0]).shape.size());
      kernel(Operands<Tensor>(step, tensors, x.function()), tensors);
    };
  }

  template <class Kernel>
  AnyKernel erased(std::string_view op, const Kernel& kernel) {
    sources_.erase(std::string(op));
    return [kernel](const Operands<Tensor>& x, Tensors& tensors) {
      using Result = decltype(kernel(x));
      if constexpr (std::is_void_v<Result>) {
        kernel(x);
      } else if constexpr (std::is_convertible_v<Result, std::optional<Tensor>>) {
        std::optional<Tensor> result = kernel(x);
        if (result && x.step().out != no_tensor) tensors[x.step().out].emplace(*std::move(result));
      } else {
        const std::vector<TensorId> outs = x.step().outs();
        std::size_t next = 0;
        std::apply([&](auto... each) { (tensors[outs.at(next++)].emplace(std::move(each)), ...); },
                   kernel(x));
      }
    };
  }

  template <class Key, class Kernel>
  static const Kernel& kernel_in(const std::map<Key, Kernel>& kernels, const Key& key,
                                 const Step& step) {
    const auto found = kernels.find(key);
    if (found == kernels.end()) throw Unsupported("it has no " + std::string(op_name(step)));
    return found->second;
  }

  void take_step(const Step& step, Tensors& tensors) const {
    if (is_into(step)) {
      const Step inner = without_into(step);
      kernel_in(into_kernels_, inner.op, step)(Operands<Tensor>(inner, tensors),
                                               Operands<Tensor>(step, tensors)[0]);
      return;
    }
    const AnyKernel& kernel = family_of(step.op) == Family::call
                                  ? kernel_in(own_kernels_, step.function->name, step)
                                  : kernel_in(kernels_, step.op, step);
    typename Operands<Tensor>::Function function;
    if (step.function) function = std::bind_front(&Library::take_function, this, step.function);
    kernel(Operands<Tensor>(step, tensors, std::move(function)), tensors);
    const TensorId last = step.more_outs.empty() ? step.out : step.more_outs.back();
    if (last != no_tensor && !tensors[last])
      throw Unsupported("its kernel for " + std::string(op_name(step)) + " returns no tensor");
  }

  [[nodiscard]] Tensor take_function(const std::shared_ptr<const FunctionDef>& function,
                                     std::vector<Tensor> arguments) const {
    Tensors tensors(function->body.names.size());
    for (std::size_t i = 0; i < function->params.size(); ++i)
      tensors[function->params[i]].emplace(std::move(arguments.at(i)));
    for (const Step& step : function->body.steps) take_step(step, tensors);
    const Step returning{.args = {Arg::of(function->returns.at(0))}};
    return std::move(Operands<Tensor>(returning, tensors)[0]);
  }

  void read_back(const Program& program, Tensors& tensors, Observation& observation) const {
    for (const Step& step : program.steps) {
      if (step.lazy) tensors[step.out].reset();
    }
    observation.tensors.resize(tensors.size());
    for (TensorId id = 0; id < std::ssize(tensors); ++id) {
      if (!tensors[id]) continue;
      // An exception counts as a refusal, since some libraries compute only now.
      Observation reading;
      attempt(reading, [&] { observation.tensors[id] = to_array_(*tensors[id]); });
      note_reading(program, id, std::move(reading), observation);
    }
  }

  Declaration declaration_;
  DTypeSet dtypes_;
  ToTensor to_tensor_;
  ToArray to_array_;
  std::map<Op, AnyKernel> kernels_;
  std::map<std::string, AnyKernel> own_kernels_;
  std::map<Op, std::function<void(const Operands<Tensor>&, Tensor&)>> into_kernels_;
  KernelSources sources_;
  std::optional<Idiom> idiom_;
  std::function<void()> before_each_case_;
  std::vector<std::string> no_rule_;
};

}  // namespace tensorcheck
