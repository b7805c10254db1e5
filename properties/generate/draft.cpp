#include "properties/generate/draft.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <utility>

#include "program/steps.hpp"
#include "properties/generate/boundary.hpp"
#include "properties/generate/outline.hpp"

namespace tensorcheck {
namespace {

/// Past this many elements, further sets of values cost the reference more than they save the
/// compiler.
constexpr Index most_elements_for_value_sets = 20'000;

}  // namespace

void throw_needs_one_of(OpSet ops, const Capabilities& can) {
  constexpr std::size_t most_named = 6;
  if (ops.empty()) throw Unsupported("it has none of the ops that this needs");
  const bool lacks_dtypes = !(ops & can.ops()).empty();
  std::vector<std::string_view> names = (lacks_dtypes ? ops & can.ops() : ops).member_names();
  const std::size_t more = names.size() - std::min(names.size(), most_named);
  names.resize(names.size() - more);
  throw Unsupported(fmt::format("it needs {}{}{}{}", lacks_dtypes ? "other dtypes for " : "",
                                names.size() > 1 ? "one of " : "", fmt::join(names, ", "),
                                more > 0 ? fmt::format(" and {} more", more) : ""));
}

Draft::Draft(Dice& dice, Dice& value_dice, const Declaration& backend)
    : regime(static_cast<Regime>(value_dice.weighted({50, 42, 8}))),
      dice_(&dice),
      value_dice_(&value_dice),
      backend_(&backend),
      shapes_(dice, backend.capabilities),
      engine_(backend.conventions, {.recorder = &recorder_}),
      tie_draw_(value_dice.fraction()) {}

Op Draft::pick_op(OpSet choices, DTypeSet dtypes) {
  std::vector<Op> ops = choices.members();
  std::erase_if(ops, [&](Op op) { return (can().dtypes(op) & dtypes).empty(); });
  if (ops.empty()) throw_needs_one_of(choices, can());
  return dice_->pick(ops);
}

DType Draft::pick_dtype(Op op, DTypeSet choices) {
  const DTypeSet dtypes = can().dtypes(op) & schema_of(op).dtypes & choices;
  if (!can().has(op)) throw_needs_one_of({op}, can());
  if (dtypes.empty()) {
    throw Unsupported(
        fmt::format("it needs {} for one of {}", name_of(op),
                    fmt::join((schema_of(op).dtypes & choices).member_names(), ", ")));
  }
  const DTypeSet common = dtypes & DTypeSet{DType::float32, DType::float64};
  return dice_->pick((!common.empty() && dice_->chance(0.45) ? common : dtypes).members());
}

OpSet Draft::ops_for(DType dtype, OpSet ops) const {
  OpSet result;
  for (const Op op : ops.members()) result.insert_if(can().dtypes(op).contains(dtype), op);
  return result;
}

Hints Draft::hints_for(std::optional<Op> op) {
  Hints hints;
  for (const HintChoice& choice : can().hints) {
    const bool applies = op ? choice.ops.contains(*op) : choice.ops.empty();
    if (applies && dice_->chance(op ? 0.4 : 0.12)) hints[choice.key] = choice.value;
  }
  return hints;
}

Value Draft::input(DType dtype, const Shape& shape, Domain domain) {
  if (draw_value_) {
    Array data{dtype, shape, std::vector<Real>(element_count(shape))};
    std::ranges::generate(data.values, draw_value_);
    return input(std::move(data));
  }
  if (domain == Domain::any && tie_draw_ < odds.tied) domain = Domain::tied;
  const auto draw = [&](Index count) {
    return draw_values(*value_dice_, regime, domain, dtype, count);
  };
  const Index count = element_count(shape);
  const Value result = input(
      {dtype, shape, regime == Regime::exact ? in_cycles(*value_dice_, count, draw) : draw(count)});
  if (can().compiles()) domains_[result.arg.tensor] = domain;
  return result;
}

Value Draft::input(Array data) {
  const bool leaf = is_float(data.dtype) && dice_->chance(odds.leaf);
  const bool plain = odds.mixed > 0 && !can().mixed_dtypes_on_views;
  const Value result = engine_.input(std::move(data), leaf, plain ? Hints() : hints_for({}));
  if (leaf) leaves_.push_back(result);
  return tensors_.emplace_back(result);
}

Value Draft::scalar(DType like, Domain domain) {
  const bool as_float = is_float(like) ? dice_->chance(0.7) : dice_->chance(odds.mixed);
  DType dtype = is_float(like) == as_float ? like : DType::int8;
  if (as_float && (!is_float(like) || dice_->chance(0.3))) dtype = DType::float64;
  if (dtype == DType::boolean) dtype = DType::uint8;
  const Regime own = dtype == like ? regime : std::min(regime, Regime::bounded);
  Value result;
  result.arg = {
      .is_float = as_float,
      .scalar = draw_values(*value_dice_, own,
                            domain == Domain::any && dtype != like ? Domain::moderate : domain,
                            dtype, 1)[0]};
  // An inexact upper bound may lie below 1, and nothing is known where the bounds cross.
  if (domain == Domain::lower_bound && !as_float && is_float(like) && regime != Regime::exact)
    result.arg.scalar = std::min<Real>(result.arg.scalar, 0);
  return result;
}

Value Draft::sliced(DType dtype, const Shape& shape, Domain domain, bool writable) {
  Shape base;
  std::vector<Subscript> at;
  const bool roomy = element_count(shape) <= 64;
  const Index extra_axis = std::ssize(shape) < can().max_rank && dice_->chance(0.25)
                               ? dice_->between(0, std::ssize(shape))
                               : -1;
  const auto maybe_take_an_integer = [&](Index axis) {
    if (axis != extra_axis) return;
    base.push_back(2);
    at.push_back(Subscript::at(dice_->between(-2, 1)));
  };
  const Index chosen = dice_->below(std::max<Index>(std::ssize(shape), 1));
  for (Index axis = 0; axis < std::ssize(shape); ++axis) {
    maybe_take_an_integer(axis);
    const bool cut = axis == chosen || (roomy && shape.size() < 4 && dice_->chance(0.4));
    const Index step = cut ? shapes_.step(conventions()) : 1;
    base.push_back(cut ? (std::max<Index>(shape[axis] - 1, 0) * std::abs(step)) +
                             dice_->between(1, 3)
                       : shape[axis]);
    at.push_back(cut ? shapes_.slice_of(shape[axis], step, base.back()) : Subscript::slice());
  }
  maybe_take_an_integer(std::ssize(shape));
  if (shape.empty()) at.push_back(Subscript::ellipsis());
  return take({.op = Op::index, .at = at},
              {roomy ? operand(dtype, base, domain, writable) : input(dtype, base, domain)});
}

Value Draft::permuted(DType dtype, const Shape& shape, Domain domain, bool writable) {
  const bool has_channels = shape.size() > 2 && dice_->chance(odds.channels_last);
  const Axes axes =
      has_channels ? from_channels_last(std::ssize(shape)) : shapes_.permutation(std::ssize(shape));
  Shape base(shape.size());
  for (std::size_t axis = 0; axis < shape.size(); ++axis) base[axes[axis]] = shape[axis];
  return take({.op = Op::permute_dims, .axes = axes}, {operand(dtype, base, domain, writable)});
}

Value Draft::operand(DType dtype, const Shape& shape, Domain domain, bool writable) {
  const bool plain = odds.mixed > 0 && !can().mixed_dtypes_on_views;
  if (plain || tensors_.size() > 40 || !dice_->chance(odds.view))
    return input(dtype, shape, domain);
  for (int tries = 0; tries < 4; ++tries) {
    if (const auto drawn = within_domain([&] { return view(dtype, shape, domain, writable); }))
      return *drawn;
  }
  return input(dtype, shape, domain);
}

Value Draft::operand_with(DType dtype, const Shape& shape, std::function<Real()> draw) {
  draw_value_ = std::move(draw);
  const Value result = operand(dtype, shape);
  draw_value_ = nullptr;
  return result;
}

Value Draft::view(DType dtype, const Shape& shape, Domain domain, bool writable) {
  const auto weight = [&](Op op, int if_able) {
    return can().dtypes(op).contains(dtype) ? if_able : 0;
  };
  const double usual =
      std::exchange(odds.view, std::min(odds.view, 0.25));  // For the view's own base.
  Value result;
  switch (
      dice_->weighted({weight(Op::index, 10),
                       weight(Op::permute_dims,
                              shape.size() > 1 ? 7 + static_cast<int>(30 * odds.channels_last) : 0),
                       weight(Op::broadcast_to, writable ? 0 : 4), weight(Op::reshape, 2), 1})) {
    case 0: result = sliced(dtype, shape, domain, writable); break;
    case 1: result = permuted(dtype, shape, domain, writable); break;
    case 2:
      result = take({.op = Op::broadcast_to, .shape = shape},
                    {operand(dtype, shapes_.within(shape), domain)});
      break;
    case 3:
      result = take({.op = Op::reshape, .shape = shape},
                    {input(dtype, shapes_.regrouped(shape), domain)});
      break;
    default: result = input(dtype, shape, domain);
  }
  odds.view = usual;
  return result;
}

Value Draft::take(Step step, const std::vector<Value>& args) {
  for (const Value& arg : args) step.args.push_back(arg.arg);
  step.hints = hints_for(inner_op(step));
  try {
    const Value result = engine_.take(step);
    check_last_step(false);
    if (step.lazy) return result;
    const Step& taken = program().steps.back();
    if (taken.out != no_tensor) tensors_.push_back(result);
    for (const TensorId id : taken.more_outs) tensors_.emplace_back(engine_, id);
    return result;
  } catch (const Refusal& refusal) {
    if (step.lazy) throw Unspecified("a lazy step must be refused");
    Program& program = recorder_.program;
    const ExpectedRefusal expected{program.steps.size(), refusal.rule, refusal.what(),
                                   on_error(refusal.rule, inner_op(step), conventions())};
    name_results(program, step);
    program.steps.push_back(std::move(step));
    check_last_step(!expected.is_optional());
    refusal_ = expected;
    throw DraftEnds();
  }
}

Step Draft::take_back(const Value& result) {
  Step step = std::move(recorder_.program.steps.back());
  recorder_.program.steps.pop_back();
  forgotten_.push_back(result.arg.tensor);
  tensors_.pop_back();
  return step;
}

void Draft::check_last_step(bool must_refuse) {
  const Program& program = recorder_.program;
  check_domain({program, program.steps.back(), engine_.tensors(), must_refuse}, can());
}

Draft::Mark Draft::marked() {
  const Program& program = recorder_.program;
  return {engine_.tensors().size(), program.inputs.size(), program.steps.size(),
          tensors_.size(),          leaves_.size(),        odds.view};
}

void Draft::go_back_to(const Mark& mark) {
  for (std::size_t id = mark.ids; id < engine_.tensors().size(); ++id)
    forgotten_.push_back(static_cast<TensorId>(id));
  recorder_.program.inputs.resize(mark.inputs);
  recorder_.program.steps.resize(mark.steps);
  tensors_.resize(mark.tensors);
  leaves_.resize(mark.leaves);
  odds.view = mark.view_odds;
}

std::vector<Trial> Draft::finish_with_function() {
  Program& program = recorder_.program;
  const Index forward = std::ranges::find_if(program.steps, is_autograd) - program.steps.begin();
  if (forward == 0) throw Unspecified("there is no step to make a function of");
  const Index first = dice_->below(forward);
  outline(program, first, dice_->between(first + 1, forward), [](TensorId) { return false; });
  return trials_for(std::move(program), *backend_);
}

Step Draft::make_function(Hints hints) {
  if (refusal_) throw Unspecified("a compiler gets no step that must be refused");
  Program& program = recorder_.program;
  Step& call = program.steps[draw_boundary(*dice_, program, conventions().slices == Slices::views)];
  call.hints = std::move(hints);
  has_function_ = true;
  std::erase_if(tensors_, [&](const Value& x) {
    return program.input(x.arg.tensor) == nullptr && program.producer(x.arg.tensor) == nullptr;
  });
  return call;
}

std::vector<Value> Draft::call_again(const Step& call, const std::vector<Value>& args) {
  Step again = call_of(call.function);
  again.hints = call.hints;
  for (const Value& arg : args) again.args.push_back(arg.arg);
  try {
    engine_.take(again);
  } catch (const Refusal&) {
    throw Unspecified("the function does not take its other arguments");
  } catch (const InputError&) {
    throw Unspecified("its other arguments broadcast to a result that is past a limit");
  }
  std::vector<Value> results;
  for (const TensorId id : program().steps.back().outs()) results.emplace_back(engine_, id);
  return results;
}

Program Draft::with_other_values(Regime other) {
  Program program = recorder_.program;
  for (Input& input : program.inputs) {
    const auto domain = domains_.find(input.id);
    if (domain == domains_.end()) continue;
    input.data.values = draw_values(*value_dice_, other, domain->second, input.data.dtype,
                                    std::ssize(input.data.values));
    if (!is_float(input.data.dtype)) continue;
    for (Real& value : input.data.values) value = round_to(input.data.dtype, value);
  }
  return program;
}

// Compilation is the cost, so a compiled function is run on values of each regime.
std::vector<Trial> Draft::finish_with_value_sets() {
  std::vector<Trial> trials = trials_for(program(), *backend_);
  if (trials[0].expected.refusal) throw Unspecified("a compiler gets no step that must be refused");
  if (!can().compiles() || program().input_elements() > most_elements_for_value_sets) return trials;
  const Regime last = leaves_.empty() ? Regime::special : Regime::bounded;
  for (const Regime other : {Regime::exact, Regime::bounded, last}) {
    try {
      Trial trial = std::move(trials_for(with_other_values(other), *backend_).front());
      if (!trial.expected.refusal) trials.push_back(std::move(trial));
    } catch (const Unspecified&) {  // NOLINT(bugprone-empty-catch): the other sets will do.
    } catch (const Unsupported&) {  // NOLINT(bugprone-empty-catch): likewise.
    }
  }
  return trials;
}

std::vector<Trial> Draft::finish() && {
  if (training_ && can().compiles()) throw Unsupported("a compiler gets no training case");
  if (training_) return trials_for(*std::move(training_), *backend_);
  Program& program = recorder_.program;
  if (program.steps.empty()) throw Unsupported("it has none of the ops that this needs");
  if (can().compiles() && !has_function_) make_function();
  if (has_function_) return finish_with_value_sets();
  if (wants_function_) return finish_with_function();
  // Only a whole evaluation tells which steps may be refused.
  if (engine_.needs_recorded_writes() || engine_.passed_writes() > 0)
    return trials_for(std::move(program), *backend_);
  Expectation expected{engine_.release(), std::move(refusal_)};
  for (const TensorId id : forgotten_) expected.tensors[id] = {};
  expected.tensors.resize(program.names.size());
  std::vector<Trial> trials;
  trials.push_back(trial_for(std::move(program), std::move(expected), *backend_));
  return trials;
}

}  // namespace tensorcheck
