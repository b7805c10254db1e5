#include "training/watch/summary.hpp"

#include <algorithm>
#include <ranges>

namespace tensorcheck::training::watch {
namespace {

constexpr Index steps_reported_whole = 500;

std::vector<Weight> weights_of(const Reading& reading, double coefficient, const Intent& intent) {
  const Counts counts(reading);
  std::vector<Index> places(reading.ranks);
  std::vector<Weight> weights;
  for (const Part& part : reading.parts) {
    const Index place = ++places[part.rank];
    if (part.items > 0)
      weights.push_back({part.rank, place, part.items, part.weight,
                         coefficient * expected_weight(part, counts, intent)});
  }
  return weights;
}

InScript symptom_of(Coupling coupling) {
  if (coupling == Coupling::pairs) return InScript::rows_paired;
  return coupling == Coupling::balance ? InScript::experts_balanced : InScript::statistic_of_rows;
}

}  // namespace

Tally Summary::total() const {
  Tally all;
  for (const Tally& each : std::views::values(optimizers)) {
    for (const auto count : {&Tally::steps, &Tally::skipped, &Tally::followed, &Tally::weighed})
      all.*count += each.*count;
  }
  return all;
}

bool Summary::is_complete() const {
  using std::ranges::all_of;
  using std::views::values;
  return !optimizers.empty() &&
         all_of(values(optimizers),
                [](const Tally& x) { return 2 * x.weighed > x.steps - x.skipped; }) &&
         all_of(values(terms), [](const TermSummary& x) { return 2 * x.checked > x.steps; }) &&
         all_of(values(unchecked), [](Index steps) { return steps > 0; });
}

void Summary::add(Finding finding, const Intent& intent) {
  const bool is_intended = std::ranges::count(intent.mistakes, finding.id()) > 0;
  std::vector<Finding>& findings = is_intended ? intended : mistakes;
  const auto same = std::ranges::find_if(findings, [&](const Finding& other) {
    return other.id() == finding.id() && other.parameters == finding.parameters &&
           (other.site.inner == finding.site.inner || !finding.parameters.empty());
  });
  if (same == findings.end()) {
    findings.push_back(std::move(finding));
  } else if (finding.windows.empty() || same->windows.insert(*finding.windows.begin()).second) {
    same->steps += finding.steps;
  }
}

void Summary::add(TermSummary& total, const LossTerm& term, const Verdict& verdict,
                  const Intent& intent) {
  const bool is_checked = verdict.gap.empty();
  const std::vector<Weight> weights = weights_of(*verdict.reading, total.factor, intent);
  ++total.steps;
  accumulates = accumulates || term.parts > 1;
  ++(is_checked ? total.checked : total.gaps[std::string(verdict.gap)]);
  if (is_checked && !Counts(*verdict.reading).are_equal) total.has_unequal_counts = true;
  if (is_checked && term.has_row_weights && term.parts > 1) total.splits_row_weights = true;
  if (std::ssize(total.first_steps) < steps_reported_whole && !weights.empty())
    total.first_steps.push_back({term.step, is_checked, !verdict.mistakes.empty(), weights});
  const auto find = [&](const Symptom& symptom, const std::vector<Weight>& shown,
                        const std::vector<std::string>& parameters) {
    add({symptom,
         term.origin.site,
         total.optimizer,
         term.origin.function,
         term.step,
         1,
         shown,
         parameters,
         {term.serial}},
        intent);
  };
  for (const Symptom& symptom : verdict.mistakes) find(symptom, weights, {});
  if (verdict.is_split) find(symptom_of(term.coupling), {}, {});
  if (!term.repeated.empty()) find(InScript::repeated_gradient, {}, term.repeated);
}

}  // namespace tensorcheck::training::watch
