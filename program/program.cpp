#include <fmt/format.h>

#include <utility>

#include "program/schema.hpp"

namespace tensorcheck {

bool has_hint(const Hints& hints, std::string_view key, std::string_view value) {
  const auto found = hints.find(key);
  return found != hints.end() && found->second == value;
}

std::vector<TensorId> Step::outs() const {
  std::vector<TensorId> ids = more_outs;
  if (out != no_tensor) ids.insert(ids.begin(), out);
  return ids;
}

bool Step::defines(TensorId id) const {
  return id != no_tensor && (id == out || std::ranges::count(more_outs, id) > 0);
}

void Step::set_outs(const std::vector<TensorId>& ids) {
  out = ids.empty() ? no_tensor : ids.front();
  more_outs.assign(ids.begin() + (ids.empty() ? 0 : 1), ids.end());
}

std::string_view op_name(const Step& step) {
  if (calls_kernel(step)) return step.function->name;
  const Schema& op = schema_of(inner_op(step));
  return op.written_as ? name_of(*op.written_as) : op.name;
}

Step without_into(Step step) {
  if (!is_into(step) || step.args.empty()) return step;
  step.op = std::exchange(step.inner, Op::copy);
  step.out = step.args.front().tensor;
  step.args.erase(step.args.begin());
  return step;
}

Step into_its_out(Step step) {
  step.inner = std::exchange(step.op, Op::into);
  step.args.insert(step.args.begin(), Arg::of(std::exchange(step.out, no_tensor)));
  return step;
}

std::span<const Arg> index_tensors(const Step& step) {
  const std::size_t count = std::ranges::count(step.at, Subscript::Type::tensor, &Subscript::type);
  return std::span(step.args).last(std::min(count, step.args.size()));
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
  const auto found =
      std::ranges::find_if(steps, [&](const Step& step) { return step.defines(id); });
  return found == steps.end() ? nullptr : &*found;
}

bool Program::uses(OpSet ops) const {
  return std::ranges::any_of(steps, [&](const Step& step) {
    return ops.contains(step.op) || (step.function && step.function->body.uses(ops));
  });
}

Index Program::input_elements() const {
  Index count = 0;
  for (const Input& each : inputs) count += std::ssize(each.data.values);
  return count;
}

Program Program::prefix(std::size_t count) const {
  Program result{.names = names, .inputs = inputs, .is_format_1 = is_format_1};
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

}  // namespace tensorcheck
