// The steps that a gradient can flow through, and the backward pass over them. Rule G1.
//
// The backward pass is made of forward steps, which an outer tape records in turn. Higher
// derivatives need nothing more.
#pragma once

#include <map>

#include "reference/autograd/gradients.hpp"

namespace tensorcheck {

class GradientTape {
 public:
  /// By tensor, the shares of its gradient.
  using Contributions = std::map<TensorId, std::vector<Share>>;

  explicit GradientTape(Engine& engine, GradientTape* outer = nullptr)
      : engine_(&engine), outer_(outer) {}

  /// It notes the body of an op, of which only the first formula is differentiated.
  bool is_of_a_body = false;

  void track(TensorId id);
  [[nodiscard]] bool tracks(TensorId id) const {
    return id >= 0 && id < std::ssize(tracked_) && tracked_[id];
  }

  // These five hold for the outer tapes too.
  [[nodiscard]] bool reaches(TensorId id) const;
  /// Remembers the step if a gradient can flow through it.
  void note(const Step& step, TensorId out, std::size_t result = 0);
  /// `out` is another name for `x`.
  void note_alias(TensorId x, TensorId out) { note({.op = Op::copy, .args = {Arg::of(x)}}, out); }
  /// `out` is any of the alternatives, as from `hull_of`.
  void note_any_of(std::span<const Value> alternatives, const Periods& made, TensorId out);
  /// Each key's history, and its place in later steps, pass to its value.
  void rename(const std::map<TensorId, TensorId>& names);

  /// What reaches the tracked tensors that no step here has made.
  [[nodiscard]] Contributions pull_back(const Value& output, const Value& upstream);

  /// How often the backward pass has met a tensor that was written to after its use. Rule G4.
  Index passed_writes = 0;
  Index passed_transformed = 0;  ///< Likewise, a step inside a transform.

 private:
  struct Use {
    Step step;
    std::size_t time;
    Periods made;  ///< If there are any, the step's arguments are alternatives.
    Liberties liberties;
    std::size_t result;  ///< Which of the step's results its `out` is.
  };

  void add(const Step& step, TensorId out, const Periods& made, std::size_t result);
  [[nodiscard]] std::vector<Value> operands_in(DType dtype, const Step& step) const;
  [[nodiscard]] bool may_be_dropped(const Use& use) const;
  [[nodiscard]] bool was_overwritten(const Step& step) const;
  [[nodiscard]] Value result_anew(const Use& use) const;
  void propagate(const Use& use, const std::vector<Share>& shares, Contributions& pending);
  void propagate_any_of(const Use& use, const Value& gradient, Contributions& pending);
  void go_back(const Periods& periods, Contributions& pending);

  Engine* engine_;
  GradientTape* outer_;
  std::vector<bool> tracked_;
  std::vector<Use> uses_;
};

}  // namespace tensorcheck
