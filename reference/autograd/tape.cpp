#include "reference/autograd/tape.hpp"

#include <ranges>

#include <tensorcheck/engine.hpp>

#include "reference/engine/scope.hpp"

namespace tensorcheck {
namespace {

/// What the step's derivative sends to this operand, in the operand's shape and dtype.
Share share_of(const Value& operand, Vjp& d) {
  const OpEntry& op = entry_of(d.step->op);
  // Forward mode may give a constant factor a tangent of zero, and multiply the other by that.
  const bool is_product = op.traits.algebra == Algebra::product;
  const bool is_settled = op.linear && !(is_product && d.liberties.contains(Liberty::path_order));
  std::vector<Value> parts;
  d.parts = &parts;
  Value whole = op.vjp(d);
  d.parts = nullptr;
  if (!is_settled && !operand.engine->composes()) whole = only_where_finite(whole, d);
  for (Value& part : parts) part = astype(part, operand.dtype());
  return {astype(sum_to_shape(whole, operand.shape()), operand.dtype()), std::move(parts)};
}

}  // namespace

void GradientTape::track(TensorId id) {
  if (id >= std::ssize(tracked_)) tracked_.resize(id + 1);
  tracked_[id] = true;
}

bool GradientTape::reaches(TensorId id) const {
  return tracks(id) || (outer_ != nullptr && outer_->reaches(id));
}

void GradientTape::add(const Step& step, TensorId out, const Periods& made, std::size_t result) {
  if (outer_ != nullptr) outer_->add(step, out, made, result);
  if (std::ranges::none_of(step.args, [&](const Arg& arg) { return tracks(arg.tensor); })) return;
  track(out);
  uses_.push_back({step, engine_->tensors().size(), made, engine_->liberties(step), result});
  uses_.back().step.out = out;
  engine_->tensor(out).storage->is_on_a_tape = true;
  for (const TensorId id : step.more_outs) engine_->tensor(id).storage->is_on_a_tape = true;
  for (const Arg& arg : step.args) {
    if (!arg.is_scalar()) engine_->tensor(arg.tensor).storage->is_on_a_tape = true;
  }
}

void GradientTape::note(const Step& step, TensorId out, std::size_t result) {
  if (is_differentiable(step.op) && is_float(engine_->tensor(out).dtype))
    add(step, out, {}, result);
}

void GradientTape::note_any_of(std::span<const Value> alternatives, const Periods& made,
                               TensorId out) {
  Step step;
  for (const Value& each : alternatives) step.args.push_back(each.arg);
  add(step, out, made, 0);
}

void GradientTape::rename(const std::map<TensorId, TensorId>& names) {
  if (outer_ != nullptr) outer_->rename(names);
  const auto follow = [&](TensorId& id) {
    if (const auto found = names.find(id); found != names.end()) id = found->second;
  };
  for (Use& use : uses_) {
    follow(use.step.out);
    std::ranges::for_each(use.step.more_outs, follow);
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
  return is_past(step.out) || std::ranges::any_of(step.more_outs, is_past) ||
         std::ranges::any_of(step.args, is_past, &Arg::tensor);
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
  return tensors == 1 && entry_of(use.step.op).linear &&
         !use.liberties.contains(Liberty::fused_backward) && !engine_->composes() &&
         !is_taped(*engine_);
}

// One formula may take the result, and another the operands. Their own derivatives agree only by
// the operands, so to the outer tapes the step is taken again as a part of its VJP.
Value GradientTape::result_anew(const Use& use) const {
  const Step& step = use.step;
  const Value result(*engine_, step.out);
  if (entry_of(step.op).linear || !is_differentiated(result)) return result;
  const Value again = engine_->hold(result.tensor());
  Scope::mode_of(*engine_).tape->note(step, again.arg.tensor, use.result);
  return again;
}

void GradientTape::propagate(const Use& use, const std::vector<Share>& shares,
                             Contributions& pending) {
  const Step& step = use.step;
  passed_writes += was_overwritten(step) ? 1 : 0;
  const bool is_transformed = use.liberties.contains(Liberty::path_order);
  passed_transformed += is_transformed ? 1 : 0;
  Scope::Mode mode = Scope::mode_of(*engine_);
  mode.within = mode.within - Surroundings{Within::transform};
  mode.within.insert_if(is_transformed, Within::transform);
  mode.within.insert_if(use.liberties.contains(Liberty::fused_backward), Within::open_formula);
  const Scope as_it_was_taken(*engine_, mode, Scope::Tensors::kept);
  const Value gradient = total(shares);
  mode.vjp_began = engine_->tensors().size();
  const Scope formula(*engine_, mode, Scope::Tensors::kept);
  Vjp d{.step = &step,
        .conventions = &engine_->conventions(),
        .wrt = 0,
        .g = gradient,
        .y = result_anew(use),
        .x = operands_in(gradient.dtype(), step),
        .liberties = use.liberties,
        .result = use.result};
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

// The gradient goes back along one of the alternatives, so each tensor gets any of their shares.
void GradientTape::propagate_any_of(const Use& use, const Value& gradient, Contributions& pending) {
  Periods made = use.made;
  made.emplace_back(engine_->tensors().size(), 0);
  std::map<TensorId, std::vector<Value>> reached;
  for (const Arg& alternative : use.step.args) {
    if (!tracks(alternative.tensor)) continue;
    Contributions own{{alternative.tensor, {Share{.whole = gradient}}}};
    go_back(use.made, own);
    for (const auto& [id, shares] : own) reached[id].push_back(total(shares));
  }
  made.back().second = engine_->tensors().size();
  for (auto& [id, shares] : reached) {
    if (shares.size() < use.step.args.size())
      shares.push_back(engine_->filled(shares[0].dtype(), shares[0].shape(), 0));
    pending[id].push_back({.whole = hull_of(shares, made)});
  }
}

void GradientTape::go_back(const Periods& periods, Contributions& pending) {
  for (const auto& [began, ended] : std::views::reverse(periods)) {
    const auto first = std::ranges::upper_bound(uses_, began, {}, &Use::time);
    for (auto use = std::ranges::upper_bound(uses_, ended, {}, &Use::time); use != first;) {
      const auto shares = pending.extract((--use)->step.out);
      if (!shares) continue;
      if (use->made.empty()) {
        propagate(*use, shares.mapped(), pending);
      } else {
        propagate_any_of(*use, total(shares.mapped()), pending);
      }
    }
  }
}

GradientTape::Contributions GradientTape::pull_back(const Value& output, const Value& upstream) {
  Contributions pending{{output.arg.tensor, {Share{.whole = upstream}}}};
  go_back({{0, engine_->tensors().size()}}, pending);
  return pending;
}

}  // namespace tensorcheck
