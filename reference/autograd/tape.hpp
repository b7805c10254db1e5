// The steps that a gradient can flow through, and the way back along them. Rule G1.
#pragma once

#include <map>

#include "reference/autograd/gradients.hpp"

namespace tensorcheck {

class GradientTape {
 public:
  /// By tensor, the shares of its gradient.
  using Contributions = std::map<TensorId, std::vector<Share>>;

  explicit GradientTape(Engine& engine) : engine_(&engine) {}

  void track(TensorId id);
  [[nodiscard]] bool tracks(TensorId id) const {
    return id >= 0 && id < std::ssize(tracked_) && tracked_[id];
  }

  /// Remembers the step if a gradient can flow through it.
  void note(const Step& step, TensorId out);
  [[nodiscard]] bool has_result_in(const Storage& storage) const;

  /// What reaches the tracked tensors that no step here has made.
  [[nodiscard]] Contributions pull_back(const Value& output, const Value& seed) const;

 private:
  struct Use {
    Step step;
    Index writes;  ///< To its operands, so far.
    bool in_kernel;
  };

  [[nodiscard]] Index writes_to_operands(const Step& step) const;
  [[nodiscard]] std::vector<Value> operands_in(DType dtype, const Step& step) const;
  [[nodiscard]] bool may_be_dropped(const Use& use) const;
  void propagate(const Use& use, const std::vector<Share>& shares, Contributions& pending) const;

  Engine* engine_;
  std::vector<bool> tracked_;
  std::vector<Use> uses_;
};

}  // namespace tensorcheck
