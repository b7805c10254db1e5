#include "properties/generate/outline.hpp"

namespace tensorcheck {
namespace {

bool is_used_by(std::span<const Step> steps, TensorId id) {
  return std::ranges::any_of(steps, [&](const Step& step) { return takes(step, id); });
}

std::string free_function_name(const Program& program) {
  const std::vector<FunctionRef> functions = functions_of(program);
  for (std::size_t number = 5;; ++number) {  // From f on.
    std::string name = short_name(number);
    if (std::ranges::count(functions, name, &FunctionDef::name) == 0) return name;
  }
}

}  // namespace

void outline(Program& program, std::size_t first, std::size_t last,
             const std::function<bool(TensorId)>& is_shown) {
  const std::span<const Step> inside = std::span(program.steps).subspan(first, last - first);
  const std::span<const Step> after = std::span(program.steps).subspan(last);
  FunctionDef function{.name = free_function_name(program)};
  std::vector<Arg> args;
  std::vector<TensorId> outs;
  std::map<TensorId, TensorId> own;
  const auto define = [&](TensorId id) {
    return own[id] = function.body.new_tensor("x" + std::to_string(function.body.names.size()));
  };
  for (Step step : inside) {
    for (Arg& arg : step.args) {
      if (arg.is_scalar()) continue;
      if (!own.contains(arg.tensor))
        function.params.push_back(define(args.emplace_back(arg).tensor));
      arg.tensor = own[arg.tensor];
    }
    std::vector<TensorId> ids = step.outs();
    for (TensorId& id : ids) {
      const bool returned = is_shown(id) || is_used_by(after, id) || !is_used_by(inside, id);
      if (returned) outs.push_back(id);
      id = define(id);
      if (returned) function.returns.push_back(id);
      step.lazy = step.lazy && !returned;
    }
    step.set_outs(ids);
    function.body.steps.push_back(std::move(step));
  }
  Step call = call_of(std::make_shared<const FunctionDef>(std::move(function)), std::move(args));
  call.set_outs(outs);
  program.steps[first] = std::move(call);
  program.steps.erase(program.steps.begin() + static_cast<Index>(first) + 1,
                      program.steps.begin() + static_cast<Index>(last));
}

}  // namespace tensorcheck
