#include <tensorcheck/engine.hpp>
#include <tensorcheck/error.hpp>

namespace tensorcheck {

void Recorder::note(Input input) {
  program.names.resize(std::max<std::size_t>(program.names.size(), input.id + 1));
  input.requires_grad = input.requires_grad && !composes();
  program.inputs.push_back(std::move(input));
}

void Recorder::note(const Engine& engine, Step step) {
  if (lacking_.contains(step.op)) throw Unsupported("it has no " + std::string(name_of(step.op)));
  if (step.out != no_tensor) program.names.resize(engine.tensors().size());
  // A lazy result is used once, and a composed gradient would use it again.
  step.lazy = step.lazy && !(composes() && engine.requires_grad(step.out));
  program.steps.push_back(std::move(step));
}

}  // namespace tensorcheck
