#include "runner/campaign.hpp"

#include <mutex>
#include <thread>

#include <tensorcheck/error.hpp>

#include "adapters/protocol/interrupt.hpp"

namespace tensorcheck {
namespace {

/// The first turn has this many cases, which is enough to measure a worker's speed.
constexpr Index first_turn = 4;
/// Under a time limit, a turn takes about this long at most. A first turn may overrun the limit by
/// as much.
constexpr Seconds longest_turn{0.5};
/// A worker that takes longer over a small case gets fewer cases, even if it does not say so.
constexpr double slow_pace = 0.05;

Deadline after(Deadline start, Seconds time) {
  return start + std::chrono::duration_cast<Clock::duration>(time);
}

/// How far one property has come through its cases. The properties take turns.
struct Lane {
  const Property* property;
  Index usual;  ///< Its default number of cases, which sets the length of its turns.
  Index total;  ///< This shard's cases.
  Index taken = 0;
  bool closed = false;
  Index pack = 1;  ///< The cases that a compiler takes in one graph.

  /// The number of cases in its next turn. Turns start short, so that an obvious fault in any
  /// property is met early.
  [[nodiscard]] Index turn() const {
    if (pack > 1) return std::min({total - taken, pack, usual});
    if (taken == 0) return std::min({total, first_turn, property->cells != nullptr ? 1 : total});
    return std::min(total - taken, std::clamp<Index>(taken, std::max<Index>(usual / 64, 2),
                                                     std::max<Index>(usual / 4, 2)));
  }
};

class Campaign {
 public:
  Campaign(const Declaration& backend, const Plan& plan, const OnProgress& on_progress)
      : can_(&backend.capabilities), plan_(&plan), on_progress_(&on_progress) {
    for (const Property* property : plan.properties) {
      const Index usual = default_cases(*property, backend.capabilities);
      Index cases = plan.time ? std::numeric_limits<Index>::max() / 2 : usual;
      if (plan.cases) cases = cases_when_asked(*property, backend.capabilities, *plan.cases);
      lanes_.push_back({property, usual, (cases - plan.shard + plan.shards - 1) / plan.shards});
      lanes_.back().pack = backend.capabilities.compiler.programs_per_graph;
    }
  }

  void work(Examiner& examiner) {
    bool hurried = false;
    History history;
    examiner.adapter().deadline = plan_->end_of_work();
    while (const auto range = next(examiner.adapter())) {
      // After one hang the run has failed anyway, so later cases get a short timeout.
      if (has_hung_ && !std::exchange(hurried, true)) examiner.adapter().hurry(true);
      finish(*range, search(examiner, *range,
                            {plan_->fail_fast, plan_->strict, &interrupted(), &history,
                             end_of_turn(range->first == plan_->shard), true, plan_->on_failure}));
    }
    if (hurried) examiner.adapter().hurry(false);
  }

  template <class Work>
  void guard(Work work) {
    try {
      work();
    } catch (const Interrupted&) {
      stopped_ = true;
    } catch (const InputError& error) {
      const std::scoped_lock lock(mutex_);
      stopped_ = true;
      searched_.end_with(error);
    } catch (...) {
      const std::scoped_lock lock(mutex_);
      stopped_ = true;
      if (!error_) error_ = std::current_exception();
    }
  }

  SearchResult result() && {
    if (error_) std::rethrow_exception(error_);
    return std::move(searched_);
  }

 private:
  /// A first turn may end late, so that on a quick backend every property gets one, however short
  /// the time.
  [[nodiscard]] Deadline end_of_turn(bool is_first) const {
    return plan_->time && is_first ? after(plan_->end_of_search(), longest_turn)
                                   : plan_->end_of_search();
  }

  /// Gives fewer cases to a backend that turns out to be slow. Not under --shard: all shards must
  /// agree on their cases, and so go by the declared speed.
  void adapt_to_speed(const PacedAdapter& adapter) {
    const auto pace = adapter.pace();
    if (!pace || std::exchange(has_pace_, true) || plan_->cases || plan_->time ||
        plan_->shards > 1 || plan_->keeps_its_cases)
      return;
    Capabilities can = adapter.declaration().capabilities;
    if (*pace < slow_pace || can.seconds_per_case > 0 || can.seconds_per_new_shape > 0) return;
    searched_.measured_pace = can.seconds_per_case = *pace;
    for (Lane& lane : lanes_) {
      lane.usual = default_cases(*lane.property, can);
      lane.total = std::max(lane.taken, lane.usual);
    }
  }

