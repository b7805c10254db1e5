#include "reference/autograd/tape.hpp"

#include <tensorcheck/engine.hpp>

#include "reference/engine/scope.hpp"

namespace tensorcheck {
namespace {

std::size_t& use_count() {
  static thread_local std::size_t uses = 0;
  return uses;
}

/// What the step's derivative sends to this operand, in the operand's shape and dtype.
Share share_of(const Value& operand, Vjp& d, bool transformed) {
  const OpEntry& op = entry_of(d.step->op);
  // Forward mode may give a constant factor a tangent of zero, and multiply the other by that.
  const bool is_product = d.step->op == Op::multiply || d.step->op == Op::matmul;
  const bool is_settled = op.linear && !(transformed && is_product);
  std::vector<Value> parts;
  d.parts = &parts;
  Value whole = op.vjp(d);
  d.parts = nullptr;
  if (!is_settled && !operand.engine->composes()) whole = only_where_finite(whole, d);
  for (Value& part : parts) part = astype(part, operand.dtype());
  return {astype(sum_to_shape(whole, operand.shape()), operand.dtype()), std::move(parts)};
}

}  // namespace

std::size_t GradientTape::now() { return use_count(); }

void GradientTape::track(TensorId id) {
  if (id >= std::ssize(tracked_)) tracked_.resize(id + 1);
  tracked_[id] = true;
}

bool GradientTape::reaches(TensorId id) const {
  return tracks(id) || (outer_ != nullptr && outer_->reaches(id));
}

void GradientTape::add(const Step& step, TensorId out, std::optional<std::size_t> since) {
  if (outer_ != nullptr) outer_->add(step, out, since);
  if (std::ranges::none_of(step.args, [&](const Arg& arg) { return tracks(arg.tensor); })) return;
  track(out);
  const Scope::Mode& mode = Scope::mode_of(*engine_);
  uses_.push_back({step, ++use_count(), since, mode.in_kernel, mode.transformed});
  uses_.back().step.out = out;
  engine_->tensor(out).storage->is_on_a_tape = true;
  for (const Arg& arg : step.args) {
    if (!arg.is_scalar()) engine_->tensor(arg.tensor).storage->is_on_a_tape = true;
  }
}

void GradientTape::note(const Step& step, TensorId out) {
  if (is_differentiable(step.op) && is_float(engine_->tensor(out).dtype)) add(step, out, {});
}

void GradientTape::note_any_of(std::span<const Value> alternatives, std::size_t since,
                               TensorId out) {
  Step step;
  for (const Value& each : alternatives) step.args.push_back(each.arg);
  add(step, out, since);
}

void GradientTape::rename(const std::map<TensorId, TensorId>& names) {
  if (outer_ != nullptr) outer_->rename(names);
  const auto follow = [&](TensorId& id) {
    if (const auto found = names.find(id); found != names.end()) id = found->second;
  };
  for (Use& use : uses_) {
    follow(use.step.out);
    for (Arg& arg : use.step.args) follow(arg.tensor);
  }
  for (const auto& [from, to] : names) {
    if (!tracks(from)) continue;
    track(to);
    tracked_[from] = false;
  }
}

bool GradientTape::was_overwritten(const Step& step) const {
  const auto is_past = [&](TensorId id) {
    return id != no_tensor && engine_->tensor(id).storage->is_past;
  };
  return is_past(step.out) || std::ranges::any_of(step.args, is_past, &Arg::tensor);
}

std::vector<Value> GradientTape::operands_in(DType dtype, const Step& step) const {
  std::vector<Value> operands;
  operands.reserve(step.args.size());
  for (const Arg& arg : step.args) {
    Value operand;
    operand.arg = arg;
    if (arg.is_scalar()) {
      operand = engine_->filled(dtype, {}, 0) + operand;
    } else {
      operand.engine = engine_;
      if (schema_of(step.op).operand(operands.size()).use == Operand::Use::value)
        operand = astype(operand, dtype);
    }
    operands.push_back(operand);
  }
  return operands;
}

// A library may return the operand itself for a step that changes nothing, such as a broadcast to
// its own shape. The uses of both are then one sum, in any order.
bool GradientTape::may_be_dropped(const Use& use) const {
  const auto tensors = std::ranges::count(use.step.args, false, &Arg::is_scalar);
  return tensors == 1 && entry_of(use.step.op).linear && !use.in_kernel && !engine_->composes() &&
         !is_taped(*engine_);
}

void GradientTape::propagate(const Use& use, const std::vector<Share>& shares,
                             Contributions& pending) {
  const Step& step = use.step;
  passed_writes += was_overwritten(step) ? 1 : 0;
  Scope::Mode mode = Scope::mode_of(*engine_);
  mode.conservative = mode.conservative || use.in_kernel;
  mode.transformed = use.transformed;
  const Scope as_it_was_taken(*engine_, mode, Scope::Tensors::kept);
  const Value gradient = total(shares);
  Vjp d{.step = &step,
        .conventions = &engine_->conventions(),
        .wrt = 0,
        .g = gradient,
        .y = Value(*engine_, step.out),
        .x = operands_in(gradient.dtype(), step),
        .in_kernel = use.in_kernel};
  for (; d.wrt < step.args.size(); ++d.wrt) {
    const TensorId id = step.args[d.wrt].tensor;
    if (!tracks(id)) continue;
    Share share = share_of({*engine_, id}, d, use.transformed);
    const bool has_several_terms = shares.size() > 1 || !shares[0].parts.empty();
    if (may_be_dropped(use) && has_several_terms && is_same(share.whole, gradient)) {
      pending[id].insert(pending[id].end(), shares.begin(), shares.end());
    } else {
      pending[id].push_back(std::move(share));
    }
  }
}

// The gradient goes back along one of the alternatives, so each tensor gets any of their shares.
void GradientTape::propagate_any_of(std::size_t position, const Value& gradient,
                                    Contributions& pending) {
  const Use& use = uses_[position];
  const std::size_t began = now();
  std::map<TensorId, std::vector<Value>> reached;
  for (const Arg& alternative : use.step.args) {
    if (!tracks(alternative.tensor)) continue;
    Contributions own{{alternative.tensor, {Share{.whole = gradient}}}};
    go_back(position, use.since.value_or(0), own);
    for (const auto& [id, shares] : own) reached[id].push_back(total(shares));
  }
  for (auto& [id, shares] : reached) {
    if (shares.size() < use.step.args.size())
      shares.push_back(engine_->filled(shares[0].dtype(), shares[0].shape(), 0));
    pending[id].push_back({.whole = hull_of(shares, began)});
  }
}

/// Along the uses before `end` that were noted after `since`.
void GradientTape::go_back(std::size_t end, std::size_t since, Contributions& pending) {
  for (std::size_t i = end; i-- > 0 && uses_[i].time > since;) {
    const auto shares = pending.extract(uses_[i].step.out);
    if (!shares) continue;
    if (uses_[i].since) {
      propagate_any_of(i, total(shares.mapped()), pending);
    } else {
      propagate(uses_[i], shares.mapped(), pending);
    }
  }
}

GradientTape::Contributions GradientTape::pull_back(const Value& output, const Value& seed) {
  Contributions pending{{output.arg.tensor, {Share{.whole = seed}}}};
  go_back(uses_.size(), 0, pending);
  return pending;
}

}  // namespace tensorcheck
