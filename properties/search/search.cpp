#include "properties/search/search.hpp"

#include <utility>

#include <tensorcheck/error.hpp>

#include "adapters/protocol/interrupt.hpp"
#include "properties/gate/gate.hpp"
#include "properties/known/match.hpp"
#include "properties/packs/run.hpp"

namespace tensorcheck {
namespace {

/// A batch is sent at once, and ends at whichever of these it reaches first.
constexpr std::size_t batch_cases = 64;
constexpr Index batch_elements = 20'000;
constexpr Index packed_batch_elements = 1'000'000;
/// A crash costs a new worker. After this many unexplained ones, the rest of a range is not run.
constexpr Index most_crashes = 16;
constexpr std::size_t most_preceding = 2 * batch_cases;
/// When a search is this far past its time, it gives up even the current batch.
constexpr std::chrono::milliseconds overtime{300};

struct Drawn {
  Index index;
  Trials trials;
  std::vector<bool> risks_crash;  ///< For each trial, whether it may meet a known crash.
};

/// A run that needs a second look, which must wait until the batch's replies are all in.
struct Pending {
  Index index;
  std::optional<std::size_t> form;  ///< Which trial of the drawn case. None for a packed one.
  PackedRun run;
  std::optional<Difference> difference;
  History preceding;
};

TrialRef form_of(const Drawn& drawn, std::size_t form) {
  return {drawn.trials, &(*drawn.trials)[form]};
}

std::vector<Case> cases_of(const History& history, const Declaration& backend, std::uint64_t seed) {
  std::vector<Case> cases;
  for (const auto& [property, index] : history) {
    const Trials trials = draw_case(*property, backend, seed, index);
    for (const Trial& each : *trials) cases.push_back(each.content);
  }
  return cases;
}

class Search {
 public:
  Search(Examiner& examiner, const SearchRange& range, SearchControl control)
      : examiner_(&examiner),
        range_(range),
        control_(std::move(control)),
        tally_(&searched_.tallies[std::string(range.property->name)]) {}

  SearchResult run() && {
    const Deadline began = Deadline::clock::now();
    const bool had_stalled = examiner_->adapter().has_stalled();
    try {
      examiner_->own_cases().try_hangs();
      run_batches();
    } catch (const Interrupted&) {
      salvage();
    } catch (const InputError& error) {
      if (!control_.salvage) throw;
      searched_.end_with(error);
      salvage();
    }
    if (crashes_ >= most_crashes) tally_->skipped = range_.count - tally_->cases;
    tally_->stalls = examiner_->adapter().has_stalled() && !had_stalled ? 1 : 0;
    tally_->seconds = std::chrono::duration<double>(Deadline::clock::now() - began).count();
    return std::move(searched_);
  }

 private:
  void run_batches() {
    std::vector<Drawn> batch = draw_batch();
    while (!batch.empty()) {
      if (!can().compiles()) announce(batch, 0);
      // The next batch is drawn while the backend runs this one.
      std::vector<Drawn> following = draw_batch();
      if (can().compiles()) {
        collect_packed(batch);
      } else {
        collect(batch);
      }
      follow_up_all();
      if (should_stop()) return;
      batch = std::move(following);
    }
  }

  /// Keeps the failures found so far, and traces them if the backend still works.
  void salvage() {
    try {
      examiner_->adapter().restart();
      follow_up_all();
    } catch (const Interrupted&) {  // NOLINT(bugprone-empty-catch): the rest are kept untraced.
    } catch (const InputError&) {   // NOLINT(bugprone-empty-catch): likewise.
    }
    for (const Pending& pending : pending_) {
      // A gate takes only what it has compared.
      if (pending.difference && !is_suspicion(pending) && !examiner_->gate)
        keep(examiner_->untraced(failure_of(pending)), pending);
    }
  }

  Drawn draw(Index index) {
    const Declaration& backend = examiner_->backend();
    Drawn drawn{index, draw_case(*range_.property, backend, range_.seed, index, &tally_->left_out)};
    if (can().compiles()) return drawn;
    for (const Trial& trial : *drawn.trials)
      drawn.risks_crash.push_back(risks_known_crash(trial, backend));
    return drawn;
  }

  [[nodiscard]] const Capabilities& can() const { return examiner_->backend().capabilities; }

  History& history() { return control_.history != nullptr ? *control_.history : own_history_; }

  [[nodiscard]] bool should_stop() const {
    const bool cancelled = control_.cancel != nullptr && *control_.cancel;
    return cancelled || Deadline::clock::now() > control_.until || crashes_ >= most_crashes ||
           (control_.fail_fast && searched_.has_failure(control_.strict));
  }

