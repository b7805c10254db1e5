#include "training/watch/weights/loss_terms.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <ranges>

#include "training/watch/weights/pieces.hpp"

namespace tensorcheck::training::watch {
namespace {

/// The shares of a window's micro-batches add up to 1 within this.
constexpr double slack_of_shares = 1e-6;

void add_coupling(const Contributions& group, LossTerm& term) {
  double shares = 0;
  std::map<std::string, Index> uses;
  for (const Contribution& each : group) {
    term.coupling = std::max(term.coupling, each.loss->coupling);
    shares += each.loss->share;
    for (const std::string& name : each.loss->shared) {
      if (each.rank == 0 && ++uses[name] == 2) term.repeated.push_back(name);
    }
  }
  // The labels of a few rows may equal their positions by chance, and so look contrastive.
  const auto is_plain = [](const Contribution& each) {
    return each.loss->coupling == Coupling::none;
  };
  if (2 * std::ranges::count_if(group, is_plain) >= std::ssize(group))
    term.coupling = Coupling::none;
  const bool is_coupled = term.coupling != Coupling::none && term.coupling != Coupling::unknown;
  term.is_split = is_coupled && shares > 1 + slack_of_shares;
  if (term.is_split) term.repeated.clear();
}

LossTerm term_of(const Contributions& group, Index ranks) {
  const Contribution& first = group[0];
  LossTerm term{.origin = first.loss->origin, .readings = readings_of(group, ranks)};
  term.parts = std::ssize(group);
  for (const Contribution& each : group) {
    if (term.gap.empty()) term.gap = each.loss->gap;
  }
  for (Index rank = 0; rank < ranks; ++rank)
    term.length = std::max(term.length, std::ranges::count(group, rank, &Contribution::rank));
  term.is_by_class = first.loss->is_by_class;
  term.has_row_weights = has_row_weights(group);
  term.is_first = first.rank == 0 && first.is_first;
  term.multipliers = first.loss->multipliers;
  term.has_same_multipliers = std::ranges::all_of(
      group, [&](const Contribution& each) { return each.loss->multipliers == term.multipliers; });
  term.has_coefficient =
      !std::ranges::all_of(term.multipliers, [&](double each) { return first.is_common(each); });
  term.scale = first.call->event->scale;
  term.unused = first.loss->unused;
  add_coupling(group, term);
  return term;
}

/// Whether all its items are masked, or its coefficient is 0.
bool is_void(const Contributions& group) {
  return std::ranges::all_of(group, [](const Contribution& each) {
    return !each.loss->levels.empty() && each.loss->levels[0].count == 0;
  });
}

bool is_one_mean(const Reading& reading) {
  const auto first =
      std::ranges::find_if(reading.parts, [](const Part& each) { return each.items > 0; });
  return reading.is_near(reading.total_weight(), 1) &&
         std::ranges::all_of(reading.parts, [&](const Part& each) {
           return each.items == 0 || reading.is_near(each.weight, first->weight);
         });
}

/// Whether two source lines are one loop. Under `no_sync`, the last micro-batch often takes the
/// same loss on a line of its own.
bool is_one_loop(const Contributions& early, const Contributions& late, const LossTerm& joined,
                 Index ranks) {
  const auto is_last = &Contribution::is_last;
  if (early[0].loss->head != late[0].loss->head || std::ranges::any_of(early, is_last) ||
      !std::ranges::all_of(late, is_last) || term_of(early, ranks).weighs(1))
    return false;
  return early.size() > late.size() || (ranks > 1 && joined.weighs(1));
}

/// Whether these are micro-batches that are averaged before one backward call. Only a loss by class
/// is taken so, since others are often averaged over layers or scales.
bool is_averaged_in_a_loop(const Contributions& all, const LossTerm& joined) {
  const auto is_alike = [&](const Contribution& each) {
    return each.loss->origin.site.caller == joined.origin.site.caller &&
           each.loss->head == all[0].loss->head;
  };
  return joined.is_by_class && joined.has_same_multipliers && std::ranges::all_of(all, is_alike) &&
         joined.weighs(1);
}

/// Whether each call has one target for all its items, as a GAN's critic has for real and for fake.
bool has_fixed_targets(const std::vector<BackwardCall>& calls, const std::string& form) {
  return std::ranges::all_of(calls, [&](const BackwardCall& call) {
    return std::ranges::all_of(call.event->losses, [&](const Loss& loss) {
      return loss.form != form ||
             (!loss.targets.empty() && loss.targets.front() == loss.targets.back());
    });
  });
}

/// What each line of the script gives each backward call.
std::map<std::string, std::vector<Contributions>> by_line(
    const std::vector<std::vector<BackwardCall>>& calls) {
  std::map<std::string, std::vector<Contributions>> lines;
  for (Index rank = 0; rank < std::ssize(calls); ++rank) {
    std::map<std::string, bool> is_fixed;
    for (const BackwardCall& call : calls[rank]) {
      for (const Loss& loss : call.event->losses) {
        if (!is_fixed.contains(loss.form))
          is_fixed[loss.form] = has_fixed_targets(calls[rank], loss.form);
        const double target = is_fixed[loss.form] ? loss.targets[0] : 0;
        std::vector<Contributions>& by_call =
            lines[fmt::format("{} {} {} {} {}", loss.form, loss.origin.site.caller, loss.head,
                              target + 0.0, loss.is_negated)];
        if (by_call.empty() || by_call.back()[0].call != &call) by_call.emplace_back();
        by_call.back().push_back(
            {&loss, &call, rank, &loss == call.event->losses.data(), &call == &calls[rank].back()});
      }
    }
  }
  return lines;
}

/// Losses of one form that come from different lines are different terms, unless they are one loop
/// or add up to one mean.
void add_terms(const std::map<std::string, Contributions>& groups, Index ranks,
               std::map<std::string, LossTerm>& terms) {
  if (groups.size() > 1) {
    Contributions all;
    for (const auto& [key, group] : groups) all.insert(all.end(), group.begin(), group.end());
    std::ranges::stable_sort(
        all, {}, [](const Contribution& each) { return std::pair(each.rank, each.call); });
    const LossTerm joined = term_of(all, ranks);
    const Contributions &one = groups.begin()->second, &other = groups.rbegin()->second;
    const bool is_loop = groups.size() == 2 && (is_one_loop(one, other, joined, ranks) ||
                                                is_one_loop(other, one, joined, ranks));
    const bool is_mean =
        std::ranges::any_of(joined.readings, is_one_mean) || is_averaged_in_a_loop(all, joined);
    // A contrastive loss is the mean of its two directions, but those are not micro-batches.
    if (is_loop || (is_mean && joined.coupling == Coupling::none)) {
      terms[all[0].loss->form] = joined;
      return;
    }
  }
  for (const auto& [key, group] : groups) {
    if (!is_void(group)) terms[key] = term_of(group, ranks);
  }
}

/// Whether the terms together weigh `total`, all under their innermost reading or all under their
/// outermost.
bool weigh_together(const std::map<std::string, LossTerm>& terms, double total) {
  Reading loosest;
  double inner = 0, outer = 0;
  for (const auto& [key, term] : terms) {
    auto even =
        term.readings | std::views::filter([](const Reading& x) { return !x.parts.empty(); });
    if (even.empty()) return false;
    inner += even.front().total_weight();
    outer += even.back().total_weight();
    loosest.tolerance = std::max(loosest.tolerance, even.front().tolerance);
  }
  return loosest.is_near(inner, total) || loosest.is_near(outer, total);
}

/// Decides which terms have a coefficient of their own. The first is taken for the main term: in
/// `loss + 0.25 * other`, it may lack its division by 4.
void mark_coefficients(std::map<std::string, LossTerm>& terms) {
  const bool are_whole = weigh_together(terms, 1);
  const auto wholes = std::ranges::count_if(std::views::values(terms),
                                            [](const LossTerm& each) { return each.weighs(1); });
  const auto is_heavy = [](const Reading& each) { return each.total_weight() > 1; };
  for (LossTerm& term : std::views::values(terms)) {
    const auto length = static_cast<double>(term.length);
    const bool may_lack_division =
        term.is_first ? std::ranges::any_of(term.readings, is_heavy) : term.weighs(length);
    const bool other_is_whole = wholes > (term.weighs(1) ? 1 : 0);
    term.is_alone = false;
    term.has_coefficient =
        term.has_coefficient || are_whole || (other_is_whole && !may_lack_division);
    term.all_lack_division = weigh_together(terms, length) && !other_is_whole;
  }
}

}  // namespace

double LossTerm::coefficient() const {
  return std::accumulate(multipliers.begin(), multipliers.end(), 1.0, std::multiplies());
}

bool LossTerm::weighs(double total) const {
  return std::ranges::any_of(
      readings, [&](const Reading& each) { return each.is_near(each.total_weight(), total); });
}

std::map<std::string, LossTerm> loss_terms_of(const std::vector<std::vector<BackwardCall>>& calls) {
  std::deque<Loss> store;
  std::map<std::string, std::map<std::string, Contributions>> by_form;
  for (auto& [line, by_call] : by_line(calls)) {
    join_pieces(by_call, store);
    for (const Contributions& own : by_call) {
      // One line may give a backward call several terms.
      for (std::size_t i = 0; i < own.size(); ++i)
        by_form[own[i].loss->form][fmt::format("{} {}", line, i)].push_back(own[i]);
    }
  }
  std::map<std::string, LossTerm> terms;
  for (const auto& [form, groups] : by_form) add_terms(groups, std::ssize(calls), terms);
  if (terms.size() > 1) mark_coefficients(terms);
  Index all_calls = 0;
  for (const std::vector<BackwardCall>& own : calls) all_calls += std::ssize(own);
  for (auto& [key, term] : terms) term.is_in_every_call = term.parts == all_calls;
  return terms;
}

}  // namespace tensorcheck::training::watch
