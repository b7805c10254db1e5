#include "properties/known/guesses.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "properties/diagnosis/inquiry.hpp"
#include "properties/diagnosis/mistakes.hpp"
#include "reference/ops/sets.hpp"

namespace tensorcheck {
namespace {

/// A constant result, one that is shifted, and one that is scaled.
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

/// An operand, the one that is not NaN, the operands the other way round, or another op on them.
void add_mix_ups(const Step& step, std::vector<std::string>& formulas) {
  std::vector<char> operands{'a', 'b', 'c', 'd'};
  operands.resize(std::min(operands.size(), step.args.size()));
  for (const char operand : operands) {
    formulas.emplace_back(1, operand);
    formulas.push_back(fmt::format("like(result, {})", operand));
  }
  if (step.args.size() == 2) {
    formulas.emplace_back("step(b, a)");
    formulas.emplace_back("where(a != a, b, a)");
  }
  for (const Op op : (every::computation - OpSet{step.op, Op::astype}).members()) {
    if (family_of(op) == family_of(step.op) && schema_of(op).arity() == std::ssize(step.args))
      formulas.push_back(fmt::format("{}({})", name_of(op), fmt::join(operands, ", ")));
  }
}

/// The step in a float type that is too narrow.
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

}  // namespace

std::vector<FaultMatch> precise_guesses(std::span<const Failure> failures) {
  std::vector<std::string> formulas;
  for (const Failure& failure : failures) add_constants(failure, formulas);
  if (const auto step = failures[0].step) {
    const auto& inside = failures[0].inside;
    const Step& blamed =
        inside ? inside->function->body.steps[inside->step] : program_of(failures[0]).steps[*step];
    add_mix_ups(blamed, formulas);
    add_narrowings(blamed, formulas);
  }
  std::vector<FaultMatch> guesses;
  guesses.reserve(formulas.size());
  for (const std::string& formula : formulas) guesses.push_back({.gives = formula});
  add_conventions(guesses);
  return guesses;
}

std::vector<FaultMatch> broad_guesses() {
  std::vector<FaultMatch> guesses;
  for (const char* error : {"1e-12", "1e-9", "1e-6", "1e-4", "1e-3", "1e-2", "0.1"})
    guesses.push_back({.gives = fmt::format("roughly(result, {})", error)});
  for (const char* values : {"result", "a", "b"}) guesses.push_back({.among = values});
  for (const char* bound :
       {"1e-6 * largest", "1e-3 * largest", "largest", "2 * largest", "elements * largest"})
    guesses.push_back({.within = bound});
  guesses.emplace_back();
  return guesses;
}

std::optional<FaultMatch> guess_of_mistakes(Examiner& examiner, const Failure& failure) {
  using namespace diagnosis;
  const auto* training = std::get_if<Training>(&failure.trial.content);
  if (training == nullptr || failure.difference.kind != Mismatch::value) return std::nullopt;
  const Conclusion conclusion = inquire(examiner.adapter(), *training, failure.observed);
  if (conclusion.behaviours.empty() || !conclusion.explains_failure) return std::nullopt;
  FaultMatch guess;
  for (const Finding& finding : findings_of(conclusion.behaviours.front(),
                                            intended_behaviour(examiner.backend().conventions)))
    guess.mistakes.emplace_back(finding.mistake->id);
  return guess.mistakes.empty() ? std::nullopt : std::optional(guess);
}

}  // namespace tensorcheck
