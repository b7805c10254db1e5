#pragma once

#include <deque>
#include <functional>

#include <tensorcheck/core/arithmetic.hpp>
#include <tensorcheck/core/indexing.hpp>
#include <tensorcheck/recorder.hpp>
#include <tensorcheck/value.hpp>

namespace tensorcheck {

class Autograd;
class GradientTape;
class Sampler;
class Transformer;

/// The kinds of code that a step may be inside. With the conventions, they decide its liberties.
enum class Within : std::uint8_t {
  formula,       ///< Our own definition of an op, or of a derivative.
  open_formula,  ///< Code in whose place a library may have any formula.
  kernel,        ///< The formula of a user's op.
  compiled,      ///< A function that a compiler may take as a whole.
  fusion,        ///< A function in which a later step takes its result.
  transform,     ///< A function that is transformed, or its derivative.
};
constexpr auto names(Within /*unused*/) {
  return name_list("formula", "open_formula", "kernel", "compiled", "fusion", "transform");
}
using Surroundings = EnumSet<Within>;

Liberties liberties_of(const Step& step, Surroundings within, const Conventions& conventions);

/// Gets each step inside a transform, in place of the engine, and must define its results.
using Interceptor = std::function<void(Engine&, const Step&)>;

struct EngineOptions {
  Recorder* recorder = nullptr;  ///< It must outlive the engine.
  Surroundings within;           ///< Of every step.
  Interceptor inside;
  /// The steps model a known fault and not the case itself, so a `backward` that sends only zeros
  /// is allowed.
  bool predicts = false;
  /// With one, the engine gives a sample and not the bounds. It must outlive the engine.
  Sampler* sampler = nullptr;
};

/// How a backend answers a step that breaks the rule.
OnError on_error(const Rule& broken, Op op, const Conventions& conventions);

/// Takes steps one at a time, and knows for every element which values are right.
class Engine {
 public:
  /// The conventions must outlive the engine.
  explicit Engine(const Conventions& conventions = default_conventions(),
                  EngineOptions options = {});
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;
  virtual ~Engine();

  Value input(Array data, bool requires_grad = false, Hints hints = {});
  Value leaf(Array data) { return input(std::move(data), true); }
  Value filled(DType dtype, const Shape& shape, Real value);
  /// A tensor that is no step's result, and so is not recorded.
  Value hold(Tensor tensor);

  /// Defines the program's inputs under their own ids, so that its steps can be taken as they are.
  void load_inputs(const Program& program);

  /// Takes a step and gives its first result. Results that the step does not name get the next ids.
  /// Throws a Refusal or Unspecified, and then has changed nothing, unless a call had written.
  virtual Value take(const Step& step);

  /// False for the engine that traces a formula, whose tensors have no shape and no values.
  [[nodiscard]] virtual bool evaluates() const { return true; }

  [[nodiscard]] const Tensor& tensor(TensorId id) const { return tensors_[id]; }
  [[nodiscard]] const std::deque<Tensor>& tensors() const { return tensors_; }
  [[nodiscard]] bool requires_grad(TensorId id) const;
  /// The `vjp`, `jvp` and `vmap` steps that are being taken, the outermost first.
  [[nodiscard]] std::span<const Step* const> transforms() const { return transforms_; }
  /// Whether a write outside the transforms was recorded, or has been in the way of a gradient.
  [[nodiscard]] bool needs_recorded_writes() const;
  /// How often so far a gradient has passed a tensor that was written to after its use.
  [[nodiscard]] Index passed_writes() const;
  [[nodiscard]] const Conventions& conventions() const { return *conventions_; }
  /// Whether derivatives are being recorded as steps. Each must then keep to one formula.
  [[nodiscard]] bool composes() const {
    return options_.recorder != nullptr && options_.recorder->composes();
  }
  [[nodiscard]] Liberties liberties(const Step& step = {}) const {
    return liberties_of(step, mode_.within, *conventions_);
  }
  /// In a sample, each that it gives rounds in another way.
  [[nodiscard]] Arithmetic arithmetic(DType dtype, const Step& step = {}) const;
  [[nodiscard]] Sampler* sampler() const { return options_.sampler; }

  /// Moves out the program's tensors, by id, without the engine's own intermediates. The engine
  /// cannot be used afterwards.
  [[nodiscard]] std::deque<Tensor> release();

  static const Conventions& default_conventions();

 private:
  friend class Scope;
  friend class Transformer;

  /// How steps are being taken. A Scope changes it for a while.
  struct Mode {
    Surroundings within;
    Recorder* recorder = nullptr;
    bool counted = true;           ///< Towards the limit on a case's elements.
    GradientTape* tape = nullptr;  ///< Where they are noted for a derivative.
    std::size_t vjp_began = 0;     ///< How many tensors there were when the VJP in hand began.
  };

  TensorId store(TensorId id, Tensor tensor);
  void define(const Input& input);
  void record(const Step& step, const std::vector<TensorId>& outs) const;
  [[nodiscard]] const OpConventions* conventions_of(Op op) const;
  Tensor compute(const Step& step, std::size_t result = 0);
  void note_result(const Step& step, TensorId out, std::size_t result);
  [[nodiscard]] std::uint64_t mapped_by(const Step& step) const;
  /// The tensors from this one on are not the program's own.
  void hide_from(TensorId first);
  void take_write(const Step& step);
  Value take_forward(const Step& step);
  Value take_autograd(const Step& step);
  std::vector<TensorId> take_call(const Step& step);
  std::vector<TensorId> take_body(const Step& call);
  std::vector<TensorId> take_inside(Step step);

  const Conventions* conventions_;
  EngineOptions options_;
  std::deque<Tensor> tensors_;
  std::vector<TensorId> hidden_;
  Index elements_ = 0;
  std::unique_ptr<Autograd> autograd_;
  Mode mode_;
  std::vector<const Step*> transforms_;
  Transformer* transformer_ = nullptr;  ///< That of the innermost.
  Index transformed_steps_ = 0;
};

}  // namespace tensorcheck
