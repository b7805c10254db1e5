// Whether a program is well formed.

#include <fmt/format.h>

#include <tensorcheck/error.hpp>
#include <tensorcheck/limits.hpp>

#include "program/functions.hpp"

namespace tensorcheck {
namespace {

enum class State : std::uint8_t { undefined, defined, lazy, spent };

std::string counted(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

void check_count(const Schema& op, std::size_t given) {
  const Operand::Count last = op.operands.back().count;
  const bool unbounded = last == Operand::Count::list || last == Operand::Count::any;
  const std::size_t least = std::ranges::count_if(op.operands, &Operand::is_needed);
  if (given >= least && (given <= op.operands.size() || unbounded)) return;
  throw InputError(fmt::format("takes {}{}, not {}", counted(least, "argument"),
                               unbounded ? " or more" : "", given));
}

void check_call(const Step& step) {
  if (!step.function) throw InputError("needs a 'function'");
  const FunctionDef& function = *step.function;
  if (is_transform(step) && function.returns.size() != 1) {
    throw InputError(fmt::format("'{}' must return one tensor, and returns {}", function.name,
                                 function.returns.size()));
  }
  if (is_derivative(step.op)) {
    if (step.args.size() == function.params.size() + 1) return;
    throw InputError(fmt::format("takes the {} of '{}' and then a {}, and has {} in all",
                                 counted(function.params.size(), "argument"), function.name,
                                 schema_of(step.op).operands.back().name, step.args.size()));
  }
  if (step.args.size() != function.params.size()) {
    throw InputError(fmt::format("'{}' takes {}, not {}", function.name,
                                 counted(function.params.size(), "argument"), step.args.size()));
  }
  if (const std::size_t outs = step.outs().size(); outs > 0 && outs != function.returns.size()) {
    throw InputError(fmt::format("'{}' returns {}, and 'out' names {}", function.name,
                                 counted(function.returns.size(), "tensor"), outs));
  }
}

void check_arguments(const Step& step) {
  const Schema& op = schema_of(step.op);
  if (is_call(step) || is_transform(step)) check_call(step);
  if (std::ssize(step.args) > limits::arguments) {
    throw InputError(
        fmt::format("{} arguments are past the limit of {}", step.args.size(), limits::arguments));
  }
  check_count(op, step.args.size());
  bool has_tensor = false;
  for (std::size_t i = 0; i < step.args.size(); ++i) {
    if (step.args[i].is_scalar() && !op.operand(i).may_be_scalar)
      throw InputError(fmt::format("argument {} must be a tensor", i + 1));
    has_tensor = has_tensor || (!step.args[i].is_scalar() && is_value(step, i));
  }
  if (!has_tensor) throw InputError("needs a tensor among its values, and has only host scalars");
}

void check_transform(const Step& step) {
  if (const Index last = std::ssize(step.args) - 2; is_derivative(step.op)) {
    if (step.wrt >= 0 && step.wrt <= last) return;
    throw InputError(fmt::format("'wrt' takes a position from 0 to {}, not {}", last, step.wrt));
  }
  if (step.in_axes.size() != step.args.size()) {
    throw InputError(fmt::format("'in_axes' needs an axis or null for each of {} arguments, not {}",
                                 step.args.size(), step.in_axes.size()));
  }
  if (std::ranges::none_of(step.in_axes, &std::optional<Index>::has_value))
    throw InputError("'in_axes' must map at least one argument");
}

void check_keys(const Step& step) {
  const Schema& op = schema_of(step.op);
  if (!is_call(step) && (op.has_result() != (step.out != no_tensor)))
    throw InputError(op.has_result() ? "needs an 'out'" : "takes no 'out'");
  if (!is_call(step) && op.has_result() && 1 + step.more_outs.size() != op.results) {
    throw InputError(fmt::format("takes {} as its 'out'",
                                 op.results == 1 ? "one name" : counted(op.results, "name")));
  }
  if (step.lazy && (step.outs().size() != 1 || is_autograd(step) || is_transform(step)))
    throw InputError("cannot be lazy");
  for (const Attribute& attribute : op.attributes) attribute.check(step);
  if (is_transform(step)) check_transform(step);
}

void check_step(const Step& step) {
  if (is_into(step)) {
    if (!takes_into(step.inner)) throw InputError("takes no 'into'");
    if (step.out != no_tensor) throw InputError("takes 'out' or 'into', and not both");
    check_step(without_into(step));
  }
  check_arguments(step);
  check_keys(step);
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
    if (is_write(step) && state(step.args[0].tensor) == State::lazy) {
      fail(step.args[0].tensor, "is lazy, so it cannot be written to");
    }
    for (const Arg& arg : step.args) {
      if (arg.is_scalar()) continue;
      if (is_into(step) && state(arg.tensor) == State::lazy)
        fail(arg.tensor, "is lazy, so a step with 'into' cannot use it");
      if (is_transform(step) && state(arg.tensor) == State::lazy)
        fail(arg.tensor, "is lazy, so it cannot be passed to a transform");
      use(arg.tensor);
    }
    if (is_write(step) || (step.function && writes(*step.function)))
      expect_no_lazy("is lazy, so it must be used before this write");
    for (const TensorId id : step.outs()) define(id, step.lazy);
  }

  void give_back(TensorId id) {
    if (state(id) != State::defined) fail(id, "is lazy, so it cannot be returned");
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

/// Each backward call goes through all that its output came from, which is quadratic by nature.
void check_derivative_steps(const Program& program) {
  if (std::ssize(program.steps) * std::ssize(program.steps) <= limits::derivative_steps) return;
  std::vector<const Step*> producers(program.names.size());
  std::vector<const Step*> reached_by(program.names.size());
  Index count = 0;
  for (const Step& step : program.steps) {
    for (const TensorId id : step.op == Op::grad ? std::vector<TensorId>() : step.outs())
      producers[id] = &step;
    if (step.op != Op::backward) continue;
    for (std::vector waiting{step.args[0].tensor}; !waiting.empty();) {
      const TensorId id = waiting.back();
      waiting.pop_back();
      if (id == no_tensor || producers[id] == nullptr ||
          std::exchange(reached_by[id], &step) == &step)
        continue;
      for (const Arg& arg : producers[id]->args) waiting.push_back(arg.tensor);
      if (++count <= limits::derivative_steps) continue;
      throw InputError(
          fmt::format("the steps that the backward calls pass through are past the limit of {}",
                      limits::derivative_steps));
    }
  }
}

/// Calls `check`, and puts the place before the message of an InputError from it.
template <class Place, class Check>
void located(Place place, Check check) {
  try {
    check();
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", place(), error.what()));
  }
}

/// Each function is checked and measured once, so calls that multiply cost nothing before they are
/// refused.
class Validator {
 public:
  void check(const Program& program) {
    Definitions definitions(program);
    for (const Input& input : program.inputs) {
      definitions.define(input.id, false);
      located([&] { return "inputs." + program.name(input.id); }, [&] { check_input(input); });
    }
    check_steps(program, definitions, "");
    definitions.expect_no_lazy("is lazy, so a later step must use it");
    check_derivative_steps(program);
  }

  struct Size {
    Index steps = 0;  ///< With those of its calls.
    Index depth = 0;  ///< Of its calls.
    Index order = 0;  ///< Of its derivatives.
  };

  Size check(const FunctionDef& function) {
    const std::string place = "functions." + function.name;
    if (const auto seen = seen_.find(function.name); seen != seen_.end()) {
      if (seen->second.first != &function)
        throw InputError(place + ": two functions have this name");
      return seen->second.second;
    }
    Definitions definitions(function.body);
    located([&] { return place + ".params"; },
            [&] {
              if (function.params.empty()) throw InputError("a function needs a parameter");
              if (!function.body.inputs.empty())
                throw InputError("a function sees only its parameters");
              for (const TensorId id : function.params) definitions.define(id, false);
            });
    const Size size = check_steps(function.body, definitions, place + ".");
    located([&] { return place + ".returns"; },
            [&] {
              for (const TensorId id : function.returns) definitions.give_back(id);
              definitions.expect_no_lazy("is lazy, so a later step must use it");
            });
    seen_[function.name] = {&function, size};
    return size;
  }

 private:
  Size check_steps(const Program& program, Definitions& definitions, const std::string& owner) {
    Size size;
    for (std::size_t i = 0; i < program.steps.size(); ++i) {
      const Step& step = program.steps[i];
      const Size called = step.function ? check(*step.function) : Size{0, -1};
      size = {size.steps + 1 + called.steps, std::max(size.depth, 1 + called.depth),
              std::max(size.order, called.order + (is_derivative(step.op) ? 1 : 0))};
      located(
          [&] {
            return fmt::format("{}steps[{}] ({})", owner, i,
                               is_call(step) ? "call" : op_name(step));
          },
          [&] {
            if (size.steps > limits::steps) {
              throw InputError(
                  fmt::format("the steps, with those that calls take, are past the limit of {}",
                              limits::steps));
            }
            limits::check_call_depth(size.depth);
            if (size.order > limits::derivative_order) {
              throw InputError(fmt::format("vjp and jvp are nested past the limit of {}",
                                           limits::derivative_order));
            }
            check_step(step);
            definitions.follow(step);
          });
    }
    return size;
  }

  std::map<std::string, std::pair<const FunctionDef*, Size>> seen_;
};

}  // namespace

void validate(const Program& program, std::span<const FunctionRef> also) {
  Validator validator;
  validator.check(program);
  for (const FunctionRef& function : also) validator.check(*function);
}

void validate(const Program& program) { validate(program, {}); }

}  // namespace tensorcheck
