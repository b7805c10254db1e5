#include "properties/shrink/shrink.hpp"

#include <rapidcheck.h>

#include <unordered_set>

#include <tensorcheck/error.hpp>

#include "properties/judge/plainest_error.hpp"
#include "properties/packs/run.hpp"
#include "properties/shrink/candidates.hpp"
#include "properties/shrink/large.hpp"
#include "properties/shrink/order.hpp"

namespace tensorcheck {
namespace {

/// What a slow backend may be expected to spend on shrinking one failure.
constexpr double seconds_for_slow_backend = 5;

/// A compiler gets a limit in seconds, since its candidates differ too much in cost to be counted.
constexpr std::chrono::seconds time_for_compiler{45};
constexpr Index candidates_in_a_graph = 16;
/// So does an inaccurate result, since each candidate that fails takes a hundred samples.
constexpr std::chrono::seconds time_for_inaccuracy{5};

Deadline deadline_for(const Failure& failure) {
  if (failure.is_compiled()) return Deadline::clock::now() + time_for_compiler;
  return failure.difference.inaccuracy ? Deadline::clock::now() + time_for_inaccuracy
                                       : Deadline::max();
}

/// To try to shorten a long case that cannot be shortened is quadratic. So the steps of its
/// candidates, past the first few of each, are limited.
constexpr Index short_candidate = 100;
constexpr Index most_steps_tried = 300'000;

/// A case that has stopped at more steps than this is shrunk again, in new workers, for so long.
constexpr std::size_t few_steps = 2;
constexpr std::chrono::seconds time_for_new_workers{5};

/// A fault of aliasing shows at any later write, so that write may shrink to `assign`. A transform
/// that turns out not to be needed may go.
bool keeps(const Failure& old, const Failure& smaller) {
  // Enough elements stay to show a scale or a bias.
  const auto pattern = [](const Failure& each) {
    const std::optional<Inaccuracy>& found = each.difference.inaccuracy;
    return found ? std::optional(found->pattern) : std::nullopt;
  };
  if (pattern(old) != pattern(smaller)) return false;
  // A compiled step is blamed only at the end, and so its op says nothing yet.
  if (old.is_compiled() || smaller.is_compiled()) {
    return old.is_compiled() == smaller.is_compiled() &&
           old.signature.known == smaller.signature.known &&
           old.signature.change == smaller.signature.change &&
           old.signature.gist == smaller.signature.gist &&
           old.signature.transforms == smaller.signature.transforms;
  }
  const Failure::Signature& before = old.signature;
  Failure::Signature after = smaller.signature;
  if (after.kind == Mismatch::aliasing && before.op.ends_with("_" + after.op)) after.op = before.op;
  if (after.transforms.size() < before.transforms.size()) after.transforms = before.transforms;
  return after == before;
}

/// A pointer, read as a float64, is subnormal. So a case that comes to fail by a subnormal value
/// is likely to show unrelated memory, which differs from run to run.
bool involves_subnormals(const Failure& failure) {
  if (failure.tags.contains(Tag::subnormal)) return true;
  const Difference& difference = failure.difference;
  if (difference.kind != Mismatch::value) return false;
  const std::optional<Array>& observed = failure.observed.tensors[difference.tensor];
  return observed && std::ranges::any_of(difference.elements, [&](Index element) {
           return std::fpclassify(static_cast<double>(observed->values[element])) == FP_SUBNORMAL;
         });
}

/// How convincing a wrong value is.
struct Plainness {
  Real beside_values = 1;        ///< As `ElementError` measures it.
  Real beside_bound = infinity;  ///< The error over the radius.
};
constexpr Plainness plain_enough{0.2L, 16};

Plainness plainness_of(const Failure& failure) {
  const Difference& difference = failure.difference;
  if (difference.elements.empty()) return {};
  const ElementError error = plainest_error(failure.trial, failure.observed, difference);
  const Real radii = std::abs(error.observed - error.expected.mid) / error.expected.radius;
  return {error.plainness, difference.inaccuracy || std::isnan(radii) ? infinity : radii};
}

/// The smallest case of a sum that stalls, or of a cancellation, is one that barely fails, and
/// convinces nobody. So a smaller case keeps a quarter of the error, or as much as is plain enough.
Plainness least_plainness(const Failure& failure) {
  const Plainness own = plainness_of(failure);
  return {std::min(own.beside_values, plain_enough.beside_values) / 4,
          std::min(own.beside_bound, plain_enough.beside_bound) / 4};
}

bool fails_afresh(Examiner& examiner, const Failure& failure) {
  examiner.adapter().restart();
  const auto again = examiner.examine(failure.trial, failure.difference.kind);
  return again && (failure.is_compiled() || again->signature == failure.signature);
}

class Shrinker {
 public:
  Shrinker(Examiner& examiner, Failure& failure, Index budget, Deadline until = Deadline::max())
      : examiner_(&examiner),
        best_(failure),
        budget_(budget),
        until_(std::min(until, deadline_for(failure))) {}

