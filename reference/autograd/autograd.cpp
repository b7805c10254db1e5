#include "reference/autograd/autograd.hpp"

#include <tensorcheck/engine.hpp>

#include "reference/autograd/writes.hpp"
#include "reference/engine/scope.hpp"

namespace tensorcheck {
namespace {

bool may_all_be_zero(const GradientTape::Contributions& gradients) {
  bool may = true;
  for (const auto& [leaf, shares] : gradients) {
    for (const Ball& each : total(shares).tensor()) may = may && each.may_be_zero();
  }
  return may;
}

}  // namespace

void Autograd::add_leaf(TensorId id) {
  tape.track(id);
  leaves_[id] = {};
}

void Autograd::write(const Step& step, const std::function<void()>& take) {
  const auto leaf = std::ranges::find_if(leaves_, [&](const auto& each) {
    return engine_->tensor(each.first).storage == engine_->tensor(step.args[0].tensor).storage;
  });
  const TensorId written = leaf == leaves_.end() ? no_tensor : leaf->first;
  if (written != no_tensor && !engine_->transforms().empty())
    throw Unspecified("a function that is transformed writes to a parameter");
  Overwriting overwriting(*engine_, step, written != no_tensor);
  take();
  const auto twins = overwriting.finish(written);
  if (twins.contains(written)) leaf_of_[twins.at(written)] = written;
  if (!engine_->transforms().empty()) return;
  has_recorded_write = has_recorded_write || overwriting.is_recorded();
  has_overwritten = has_overwritten || !twins.empty();
}

Value Autograd::upstream_of(const Step& step) const {
  const Value output(*engine_, step.args[0].tensor);
  if (!tape.tracks(output.arg.tensor))
    throw Unspecified("backward is called on a tensor without a gradient");
  if (step.args.size() == 1) {
    if (output.tensor().size() != 1)
      throw Unspecified("backward on several elements has no upstream gradient");
    return engine_->filled(output.dtype(), output.shape(), 1);
  }
  const Value upstream(*engine_, step.args[1].tensor);
  if (upstream.shape() != output.shape() || upstream.dtype() != output.dtype() ||
      tape.tracks(upstream.arg.tensor)) {
    throw Unspecified("an upstream gradient is not a plain tensor of its output's shape and dtype");
  }
  return upstream;
}

void Autograd::backward(const Step& step) {
  const Index before = tape.passed_writes, transformed = tape.passed_transformed;
  GradientTape::Contributions by_leaf;
  for (auto& [id, shares] : tape.pull_back({*engine_, step.args[0].tensor}, upstream_of(step))) {
    std::vector<Share>& all = by_leaf[leaf_of_.contains(id) ? leaf_of_.at(id) : id];
    std::ranges::move(shares, std::back_inserter(all));
  }
  if (engine_->composes() && tape.passed_writes > before)
    throw Unspecified("a gradient is composed through a tensor that was written after its use");
  // A derivative that is constant may have a history in one library, and none in another.
  if (tape.passed_transformed > transformed && !Scope::predicts(*engine_) &&
      may_all_be_zero(by_leaf))
    throw Unspecified("backward goes through a transform, and sends nothing but zeros");
  for (auto& [id, shares] : by_leaf) {
    accumulate(id, std::move(shares));
    if (const auto& sum = leaves_[id].gradient; sum && tape.passed_transformed > transformed)
      allow_for_underflow(*sum);
  }
}

void Autograd::accumulate(TensorId id, std::vector<Share> shares) {
  if (engine_->composes()) {
    gradient_of(id) += total(shares);
    return;
  }
  if (leaves_[id].gradient) shares.push_back({.whole = gradient_of(id)});
  drop_signs_of_zeros(leaves_[id].gradient.emplace(total(shares).tensor().copy()));
}

Value Autograd::gradient_of(TensorId id) {
  Leaf& leaf = leaves_[id];
  if (leaf.gradient) return engine_->hold(*leaf.gradient);
  const Tensor& like = engine_->tensor(id);
  if (!engine_->composes()) return engine_->filled(like.dtype, like.shape, 0);
  if (!leaf.composed) leaf.composed = engine_->filled(like.dtype, like.shape, 0);
  return *leaf.composed;
}

Value Autograd::take(const Step& step) {
  if (step.op == Op::backward) {
    backward(step);
    return {};
  }
  const TensorId id = step.args[0].tensor;
  if (!leaves_.contains(id))
    throw Unspecified(std::string(name_of(step.op)) + " is asked of a tensor that is no leaf");
  if (step.op == Op::zero_grad) {
    leaves_[id].gradient.reset();
    if (leaves_[id].composed) assign(gradient_of(id), 0);
    return {};
  }
  const Value copy =
      call({.op = Op::copy, .out = engine_->composes() ? step.out : no_tensor}, {gradient_of(id)});
  drop_signs_of_zeros(copy.tensor());
  copy.tensor().storage->surely_row_major = copy.rank() <= 1;
  return copy;
}

}  // namespace tensorcheck
