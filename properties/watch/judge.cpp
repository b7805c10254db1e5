#include "properties/watch/judge.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace tensorcheck::watch {
namespace {

/// A term is judged by up to twice as many windows at a time, and this many are reported whole.
constexpr Index windows_kept = 500;

constexpr const char* missing_ranks = "not every rank was seen: each must run under this command";
constexpr const char* unknown_loss =
    "no loss of torch.nn.functional was seen; one that is written by hand, or in TorchScript, is "
    "not";

std::vector<Weight> weights_of(const Term& term, const Intent& intent) {
  const Counts counts(term);
  std::vector<Index> places(term.ranks);
  std::vector<Weight> weights;
  for (const Part& part : term.parts) {
    const Index place = ++places[part.rank];
    if (part.items > 0)
      weights.push_back(
          {part.rank, place, part.items, part.weight, due_weight(part, counts, intent)});
  }
  return weights;
}

/// A mistake at one line is one finding, for however many steps and optimizers.
void add_finding(Summary& summary, Finding finding, const Intent& intent) {
  const bool is_intended = std::ranges::count(intent.mistakes, finding.name.id) > 0;
  std::vector<Finding>& findings = is_intended ? summary.intended : summary.mistakes;
  const auto same = std::ranges::find_if(findings, [&](const Finding& other) {
    return other.name.id == finding.name.id && other.site.inner == finding.site.inner;
  });
  if (same == findings.end()) {
    findings.push_back(std::move(finding));
  } else {
    same->steps += finding.steps;
  }
}

void add_window(Summary& summary, TermSummary& total, const Term& term,
                const std::optional<Names>& names, const Intent& intent) {
  ++total.steps;
  total.checked += names ? 1 : 0;
  total.has_unequal_counts = total.has_unequal_counts || (names && !Counts(term).are_equal);
  if (std::ssize(total.first_steps) < windows_kept && term.is_even) {
    total.first_steps.push_back(
        {term.step, names.has_value(), names && !names->empty(), weights_of(term, intent)});
  }
  for (const Name& name : names.value_or(Names())) {
    add_finding(
        summary,
        {name, term.site, total.optimizer, term.function, term.step, 1, weights_of(term, intent)},
        intent);
  }
}

}  // namespace

Judge::Job& Judge::job_of(Index process, const Record& record) {
  Job*& job = by_process_[process];
  if (job != nullptr && job->ranks == record.ranks) return *job;
  const auto open = std::ranges::find_if(jobs_, [&](const Job& each) {
    return each.ranks == record.ranks && !each.members.contains(record.rank);
  });
  job = open != jobs_.end() ? &*open : &jobs_.emplace_back(Job{record.ranks});
  job->members.insert(record.rank);
  return *job;
}

void Judge::take(Index process, Record record) {
  settled_.was_stopped = settled_.was_stopped || record.stopped;
  if (record.ending == Record::Ending::none) {
    if (!record.unfollowed.empty()) settled_.unchecked.emplace(record.unfollowed, 0);
    return;
  }
  if (record.ending == Record::Ending::exit) {
    if (const Job* job = by_process_[process];
        job != nullptr && job->optimizers.contains(record.optimizer))
      count_unstepped(job->optimizers.at(record.optimizer), record);
    return;
  }
  Job& job = job_of(process, record);
  Optimizer& optimizer = job.optimizers[record.optimizer];
  optimizer.name = record.name;
  const Index step = record.step;
  std::vector<Record>& ranks = optimizer.waiting[step];
  if (std::ranges::count(ranks, record.rank, &Record::rank) == 0)
    ranks.push_back(std::move(record));
  if (std::ssize(ranks) == job.ranks) {
    std::ranges::sort(ranks, {}, &Record::rank);
    judge(optimizer, ranks);
    optimizer.waiting.erase(step);
  } else if (std::ssize(optimizer.waiting) > windows_kept) {
    optimizer.waiting.erase(optimizer.waiting.begin());
    ++settled_.steps;
    ++settled_.unchecked[missing_ranks];
  }
}