  void run() && {
    if (const auto* program = std::get_if<Program>(&best_.trial.content))
      accepts(canonical(*program));
    if (is_still_large()) {
      shrink_large([&]() -> const Program& { return program_of(best_); },
                   examiner_->backend().conventions,
                   [&](const Program& each) { return accepts_if_simpler(canonical(each)); });
    }
    for (bool progress = !is_still_large(); progress;) {
      auto shrinks = shrinkable(best_.trial.content, examiner_->backend().conventions).shrinks();
      progress = false;
      while (!progress && budget_ > 0 && steps_left_ > 0 && Deadline::clock::now() < until_) {
        const std::optional<std::vector<Case>> candidates = next_to_try(shrinks);
        if (!candidates) break;
        progress =
            std::ranges::any_of(*candidates, [&](const Case& each) { return accepts(each); });
      }
    }
  }

 private:
  /// One candidate. For a compiler's wrong result: those of several that are wrong in one graph,
  /// the simplest first. Nothing at the end.
  std::optional<std::vector<Case>> next_to_try(rc::Seq<rc::Shrinkable<Case>>& shrinks) {
    const Index most = std::min(candidates_in_a_graph,
                                examiner_->backend().capabilities.compiler.programs_per_graph);
    if (!best_.is_compiled() || best_.difference.tensor == no_tensor || most == 1) {
      const auto next = shrinks.next();
      return next ? std::optional(std::vector{next->value()}) : std::nullopt;
    }
    std::vector<ValueSets> pack;
    while (std::ssize(pack) < most) {
      const auto next = shrinks.next();
      if (!next) break;
      const Case candidate = next->value();
      if (!is_compiled(candidate, examiner_->backend().capabilities) ||
          !packed_.insert(key_of(complexity_of(candidate))).second)
        continue;
      if (auto trial = trial_if_valid(candidate, examiner_->backend()))
        pack.push_back({std::make_shared<const Trial>(*std::move(trial))});
    }
    if (pack.empty()) return std::nullopt;
    return wrong_among(pack);
  }

  std::vector<Case> wrong_among(const std::vector<ValueSets>& pack) {
    std::vector<Case> wrong;
    const PackedRuns runs = run_in_packs(*examiner_, pack);
    for (std::size_t i = 0; i < pack.size(); ++i) {
      const PackedRun& run = runs.by_case[i].front();
      if (run.trial != pack[i][0]) continue;
      const Verdict verdict = judge(*run.trial, run.observed, examiner_->backend());
      if (best_.difference.inaccuracy ? verdict.suspicion : verdict.difference)
        wrong.push_back(run.trial->content);
    }
    std::ranges::sort(wrong, std::less(), complexity_of);
    return wrong;
  }

  static std::size_t key_of(const Complexity& own) { return std::hash<std::string>()(own.text); }

  [[nodiscard]] bool is_still_large() const {
    const auto* program = std::get_if<Program>(&best_.trial.content);
    return program != nullptr && is_large(*program);
  }

  bool accepts_if_simpler(const Case& candidate) {
    if (budget_ <= 0 || Deadline::clock::now() > until_ || !is_well_formed(candidate)) return false;
    Complexity own = complexity_of(candidate);
    return own < least_ && accepts(candidate, std::move(own));
  }

  std::optional<Failure> failure_of(const Case& candidate) {
    const std::optional<Trial> trial = trial_if_valid(candidate, examiner_->backend());
    if (!trial) return std::nullopt;
    --budget_;
    auto failure = examiner_->examine(*trial, best_.difference.kind);
    if (!failure || !failure->repeats || !keeps(best_, *failure)) return std::nullopt;
    if (involves_subnormals(*failure) && !involves_subnormals(best_)) return std::nullopt;
    const Plainness plainness = plainness_of(*failure);
    const bool is_plain = plainness.beside_values >= least_plainness_.beside_values &&
                          plainness.beside_bound >= least_plainness_.beside_bound;
    return is_plain ? failure : std::nullopt;
  }

  bool accepts(const Case& candidate) { return accepts(candidate, complexity_of(candidate)); }

  bool accepts(const Case& candidate, Complexity own) {
    examiner_->adapter().check_time();
    if (const auto* program = std::get_if<Program>(&candidate))
      steps_left_ -= std::max<Index>(std::ssize(program->steps) - short_candidate, 0);
    if (!tried_.insert(key_of(own)).second) return false;
    auto failure = failure_of(candidate);
    if (!failure) return false;
    // The failure's own case may be a prefix of the candidate, or a probe made from it.
    const auto* traced = std::get_if<Program>(&failure->trial.content);
    if (traced == nullptr || complexity_of(*traced) == own) {
      best_ = *std::move(failure);
      least_ = traced == nullptr ? complexity_of(best_.trial.content) : std::move(own);
      return true;
    }
    const Case tidy = canonical(*traced);
    return complexity_of(tidy) < least_ && accepts(tidy);
  }

