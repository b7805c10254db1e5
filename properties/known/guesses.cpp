#include "properties/known/guesses.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "reference/ops/sets.hpp"
#include "training/diagnosis/identify.hpp"
#include "training/mistakes.hpp"

namespace tensorcheck {
namespace {

constexpr std::string_view operand_names = "abcd";

/// Guesses another dtype, a constant result, a shifted one and a scaled one.
void add_constants(const Failure& failure, std::vector<std::string>& formulas) {
  const Difference& wrong = failure.difference;
  if (wrong.kind == Mismatch::dtype) {
    formulas.push_back(
        fmt::format("astype(result, {})", name_of(failure.observed.tensors[wrong.tensor]->dtype)));
  }
  if (wrong.elements.empty()) return;
  const Real seen = failure.observed.tensors[wrong.tensor]->values[wrong.elements[0]];
  const Real right =
      failure.trial.expected.tensors[wrong.tensor].to_array().values[wrong.elements[0]];
  formulas.push_back(format_value(holds(DType::int64, seen) ? DType::int64 : DType::float64, seen));
  if (std::isfinite(seen - right)) formulas.push_back(fmt::format("result + {:.6g}", seen - right));
  if (std::isfinite(seen / right)) formulas.push_back(fmt::format("result * {:.6g}", seen / right));
}

/// Guesses that the result is an operand, that a NaN is passed over, that the operands are swapped,
/// or that another op is taken.
void add_mix_ups(const Step& step, std::vector<std::string>& formulas) {
  const std::string_view operands = operand_names.substr(0, step.args.size());
  for (const char operand : operands) {
    formulas.emplace_back(1, operand);
    formulas.push_back(fmt::format("like(result, {})", operand));
  }
  if (step.args.size() == 2) {
    formulas.emplace_back("step(b, a)");
    for (const char* condition : {"a != a", "b == b", "a < b", "a > b"})
      formulas.push_back(fmt::format("where({}, b, a)", condition));
    for (const char* condition : {"a < b", "a > b"})
      formulas.push_back(fmt::format("where({}, a, b)", condition));
  }
  for (const char* neutral : {"0", "inf", "-inf"})
    formulas.push_back(fmt::format("step(where(a != a, {}, a))", neutral));
  for (const Op op : (every::computation - OpSet{step.op, Op::astype}).members()) {
    if (family_of(op) == family_of(step.op) && schema_of(op).arity() == std::ssize(step.args))
      formulas.push_back(fmt::format("{}({})", name_of(op), fmt::join(operands, ", ")));
  }
}

/// Guesses that the step is computed in too narrow a float type.
void add_narrowings(const Step& step, std::vector<std::string>& formulas) {
  if (step.args.size() > 2) return;
  for (const char* dtype : {"float32", "float16"}) {
    const std::string second = step.args.size() == 2 ? fmt::format(", astype(b, {})", dtype) : "";
    formulas.push_back(fmt::format("step(astype(a, {}){})", dtype, second));
  }
}

void add_conventions(std::vector<FaultMatch>& guesses) {
  for_each_convention([&]<class Choice>(std::string_view name, Choice Conventions::*) {
    if constexpr (NamedEnum<Choice>) {
      for (const std::string_view value : names_of<Choice>)
        guesses.push_back({.as_if = {{std::string(name), std::string(value)}}});
    }
  });
}

std::vector<std::string> conditions_on_values(const Step& step) {
  std::vector<std::string> tensors{"result"};
  std::vector<std::string> are_finite;
  for (const char name : operand_names.substr(0, step.args.size())) {
    if (step.op == Op::where && name == 'a') continue;
    tensors.emplace_back(1, name);
    are_finite.push_back(fmt::format("abs({}) < inf", name));
  }
  std::vector<std::string> conditions;
  for (const char* form : {"{0} == 0", "abs({0}) == inf", "{0} < 0", "{0} <= 0"}) {
    for (const std::string& x : tensors) conditions.push_back(fmt::format(fmt::runtime(form), x));
  }
  conditions.push_back(fmt::format("!({})", fmt::join(are_finite, " && ")));
  return conditions;
}

}  // namespace

std::vector<FaultMatch> precise_guesses(std::span<const Failure> failures) {
  // Many a formula gives NaN or 0 by chance, and would name a cause that is not there.
  std::vector<std::string> formulas{"nan", "0"};
  if (const auto step = failures[0].step) {
    const auto& inside = failures[0].inside;
    const Step& blamed =
        inside ? inside->function->body.steps[inside->step] : program_of(failures[0]).steps[*step];
    add_mix_ups(blamed, formulas);
    add_narrowings(blamed, formulas);
  }
  // Of two that fit alike the first is taken, and a constant may fit only by the values at hand.
  for (const Failure& failure : failures) add_constants(failure, formulas);
  std::vector<FaultMatch> guesses;
  add_conventions(guesses);
  for (const std::string& formula : formulas) guesses.push_back({.gives = formula});
  return guesses;
}

std::vector<FaultMatch> broad_guesses() {
  std::vector<FaultMatch> guesses;
  // A small absolute error is a large relative one near a zero, so the two forms take turns.
  for (const char* error : {"1e-12", "1e-9", "1e-6", "1e-4", "1e-3", "1e-2", "1e-1"}) {
    guesses.push_back({.gives = fmt::format("roughly(result, {})", error)});
    guesses.push_back({.within = fmt::format("{} * largest", error)});
  }
  for (const char* values : {"result", "a", "b"}) guesses.push_back({.among = values});
  for (const char* bound : {"largest", "2 * largest", "elements * largest"})
    guesses.push_back({.within = bound});
  guesses.emplace_back();
  return guesses;
}

bool is_a_bound(const FaultMatch& match) {
  return match.within || match.among || (match.gives && match.gives.text().starts_with("roughly("));
}

std::vector<std::vector<std::string>> rare_conditions(const Failure& failure) {
  if (!failure.step || failure.inside) return {};
  const Step& step = program_of(failure).steps[*failure.step];
  if (failure.signature.kind == Mismatch::value) return {conditions_on_values(step)};
  std::vector<std::vector<std::string>> ranks;
  for (std::size_t i = 0; const char name : operand_names.substr(0, step.args.size())) {
    const Arg& arg = step.args[i++];
    const Index rank = arg.is_scalar() ? 0 : failure.trial.expected.tensors[arg.tensor].rank();
    ranks.push_back({fmt::format("rank({}) == {}", name, rank)});
  }
  return ranks;
}

std::optional<FaultMatch> guess_of_mistakes(Examiner& examiner, const Failure& failure) {
  using namespace training;
  const auto* failing = std::get_if<Training>(&failure.trial.content);
  if (failing == nullptr || failure.difference.kind != Mismatch::value) return std::nullopt;
  const Identification found = identify(examiner.adapter(), *failing, failure.observed);
  if (found.behaviours.empty() || !found.explains_failure) return std::nullopt;
  const Behaviour intended = intended_behaviour(examiner.backend().conventions);
  FaultMatch guess;
  for (const WrongChoice& made : mistakes_in(found.behaviours.front(), intended))
    guess.mistakes.emplace_back(made.mistake->id);
  return guess.mistakes.empty() ? std::nullopt : std::optional(guess);
}

}  // namespace tensorcheck
