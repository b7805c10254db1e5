#include "training/watch/weights/weighting.hpp"

#include <algorithm>
#include <cmath>
#include <functional>

namespace tensorcheck::training::watch {
namespace {

/// A way to share a window's weight among its micro-batches.
struct Sharing {
  Symptoms mistakes;
  std::function<double(const Part&)> weight;
};

Symptoms mistakes_of_means(const Counts& n) {
  Symptoms symptoms;
  if (n.length > 1) symptoms.emplace_back(Weighing::mean_of_means);
  if (std::ranges::min(n.by_rank) != std::ranges::max(n.by_rank))
    symptoms.emplace_back(RankWeighing::mean_of_all);
  return symptoms;
}

/// Each known way to share it, the intended one first. A single micro-batch has only that one,
/// since it is the full batch.
std::vector<Sharing> sharings(const Reading& reading, const Counts& n, const Intent& intent) {
  std::vector<Sharing> all{{{}, [&](const Part& p) { return expected_weight(p, n, intent); }}};
  if (n.parts == 1) return all;
  const auto add = [&](const Symptoms& symptoms, const auto& weight) {
    all.push_back({symptoms, weight});
  };
  if (intent.conventions.weighting == Weighting::mean_of_means)
    add({Weighing::by_items}, [&](const Part&) { return 1 / n.items; });
  add(mistakes_of_means(n), [&](const Part& p) { return 1 / (n.parts * p.items); });
  add({Weighing::mean_of_nonempty_means}, [&](const Part& p) { return 1 / (n.filled * p.items); });
  add({RankWeighing::mean_of_all},
      [&](const Part& p) { return 1 / (static_cast<double>(reading.ranks) * n.by_rank[p.rank]); });
  add({InScript::class_weights_not_counted},
      [&](const Part& p) { return p.count / (n.count * p.items); });
  add({Masking::weighs_by_rows},
      [&](const Part& p) { return p.positions / (n.positions * p.items); });
  add({Masking::weighs_by_rows},
      [&](const Part& p) { return p.sequences / (n.sequences * p.items); });
  if (reading.is_mean) return all;
  add({InScript::class_weights_not_counted}, [&](const Part&) { return 1 / n.count; });
  add({Masking::divides_by_rows}, [&](const Part&) { return 1 / n.positions; });
  add({Masking::divides_by_rows, Weighing::mean_of_means},
      [&](const Part& p) { return 1 / (n.parts * p.positions); });
  add({Weighing::mean_of_means}, [&](const Part& p) { return 1 / (n.parts * p.count); });
  return all;
}

/// The ratio of each part's weight to `weight(part)`, if that is the same for all.
template <class Weight>
std::optional<double> common_factor(const Reading& reading, const Weight& weight) {
  std::optional<double> factor;
  for (const Part& part : reading.parts) {
    if (part.items == 0) continue;
    const double own = part.weight / weight(part);
    if (!std::isfinite(own) || !reading.is_near(own, factor.value_or(own))) return std::nullopt;
    factor = factor.value_or(own);
  }
  return factor;
}

/// A factor on the whole window, and the mistakes that give it.
struct Cause {
  double factor;
  Symptoms mistakes;
};

/// The factors that a missing or a wrong division gives.
std::vector<Cause> divisions(const LossTerm& term, const Reading& reading, const Fit& fit,
                             const Counts& n, const Usual& usual) {
  std::vector<Cause> all;
  const auto ranks = static_cast<double>(reading.ranks);
  if (fit.is_of_means && n.length > 1) {
    all.push_back({n.length, {Weighing::sum_of_means}});
    all.push_back({n.length * ranks, {Weighing::sum_of_means, RankWeighing::sum}});
  }
  all.push_back({ranks, {RankWeighing::sum}});
  all.push_back({1 / ranks, {RankDivision::again}});
  if (term.is_in_every_call) {
    all.push_back({1 / n.length, {Weighing::again_by_length}});
    all.push_back({1 / usual.length, {Weighing::again_by_window}});
  }
  if (!fit.is_uniform || n.length == 1) return all;
  for (const double items : {n.items / ranks, n.items}) {
    if (!reading.is_bare || (reading.is_mean && term.multipliers.empty())) break;
    all.push_back({items, {Weighing::sum}});
    all.push_back({items / n.length, {Weighing::sum_over_length}});
    all.push_back({items / usual.length, {Weighing::sum_over_window}});
  }
  const double first = reading.parts.front().items, last = reading.parts.back().items;
  all.push_back({n.items / (n.parts * first), {Weighing::like_the_first}});
  all.push_back({n.items / (n.parts * last), {Weighing::like_the_last}});
  all.push_back({n.items / last, {Weighing::over_the_last}});
  return all;
}

/// The factors of a longer or shorter window that is divided as if it had the usual size.
std::vector<Cause> uneven_windows(const LossTerm& term, const Reading& reading, const Counts& n,
                                  const Usual& usual, const Intent& intent) {
  Symptoms symptoms;
  if (n.length > usual.length) {
    symptoms = {LeftOver::leaks_gradient};
  } else if (n.length == usual.length) {
    if (n.length > 1) symptoms = {Weighing::like_the_first};
  } else if (term.step == 1 && n.length == 1) {
    symptoms = {Boundary::after_the_first};
  } else if (intent.conventions.last_window != LastWindow::padded) {
    symptoms = {ShortWindow::full_length};
  }
  std::vector<Cause> all;
  if (n.length != usual.length) all.push_back({usual.factor * n.length / usual.length, symptoms});
  if (!reading.is_mean && n.items != usual.items)
    all.push_back({usual.factor * n.items / usual.items, symptoms});
  return all;
}

/// Whether the script itself multiplies the term by this factor, as in `0.5 * loss`.
bool is_coefficient(const LossTerm& term, const Reading& reading, double factor) {
  const auto is_it = [&](double each) { return reading.is_near(each, factor); };
  return term.has_coefficient || is_it(term.coefficient()) ||
         std::ranges::any_of(term.multipliers, is_it);
}

}  // namespace

double expected_weight(const Part& part, const Counts& counts, const Intent& intent) {
  const bool of_means = intent.conventions.weighting == Weighting::mean_of_means;
  return 1 / (of_means ? counts.parts * part.items : counts.items);
}

std::optional<Fit> fit_of(const Reading& reading, const Intent& intent) {
  if (reading.parts.empty()) return std::nullopt;
  const Counts counts(reading);
  std::optional<Fit> fit;
  for (const Sharing& sharing : sharings(reading, counts, intent)) {
    const auto factor = common_factor(reading, sharing.weight);
    const bool is_exact = factor && reading.is_near(*factor, 1);
    if (is_exact || (factor && !fit)) fit = {sharing.mistakes, is_exact ? 1 : *factor};
    if (is_exact) break;
  }
  if (!fit) return std::nullopt;
  fit->is_uniform = common_factor(reading, [](const Part&) { return 1.0; }).has_value();
  fit->is_of_means = common_factor(reading, [](const Part& p) { return 1 / p.items; }).has_value();
  return fit;
}

bool divides_by_more(const Reading& reading, const Fit& fit, double most) {
  const double items = Counts(reading).items, divisor = items / fit.factor,
               whole = std::round(divisor);
  const bool can_tell = reading.tolerance * divisor < 0.1;
  return reading.ignores_targets && fit.is_uniform && reading.is_near(divisor, whole) &&
         whole > items && whole <= most && can_tell;
}

std::vector<Symptoms> explanations_of(const LossTerm& term, const Reading& reading, const Fit& fit,
                                      const Usual& usual, const Intent& intent) {
  const Counts n(reading);
  std::vector<Cause> causes{
      {1, {}}, {term.scale, {Unscaling::never}}, {1 / term.scale, {Unscaling::twice}}};
  if (term.may_be_summed) causes.push_back({1 / static_cast<double>(reading.ranks), {}});
  if (term.is_in_every_call)
    std::ranges::move(uneven_windows(term, reading, n, usual, intent), std::back_inserter(causes));
  if (!is_coefficient(term, reading, fit.factor)) {
    if (n.length == 1) causes.push_back({1 / (term.unused + 1), {InScript::backward_on_last_only}});
    if (n.parts > 1)
      std::ranges::move(divisions(term, reading, fit, n, usual), std::back_inserter(causes));
  }
  if (term.is_by_class && !reading.is_mean && fit.is_uniform && n.sequences > 0) {
    causes.push_back({n.items / (n.items + n.sequences), {InScript::counted_before_shift}});
    if (divides_by_more(reading, fit, n.items + n.sequences))
      causes.push_back({fit.factor, {InScript::counted_before_shift}});
  }
  std::vector<Symptoms> all;
  for (const Cause& cause : causes) {
    if (!std::isfinite(cause.factor) || !reading.is_near(fit.factor, cause.factor)) continue;
    Symptoms& symptoms = all.emplace_back(cause.mistakes);
    const bool is_sum = !symptoms.empty() && symptoms[0] == Symptom(Weighing::sum_of_means);
    if (!is_sum) symptoms.insert(symptoms.begin(), fit.mistakes.begin(), fit.mistakes.end());
    if (cause.mistakes.empty()) break;
  }
  return all;
}

}  // namespace tensorcheck::training::watch
