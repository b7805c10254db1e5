// Reverse-mode gradients. Rules G1 and G2.
#pragma once

#include <map>

#include "reference/ops.hpp"

namespace tensorcheck {

class Autograd {
 public:
  explicit Autograd(Engine& engine) : engine_(&engine) {}

  void add_leaf(TensorId id);
  /// Remembers the step if a gradient can flow through it.
  void note(const Step& step, TensorId out);
  /// Throws Unspecified for a write that libraries record in different ways.
  void check_write(const Step& step) const;
  [[nodiscard]] bool tracks(TensorId id) const {
    return id >= 0 && id < std::ssize(tracked_) && tracked_[id];
  }

  /// Takes a `backward`, `grad` or `zero_grad` step.
  Value take(const Step& step);

 private:
  struct Use {
    Step step;
    Index writes;  ///< To its operands, so far.
  };
  /// The gradient so far: a tensor of ours, or in a composed program one of the backend's.
  struct Leaf {
    std::optional<Tensor> gradient;
    std::optional<Value> composed;
  };
  using Contributions = std::map<TensorId, std::vector<Value>>;

  void track(TensorId id);
  [[nodiscard]] Index writes_to_operands(const Step& step) const;
  [[nodiscard]] Value seed_of(const Step& step) const;
  void backward(const Step& step);
  void propagate(const Use& use, const Value& gradient, Contributions& pending) const;
  void accumulate(TensorId id, std::vector<Value> terms);
  Value gradient_of(TensorId id);

  Engine* engine_;
  std::vector<bool> tracked_;
  std::vector<Use> tape_;
  std::map<TensorId, Leaf> leaves_;
};

}  // namespace tensorcheck
