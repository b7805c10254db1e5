#pragma once

#include <deque>
#include <functional>

#include <tensorcheck/core/arithmetic.hpp>
#include <tensorcheck/core/indexing.hpp>
#include <tensorcheck/value.hpp>

namespace tensorcheck {

class Autograd;
class GradientTape;
class Transformer;

/// What an engine writes down as it goes.
enum class Transcript : std::uint8_t {
  none,
  as_given,  ///< The inputs and steps that it was given.
  composed,  ///< The same, but gradients as the forward steps that compute them.
  traced,    ///< The steps alone: it computes nothing, and so knows no shape.
};

/// Gets each step inside a transform, in place of the engine, and must define its results.
using Interceptor = std::function<void(Engine&, const Step&)>;

struct EngineOptions {
  Transcript transcript = Transcript::none;
  bool wary = false;  ///< Every step is conservative: see `Arithmetic`.
  Interceptor inside;
  /// The steps are what a known fault makes of a case, so `backward` may send nothing but zeros.
  bool predicts = false;
};

/// How a backend answers a step that breaks the rule.
OnError on_error(const Rule& broken, const Conventions& conventions);

/// Takes steps one at a time, and knows for every element which values are right.
class Engine {
 public:
  /// The conventions must outlive the engine.
  explicit Engine(const Conventions& conventions = default_conventions(),
                  EngineOptions options = {});
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;
  ~Engine();

  Value input(Array data, bool requires_grad = false, Hints hints = {});
  Value leaf(Array data) { return input(std::move(data), true); }
  Value filled(DType dtype, const Shape& shape, Real value);
  /// A tensor that is no step's result, and so is in no transcript.
  Value hold(Tensor tensor);

  /// Defines the program's inputs under their own ids, so that its steps can be taken as they are.
  void load_inputs(const Program& program);

  /// Takes a step, and names its result if it has no `out`. Throws a Refusal or Unspecified, and
  /// then has changed nothing, unless it is a call that had written. A call gives its first result.
  Value take(const Step& step);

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
  [[nodiscard]] bool composes() const { return options_.transcript == Transcript::composed; }
  [[nodiscard]] bool traces() const { return options_.transcript == Transcript::traced; }
  [[nodiscard]] Arithmetic arithmetic(DType dtype) const;
  [[nodiscard]] const Program& transcript() const { return transcript_; }
  [[nodiscard]] Program& transcript() { return transcript_; }

  /// Every tensor by id, but those of its own making, after which the engine is spent.
  [[nodiscard]] std::deque<Tensor> release();

  static const Conventions& default_conventions();

 private:
  friend class Scope;
  friend class Transformer;

  /// How steps are being taken. A Scope changes it for a while.
  struct Mode {
    bool recorded = false;  ///< They go into the transcript.
    bool derived = false;   ///< They are a formula of ours, which a library need not follow.
    bool conservative = false;
    bool in_kernel = false;        ///< They are the formula of a user's op.
    bool counted = true;           ///< Towards the limit on a case's elements.
    GradientTape* tape = nullptr;  ///< Where they are noted for a derivative.
    bool transformed = false;      ///< They are a function that is transformed, or its derivative.
    std::size_t vjp_began = 0;     ///< How many tensors there were when the VJP in hand began.
    bool fused = false;  ///< A later step of the same call takes the result, perhaps unrounded.
  };

  TensorId store(TensorId id, Tensor tensor);
  void define(const Input& input);
  [[nodiscard]] const OpConventions* conventions_of(Op op) const;
  Tensor compute(const Step& step);
  [[nodiscard]] std::uint64_t mapped_by(const Step& step) const;
  /// The tensors from this one on are not the program's own.
  void hide_from(TensorId first);
  void take_write(const Step& step);
  Value take_forward(const Step& step);
  Value take_autograd(const Step& step);
  Value take_traced(const Step& step);
  std::vector<TensorId> take_call(const Step& step);
  std::vector<TensorId> take_body(const Step& call);
  std::vector<TensorId> take_inside(Step step);

  const Conventions* conventions_;
  EngineOptions options_;
  std::deque<Tensor> tensors_;
  std::vector<TensorId> inside_calls_;
  Index elements_ = 0;
  Program transcript_;
  std::unique_ptr<Autograd> autograd_;
  Mode mode_;
  std::vector<const Step*> transforms_;
  Real path_error_ = 0;  ///< Of the function being transformed: see transforms.cpp.
  Index transformed_steps_ = 0;
};

}  // namespace tensorcheck
