#include "reference/autograd/writes.hpp"

#include <numeric>

#include "reference/engine/scope.hpp"
#include "reference/ops/places.hpp"

namespace tensorcheck {
namespace {

Value flattened(const Value& x) { return reshape(x, {x.tensor().size()}); }

Value taken_at(const Value& vector, const Places& places) {
  const Array indices = Array::from(DType::int64, places.shape, places.positions);
  return call(Op::take, {vector, vector.engine->input(indices)});
}

Places places_written(Engine& engine, const Step& write) {
  std::vector<Tensor> operands;
  operands.reserve(write.args.size());
  for (const Arg& arg : write.args)
    operands.push_back(arg.is_scalar() ? Tensor() : engine.tensor(arg.tensor));
  if (!has_key(write)) return places_of(operands[0]);
  std::vector<Tensor*> pointers(operands.size());
  std::ranges::transform(operands, pointers.begin(), [](Tensor& each) { return &each; });
  return keyed_places({&engine, &write, pointers, engine.arithmetic(operands[0].dtype)});
}

}  // namespace

Overwriting::Overwriting(Engine& engine, const Step& write, bool is_to_leaf)
    : engine_(&engine), write_(&write) {
  const Tensor& destination = engine.tensor(write.args[0].tensor);
  const auto has_history = [&](TensorId id) { return is_differentiated({engine, id}); };
  const bool is_involved = std::ranges::any_of(write.args, has_history, &Arg::tensor);
  if (!is_involved && !destination.storage->is_on_a_tape) return;
  for (TensorId id = 0; const Tensor& each : engine.tensors()) {
    if (each.storage == destination.storage) sharers_.push_back(id);
    if (each.storage == destination.storage && !each.is_view) base_ = id;
    ++id;
  }
  const bool touches_history = is_involved || std::ranges::any_of(sharers_, has_history);
  if (touches_history && is_into(write))
    throw Unspecified("a step with 'into' involves a tensor with a gradient");
  is_recorded_ = touches_history && !is_to_leaf;
  if (is_recorded_ && destination.is_detached)
    throw Unspecified("a write through detach involves a tensor with a gradient");
  // Such a view would get a new history, even from a write to none of its elements.
  if (is_recorded_ && (base_ == no_tensor || !destination.storage->maybe_shared.empty()))
    throw Unspecified("a recorded write goes into what may be a view or a copy, or have one");
  if (is_recorded_ && engine.composes())
    throw Unspecified("a gradient is composed through a write");
  past_ = std::make_shared<Storage>(*destination.storage);
  past_->is_past = true;
}

Value Overwriting::as_it_was(const Arg& arg) const {
  Value value;
  value.arg = arg;
  if (arg.is_scalar()) return value;
  return {*engine_, twins_.contains(arg.tensor) ? twins_.at(arg.tensor) : arg.tensor};
}

/// The old elements and then the written ones, of which each place takes its own.
Value Overwriting::storage_after_write() const {
  const Value before = flattened(call(Op::copy, {as_it_was(Arg::of(base_))}));
  const Places places = places_written(*engine_, *write_);
  Value values = as_it_was(write_->args[1]);
  if (const auto op = schema_of(write_->op).combines)
    values = call(*op, {taken_at(before, places), values});
  if (values.arg.is_scalar()) values = engine_->filled(before.dtype(), {}, 0) + values;
  values = flattened(astype(broadcast_to(values, places.shape), before.dtype()));

  Places sources{before.shape(), std::vector<Index>(before.tensor().size())};
  std::iota(sources.positions.begin(), sources.positions.end(), 0);
  for (Index next = before.tensor().size(); const Index position : places.positions)
    sources.positions[position] = next++;
  return taken_at(call(Op::concat, {before, values}), sources);
}

void Overwriting::take_history(TensorId id, const Value& storage) const {
  const Value same = taken_at(storage, places_of(engine_->tensor(id)));
  // The step that made the view had an operand that has been written to.
  same.tensor().storage->is_past = engine_->tensor(id).is_view;
  Scope::mode_of(*engine_).tape->note_alias(same.arg.tensor, id);
}

std::map<TensorId, TensorId> Overwriting::finish(TensorId leaf) {
  if (!past_) return {};
  const std::shared_ptr<Storage> storage = engine_->tensor(write_->args[0].tensor).storage;
  if (storage != engine_->tensor(sharers_.front()).storage || storage->writes == past_->writes ||
      storage->elements.size() != past_->elements.size())
    throw Unspecified("a write resizes a tensor that a gradient needs");
  GradientTape* tape = Scope::mode_of(*engine_).tape;
  const Scope unseen(*engine_, {.within = {Within::formula}, .tape = tape}, Scope::Tensors::kept);
  for (const TensorId id : sharers_) {
    Tensor twin = engine_->tensor(id);
    twin.storage = past_;
    twins_[id] = engine_->hold(std::move(twin)).arg.tensor;
  }
  tape->rename(twins_);
  storage->is_on_a_tape = false;
  if (leaf != no_tensor) tape->track(leaf);
  if (!is_recorded_ && leaf == no_tensor) return twins_;

  std::erase_if(sharers_,
                [&](TensorId id) { return id == leaf || engine_->tensor(id).is_detached; });
  if (sharers_.empty()) return twins_;
  const Value now = is_recorded_ ? storage_after_write() : flattened({*engine_, leaf});
  for (const TensorId id : sharers_) take_history(id, now);
  return twins_;
}

}  // namespace tensorcheck
