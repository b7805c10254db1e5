#include "program/functions.hpp"

#include <fmt/format.h>

#include <set>
#include <utility>

namespace tensorcheck {
namespace {

void collect_functions(const Program& program, std::vector<FunctionRef>& found) {
  for (const Step& step : program.steps) {
    if (!step.function || std::ranges::count(found, step.function) > 0) continue;
    collect_functions(step.function->body, found);
    found.push_back(step.function);
  }
}

class Inliner {
 public:
  using Rewritten = std::map<FunctionRef, FunctionRef>;

  Inliner(Program program, std::function<bool(const FunctionDef&)> chosen, Rewritten& rewritten)
      : result_(std::move(program)),
        chosen_(std::move(chosen)),
        rewritten_(&rewritten),
        taken_(result_.names.begin(), result_.names.end()) {}

  Program run() {
    for (Step& step : std::exchange(result_.steps, {})) add(std::move(step));
    return std::move(result_);
  }

 private:
  void add(Step step) {
    for (Arg& arg : step.args) arg.tensor = resolved(arg.tensor);
    if (is_call(step) && chosen_(*step.function)) {
      add_body(step);
      return;
    }
    if (step.function) step.function = rewritten(step.function);
    result_.steps.push_back(std::move(step));
  }

  /// A function that stays has the chosen calls inlined too. Those that shared it still do.
  FunctionRef rewritten(const FunctionRef& function) {
    if (function->kernel || functions_of(function->body).empty()) return function;
    FunctionRef& known = (*rewritten_)[function];
    if (known) return known;
    FunctionDef own = *function;
    Inliner inner(std::move(own.body), chosen_, *rewritten_);
    own.body = inner.run();
    for (TensorId& id : own.returns) id = inner.resolved(id);
    return known = std::make_shared<const FunctionDef>(std::move(own));
  }

  void add_body(const Step& call) {
    // The function may use a lazy argument twice, or not at all.
    for (Step& earlier : result_.steps) earlier.lazy = earlier.lazy && !takes(call, earlier.out);
    const std::vector<TensorId> outs = call.outs();
    const std::vector<TensorId> returned = expand(call, [&](Step step) {
      std::vector<TensorId> ids = step.outs();
      for (TensorId& id : ids) id = id_for(id, *call.function, outs);
      step.set_outs(ids);
      add(std::move(step));
      return ids;
    });
    for (std::size_t i = 0; i < outs.size(); ++i) {
      if (returned[i] != outs[i]) aliases_[outs[i]] = resolved(returned[i]);
    }
  }

  /// The caller's id for a tensor that the function returns, and otherwise a new one.
  TensorId id_for(TensorId own, const FunctionDef& function, const std::vector<TensorId>& outs) {
    const auto place = std::ranges::find(function.returns, own) - function.returns.begin();
    if (place < std::ssize(outs)) return outs[place];
    const std::string stem = fmt::format("{:.32}_{}", function.name, function.body.name(own));
    std::string name = stem;
    while (!taken_.insert(name).second) name = fmt::format("{}_{}", stem, ++repeats_[stem] + 1);
    return result_.new_tensor(name);
  }

  [[nodiscard]] TensorId resolved(TensorId id) const {
    const auto alias = aliases_.find(id);
    return alias == aliases_.end() ? id : alias->second;
  }

  Program result_;
  std::function<bool(const FunctionDef&)> chosen_;
  Rewritten* rewritten_;
  std::set<std::string> taken_;
  std::map<std::string, Index> repeats_;
  std::map<TensorId, TensorId> aliases_;
};

}  // namespace

std::string short_name(std::size_t number) {
  return number < 26 ? std::string(1, static_cast<char>('a' + number))
                     : "t" + std::to_string(number);
}

Step call_of(FunctionRef function, std::vector<Arg> args) {
  static const Op call = Op::call;
  return {.op = call, .args = std::move(args), .function = std::move(function)};
}

std::vector<FunctionRef> functions_of(const Program& program) {
  std::vector<FunctionRef> found;
  collect_functions(program, found);
  return found;
}

bool writes(const Program& program) {
  return std::ranges::any_of(program.steps, [](const Step& step) {
    return is_write(step) || (step.function && writes(*step.function));
  });
}

bool has_transform(const Program& program) {
  return std::ranges::any_of(program.steps, [](const Step& step) {
    return step.function && (is_transform(step) || has_transform(step.function->body));
  });
}

std::vector<TensorId> expand(const Step& call,
                             const std::function<std::vector<TensorId>(Step)>& take) {
  const FunctionDef& function = *call.function;
  std::vector<TensorId> in_caller(function.body.names.size(), no_tensor);
  for (std::size_t i = 0; i < function.params.size(); ++i)
    in_caller[function.params[i]] = call.args[i].tensor;
  for (Step step : function.body.steps) {
    for (Arg& arg : step.args) arg.tensor = arg.is_scalar() ? no_tensor : in_caller[arg.tensor];
    const std::vector<TensorId> own = step.outs();
    const std::vector<TensorId> given = take(std::move(step));
    for (std::size_t i = 0; i < own.size(); ++i) in_caller[own[i]] = given[i];
  }
  std::vector<TensorId> returned = function.returns;
  for (TensorId& id : returned) id = in_caller[id];
  return returned;
}

Program inlined(Program program, const std::function<bool(const FunctionDef&)>& chosen) {
  if (functions_of(program).empty()) return program;
  Inliner::Rewritten rewritten;
  return Inliner(std::move(program), chosen, rewritten).run();
}

}  // namespace tensorcheck