  /// On a slow backend a batch stays short, so that a run can stop soon.
  [[nodiscard]] std::size_t most_in_a_batch() const {
    if (can().compiles()) return can().compiler.programs_per_graph;
    const PacedAdapter& adapter = examiner_->adapter();
    const double cost = std::max({adapter.seconds_per_case(), adapter.pace().value_or(1), 1e-6});
    return std::clamp<std::size_t>(static_cast<std::size_t>(0.1 / cost), 1, batch_cases);
  }

  std::vector<Drawn> draw_batch() {
    const std::size_t most = most_in_a_batch();
    const Index most_elements = can().compiles() ? packed_batch_elements : batch_elements;
    std::vector<Drawn> batch;
    for (Index elements = 0;
         drawn_ < range_.count && batch.size() < most && elements < most_elements;) {
      const Index index = range_.first + (drawn_++ * range_.stride);
      try {
        elements += size_of(batch.emplace_back(draw(index)).trials->front().content);
      } catch (const Unsupported& cause) {
        tally_->unsupported = cause.what();
        if (++unsupported_draws_ == 2 && drawn_ == 2 && range_.property->cells == nullptr)
          drawn_ = range_.count;
      }
    }
    return batch;
  }

  /// Sends the batch's trials ahead, all but the first `done`. It stops after one that may crash,
  /// since the worker is then replaced and its further work lost.
  void announce(const std::vector<Drawn>& batch, std::size_t done) const {
    std::vector<const Case*> cases;
    std::size_t place = 0;
    bool goes_on = true;
    for (const Drawn& drawn : batch) {
      for (std::size_t form = 0; form < drawn.trials->size() && goes_on; ++form) {
        if (place++ < done) continue;
        cases.push_back(&(*drawn.trials)[form].content);
        goes_on = !drawn.risks_crash[form];
      }
    }
    examiner_->adapter().announce(cases);
  }

  /// Judges one run of a case, and counts the case unless `is_counted` says that it has been. False
  /// if the run shows that the worker may be damaged.
  bool take(const Drawn& drawn, Pending seen, const Profile& profile, bool& is_counted) {
    const Trial& trial = *seen.run.trial;
    const Observation& observed = seen.run.observed;
    const Verdict verdict = judge(trial, observed, examiner_->backend());
    if (!verdict.no_rule.empty()) {
      ++tally_->no_rule[tally_->unsupported = verdict.no_rule];
      return true;
    }
    tally_->refused_after_write += verdict.refused_after_write ? 1 : 0;
    if (!std::exchange(is_counted, true)) {
      const Trial& first = drawn.trials->front();
      tally_->count_case(first, profile, observed);
      if (range_.property->cells != nullptr) sweep::count_cells(first, tally_->cells);
    }
    tally_->count_elements(verdict, profile.regime);
    tally_->count_checks(trial, verdict);
    has_hung_ = observed.outcome == Outcome::timed_out && !examiner_->expects_hang(trial);
    const bool damaged = shows_damage(trial, observed, verdict);
    seen.difference = verdict.difference ? verdict.difference : verdict.suspicion;
    if (seen.difference || trial.expected.must_refuse()) {
      if (seen.difference) seen.preceding = history();
      pending_.push_back(std::move(seen));
    }
    return !damaged;
  }

  /// Runs the batch on a compiler. Of each case it keeps the first failure with a compiled call,
  /// and the first without one.
  void collect_packed(const std::vector<Drawn>& batch) {
    std::vector<ValueSets> cases(batch.size());
    for (std::size_t i = 0; i < batch.size(); ++i) {
      for (std::size_t form = 0; form < batch[i].trials->size(); ++form)
        cases[i].push_back(form_of(batch[i], form));
    }
    PackedRuns runs = run_in_packs(*examiner_, cases);
    tally_->graphs += runs.graphs;
    for (std::size_t i = 0; i < batch.size(); ++i) {
      bool is_counted = false;
      std::array<bool, 2> has_failed{};
      for (PackedRun& run : runs.by_case[i]) {
        const bool has_call = is_compiled(run.trial->content, can());
        if (has_failed.at(has_call ? 1 : 0)) continue;
        tally_->compiled_runs += has_call && run.observed.outcome == Outcome::completed ? 1 : 0;
        const std::size_t waiting = pending_.size();
        const Profile profile = profile_of(*run.trial);
        take(batch[i], {batch[i].index, {}, std::move(run)}, profile, is_counted);
        has_failed.at(has_call ? 1 : 0) = pending_.size() > waiting;
        if (has_hung_) crashes_ = most_crashes;
      }
    }
  }

