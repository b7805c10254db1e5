// The functions of a program: finding them, and putting their steps in the place of a call.
#pragma once

#include <functional>

#include "program/schema.hpp"

namespace tensorcheck {

using FunctionRef = std::shared_ptr<const FunctionDef>;

/// For the tensors of a program that is to be read: a, b, c and so on.
std::string short_name(std::size_t number);

/// A plain function is not a kernel.
inline bool calls_plain_function(const Step& step) {
  return is_call(step) && !step.function->kernel;
}

Step call_of(FunctionRef function, std::vector<Arg> args = {});

/// Those that the program calls, itself or through others, each after all that it calls.
std::vector<FunctionRef> functions_of(const Program& program);

/// Also within the functions that it calls.
bool writes(const Program& program);
inline bool writes(const FunctionDef& function) { return writes(function.body); }

/// Likewise.
bool has_transform(const Program& program);

/// Gives `take` each step of the call's function, with the caller's ids for its arguments and its
/// own for its results. `take` answers with the caller's ids for those. Returns what the call does.
std::vector<TensorId> expand(const Step& call,
                             const std::function<std::vector<TensorId>(Step)>& take);

/// The program with the steps of the chosen functions in the place of their calls. Its tensors keep
/// their ids, but for a result that is another name for an argument or for an earlier result.
Program inlined(Program program, const std::function<bool(const FunctionDef&)>& chosen);

/// As `validate`, and for these functions too, whether or not the program calls them.
void validate(const Program& program, std::span<const FunctionRef> also);

/// `Program::input` for every id at once.
inline std::vector<const Input*> inputs_by_id(const Program& program) {
  std::vector<const Input*> inputs(program.names.size());
  for (const Input& input : program.inputs) inputs[input.id] = &input;
  return inputs;
}

inline bool takes(const Step& step, TensorId id) {
  return id != no_tensor && std::ranges::count(step.args, id, &Arg::tensor) > 0;
}

}  // namespace tensorcheck
