// The leaves, and the gradients that backward calls add up in them. Rule G2.
#pragma once

#include "reference/autograd/tape.hpp"

namespace tensorcheck {

/// A path through a transform may pass the subnormals in one grouping and not in another, and later
/// slopes magnify what it lost there. So a derivative that small is known only to be that small.
inline void allow_for_underflow(const Tensor& derivative) {
  const Real least = info(derivative.dtype).smallest_normal;
  update(derivative, [&](Ball each) {
    each.radius += !each.is_exact() && each.magnitude() < least ? least : 0;
    return each;
  });
}

class Autograd {
 public:
  explicit Autograd(Engine& engine) : tape(engine), engine_(&engine) {}

  void add_leaf(TensorId id);
  /// Calls `take`, which takes the write, and keeps the histories in step. Throws Unspecified.
  void write(const Step& step, const std::function<void()>& take);
  /// Takes a `backward`, `grad` or `zero_grad` step.
  Value take(const Step& step);

  GradientTape tape;
  // Outside the transforms: whether a write was recorded, and whether one changed what a tape
  // holds.
  bool has_recorded_write = false;
  bool has_overwritten = false;

 private:
  /// The gradient so far: a tensor of ours, or in a composed program one of the backend's.
  struct Leaf {
    std::optional<Tensor> gradient;
    std::optional<Value> composed;
  };

  [[nodiscard]] Value upstream_of(const Step& step) const;
  void backward(const Step& step);
  void accumulate(TensorId id, std::vector<Share> shares);
  Value gradient_of(TensorId id);

  Engine* engine_;
  std::map<TensorId, Leaf> leaves_;
  std::map<TensorId, TensorId> leaf_of_;  ///< By what stands for a leaf as it was before a write.
};

}  // namespace tensorcheck
