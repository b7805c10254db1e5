#include "properties/watch/weighting.hpp"

#include <algorithm>
#include <cmath>
#include <functional>

namespace tensorcheck::watch {
namespace {

using namespace diagnosis;

/// A way to share a window's weight among its micro-batches.
struct Sharing {
  Names mistakes;
  std::function<double(const Part&)> weight;
};

Names names_of_means(const Counts& n) {
  Names names;
  if (n.length > 1) names.push_back(name_for(Weighing::mean_of_means));
  if (std::ranges::min(n.by_rank) != std::ranges::max(n.by_rank))
    names.push_back(name_for(RankWeighing::mean_of_all));
  return names;
}

/// The intended one first. A single micro-batch is its own joined batch, whatever its loss is.
std::vector<Sharing> sharings(const Reading& reading, const Counts& n, const Intent& intent) {
  std::vector<Sharing> all{{{}, [&](const Part& p) { return due_weight(p, n, intent); }}};
  if (n.parts == 1) return all;
  const auto add = [&](const Names& names, const auto& weight) { all.push_back({names, weight}); };
  if (intent.conventions.weighting == Weighting::mean_of_means)
    add({name_for(Weighing::by_items)}, [&](const Part&) { return 1 / n.items; });
  add(names_of_means(n), [&](const Part& p) { return 1 / (n.parts * p.items); });
  add({name_for(Weighing::mean_of_nonempty_means)},
      [&](const Part& p) { return 1 / (n.filled * p.items); });
  add({name_for(RankWeighing::mean_of_all)},
      [&](const Part& p) { return 1 / (static_cast<double>(reading.ranks) * n.by_rank[p.rank]); });
  add({class_weights_not_counted}, [&](const Part& p) { return p.count / (n.count * p.items); });
  add({name_for(Masking::weighs_by_rows)},
      [&](const Part& p) { return p.positions / (n.positions * p.items); });
  add({name_for(Masking::weighs_by_rows)},
      [&](const Part& p) { return p.sequences / (n.sequences * p.items); });
  if (reading.is_mean) return all;
  add({class_weights_not_counted}, [&](const Part&) { return 1 / n.count; });
  add({name_for(Masking::divides_by_rows)}, [&](const Part&) { return 1 / n.positions; });
  add({name_for(Masking::divides_by_rows), name_for(Weighing::mean_of_means)},
      [&](const Part& p) { return 1 / (n.parts * p.positions); });
  add({name_for(Weighing::mean_of_means)}, [&](const Part& p) { return 1 / (n.parts * p.count); });
  return all;
}

/// The one factor between each weight and this, if there is one.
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
  Names mistakes;
};

/// Of a loss that is not divided as it should be.
std::vector<Cause> divisions(const Term& term, const Reading& reading, const Fit& fit,
                             const Counts& n, const Usual& usual) {
  std::vector<Cause> all;
  const auto ranks = static_cast<double>(reading.ranks);
  const Name summed_ranks = name_for(RankWeighing::sum);
  if (fit.is_of_means && n.length > 1) {
    all.push_back({n.length, {name_for(Weighing::sum_of_means)}});
    all.push_back({n.length * ranks, {name_for(Weighing::sum_of_means), summed_ranks}});
  }
  all.push_back({ranks, {summed_ranks}});
  all.push_back({1 / ranks, {name_for(RankDivision::again)}});
  if (term.is_in_every_call) {
    all.push_back({1 / n.length, {name_for(Weighing::again_by_length)}});
    all.push_back({1 / usual.length, {name_for(Weighing::again_by_window)}});
  }
  if (!fit.is_uniform || n.length == 1) return all;
  for (const double items : {n.items / ranks, n.items}) {
    if (!reading.is_bare || (reading.is_mean && term.multipliers.empty())) break;
    all.push_back({items, {name_for(Weighing::sum)}});
    all.push_back({items / n.length, {name_for(Weighing::sum_over_length)}});
    all.push_back({items / usual.length, {name_for(Weighing::sum_over_window)}});
  }
  const double first = reading.parts.front().items, last = reading.parts.back().items;
  all.push_back({n.items / (n.parts * first), {name_for(Weighing::like_the_first)}});
  all.push_back({n.items / (n.parts * last), {name_for(Weighing::like_the_last)}});
  all.push_back({n.items / last, {name_for(Weighing::over_the_last)}});
  return all;
}

/// Of a window that is divided as if it were of the usual size.
std::vector<Cause> odd_sizes(const Term& term, const Reading& reading, const Counts& n,
                             const Usual& usual, const Intent& intent) {
  Names names;
  if (n.length > usual.length) {
    names = {name_for(LeftOver::leaks_gradient)};
  } else if (n.length == usual.length) {
    if (n.length > 1) names = {name_for(Weighing::like_the_first)};
  } else if (term.step == 1 && n.length == 1) {
    names = {name_for(Boundary::after_the_first)};
  } else if (intent.conventions.last_window != LastWindow::padded) {
    names = {name_for(ShortWindow::full_length)};
  }
  std::vector<Cause> all;
  if (n.length != usual.length) all.push_back({usual.factor * n.length / usual.length, names});
  if (!reading.is_mean && n.items != usual.items)
    all.push_back({usual.factor * n.items / usual.items, names});
  return all;
}

/// As in `0.5 * loss`.
bool is_coefficient(const Term& term, const Reading& reading, double factor) {
  const auto is_it = [&](double each) { return reading.is_near(each, factor); };
  return term.has_coefficient || is_it(term.coefficient()) ||
         std::ranges::any_of(term.multipliers, is_it);
}

}  // namespace

double due_weight(const Part& part, const Counts& counts, const Intent& intent) {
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

std::optional<Names> explanation_of(const Term& term, const Reading& reading, const Fit& fit,
                                    const Usual& usual, const Intent& intent) {
  const Counts n(reading);
  std::vector<Cause> causes{{1, {}},
                            {term.scale, {name_for(Unscaling::never)}},
                            {1 / term.scale, {name_for(Unscaling::twice)}}};
  if (term.may_be_summed) causes.push_back({1 / static_cast<double>(reading.ranks), {}});
  if (term.is_in_every_call)
    std::ranges::move(odd_sizes(term, reading, n, usual, intent), std::back_inserter(causes));
  if (!is_coefficient(term, reading, fit.factor)) {
    if (n.length == 1) causes.push_back({1 / (term.unused + 1), {only_last_goes_back}});
    if (n.parts > 1)
      std::ranges::move(divisions(term, reading, fit, n, usual), std::back_inserter(causes));
  }
  if (term.is_by_class && !reading.is_mean && fit.is_uniform && n.sequences > 0) {
    causes.push_back({n.items / (n.items + n.sequences), {counted_before_shift}});
    if (divides_by_more(reading, fit, n.items + n.sequences))
      causes.push_back({fit.factor, {counted_before_shift}});
  }
  const auto cause = std::ranges::find_if(causes, [&](const Cause& each) {
    return std::isfinite(each.factor) && reading.is_near(fit.factor, each.factor);
  });
  if (cause == causes.end()) return std::nullopt;
  Names names = cause->mistakes;
  const bool is_sum = !names.empty() && names[0].id == name_for(Weighing::sum_of_means).id;
  if (!is_sum) names.insert(names.begin(), fit.mistakes.begin(), fit.mistakes.end());
  return names;
}

}  // namespace tensorcheck::watch
