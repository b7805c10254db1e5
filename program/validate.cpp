// Whether a program is well formed.

#include <fmt/format.h>

#include <tensorcheck/limits.hpp>

#include "program/attributes.hpp"

namespace tensorcheck {
namespace {

enum class State : std::uint8_t { undefined, defined, lazy, spent };

void check_count(const Schema& op, std::size_t given) {
  const Operand::Count last = op.operands.back().count;
  const std::size_t least = op.operands.size() - (last == Operand::Count::optional ? 1 : 0);
  if (given >= least && (given <= op.operands.size() || last == Operand::Count::list)) return;
  throw InputError(fmt::format("takes {} argument{}{}, not {}", least, least == 1 ? "" : "s",
                               last == Operand::Count::list ? " or more" : "", given));
}

void check_arguments(const Step& step) {
  const Schema& op = schema_of(step.op);
  check_count(op, step.args.size());
  for (std::size_t i = 0; i < step.args.size(); ++i) {
    if (step.args[i].is_scalar() && !op.operand(i).may_be_scalar)
      throw InputError(fmt::format("argument {} must be a tensor", i + 1));
  }
  if (std::ranges::all_of(values_of(step), &Arg::is_scalar))
    throw InputError("needs a tensor among its values, and has only host scalars");
}

void check_keys(const Step& step) {
  const Schema& op = schema_of(step.op);
  if (op.has_result != (step.out != no_tensor))
    throw InputError(op.has_result ? "needs an 'out'" : "takes no 'out'");
  if (step.lazy && (!op.has_result || is_autograd(step))) throw InputError("cannot be lazy");
  for (const Attribute attribute : op.attributes) form_of(attribute).check(step);
}

class Definitions {
 public:
  explicit Definitions(const Program& program) : program_(program), states_(program.names.size()) {}

  void define(TensorId id, bool lazy) {
    if (state(id) != State::undefined) fail(id, "is defined twice");
    state(id) = lazy ? State::lazy : State::defined;
  }

  void use(TensorId id) {
    if (state(id) == State::undefined) fail(id, "is used before it is defined");
    if (state(id) == State::spent) fail(id, "is lazy, so it must be used only once");
    if (state(id) == State::lazy) state(id) = State::spent;
  }

  void follow(const Step& step) {
    const bool writes = is_write(step);
    if (writes && state(step.args[0].tensor) == State::lazy) {
      fail(step.args[0].tensor, "is lazy, so it cannot be written to");
    }
    for (const Arg& arg : step.args) {
      if (!arg.is_scalar()) use(arg.tensor);
    }
    if (writes) expect_no_lazy("is lazy, so it must be used before this write");
    if (step.out != no_tensor) define(step.out, step.lazy);
  }

  void expect_no_lazy(std::string_view complaint) const {
    const auto pending = std::ranges::find(states_, State::lazy);
    if (pending != states_.end()) fail(static_cast<TensorId>(pending - states_.begin()), complaint);
  }

 private:
  State& state(TensorId id) {
    if (id < 0 || id >= std::ssize(states_)) throw InputError("names no tensor of the program");
    return states_[id];
  }
  [[noreturn]] void fail(TensorId id, std::string_view complaint) const {
    throw InputError(fmt::format("'{}' {}", program_.name(id), complaint));
  }

  const Program& program_;
  std::vector<State> states_;
};

void check_input(const Input& input) {
  check_shape(input.data.shape);
  if (std::ssize(input.data.values) != element_count(input.data.shape)) {
    throw InputError("its values do not fill its shape");
  }
  if (input.requires_grad && !is_float(input.data.dtype)) {
    throw InputError("only a float tensor can require a gradient");
  }
}

}  // namespace

void validate(const Program& program) {
  if (std::ssize(program.steps) > limits::steps) {
    throw InputError(
        fmt::format("{} steps are past the limit of {}", program.steps.size(), limits::steps));
  }
  Definitions definitions(program);
  for (const Input& input : program.inputs) {
    definitions.define(input.id, false);
    try {
      check_input(input);
    } catch (const InputError& error) {
      throw InputError(fmt::format("inputs.{}: {}", program.name(input.id), error.what()));
    }
  }
  for (std::size_t i = 0; i < program.steps.size(); ++i) {
    const Step& step = program.steps[i];
    try {
      check_arguments(step);
      check_keys(step);
      definitions.follow(step);
    } catch (const InputError& error) {
      throw InputError(fmt::format("steps[{}] ({}): {}", i, name_of(step.op), error.what()));
    }
  }
  definitions.expect_no_lazy("is lazy, so a later step must use it");
}

}  // namespace tensorcheck
