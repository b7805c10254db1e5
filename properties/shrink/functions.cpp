// Shrinking inside functions. A kernel's formula is its meaning, and is left alone.

#include "program/steps.hpp"
#include "properties/generate/outline.hpp"
#include "properties/judge/trial.hpp"
#include "properties/shrink/passes.hpp"

namespace tensorcheck {
namespace {

/// A hint on a step of an opened call. Its value tells that call from the others.
const std::string call_mark = "inside the call";

std::string mark_of(const Step& step) {
  const auto mark = step.hints.find(call_mark);
  return mark == step.hints.end() ? "" : mark->second;
}

/// Every call of `old`, however deep, comes to call `replacement`.
void replace_function(Program& program, const FunctionRef& old, FunctionRef replacement) {
  std::map<FunctionRef, FunctionRef> replaced{{old, std::move(replacement)}};
  const auto follow = [&](Program& caller) {
    bool changed = false;
    for (Step& step : caller.steps) {
      const auto found = replaced.find(step.function);
      if (found == replaced.end()) continue;
      step.function = found->second;
      changed = true;
    }
    return changed;
  };
  for (const FunctionRef& function : functions_of(program)) {
    FunctionDef copy = *function;
    if (follow(copy.body))
      replaced[function] = std::make_shared<const FunctionDef>(std::move(copy));
  }
  follow(program);
}

/// Without the step, and with its argument in the place of its result.
FunctionDef bypassed(FunctionDef function, std::size_t position, const Arg& arg) {
  std::vector<Step>& steps = function.body.steps;
  const std::vector<TensorId> outs = steps[position].outs();
  steps.erase(steps.begin() + static_cast<Index>(position));
  for (const TensorId out : outs) {
    redirect(function.body, out, arg);
    std::ranges::replace(function.returns, out, arg.tensor);
  }
  return function;
}

}  // namespace

void unwrap_calls(Proposals& p) {
  for (const FunctionRef& function : functions_of(p.program)) {
    if (!function->kernel && has_call(p.program))
      p.variations.push_back(
          inlined(p.program, [&](const FunctionDef& each) { return &each == function.get(); }));
  }
}

// A fault may need one function to be called twice, which opening the calls would undo.
void shorten_functions(Proposals& p) {
  constexpr std::size_t most_steps = 40;
  for (const FunctionRef& function : functions_of(p.program)) {
    const std::vector<Step>& steps = function->body.steps;
    for (std::size_t i = 0; i < std::min(steps.size(), most_steps) && !function->kernel; ++i) {
      for (const Arg& arg : steps[i].args) {
        if (arg.is_scalar()) continue;
        p.vary([&](Program& v) {
          replace_function(v, function,
                           std::make_shared<const FunctionDef>(bypassed(*function, i, arg)));
        });
      }
    }
  }
}

Program opened(const Program& program) {
  Program marked = program;
  std::vector<const FunctionDef*> chosen;
  for (Step& call : marked.steps) {
    if (!calls_plain_function(call)) continue;
    FunctionDef own = *call.function;
    for (Step& step : own.body.steps) step.hints[call_mark] = std::to_string(chosen.size());
    call.function = std::make_shared<const FunctionDef>(std::move(own));
    chosen.push_back(call.function.get());
  }
  return inlined(marked,
                 [&](const FunctionDef& each) { return std::ranges::count(chosen, &each) > 0; });
}

Program closed(Program program, TensorId shown) {
  for (std::size_t first = 0; first < program.steps.size(); ++first) {
    const std::string mark = mark_of(program.steps[first]);
    if (mark.empty()) continue;
    std::size_t last = first;
    while (last < program.steps.size() && mark_of(program.steps[last]) == mark)
      program.steps[last++].hints.erase(call_mark);
    outline(program, first, last, [&](TensorId id) { return id < shown; });
  }
  return program;
}

}  // namespace tensorcheck
