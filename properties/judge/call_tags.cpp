#include "properties/judge/call_tags.hpp"

#include <set>

#include "program/history.hpp"

namespace tensorcheck {
namespace {

const Storage* storage_of(TensorId id, const Tensors& tensors) {
  return id == no_tensor || id >= std::ssize(tensors) ? nullptr : tensors[id].storage.get();
}

bool is_written_after(const Program& program, const Step& call, const Tensors& tensors) {
  std::set<const Storage*> passed;
  for (const Arg& arg : call.args) passed.insert(storage_of(arg.tensor, tensors));
  for (const TensorId id : call.outs()) passed.insert(storage_of(id, tensors));
  const auto place = std::ranges::find(program.steps, &call, [](const Step& s) { return &s; });
  return std::any_of(place, program.steps.end(), [&](const Step& later) {
    return is_write(later) && passed.contains(storage_of(later.args[0].tensor, tensors));
  });
}

}  // namespace

bool writes_to(const FunctionDef& function, bool own, OpSet copying) {
  return std::ranges::any_of(function.body.steps, [&](const Step& step) {
    if (!is_write(step)) return step.function && writes(*step.function);
    const TensorId base = base_of(function.body, step.args[0].tensor, copying);
    return (std::ranges::count(function.params, base) == 0) == own;
  });
}

TagSet tags_of_call(const Program& program, const Step& call, const Tensors& tensors) {
  std::set<const Storage*> storages;
  for (const Arg& arg : call.args) storages.insert(storage_of(arg.tensor, tensors));
  TagSet tags;
  tags.insert_if(has_hint(call.hints, "shapes", "dynamic"), Tag::dynamic_shapes);
  tags.insert_if(std::ranges::count(program.steps, call.function, &Step::function) > 1,
                 Tag::called_again);
  tags.insert_if(storages.size() < call.args.size(), Tag::shared_arguments);
  tags.insert_if(writes_to(*call.function, false), Tag::written_argument);
  tags.insert_if(is_written_after(program, call, tensors), Tag::written_after);
  return tags;
}

}  // namespace tensorcheck
