#include "reference/autograd/tape.hpp"

#include <tensorcheck/engine.hpp>

#include "reference/engine/scope.hpp"

namespace tensorcheck {
namespace {

/// What the step's derivative sends to this operand, in the operand's shape and dtype.
Share share_of(const Value& operand, Vjp& d) {
  const OpEntry& op = entry_of(d.step->op);
  std::vector<Value> parts;
  d.parts = &parts;
  Value whole = op.vjp(d);
  d.parts = nullptr;
  if (!op.linear && !operand.engine->composes()) whole = only_where_finite(whole, d);
  for (Value& part : parts) part = astype(part, operand.dtype());
  return {astype(sum_to_shape(whole, operand.shape()), operand.dtype()), std::move(parts)};
}

}  // namespace

void GradientTape::track(TensorId id) {
  if (id >= std::ssize(tracked_)) tracked_.resize(id + 1);
  tracked_[id] = true;
}

Index GradientTape::writes_to_operands(const Step& step) const {
  Index writes = 0;
  for (const Arg& arg : step.args)
    writes += arg.is_scalar() ? 0 : engine_->tensor(arg.tensor).storage->writes;
  return writes;
}

void GradientTape::note(const Step& step, TensorId out) {
  if (std::ranges::none_of(step.args, [&](const Arg& arg) { return tracks(arg.tensor); })) return;
  if (!is_differentiable(step.op) || !is_float(engine_->tensor(out).dtype)) return;
  track(out);
  uses_.push_back({step, writes_to_operands(step), Scope::mode_of(*engine_).in_kernel});
  uses_.back().step.out = out;
}

bool GradientTape::has_result_in(const Storage& storage) const {
  return std::ranges::any_of(uses_, [&](const Use& use) {
    return engine_->tensor(use.step.out).storage.get() == &storage;
  });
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
  return tensors == 1 && entry_of(use.step.op).linear && !use.in_kernel && !engine_->composes();
}

void GradientTape::propagate(const Use& use, const std::vector<Share>& shares,
                             Contributions& pending) const {
  const Step& step = use.step;
  if (use.writes != writes_to_operands(step)) {
    throw Unspecified("a tensor is written between its use and a backward call through that use");
  }
  Scope::Mode mode = Scope::mode_of(*engine_);
  mode.conservative = mode.conservative || use.in_kernel;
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
    Share share = share_of({*engine_, id}, d);
    const bool has_several_terms = shares.size() > 1 || !shares[0].parts.empty();
    if (may_be_dropped(use) && has_several_terms && is_same(share.whole, gradient)) {
      pending[id].insert(pending[id].end(), shares.begin(), shares.end());
    } else {
      pending[id].push_back(std::move(share));
    }
  }
}

GradientTape::Contributions GradientTape::pull_back(const Value& output, const Value& seed) const {
  Contributions pending{{output.arg.tensor, {Share{.whole = seed}}}};
  for (std::size_t i = uses_.size(); i-- > 0;) {
    if (const auto shares = pending.extract(uses_[i].step.out))
      propagate(uses_[i], shares.mapped(), pending);
  }
  return pending;
}

}  // namespace tensorcheck
