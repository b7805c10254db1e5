// What a write does to the gradient histories of the tensors on its storage. Rules G3 and G4.
//
// The tapes never see a write. What they have noted is moved onto a copy of the storage as it was,
// and each tensor on it gets a new history, by steps that only read.
#pragma once

#include "reference/autograd/tape.hpp"

namespace tensorcheck {

class Overwriting {
 public:
  /// Before the write is taken. Throws Unspecified if libraries record it in different ways.
  Overwriting(Engine& engine, const Step& write, bool is_to_leaf);

  [[nodiscard]] bool is_recorded() const { return is_recorded_; }

  /// After it. Gives the tensor that now stands for what each one on the storage was.
  std::map<TensorId, TensorId> finish(TensorId leaf);

 private:
  [[nodiscard]] Value as_it_was(const Arg& arg) const;
  [[nodiscard]] Value storage_after_write() const;
  void take_history(TensorId id, const Value& storage) const;

  Engine* engine_;
  const Step* write_;
  std::shared_ptr<Storage> past_;
  std::vector<TensorId> sharers_;
  TensorId base_ = no_tensor;  ///< The one among them that is no view.
  std::map<TensorId, TensorId> twins_;
  bool is_recorded_ = false;
};

}  // namespace tensorcheck
