#include "properties/generate/written_out.hpp"

#include <set>
#include <utility>

#include "properties/generate/attributes.hpp"
#include "properties/generate/rewrites.hpp"
#include "properties/generate/steps.hpp"
#include "reference/engine/sampler.hpp"

namespace tensorcheck {
namespace {

/// A step, with its operands in the draft.
struct Pending {
  Step step;
  std::vector<Value> args;
};

/// Each changes the step a little, or gives false if it cannot.
using NearMiss = bool (*)(Draft&, Pending&);

bool with_other_attributes(Draft& draft, Pending& next) {
  const Schema& op = schema_of(next.step.op);
  if (next.args.size() > 1 || op.attributes.empty() || op.has(Role::regrouped_shape)) return false;
  const bool keepdims = next.step.keepdims;
  draw_attributes(draft, next.args[0], next.step);
  if (draft.dice().chance(0.7)) next.step.keepdims = keepdims;
  return true;
}

/// A constant or a further operand gives way to one of another shape, which still broadcasts.
bool with_broadcast_operand(Draft& draft, Pending& next) {
  if (!every::binary.contains(next.step.op)) return false;
  const std::size_t i = next.args[0].arg.is_scalar() ? 0 : 1;
  const Value& other = next.args[1 - i];
  const Shape shape = draft.dice().chance(0.75) ? draft.shapes().within(other.shape())
                                                : draft.shapes().partner(other.shape());
  const Arg old = next.args[i].arg;
  next.args[i] = old.is_scalar() && draft.dice().chance(0.5)
                     ? draft.operand_with(other.dtype(), shape, [&] { return old.scalar; })
                     : draft.operand(other.dtype(), shape, domain_of(next.step.op, i));
  return true;
}

bool with_other_constant(Draft& draft, Pending& next) {
  const auto constant = std::ranges::find_if(next.args, &Arg::is_scalar, &Value::arg);
  if (constant == next.args.end()) return false;
  const auto old = static_cast<double>(constant->arg.scalar);
  *constant = draft.dice().pick({2 * old, old + 1, -old, old * 1.01});
  return true;
}

bool with_operands_swapped(Draft& /*unused*/, Pending& next) {
  if (!every::binary.contains(next.step.op)) return false;
  std::swap(next.args[0], next.args[1]);
  return true;
}

bool put_idle_step_on(Draft& draft, Value& operand) {
  if (operand.arg.is_scalar() || !is_float(operand.dtype())) return false;
  operand = draft.dice().chance(0.5) ? draft.take({.op = Op::copy}, {operand})
                                     : idle_steps_on(draft, operand);
  return true;
}

bool with_idle_step(Draft& draft, Pending& next) {
  return put_idle_step_on(draft, next.args[draft.dice().below(std::ssize(next.args))]);
}

/// The steps of an op's formula, or of one of its formulas.
class Body {
 public:
  Body(Draft& draft, const Pending& whole)
      : draft_(&draft),
        sampler_(Sampler::Rounding::random, draft.dice().bits()),
        engine_(draft.conventions(),
                {.recorder = &recorder_, .within = {Within::formula}, .sampler = &sampler_}) {
    std::vector<Value> operands;
    for (Value own : whole.args) {
      if (own.arg.is_scalar()) own = constant_like(whole, own.arg.scalar);
      operands.push_back(engine_.input(own.tensor().to_array()));
      in_draft_[operands.back().arg.tensor] = own;
    }
    result_ = traits_of(whole.step.op).written_out(whole.step, operands).arg.tensor;
    std::set needed{result_};
    for (const Step& step : std::views::reverse(recorder_.program.steps)) {
      if (!needed.contains(step.out)) continue;
      for (const Arg& arg : step.args) needed.insert(arg.tensor);
      steps_.insert(steps_.begin(), step);
    }
  }

  /// Takes them in the draft, with so many near misses, if there is room for them.
  Value take(Index misses) {
    Dice& dice = draft_->dice();
    for (Index left = std::ssize(steps_); const Step& step : steps_) {
      Pending next{step, {}};
      for (const Arg& arg : std::exchange(next.step.args, {})) next.args.push_back(value_of(arg));
      next.step.out = no_tensor;
      if (dice.below(left--) < misses && change(next)) --misses;
      in_draft_[step.out] = take_or_write_out(next);
    }
    return value_of(Arg::of(result_));
  }

 private:
  Value constant_like(const Pending& whole, Real number) {
    const auto is_tensor = [](const Value& each) { return !each.arg.is_scalar(); };
    return draft_->input({std::ranges::find_if(whole.args, is_tensor)->dtype(), {}, {number}});
  }

  /// What is neither an operand nor a result is a constant of the formula.
  Value value_of(const Arg& arg) {
    Value scalar;
    scalar.arg = arg;
    if (arg.is_scalar()) return scalar;
    if (!in_draft_.contains(arg.tensor)) {
      const double usual = std::exchange(draft_->odds.leaf, 0);
      in_draft_[arg.tensor] = draft_->input(engine_.tensor(arg.tensor).to_array());
      draft_->odds.leaf = usual;
    }
    return in_draft_[arg.tensor];
  }

  bool change(Pending& next) {
    std::vector<NearMiss> all{with_other_attributes, with_other_attributes, with_broadcast_operand,
                              with_other_constant,   with_operands_swapped, with_idle_step,
                              with_idle_step};
    draft_->dice().shuffle(all);
    return std::ranges::any_of(all, [&](NearMiss miss) { return miss(*draft_, next); });
  }

  Value take_or_write_out(const Pending& next) {
    const Op op = next.step.op;
    // Only a formula for gradients has use for that.
    if (op == Op::detach && draft_->dice().chance(0.7)) return next.args[0];
    const bool is_kept = draft_->can().has(op) && draft_->dice().chance(0.85);
    if (is_kept || !every::written_out.contains(op) || op == Op::divide)
      return draft_->take(next.step, next.args);
    return Body(*draft_, next).take(0);
  }

  Draft* draft_;
  Recorder recorder_;
  Sampler sampler_;  ///< It picks among the formulas.
  Engine engine_;
  std::vector<Step> steps_;
  TensorId result_;
  std::map<TensorId, Value> in_draft_;
};

}  // namespace

Value written_out_on(Draft& draft, Op op, const Value& x) {
  Pending whole{draft.take_back(step_on(draft, op, x)), {}};
  for (const Arg& arg : whole.step.args) {
    whole.args.push_back(arg.is_scalar() ? Value() : draft.value_of(arg.tensor));
    whole.args.back().arg = arg;
    // A pass may remove it, and leave the pattern with an operand that is gone.
    if (draft.dice().chance(0.3)) put_idle_step_on(draft, whole.args.back());
  }
  return Body(draft, whole).take(draft.dice().weighted({2, 5, 2}));
}

}  // namespace tensorcheck
