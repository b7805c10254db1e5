#include "properties/known/variations.hpp"

#include "properties/generate/values.hpp"
#include "properties/shrink/candidates.hpp"

namespace tensorcheck {
namespace {

constexpr int draws_in_own_dtype = 8;
constexpr int draws_otherwise = 2;

std::optional<Op> built_in(std::string_view name) {
  const auto* found = std::ranges::find(names_of<Op>, name);
  return found == names_of<Op>.end() ? std::nullopt : std::optional(op_named(name));
}

std::optional<DType> dtype_of_values(const Failure& failure, const Step& step) {
  for (std::size_t i = 0; const Arg& arg : step.args) {
    if (is_value(step, i++) && !arg.is_scalar())
      return failure.trial.expected.tensors[arg.tensor].dtype;
  }
  return std::nullopt;
}

/// The first draw keeps each value that the new dtype holds.
Program with_values(Program program, DType from, DType to, int draw, Dice& dice) {
  for (Input& input : program.inputs) {
    if (input.data.dtype != from) continue;
    input.data.dtype = to;
    const Regime regime = draw % 2 == 0 ? Regime::exact : Regime::bounded;
    const std::vector<Real> fresh =
        draw_values(dice, regime, Domain::moderate, to, std::ssize(input.data.values));
    for (std::size_t i = 0; Real& value : input.data.values) {
      const bool stays =
          holds(to, value) && (draw == 0 || !std::isfinite(value) || dice.chance(0.25));
      if (!stays) value = is_float(to) ? round_to(to, fresh[i]) : fresh[i];
      ++i;
    }
  }
  return program;
}

std::vector<Program> variations_of(const Failure& failure, const Capabilities& can) {
  const Program& program = program_of(failure);
  const Step& step = program.steps[failure.step.value_or(0)];
  const std::optional<DType> own = dtype_of_values(failure, step);
  std::vector<Program> variations;
  if (!own) return variations;
  Dice dice{rc::Random()};
  const auto add = [&](const Program& base, DType dtype, int draws) {
    for (int draw = 0; draw < draws; ++draw)
      variations.push_back(with_values(base, *own, dtype, draw, dice));
  };
  add(program, *own, draws_in_own_dtype);
  for (const DType dtype : (can.dtypes(step.op) - DTypeSet{*own}).members())
    add(program, dtype, draws_otherwise);
  for (const Op op : (can.ops() - OpSet{step.op}).members()) {
    if (step.function || !are_kindred(name_of(op), name_of(step.op))) continue;
    Program kindred = program;
    kindred.steps[failure.step.value_or(0)].op = op;
    add(kindred, *own, draws_otherwise);
  }
  return variations;
}

}  // namespace

bool are_kindred(std::string_view op, std::string_view other) {
  const std::optional<Op> a = built_in(op), b = built_in(other);
  return a && b && family_of(*a) == family_of(*b) && schema_of(*a).arity() == schema_of(*b).arity();
}

std::vector<Failure> failing_variations(Examiner& examiner, const Failure& failure,
                                        Deadline until) {
  std::vector<Failure> failures;
  if (!failure.step || failure.inside || failure.signature.kind == Mismatch::timeout)
    return failures;
  for (Program& program : variations_of(failure, examiner.backend().capabilities)) {
    if (Deadline::clock::now() > until) break;
    const auto trial = is_well_formed(program)
                           ? trial_if_valid(std::move(program), examiner.backend())
                           : std::nullopt;
    auto found = trial ? examiner.examine(*trial, failure.difference.kind) : std::nullopt;
    if (found && found->signature.kind == failure.signature.kind)
      failures.push_back(*std::move(found));
  }
  return failures;
}

}  // namespace tensorcheck
