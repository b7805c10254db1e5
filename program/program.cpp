#include "program/program.hpp"

#include <fmt/format.h>

#include "program/error.hpp"
#include "program/limits.hpp"

namespace tensorcheck {

bool has_hint(const Hints& hints, std::string_view key, std::string_view value) {
  const auto found = hints.find(key);
  return found != hints.end() && found->second == value;
}

TensorId Program::new_tensor(std::string name) {
  names.push_back(std::move(name));
  return static_cast<TensorId>(names.size()) - 1;
}

std::string Program::name(TensorId id) const {
  if (!names[id].empty()) return names[id];
  std::string made_up = fmt::format("t{}", id);
  while (std::ranges::find(names, made_up) != names.end()) made_up += '_';
  return made_up;
}

const Input* Program::input(TensorId id) const {
  const auto found = std::ranges::find(inputs, id, &Input::id);
  return found == inputs.end() ? nullptr : &*found;
}

const Step* Program::producer(TensorId id) const {
  const auto found = std::ranges::find(steps, id, &Step::out);
  return id == no_tensor || found == steps.end() ? nullptr : &*found;
}

bool Program::uses(OpSet ops) const {
  return std::ranges::any_of(steps, [&](const Step& step) { return ops.contains(step.op); });
}

Index Program::input_elements() const {
  Index count = 0;
  for (const Input& each : inputs) count += std::ssize(each.data.values);
  return count;
}

Program Program::prefix(std::size_t count) const {
  Program result{.names = names, .inputs = inputs};
  std::vector<bool> used(names.size());
  for (std::size_t i = count; i-- > 0;) {
    if (steps[i].lazy && !used[steps[i].out]) continue;
    for (const Arg& arg : steps[i].args) {
      if (!arg.is_scalar()) used[arg.tensor] = true;
    }
    result.steps.push_back(steps[i]);
  }
  std::ranges::reverse(result.steps);
  return result;
}

namespace {

enum class State : std::uint8_t { undefined, defined, lazy, spent };

void check_arguments(const Step& step) {
  const std::size_t arity = info(step.op).arity;
  const bool seeded = step.op == Op::backward && step.args.size() == 2;
  if (step.args.size() != arity && !seeded) {
    throw InputError(
        fmt::format("takes {} argument{}, not {}", arity, arity == 1 ? "" : "s", step.args.size()));
  }
  for (std::size_t i = 0; i < step.args.size(); ++i) {
    if (step.args[i].is_scalar() && !takes_scalar(step.op, i)) {
      throw InputError(fmt::format("argument {} must be a tensor", i + 1));
    }
  }
  const auto values = std::span(step.args).subspan(step.op == Op::where ? 1 : 0);
  if (std::ranges::all_of(values, &Arg::is_scalar)) {
    throw InputError("needs a tensor among its values, and has only host scalars");
  }
}

void check_keys(const Step& step) {
  if (has_output(step.op) != (step.out != no_tensor)) {
    throw InputError(has_output(step.op) ? "needs an 'out'" : "takes no 'out'");
  }
  if (step.lazy && (!has_output(step.op) || step.op == Op::grad))
    throw InputError("cannot be lazy");
  if (step.op == Op::permute_dims && !step.axes) throw InputError("needs 'axes'");
  Shape known = step.shape;
  if (step.op == Op::reshape && std::ranges::count(known, -1) == 1) std::erase(known, -1);
  check_shape(known);
  if (std::ranges::count(step.at, Subscript::Type::ellipsis, &Subscript::type) > 1) {
    throw InputError("an index takes one '...' at most");
  }
  if (std::ranges::any_of(step.at, [](const Subscript& each) { return each.step == 0; })) {
    throw InputError("a slice's step cannot be 0");
  }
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
    const bool writes = family_of(step.op) == Family::write;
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