  Examiner* examiner_;
  Failure& best_;
  Complexity least_ = complexity_of(best_.trial.content);  ///< Costly to find, for a large case.
  Index budget_;
  Index steps_left_ = most_steps_tried;
  Plainness least_plainness_ = least_plainness(best_);
  std::unordered_set<std::size_t> tried_;
  std::unordered_set<std::size_t> packed_;
  Deadline until_;
};

void shrink_hang(Examiner& examiner, Failure& failure, Index budget) {
  Failure hurried = failure;
  {
    const Hurry hurry(examiner.adapter(), true);
    Shrinker(examiner, hurried, budget).run();
  }
  const bool confirmed =
      examiner.adapter().run(hurried.trial.content).outcome == Outcome::timed_out;
  examiner.adapter().restart();
  if (confirmed) failure = std::move(hurried);
}

/// Nothing is measured of a known fault, or of a case that is too small for threads.
Frequency frequency_of(Examiner& examiner, const Failure& failure) {
  const bool may_race = !failure.signature.is_excused() && runs_to_show_a_race(failure.trial) > 1;
  return may_race ? examiner.frequency(failure.trial) : Frequency();
}

/// A candidate is run until it fails, or until a flaky fault would most likely have shown.
void shrink_race(Examiner& examiner, Failure& failure, Index budget, Frequency seen) {
  constexpr Index most_runs = 40;
  const Index runs = std::min(most_runs, 4 * seen.runs / std::max<Index>(seen.failed, 1));
  const Examiner::Persistence persistence(examiner, runs);
  Shrinker(examiner, failure, budget / 10).run();
  failure.frequency = examiner.frequency(failure.trial);
  // The run that was shrunk to counts too.
  failure.frequency = {failure.frequency.failed + 1, failure.frequency.runs + 1};
}

/// What earlier cases left in a worker, as in a cache of kernels, may make a candidate fail that is
/// right by itself, and may make one pass that is not.
void shrink_in_new_workers(Examiner& examiner, Failure& failure, Index budget) {
  const std::unique_ptr<bool, void (*)(bool*)> afresh(&examiner.starts_afresh,
                                                      [](bool* flag) { *flag = false; });
  *afresh = true;
  Shrinker(examiner, failure, budget, Deadline::clock::now() + time_for_new_workers).run();
}

bool has_stalled(const Failure& failure) {
  const auto* program = std::get_if<Program>(&failure.trial.content);
  if (program == nullptr || failure.signature.is_excused()) return false;
  return std::cmp_greater(std::ranges::count_if(program->steps, std::not_fn(is_autograd)),
                          few_steps);
}

void shrink_compiled(Examiner& examiner, Failure& failure, Index budget) {
  Failure smallest = failure;
  {
    const Hurry hurry(examiner.adapter(), failure.signature.kind == Mismatch::timeout);
    Shrinker(examiner, smallest, budget).run();
  }
  examiner.adapter().restart();
  auto located = examiner.examine(smallest.trial);
  if (!located || !located->repeats || !keeps(failure, *located)) return;
  examiner.find_stage(*located);
  failure = *std::move(located);
}

}  // namespace

void shrink_in_place(Examiner& examiner, Failure& failure, Index budget) {
  if (!failure.repeats) return;
  if (failure.is_compiled()) {
    shrink_compiled(examiner, failure, budget);
    failure.stage = Failure::Stage::shrunk;
    return;
  }
  const double cost =
      examiner.adapter().seconds_per_case() + examiner.backend().capabilities.seconds_per_new_shape;
  if (cost > 0) {
    budget =
        std::min(budget, std::max<Index>(60, static_cast<Index>(seconds_for_slow_backend / cost)));
  }
  if (failure.signature.kind == Mismatch::timeout) {
    if (!failure.signature.is_excused()) shrink_hang(examiner, failure, budget);
  } else if (const Frequency seen = frequency_of(examiner, failure); seen.is_partial()) {
    shrink_race(examiner, failure, budget, seen);
  } else {
    Failure original = failure;
    Shrinker(examiner, failure, budget).run();
    const bool needs_its_worker = !fails_afresh(examiner, failure);
    if (needs_its_worker) failure = std::move(original);
    if (needs_its_worker || has_stalled(failure)) shrink_in_new_workers(examiner, failure, budget);
  }
  failure.stage = Failure::Stage::shrunk;
  examiner.find_stage(failure);
}

}  // namespace tensorcheck
