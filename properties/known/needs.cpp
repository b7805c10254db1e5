#include "properties/known/needs.hpp"

#include <fmt/format.h>

#include "program/schema.hpp"
#include "properties/known/infer_match.hpp"

namespace tensorcheck {
namespace {

std::vector<std::string> unusual_values(const Step& step, bool gave_zero) {
  std::vector<std::string_view> tensors{"a", "b", "c"};
  tensors.resize(std::min(tensors.size(), step.args.size()));
  tensors.emplace_back("result");
  std::vector<std::string> conditions;
  if (step.args.size() == 2) conditions.emplace_back("(isnan(a) || isnan(b))");
  for (const char* form : {"isnan({0})", "abs({0}) == inf", "{0} != 0 && abs({0}) < 1e-30",
                           "abs({0}) > 1e30", "{0} != 0 && abs({0}) < 1e-6", "abs({0}) > 1e6"}) {
    for (const std::string_view x : tensors)
      conditions.push_back(fmt::format(fmt::runtime(form), x));
  }
  // Shrinking leaves zeros in any case. But a zero in place of a zero has the wrong sign, and no
  // other value could show that.
  if (gave_zero) {
    conditions.emplace_back("result == 0");
    conditions.emplace_back("!(abs(result) >= 1e-6 && abs(result) <= 1e6)");
  }
  return conditions;
}

/// A result may inherit the strides of a view, and no tag says so. A view may also differ from a
/// dense tensor only in the strides of its unit axes.
std::vector<std::string> unusual_layouts(std::span<const Step> earlier) {
  std::vector<std::string> conditions{"(!is_contiguous(a) || operands > 1 && !is_contiguous(b))"};
  for (const Step& step : earlier) {
    if (is_view(step)) conditions.push_back(fmt::format("follows({})", op_name(step)));
  }
  return conditions;
}

bool meets(const std::string& condition, const Failure& failure, const Declaration& backend) {
  const FaultMatch anywhere{.ops = {failure.signature.op},
                            .kinds = {failure.signature.reported_kind()}};
  return condition.empty() || covers(with_condition(anywhere, condition), failure, backend);
}

}  // namespace

Needs needs_of(std::span<const Failure> failures, const Declaration& backend) {
  const Failure& smallest = failures.front();
  if (!smallest.step || smallest.inside) return {};
  const auto first_that_holds = [&](const std::vector<std::string>& conditions) {
    const auto found = std::ranges::find_if(conditions, [&](const std::string& condition) {
      return std::ranges::all_of(
          failures, [&](const Failure& each) { return meets(condition, each, backend); });
    });
    return found == conditions.end() ? std::string() : *found;
  };
  const std::span<const Step> steps = program_of(smallest).steps;
  const bool is_of_values = smallest.signature.kind == Mismatch::value;
  const Difference& wrong = smallest.difference;
  const bool gave_zero = !wrong.elements.empty() &&
                         smallest.observed.tensors[wrong.tensor]->values[wrong.elements[0]] == 0;
  return {is_of_values ? first_that_holds(unusual_values(steps[*smallest.step], gave_zero)) : "",
          first_that_holds(unusual_layouts(steps.first(*smallest.step)))};
}

bool Needs::are_met_by(const Failure& failure, const Declaration& backend) const {
  return meets(values, failure, backend) && meets(layout, failure, backend);
}

FaultMatch Needs::confine(FaultMatch match) const {
  for (const std::string& condition : {values, layout}) {
    if (!condition.empty()) match = with_condition(std::move(match), condition);
  }
  if (!layout.empty()) {
    match.tags = match.tags - TagSet{Tag::view_operand, Tag::non_contiguous, Tag::view_source,
                                     Tag::view_destination};
  }
  return match;
}

FaultMatch with_condition(FaultMatch match, const std::string& condition) {
  match.when = match.when ? match.when.text() + " && " + condition : condition;
  return match;
}

}  // namespace tensorcheck