void Judge::count_unstepped(const Optimizer& optimizer, const Record& record) {
  const auto calls = std::ranges::count_if(record.events, [&](const Event& event) {
    return event.kind == Event::Kind::backward && optimizer.callers.contains(event.site.caller);
  });
  settled_.unstepped = std::max(settled_.unstepped, calls);
}

void Judge::judge(Optimizer& optimizer, std::span<const Record> ranks) {
  const Window window = window_of(ranks, intent_, optimizer.past);
  const Index serial = settled_.steps++;
  settled_.ranks = std::max(settled_.ranks, std::ssize(ranks));
  settled_.followed += window.is_followed ? 1 : 0;
  optimizer.windows += window.is_followed || !window.sightings.empty() ? 1 : 0;
  std::set<std::string_view> seen;
  for (const Sighting& sighting : window.sightings) {
    if (!seen.insert(sighting.name.id).second) continue;
    const Habit first{sighting, ranks[0].step, 0, optimizer.windows == 1};
    ++optimizer.habits.try_emplace(std::string(sighting.name.id), first).first->second.steps;
  }
  optimizer.callers.clear();
  for (const Call& call : window.calls.empty() ? std::vector<Call>() : window.calls[0])
    optimizer.callers.insert(call.event->site.caller);

  std::map<std::string, Term> terms = terms_of(window.calls);
  std::erase_if(terms, [](const auto& each) { return Counts(each.second).items == 0; });
  if (!window.unchecked.empty()) {
    ++settled_.unchecked[window.unchecked];
  } else if (terms.empty()) {
    ++settled_.unchecked[unknown_loss];
  }
  for (auto& [key, term] : terms) {
    term.step = ranks[0].step;
    term.serial = serial;
    optimizer.terms[key].push_back(std::move(term));
  }
  if (serial % windows_kept == 0 && serial > windows_kept) forget_old_windows();
}

void Judge::add_weights(Summary& summary, Index end) const {
  std::set<Index> weighed;
  for (std::size_t launch = 0; launch < jobs_.size(); ++launch) {
    for (const auto& [number, optimizer] : jobs_[launch].optimizers) {
      for (const auto& [key, windows] : optimizer.terms) {
        const History history = history_of(windows, intent_);
        for (std::size_t i = 0; i < windows.size() && windows[i].serial < end; ++i) {
          const Term& term = windows[i];
          const TermSummary first{optimizer.name, term.function, term.site};
          TermSummary& total =
              summary.terms.try_emplace(fmt::format("{} {} {}", launch, number, key), first)
                  .first->second;
          total.factor = history.factor;
          add_window(summary, total, term, history.windows[i], intent_);
          if (history.windows[i]) weighed.insert(term.serial);
        }
      }
    }
  }
  summary.weighed += std::ssize(weighed);
}

void Judge::forget_old_windows() {
  const Index end = settled_.steps - windows_kept;
  add_weights(settled_, end);
  for (Job& job : jobs_) {
    for (auto& [number, optimizer] : job.optimizers) {
      for (auto& [key, windows] : optimizer.terms)
        std::erase_if(windows, [&](const Term& term) { return term.serial < end; });
    }
  }
}

void Judge::finish() {
  for (Job& job : jobs_) {
    for (auto& [number, optimizer] : job.optimizers) {
      if (optimizer.waiting.empty()) continue;
      settled_.steps += std::ssize(optimizer.waiting);
      settled_.unchecked[missing_ranks] += std::ssize(optimizer.waiting);
      optimizer.waiting.clear();
    }
  }
}

Summary Judge::summary() const {
  Summary summary = settled_;
  add_weights(summary, settled_.steps);
  for (const Job& job : jobs_) {
    for (const auto& [number, optimizer] : job.optimizers) {
      for (const auto& [id, habit] : optimizer.habits) {
        const Sighting& seen = habit.sighting;
        const bool counts =
            !seen.needs_habit || (habit.is_from_the_start && 2 * habit.steps >= optimizer.windows);
        if (const Name& name = counts ? seen.name : seen.if_rare; !name.id.empty())
          add_finding(summary, {name, seen.site, optimizer.name, "", habit.step, habit.steps},
                      intent_);
      }
    }
  }
  std::ranges::stable_sort(summary.mistakes, {}, &Finding::step);
  return summary;
}

}  // namespace tensorcheck::watch
