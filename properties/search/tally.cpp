#include "properties/search/tally.hpp"

#include <set>

#include "program/schema.hpp"

namespace tensorcheck {
namespace {

template <std::size_t N>
void add_counts(std::array<Index, N>& total, const std::array<Index, N>& more) {
  std::ranges::transform(total, more, total.begin(), std::plus());
}

/// A user's op counts by its name, and not by the steps that define it.
std::vector<std::string_view> op_names_in(const Program& program) {
  OpSet ops;
  std::set<std::string_view> kernels;
  for (const Step& step : program.steps) {
    if (calls_kernel(step)) {
      kernels.insert(op_name(step));
    } else {
      ops.insert(step.op);
      if (is_into(step)) ops.insert(step.inner);
    }
  }
  for (const FunctionRef& function : functions_of(program)) {
    for (const Step& step : function->body.steps) ops.insert_if(!function->kernel, step.op);
  }
  std::vector<std::string_view> names(kernels.begin(), kernels.end());
  for (const Op op : ops.members()) names.push_back(name_of(op));
  return names;
}

}  // namespace

Tally& Tally::operator+=(const Tally& other) {
  cases += other.cases;
  failed += other.failed;
  known += other.known;
  unpredicted += other.unpredicted;
  stalls += other.stalls;
  masked_steps += other.masked_steps;
  trivial += other.trivial;
  skipped += other.skipped;
  checked += other.checked;
  completed += other.completed;
  seconds += other.seconds;
  refused_after_write += other.refused_after_write;
  graphs += other.graphs;
  compiled_runs += other.compiled_runs;
  for (const auto& [words, count] : other.no_rule) no_rule[words] += count;
  for (const auto& [op, count] : other.ops) ops[op] += count;
  for (const auto& [restriction, count] : other.left_out) left_out[restriction] += count;
  for (const auto& [op, counts] : other.bounded) add_counts(bounded[op], counts);
  for (const auto& [row, counts] : other.cells) {
    for (const auto& [cell, count] : counts) cells[row][cell] += count;
  }
  std::ranges::transform(dtypes, other.dtypes, dtypes.begin(), std::bit_or());
  add_counts(elements, other.elements);
  add_counts(undecided, other.undecided);
  add_counts(coverage, other.coverage);
  unsupported = std::max(unsupported, other.unsupported);
  return *this;
}

void Tally::count_case(const Trial& trial, const Profile& profile, const Observation& observed) {
  ++cases;
  completed += observed.outcome == Outcome::completed ? 1 : 0;
  trivial += profile.trivial ? 1 : 0;
  for (const Tag tag : (profile.tags | trial.origin).members())
    ++coverage[static_cast<std::size_t>(tag)];
  if (const auto* program = std::get_if<Program>(&trial.content)) {
    for (const std::string_view name : op_names_in(*program)) ++ops[std::string(name)];
    for (const Step& step : program->steps) {
      for (std::size_t i = 0; const Arg& arg : step.args) {
        if (is_value(step, i++) && !arg.is_scalar())
          dtypes[static_cast<std::size_t>(step.op)].insert(
              trial.expected.tensors[arg.tensor].dtype);
      }
    }
  }
}

void Tally::count_elements(const Verdict& verdict, Regime regime) {
  elements[static_cast<std::size_t>(regime)] += verdict.elements;
  undecided[static_cast<std::size_t>(regime)] += verdict.undecided;
  if (regime != Regime::bounded) return;
  for (const auto& [op, counts] : verdict.wide_floats) add_counts(bounded[op], counts);
}

void Tally::count_checks(const Trial& trial, const Verdict& verdict) {
  if (verdict.difference) return;
  checked += verdict.elements - verdict.undecided + (trial.expected.must_refuse() ? 1 : 0);
}

std::string_view why_unchecked(const Tally& tally) {
  if (tally.cases == 0 || tally.failed > 0) return "";
  if (tally.checked == 0 && tally.known >= tally.cases) return "every case met a known fault";
  if (tally.checked == 0 && tally.known > 0) return "every case was empty or met a known fault";
  if (tally.checked == 0) return "no case had an element or an error to check";
  return 2 * tally.unpredicted > tally.cases ? "a known fault hides most cases" : "";
}

}  // namespace tensorcheck
