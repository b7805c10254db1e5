#include "properties/known/conditions.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace tensorcheck {
namespace {

constexpr std::string_view operand_names = "abcd";

std::vector<std::string> on_values(const Step& step) {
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

std::vector<std::vector<std::string>> rare_conditions(const Failure& failure) {
  if (!failure.step || failure.inside) return {};
  const Step& step = program_of(failure).steps[*failure.step];
  if (failure.signature.kind == Mismatch::value) return {on_values(step)};
  std::vector<std::vector<std::string>> ranks;
  for (std::size_t i = 0; const char name : operand_names.substr(0, step.args.size())) {
    const Arg& arg = step.args[i++];
    const Index rank = arg.is_scalar() ? 0 : failure.trial.expected.tensors[arg.tensor].rank();
    ranks.push_back({fmt::format("rank({}) == {}", name, rank)});
  }
  return ranks;
}

}  // namespace tensorcheck
