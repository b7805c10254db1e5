#include "training/watch/judge.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

namespace tensorcheck::training::watch {
namespace {

/// Old windows are summed up and dropped, so that memory stays bounded. Between this many and twice
/// as many are kept.
constexpr Index windows_kept = 500;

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

void Judge::take(const Notice& notice) {
  if (!notice.unfollowed.empty()) settled_.unchecked.emplace(notice.unfollowed, 0);
  if (notice.stopped && ++stopped_ranks_ >= notice.ranks) settled_.was_stopped = true;
  settled_.libraries.insert(notice.libraries.begin(), notice.libraries.end());
}

void Judge::take(Index process, Record record) {
  if (record.ending == Record::Ending::exit) {
    if (const Job* job = by_process_[process];
        job != nullptr && job->optimizers.contains(record.optimizer))
      count_unstepped(job->optimizers.at(record.optimizer), record);
    return;
  }
  Job& job = job_of(process, record);
  const Optimizer fresh{std::ssize(settled_.optimizers), record.name};
  Optimizer& optimizer = job.optimizers.try_emplace(record.optimizer, fresh).first->second;
  settled_.optimizers.try_emplace(optimizer.number);
  const Index step = record.step;
  std::vector<Record>& ranks = optimizer.waiting[step];
  if (std::ranges::count(ranks, record.rank, &Record::rank) == 0)
    ranks.push_back(std::move(record));
  if (std::ssize(ranks) == job.ranks) {
    std::ranges::sort(ranks, {}, &Record::rank);
    judge(optimizer, ranks);
    optimizer.waiting.erase(step);
  } else if (std::ssize(optimizer.waiting) > windows_kept) {
    miss(optimizer);
  }
}

/// Gives up on the oldest window that still waits for some rank.
void Judge::miss(Optimizer& optimizer) {
  optimizer.waiting.erase(optimizer.waiting.begin());
  ++settled_.optimizers[optimizer.number].steps;
  ++settled_.unchecked["not every rank was seen: each must run under this command"];
}

void Judge::count_unstepped(const Optimizer& optimizer, const Record& record) {
  const auto calls = std::ranges::count_if(record.events, [&](const Event& event) {
    return event.kind == Event::Kind::backward && optimizer.callers.contains(event.site.caller);
  });
  settled_.unstepped = std::max(settled_.unstepped, calls);
}

void Judge::judge(Optimizer& optimizer, std::span<Record> ranks) {
  const Window window = window_of(ranks, intent_, optimizer.carried);
  const Index serial = windows_++;
  Tally& tally = settled_.optimizers[optimizer.number];
  ++tally.steps;
  tally.skipped += ranks[0].ending == Record::Ending::skipped ? 1 : 0;
  tally.followed += window.is_followed ? 1 : 0;
  settled_.ranks = std::max(settled_.ranks, std::ssize(ranks));
  settled_.splits_batch_norm = settled_.splits_batch_norm || window.splits_batch_norm;
  settled_.is_reduced_in_step = settled_.is_reduced_in_step || window.is_reduced_in_step;
  optimizer.windows += window.is_followed || !window.sightings.empty() ? 1 : 0;
  std::set<std::string_view> seen;
  for (const Sighting& sighting : window.sightings) {
    const std::string_view id = mistake_of(sighting.symptom).id;
    if (!seen.insert(id).second) continue;
    const Recurrence first{sighting, ranks[0].step, 0, optimizer.windows == 1};
    ++optimizer.recurrences.try_emplace(id, first).first->second.steps;
  }
  if (!window.calls.empty() && window.calls[0].size() > 1) settled_.accumulates = true;
  optimizer.callers.clear();
  for (const BackwardCall& call :
       window.calls.empty() ? std::vector<BackwardCall>() : window.calls[0])
    optimizer.callers.insert(call.event->site.caller);

  std::map<std::string, LossTerm> terms = loss_terms_of(window.calls);
  if (!window.unchecked.empty()) {
    ++settled_.unchecked[window.unchecked];
  } else if (terms.empty()) {
    ++settled_.unchecked["no term of the loss has an item that counts"];
  }
  for (auto& [key, term] : terms) {
    term.step = ranks[0].step;
    term.serial = serial;
    term.may_be_summed = window.is_reduced_in_step;
    optimizer.terms[key].push_back(std::move(term));
  }
  if (serial % windows_kept == 0 && serial > windows_kept) forget_old_windows();
}

void Judge::add_weights(Summary& summary, Index end) const {
  for (const Job& job : jobs_) {
    for (const Optimizer& optimizer : std::views::values(job.optimizers)) {
      std::map<Index, bool> is_weighed;
      for (const auto& [key, windows] : optimizer.terms) {
        const History history = history_of(windows, intent_);
        for (std::size_t i = 0; i < windows.size() && windows[i].serial < end; ++i) {
          const TermSummary first{optimizer.name, windows[i].origin};
          TermSummary& total =
              summary.terms.try_emplace(fmt::format("{} {}", optimizer.number, key), first)
                  .first->second;
          total.factor = history.factor;
          total.factor_varies = history.factor_varies;
          summary.add(total, windows[i], history.windows[i], intent_);
          is_weighed.try_emplace(windows[i].serial, true).first->second &=
              history.windows[i].gap.empty();
        }
      }
      summary.optimizers[optimizer.number].weighed +=
          std::ranges::count(std::views::values(is_weighed), true);
    }
  }
}

void Judge::forget_old_windows() {
  const Index end = windows_ - windows_kept;
  add_weights(settled_, end);
  for (auto* findings : {&settled_.mistakes, &settled_.intended}) {
    for (Finding& each : *findings) each.windows.clear();
  }
  for (Job& job : jobs_) {
    for (auto& [number, optimizer] : job.optimizers) {
      for (auto& [key, windows] : optimizer.terms)
        std::erase_if(windows, [&](const LossTerm& term) { return term.serial < end; });
    }
  }
}

void Judge::finish() {
  for (Job& job : jobs_) {
    for (auto& [number, optimizer] : job.optimizers) {
      while (!optimizer.waiting.empty()) miss(optimizer);
    }
  }
}

Summary Judge::summary() const {
  Summary summary = settled_;
  add_weights(summary, windows_);
  for (const Job& job : jobs_) {
    for (const auto& [number, optimizer] : job.optimizers) {
      for (const auto& [id, recurrence] : optimizer.recurrences) {
        const Sighting& seen = recurrence.sighting;
        const bool counts = !seen.only_if_frequent || (recurrence.is_from_the_start &&
                                                       2 * recurrence.steps >= optimizer.windows);
        if (const auto symptom = counts ? std::optional(seen.symptom) : seen.if_rare)
          summary.add({*symptom, seen.site, optimizer.name, "", recurrence.step, recurrence.steps},
                      intent_);
      }
    }
  }
  std::ranges::stable_sort(summary.mistakes, {}, &Finding::step);
  return summary;
}

}  // namespace tensorcheck::training::watch
