#include "properties/known/claim.hpp"

#include <utility>

#include <tensorcheck/accumulation.hpp>
#include <tensorcheck/core/broadcast.hpp>

#include "program/schema.hpp"
#include "properties/blame/in_call.hpp"
#include "properties/judge/program_accuracy.hpp"
#include "properties/judge/tags.hpp"
#include "properties/known/site.hpp"
#include "training/diagnosis/identify.hpp"
#include "training/diagnosis/simulate.hpp"
#include "training/mistakes.hpp"

namespace tensorcheck {
namespace {

Facts facts_of(const Failure& failure) {
  const auto& program = std::get<Program>(failure.trial.content);
  const Step& step = program.steps.at(failure.step.value_or(program.steps.size()));
  return {program, step, failure.trial.expected.tensors,
          must_refuse(program, step, failure.trial.expected)};
}

void take_steps_before(const Facts& facts, Engine& engine) {
  engine.load_inputs(facts.program);
  for (const Step* step = facts.program.steps.data(); step != &facts.step; ++step)
    engine.take(*step);
}

Value fitted_to(const Tensor& right, const Value& given) {
  return broadcast_to(astype(given, right.dtype), right.shape);
}

/// Makes `given` the step's result, or the new values of its destination.
void take_instead(const Step& step, const Value& given) {
  if (schema_of(step.op).results > 1) throw NoSuchFact();  // A formula gives one tensor.
  if (is_write(step)) {
    assign({*given.engine, target_of(step)}, given);
  } else {
    call({.op = Op::copy, .out = step.out}, {given});
  }
}

/// Evaluates the case with the formula in the place of the blamed step.
Expectation with_formula(const Expression& gives, const Failure& failure,
                         const Conventions& conventions) {
  const Facts facts = facts_of(failure);
  Engine engine(conventions, {.predicts = true});
  take_steps_before(facts, engine);
  const Value given = FaultFormula(engine, facts)(gives);
  const TensorId target = target_of(facts.step);
  if (target == no_tensor) throw NoSuchFact();
  Expectation predicted;
  if (failure.difference.kind == Mismatch::value || failure.signature.kind == Mismatch::gradient) {
    take_instead(facts.step, fitted_to(facts.tensors[target], given));
    for (const Step& later : std::span(facts.program.steps).subspan(*failure.step + 1))
      engine.take(later);
    predicted.tensors = engine.release();
  } else {
    Tensor whole = given.tensor();
    predicted.tensors = engine.release();
    predicted.tensors[target] = std::move(whole);
  }
  predicted.tensors.resize(facts.program.names.size());
  return predicted;
}

/// A match of the fault that would rewrite this compiled step too. A condition on values is taken
/// to hold.
const FaultMatch* rewrite_for(const KnownFault& fault, const Facts& facts, TagSet of_the_call) {
  const FaultSite site{
      op_name(facts.step),
      [&] { return step_tags(facts.program, facts.step, facts.tensors, false) | of_the_call; },
      [&](const Expression& when) { return when.root().reads_values || facts.satisfy(when); },
      true};
  const auto found = std::ranges::find_if(fault.matches, [&](const FaultMatch& match) {
    return match.gives && match.tags.contains(Tag::compiled) && matches(match, site);
  });
  return found == fault.matches.end() ? nullptr : &*found;
}

/// Evaluates the case as a compiler with this wrong rewrite would: it changes the blamed step, and
/// each later one that matches. If a match of the kind `aliasing` gives an operand, the result is a
/// view of that operand.
Expectation with_rewrites(const KnownFault& fault, const FaultMatch& first, const Failure& failure,
                          const Conventions& conventions) {
  const Facts blamed = facts_of(failure);
  Engine engine(conventions, {.predicts = true});
  take_steps_before(blamed, engine);
  for (const Step& step : std::span(blamed.program.steps).subspan(failure.step.value_or(0))) {
    const Facts facts{blamed.program, step, blamed.tensors};
    const FaultMatch* match = &step == &blamed.step ? &first : nullptr;
    if (match == nullptr && was_compiled(step))
      match = rewrite_for(fault, facts, failure.tags & (call_tags | TagSet{Tag::backward}));
    if (match == nullptr) {
      engine.take(step);
      continue;
    }
    const Value given = FaultFormula(engine, facts)(match->gives);
    if (match->kinds.contains(Mismatch::aliasing) &&
        tensor_words.contains(match->gives.root().word)) {
      call({.op = Op::index, .out = step.out, .at = {Subscript::ellipsis()}}, {given});
    } else {
      const bool is_of_values = failure.difference.kind == Mismatch::value;
      take_instead(step, is_of_values ? fitted_to(facts.tensors[target_of(step)], given) : given);
    }
  }
  Expectation predicted{engine.release()};
  predicted.tensors.resize(blamed.program.names.size());
  return predicted;
}

/// Takes a copy of the step that has a new result, so that expressions can refer to the right
/// result. A write is not taken.
Step taken_aside(Engine& engine, Step step) {
  if (is_write(step)) return step;
  step.set_outs({});
  step.out = engine.take(step).arg.tensor;
  return step;
}

/// `with_formula` for a step inside a transform. The transform then differentiates the formula.
Expectation with_formula_inside(const Expression& gives, const Failure& failure,
                                const Conventions& conventions) {
  return evaluate_inside(failure, conventions, [&](Engine& engine, const Step& step) {
    const Step aside = taken_aside(engine, step);
    const Facts facts{program_of(failure), aside, engine.tensors()};
    const Tensor right = engine.tensor(target_of(aside));
    const Value given = FaultFormula(engine, facts)(gives);
    take_instead(step,
                 failure.difference.kind == Mismatch::value ? fitted_to(right, given) : given);
  });
}

Conventions conventions_as_if(const FaultMatch& match, Conventions conventions) {
  for (const auto& [name, value] : match.as_if) set_convention(conventions, name, value);
  return conventions;
}

/// A match of the kind `inaccurate` predicts the typical error too, under its conventions.
bool stays_inaccurate(const FaultMatch& match, const Failure& failure, const Trial& predicted,
                      const Conventions& declared) {
  if (!failure.difference.inaccuracy || !match.kinds.contains(Mismatch::inaccurate) || match.gives)
    return false;
  std::array result{WithinBounds{failure.difference.tensor, nullptr, 0}};
  return judge_accuracy(predicted, failure.observed, conventions_as_if(match, declared), result)
      .has_value();
}

Expectation prediction(const KnownFault& fault, const FaultMatch& match, const Failure& failure,
                       const Declaration& backend) {
  const Conventions conventions = conventions_as_if(match, backend.conventions);
  if (match.gives && failure.is_compiled())
    return with_rewrites(fault, match, failure, conventions);
  if (match.gives && failure.inside) return with_formula_inside(match.gives, failure, conventions);
  if (match.gives) return with_formula(match.gives, failure, conventions);
  if (const auto* training = std::get_if<Training>(&failure.trial.content))
    return evaluate(*training, conventions, backend.capabilities.training.precision);
  return evaluate(std::get<Program>(failure.trial.content), conventions);
}

bool makes_the_mistakes(const FaultMatch& match, const Failure& failure, const Declaration& loop) {
  using namespace training;
  const auto* training = std::get_if<Training>(&failure.trial.content);
  if (training == nullptr || !can_simulate(*training)) return false;
  const auto weights = final_weights(*training, failure.observed);
  return weights &&
         std::ranges::any_of(
             behaviours_with(match.mistakes, intended_behaviour(loop.conventions)),
             [&](const Behaviour& each) { return fits(each, *training, *weights, loop); });
}

bool comes_before(Real a, Real b) { return a < b || (std::isnan(b) && !std::isnan(a)); }

}  // namespace

std::optional<Claim> Claim::of(const KnownFault& fault, const FaultMatch& match,
                               const Failure& failure, const Declaration& backend) {
  if (failure.observed.message.find(match.message) == std::string::npos) return std::nullopt;
  Claim claim(match, failure);
  const bool is_of_a_step = match.when || match.within || match.among || match.gives;
  if (is_of_a_step && !failure.step) return std::nullopt;
  if (!match.mistakes.empty())
    claim.has_the_mistakes_ = makes_the_mistakes(match, failure, backend);
  try {
    if (match.when || match.within || match.among) claim.take_expressions(backend.conventions);
    if (!claim.applies()) return std::nullopt;
    if (match.gives || !match.as_if.empty())
      claim.predicted_ = {failure.trial.content, prediction(fault, match, failure, backend)};
    if (claim.predicted_ &&
        stays_inaccurate(match, failure, *claim.predicted_, backend.conventions))
      return std::nullopt;
  } catch (const std::runtime_error&) {
    return std::nullopt;
  }
  return claim;
}

// Inside a transform, the wrong tensor is not the blamed step's own result. So `when` holds if it
// does for any element of any example, and `within` is the largest of their bounds.
void Claim::take_expressions_inside(const Conventions& conventions) {
  Real widest = 0;
  evaluate_inside(*failure_, conventions, [&](Engine& engine, const Step& step) {
    const Step aside = taken_aside(engine, step);
    const Facts facts{program_of(*failure_), aside, engine.tensors()};
    const auto evaluated = [&](const Expression& expression) {
      return expression ? FaultFormula(engine, facts)(expression).tensor().balls()
                        : std::vector<Ball>();
    };
    for (const Ball& each : evaluated(match->when)) when_.push_back(!each.is(0));
    for (const Ball& each : evaluated(match->within)) widest = std::max(widest, each.magnitude());
    std::ranges::copy(evaluated(match->among), std::back_inserter(among_));
    engine.take(step);
  });
  if (match->within) within_ = Tensor::from({DType::float64, {}, {widest}});
  std::ranges::sort(among_, comes_before, &Ball::mid);
}

void Claim::take_expressions(const Conventions& conventions) {
  if (failure_->inside) {
    take_expressions_inside(conventions);
    return;
  }
  const Facts facts = facts_of(*failure_);
  Engine engine(conventions);
  take_steps_before(facts, engine);
  FaultFormula formula(engine, facts);
  if (match->when) {
    Tensor when = formula(match->when).tensor();
    const bool is_shown = !failure_->is_compiled() || facts.step.out == failure_->difference.tensor;
    if (failure_->signature.kind == Mismatch::value && is_shown) {
      const Shape& shape = facts.tensors[failure_->difference.tensor].shape;
      if (try_broadcast(when.shape, shape) == shape) when = broadcast_view(when, shape);
      by_element_ = when.shape == shape;
    }
    for (const Ball& each : when) when_.push_back(!each.is(0));
    if (!applies()) return;
  }
  if (match->within) within_ = formula(match->within).tensor().copy();
  if (match->among) {
    among_ = formula(match->among).tensor().whole_storage().balls();
    std::ranges::sort(among_, comes_before, &Ball::mid);
  }
}

bool Claim::applies(std::optional<Index> element) const {
  if (!match->when) return true;
  return element && by_element_ ? when_[*element] : std::ranges::find(when_, true) != when_.end();
}

bool Claim::is_among(Real value) const {
  const auto holds_it = [&](const Ball& each) { return unsigned_zero(each).contains(value); };
  const auto next = std::ranges::lower_bound(among_, value, comes_before, &Ball::mid);
  return (next != among_.end() && holds_it(*next)) || std::ranges::any_of(among_, holds_it);
}

std::vector<Explanation> Claim::explains(const Difference& wrong) const {
  const Tensor& right = failure_->trial.expected.tensors[wrong.tensor];
  const Tensor& centre = predicted_ ? predicted_->expected.tensors.at(wrong.tensor) : right;
  // `within` and `among` describe the step's own result, and excuse no other tensor.
  const bool is_own =
      failure_->signature.kind != Mismatch::value ||
      right.storage == failure_->trial.expected.tensors[failure_->difference.tensor].storage;
  const bool fits = centre.storage && centre.shape == right.shape && has_the_mistakes_ &&
                    (is_own || (!within_ && !match->among));
  std::vector explained(wrong.elements.size(), Explanation::none);
  if (!fits) return explained;

  const std::vector<Ball> balls = centre.balls();
  std::vector<Ball> slack(balls.size());
  if (within_ && try_broadcast(within_->shape, right.shape) == right.shape)
    slack = broadcast_view(*within_, right.shape).balls();
  for (std::size_t i = 0; const Index at : wrong.elements) {
    const Real value = failure_->observed.tensors[wrong.tensor]->values[at];
    const Ball& ball = is_float(right.dtype) ? balls[at] : unsigned_zero(balls[at]);
    const Real most = ball.radius + slack[at].magnitude();
    const bool is_unbounded = failure_->signature.kind == Mismatch::gradient && most == infinity;
    const bool overflows =
        std::isinf(value) && round_to(right.dtype, ball.mid + std::copysign(most, value)) == value;
    const bool is_within = is_unbounded || overflows || std::abs(value - ball.mid) <= most;
    const bool near = ball.contains(value) || (within_ && is_within);
    const bool accepts = (near || (!predicted_ && !within_)) &&
                         (!match->among || is_among(value)) &&
                         (!match->predicts() || holds(right.dtype, value));
    const bool is_open = most == infinity && !match->among && match->mistakes.empty();
    if (accepts) explained[i] = is_open ? Explanation::hides : Explanation::predicts;
    ++i;
  }
  return explained;
}

bool Claim::explains_the_whole() const {
  if (!predicted_) return !match->predicts();
  const Observation& observed = failure_->observed;
  if (const auto& refusal = predicted_->expected.refusal)
    return observed.outcome == Outcome::refused && std::cmp_equal(observed.step, refusal->step);
  const TensorId wrong = failure_->difference.tensor;
  if (wrong != no_tensor && !predicted_->expected.tensors.at(wrong).storage) return false;
  return observed.outcome == Outcome::completed && differences(*predicted_, observed).empty();
}

}  // namespace tensorcheck
