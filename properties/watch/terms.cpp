#include "properties/watch/terms.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <ranges>

namespace tensorcheck::watch {
namespace {

/// From the backward call to the loss, a script may multiply or divide this often.
constexpr double roundings_of_a_weight = 4;
/// A script may add up to this to a count, lest it divide by zero.
constexpr double guard_on_a_count = 1e-5;

struct Passed {
  const LossCall* loss;
  const Call* call;
  Index rank;
  bool is_last;  ///< In its rank's last backward call.
};
using Group = std::vector<Passed>;

/// Its factors may be float32 even if the loss is float64, and a small gradient may be subnormal.
double tolerance_of(const Passed& passed) {
  const DTypeInfo& format = info(std::min(passed.loss->dtype, DType::float32));
  const Real size = std::max<Real>(std::abs(passed.loss->gradient[0]), format.smallest_subnormal());
  const Real roundoff = format.unit_roundoff + (format.smallest_subnormal() / size);
  // A sum of class weights is rounded too.
  const double sums = passed.loss->items == passed.loss->count ? 1 : 4;
  return (sums * roundings_of_a_weight * static_cast<double>(roundoff)) +
         passed.call->factor.error + (guard_on_a_count / std::max(passed.loss->count, 1.0));
}

Term term_of(const Group& group, Index ranks) {
  const LossCall& first = *group[0].loss;
  Term term{.function = first.function, .site = first.site, .ranks = ranks};
  term.scale = group[0].call->event->scale;
  term.is_mean = first.is_mean;
  term.unused = first.unused;
  term.is_first = group[0].rank == 0 && &first == group[0].call->event->losses.data();
  for (const Passed& each : group) {
    if (each.loss->gradient[0] != 0) term.tolerance = std::max(term.tolerance, tolerance_of(each));
  }
  const auto all_even = [&](Range LossCall::* range) {
    return std::ranges::all_of(group, [&](const Passed& each) {
      return term.is_near((each.loss->*range)[0], (each.loss->*range)[1]);
    });
  };
  const auto has_rows = [](const Passed& each) {
    return each.loss->rows > 0 || each.loss->count == 0;
  };
  const bool by_items = all_even(&LossCall::gradient);
  term.is_even =
      by_items || (std::ranges::all_of(group, has_rows) && all_even(&LossCall::row_gradient));
  for (const auto& [loss, call, rank, is_last] : group) {
    const double given = loss->gradient[0] / (loss->is_mean && loss->items > 0 ? loss->items : 1);
    Part part{rank, loss->items, loss->count, loss->positions, loss->sequences, given};
    if (!by_items) part = {rank, loss->rows, loss->rows, loss->rows, 0, loss->row_gradient[0]};
    part.weight *= call->factor.value;
    term.parts.push_back(part);
  }
  return term;
}

bool is_one_mean(const Term& term) {
  const auto first =
      std::ranges::find_if(term.parts, [](const Part& each) { return each.items > 0; });
  return term.is_even && term.is_near(term.total_weight(), 1) &&
         std::ranges::all_of(term.parts, [&](const Part& each) {
           return each.items == 0 || term.is_near(each.weight, first->weight);
         });
}

/// As under `no_sync`, the last micro-batch may take the same loss on a line of its own.
bool is_one_loop(const Group& early, const Group& late, const Term& joined) {
  const auto is_last = &Passed::is_last;
  if (early[0].loss->head != late[0].loss->head || std::ranges::any_of(early, is_last) ||
      !std::ranges::all_of(late, is_last) ||
      joined.is_near(term_of(early, joined.ranks).total_weight(), 1))
    return false;
  return early.size() > late.size() ||
         (joined.ranks > 1 && joined.is_near(joined.total_weight(), 1));
}

/// Micro-batches may share one backward call. Other losses are averaged so over layers or scales.
bool is_averaged_in_a_loop(const Group& all, const Term& joined) {
  const auto is_alike = [&](const Passed& each) {
    return each.loss->site.caller == joined.site.caller && each.loss->head == all[0].loss->head;
  };
  return (joined.function == "cross_entropy" || joined.function == "nll_loss") &&
         std::ranges::all_of(all, is_alike) && joined.is_near(joined.total_weight(), 1);
}

/// Whether each call has one target for all its items, as a critic's has for real and for fake.
bool has_fixed_targets(const std::vector<Call>& calls, const std::string& function) {
  return std::ranges::all_of(calls, [&](const Call& call) {
    return std::ranges::all_of(call.event->losses, [&](const LossCall& loss) {
      return loss.function != function ||
             (!loss.targets.empty() && loss.targets.front() == loss.targets.back());
    });
  });
}

/// The calls of one function are one term for each caller, unless they plainly belong together.
void add_terms(const std::map<std::string, Group>& groups, Index ranks,
               std::map<std::string, Term>& terms) {
  Group all;
  for (const auto& [key, group] : groups) all.insert(all.end(), group.begin(), group.end());
  std::ranges::stable_sort(all, {},
                           [](const Passed& each) { return std::pair(each.rank, each.call); });
  const Term joined = term_of(all, ranks);
  const Group &one = groups.begin()->second, &other = groups.rbegin()->second;
  const bool is_loop =
      groups.size() == 2 && (is_one_loop(one, other, joined) || is_one_loop(other, one, joined));
  if (groups.size() > 1 && (is_loop || is_one_mean(joined) || is_averaged_in_a_loop(all, joined))) {
    terms[joined.function] = joined;
    return;
  }
  for (const auto& [key, group] : groups) terms[key] = term_of(group, ranks);
}

/// The first term is taken for the main one: `loss + 0.25 * other` may lack its division by 4.
void mark_coefficients(std::map<std::string, Term>& terms) {
  double in_all = 0;
  for (const auto& [key, term] : terms) in_all += term.total_weight();
  for (Term& term : std::views::values(terms)) {
    const auto is_whole = [&](const Term& other) {
      return &other != &term && other.is_near(other.total_weight(), 1);
    };
    const bool may_lack_division = term.is_first && term.total_weight() > 1;
    term.has_coefficient =
        terms.size() > 1 && !may_lack_division &&
        (term.is_near(in_all, 1) || std::ranges::any_of(std::views::values(terms), is_whole));
  }
}

}  // namespace

double Term::total_weight() const {
  double total = 0;
  for (const Part& part : parts) total += part.items * part.weight;
  return total;
}

bool Term::is_near(double x, double y) const {
  return std::abs(x - y) <= 2 * tolerance * std::max(std::abs(x), std::abs(y));
}

std::map<std::string, Term> terms_of(const std::vector<std::vector<Call>>& calls) {
  std::map<std::string, std::map<std::string, Group>> by_function;
  for (Index rank = 0; rank < std::ssize(calls); ++rank) {
    for (const Call& call : calls[rank]) {
      std::map<std::string, Index> repeats;  // One line may give a backward call several terms.
      for (const LossCall& loss : call.event->losses) {
        const double target = has_fixed_targets(calls[rank], loss.function) ? loss.targets[0] : 0;
        const std::string line =
            fmt::format("{} {} {} {}", loss.function, loss.site.caller, loss.head, target + 0.0);
        by_function[loss.function][fmt::format("{} {}", line, repeats[line]++)].push_back(
            {&loss, &call, rank, &call == &calls[rank].back()});
      }
    }
  }
  std::map<std::string, Term> terms;
  for (const auto& [function, groups] : by_function) add_terms(groups, std::ssize(calls), terms);
  mark_coefficients(terms);
  std::size_t all_calls = 0;
  for (const std::vector<Call>& own : calls) all_calls += own.size();
  for (auto& [key, term] : terms) term.is_in_every_call = term.parts.size() == all_calls;
  return terms;
}

}  // namespace tensorcheck::watch