  void collect(const std::vector<Drawn>& batch) {
    std::size_t done = 0;
    for (const Drawn& drawn : batch) {
      if (done > 0 && Deadline::clock::now() - overtime > control_.until) throw Interrupted();
      const Profile profile = profile_of(drawn.trials->front());
      bool is_counted = false;
      for (std::size_t form = 0; form < drawn.trials->size(); ++form) {
        ++done;
        PackedRun run{form_of(drawn, form), examiner_->run((*drawn.trials)[form])};
        const bool is_sound = take(drawn, {drawn.index, form, std::move(run)}, profile, is_counted);
        if (is_sound && !drawn.risks_crash[form]) continue;
        examiner_->adapter().restart();
        history().clear();
        if (has_hung_ && !is_an_old_hang((*drawn.trials)[form])) {
          crashes_ = most_crashes;
          return;
        }
        announce(batch, done);
      }
      history().emplace_back(range_.property, drawn.index);
      if (history().size() > most_preceding) history().pop_front();
    }
  }

  /// The search goes on past a hang that the old build shares.
  bool is_an_old_hang(const Trial& trial) {
    if (!examiner_->gate) return false;
    follow_up_all();
    return examiner_->expects_hang(trial);
  }

  void follow_up_all() {
    for (; !pending_.empty(); pending_.pop_front()) follow_up(pending_.front());
  }

  static Failure failure_of(const Pending& pending) {
    return {*pending.run.trial, pending.run.observed, pending.difference.value_or(Difference())};
  }

  static bool is_suspicion(const Pending& pending) {
    return pending.difference && pending.difference->inaccuracy;
  }

  void follow_up(Pending& pending) {
    if (is_suspicion(pending) && !examiner_->confirms(*pending.run.trial, *pending.difference))
      return;
    std::optional<Failure> failure =
        pending.difference ? examiner_->trace(failure_of(pending))
                           : examiner_->control(*pending.run.trial, pending.run.observed);
    if (failure && !failure->repeats) {
      const auto pack = with_needed_neighbours(*examiner_, pending.run);
      if (auto together = pack ? examiner_->examine(*pack) : std::nullopt) {
        failure = std::move(together);
        pending.run.trial = std::make_shared<const Trial>(*pack);
      }
    }
    if (!failure) return;
    if (examiner_->gate) compare(*failure, pending.index);
    keep(*failure, pending);
  }

  void compare(Failure& failure, Index index) {
    if (failure.stage == Failure::Stage::seen) throw Interrupted();
    const DrawnCase drawn{std::string(range_.property->name), index};
    examiner_->gate->compare(*examiner_, failure, &drawn);
    const Failure::Signature& signature = failure.signature;
    if (signature.kind == Mismatch::timeout && signature.is_excused() && failure.step &&
        failure.repeats)
      examiner_->hanging_ops.insert(program_of(failure).steps[*failure.step].op);
  }

  void keep(const Failure& failure, const Pending& pending) {
    const Index index = pending.index;
    Bucket bucket{.size = size_of(failure.trial.content),
                  .property = std::string(range_.property->name),
                  .index = index};
    if (pending.form) {
      bucket.recall = [range = range_, index, form = *pending.form](const Declaration& backend) {
        return (*draw_case(*range.property, backend, range.seed, index))[form];
      };
    } else {
      bucket.recall = [content = pending.run.trial->content](const Declaration& backend) {
        return trial_as_is(content, backend);
      };
    }
    if (!failure.signature.is_excused()) {
      bucket.recall_preceding = [history = pending.preceding,
                                 seed = range_.seed](const Declaration& backend) {
        return cases_of(history, backend, seed);
      };
    }
    crashes_ +=
        failure.signature.kind == Mismatch::crash && !failure.signature.is_excused() ? 1 : 0;
    record(searched_, failure, std::move(bucket));
    if (control_.on_failure) control_.on_failure(failure);
  }

  Examiner* examiner_;
  SearchRange range_;
  SearchControl control_;
  SearchResult searched_;
  Tally* tally_;
  Index drawn_ = 0;
  Index unsupported_draws_ = 0;
  Index crashes_ = 0;
  bool has_hung_ = false;
  History own_history_;
  std::deque<Pending> pending_;
};

}  // namespace

Index size_of(const Case& content) {
  if (const auto* program = std::get_if<Program>(&content))
    return (16 * std::ssize(program->steps)) + program->input_elements();
  return std::ssize(std::get<Training>(content).micro_batches);
}

SearchResult search(Examiner& examiner, const SearchRange& range, const SearchControl& control) {
  if (range.first == 0 && range.property->check != nullptr)
    range.property->check(examiner.backend());
  return Search(examiner, range, control).run();
}

}  // namespace tensorcheck
