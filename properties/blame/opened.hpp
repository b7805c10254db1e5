// A transform step taken apart, so that its function and its levels can be changed.
#pragma once

#include "properties/generate/nest.hpp"
#include "properties/judge/trial.hpp"

namespace tensorcheck {

class OpenedTransform {
 public:
  /// The program does not refuse before the step. The nest has the values of one of the examples.
  OpenedTransform(const Program& program, std::size_t position, const Conventions& conventions,
                  Index example = 0);

  Nest nest;
  bool is_differentiated;  ///< A backward call goes through the step.

  /// Of the vmap with the most; 1 if there is none.
  [[nodiscard]] Index examples() const;

  /// The program that ends in the changed nest. It keeps each argument that still fits, and makes
  /// up the others. Throws Unspecified.
  [[nodiscard]] Program closed(const Nest& changed) const;

  /// The function's steps by themselves, and under each derivative's place, a backward call.
  [[nodiscard]] std::vector<Program> plain_programs() const;

  /// With one level fewer, in each way, if there are several.
  [[nodiscard]] std::vector<Program> peeled_programs() const;

  /// With no step inside: each returns a parameter, or what a derivative is taken by.
  [[nodiscard]] std::vector<Nest> identities() const;

 private:
  void descend(const Step& step, std::vector<TensorId> passed);
  void take_example(Index example);
  [[nodiscard]] TensorId argument_for(const NestOperand& operand, const Input* example,
                                      Program& program) const;

  const Conventions* conventions_;
  Program before_;
  Tensors tensors_;                     ///< Of `before_`.
  std::map<TensorId, TensorId> given_;  ///< By an id of the nest, the argument.
  std::map<TensorId, Array> values_;    ///< Likewise, its values in the example.
};

/// Calls `work`, which proposes a program, unless that turns out to have no meaning.
template <class Work>
void if_meaningful(Work work) {
  try {
    work();
  } catch (const Unspecified&) {  // NOLINT(bugprone-empty-catch): there are other proposals.
  }
}

}  // namespace tensorcheck