  /// The cases of a turn under a time limit. A compiler is faster with more cases in a graph, but
  /// must leave time for the other properties.
  [[nodiscard]] Index timed_turn(const Lane& lane, const PacedAdapter& adapter) const {
    const auto cases_in = [](Seconds time, double pace, Index most) {
      return static_cast<Index>(std::clamp<Real>(time.count() / std::max(pace, 1e-9), 1, most));
    };
    if (lane.pack == 1) return cases_in(longest_turn, adapter.seconds_per_case(), lane.turn());
    return cases_in(*plan_->time / std::ssize(lanes_), can_->compiler.seconds_per_program,
                    std::min(lane.pack, 2 * lane.usual));
  }

  std::optional<SearchRange> next(const PacedAdapter& adapter) {
    const std::scoped_lock lock(mutex_);
    adapt_to_speed(adapter);
    const auto lane = std::ranges::min_element(lanes_, {}, [](const Lane& each) {
      return each.closed || each.taken == each.total ? infinity
                                                     : static_cast<Real>(each.taken) / each.usual;
    });
    if (stopped_ || interrupted() || lane->closed || lane->taken == lane->total)
      return std::nullopt;
    if (Clock::now() > end_of_turn(lane->taken == 0) && has_begun_) return std::nullopt;
    has_begun_ = true;
    const Index count = plan_->time ? timed_turn(*lane, adapter) : lane->turn();
    const SearchRange range{lane->property, plan_->seed,
                            plan_->shard + (lane->taken * plan_->shards), count, plan_->shards};
    lane->taken += range.count;
    return range;
  }

  void finish(const SearchRange& range, const SearchResult& found) {
    const std::scoped_lock lock(mutex_);
    searched_ += found;
    const Tally& tally = found.tallies.begin()->second;
    const auto is_hang = [](const auto& each) {
      return each.first.signature.kind == Mismatch::timeout && !each.first.signature.is_excused();
    };
    const bool hung = std::ranges::any_of(found.buckets, is_hang);
    has_hung_ = has_hung_ || hung;
    Lane& lane = *std::ranges::find(lanes_, range.property, &Lane::property);
    if (hung && !lane.closed && !plan_->time)
      searched_.tallies[std::string(range.property->name)].skipped += lane.total - lane.taken;
    const bool drew_none = tally.cases == 0 && tally.no_rule.empty();
    const bool has_no_cases = range.property->cells != nullptr
                                  ? range.property->cells(*can_) == 0
                                  : drew_none && range.first == plan_->shard;
    if (hung || has_no_cases) lane.closed = true;
    if (!found.error.empty() || (plan_->fail_fast && found.has_failure(plan_->strict)))
      stopped_ = true;
    cases_ += tally.cases;
    if (*on_progress_) (*on_progress_)(part_done(), cases_);
  }

  [[nodiscard]] double part_done() const {
    if (plan_->time) return std::min(1.0, (Clock::now() - plan_->began) / *plan_->time);
    double done = 0;
    double all = 0;
    for (const Lane& lane : lanes_) {
      done += static_cast<double>(lane.closed ? lane.total : lane.taken) /
              static_cast<double>(lane.usual);
      all += static_cast<double>(lane.total) / static_cast<double>(lane.usual);
    }
    return done / all;
  }

  const Capabilities* can_;
  const Plan* plan_;
  const OnProgress* on_progress_;
  std::mutex mutex_;
  std::vector<Lane> lanes_;
  SearchResult searched_;
  Index cases_ = 0;
  bool has_pace_ = false;
  bool has_begun_ = false;
  std::exception_ptr error_;
  std::atomic<bool> stopped_ = false;
  std::atomic<bool> has_hung_ = false;
};

}  // namespace

Deadline Plan::end_of_search() const { return time ? after(began, *time) : latest; }

Deadline Plan::end_of_work() const {
  return time ? after(end_of_search(), std::max(*time, Seconds(5))) : Deadline::max();
}

SearchResult run_campaign(Examiner& examiner, const OpenAdapter& open, const Plan& plan,
                          const OnProgress& on_progress) {
  Campaign campaign(examiner.backend(), plan, on_progress);
  {
    std::vector<std::jthread> threads;
    for (Index job = 1; job < plan.jobs; ++job) {
      threads.emplace_back([&] {
        campaign.guard([&] {
          const std::unique_ptr<Adapter> adapter = open();
          Examiner own(*adapter);
          if (plan.equip) plan.equip(own);
          campaign.work(own);
        });
      });
    }
    campaign.guard([&] { campaign.work(examiner); });
  }
  return std::move(campaign).result();
}

}  // namespace tensorcheck
