#pragma once

#include <tensorcheck/program.hpp>

namespace tensorcheck {

class Engine;

/// Writes down, as a program, the inputs and steps that an engine is given.
class Recorder {
 public:
  enum class Gradients : std::uint8_t {
    as_given,
    composed,  ///< As the forward steps that compute them, for a backend without autograd.
  };

  /// It throws Unsupported at the first step whose op is among those `lacking`.
  explicit Recorder(Gradients gradients = Gradients::as_given, OpSet lacking = {})
      : gradients_(gradients), lacking_(lacking) {}

  [[nodiscard]] bool composes() const { return gradients_ == Gradients::composed; }

  void note(Input input);
  /// The step has its results' ids.
  void note(const Engine& engine, Step step);

  Program program;

 private:
  Gradients gradients_;
  OpSet lacking_;
};

}  // namespace tensorcheck
