#include "runner/commands/learn_folder.hpp"

#include <fmt/format.h>

#include "adapters/protocol/linux.hpp"
#include "output/progress.hpp"
#include "properties/gate/gate.hpp"
#include "runner/campaign.hpp"
#include "runner/commands/case_input.hpp"
#include "runner/report/causes.hpp"
#include "runner/saved_cases.hpp"

namespace tensorcheck {
namespace {

/// For each stage of the work on one entry.
constexpr std::chrono::seconds patience_for_an_entry{2};
constexpr std::size_t most_kept_of_a_fault = 40;
/// It stops early after so many seeds in a row that the entries leave nothing of.
constexpr int enough_clean_seeds = 8;
/// Far from those that people type.
constexpr std::uint64_t first_fresh_seed = 1'000'000'007;

using Misses = std::map<Failure::Signature, std::vector<Failure>>;

Index size_of_case(const Failure& failure) { return size_of(failure.trial.content); }

/// The smallest of each set of tags, since those differ most.
void keep_if_telling(std::vector<Failure>& kept, const Failure& failure) {
  const auto same = std::ranges::find(kept, failure.tags, &Failure::tags);
  if (same == kept.end() && kept.size() < most_kept_of_a_fault) {
    kept.push_back(failure);
    return;
  }
  Failure& rival = same != kept.end() ? *same : *std::ranges::max_element(kept, {}, size_of_case);
  if (size_of_case(failure) < size_of_case(rival)) rival = failure;
}

class FolderLearner {
 public:
  explicit FolderLearner(const CaseOptions& options)
      : options_(&options),
        open_(opener_of(options.backend_name, options.backend)),
        own_(open_, false),
        twin_(open_, true),
        learner_(
            own_.examiner(), twin_.examiner(),
            [this](const Failure::Signature& wanted) { return misses_[wanted]; },
            patience_for_an_entry) {}

  LearntFaults run(Seconds time) && {
    const std::vector<Failure> given = failures_of_the_folder();
    if (!given.empty())
      learn_and_check(given, Clock::now() + std::chrono::duration_cast<Clock::duration>(time));
    for (const FaultLearner::Entry& entry : learner_.entries) learnt_.faults.push_back(entry.fault);
    return std::move(learnt_);
  }

 private:
  /// The most harmful first.
  std::vector<Failure> failures_of_the_folder() {
    const std::vector<std::filesystem::path> files = case_files_in(options_->file);
    if (files.empty()) throw InputError(fmt::format("{} holds no case files", options_->file));
    std::vector<Failure> failures;
    std::map<std::string, std::vector<std::string>> passed_over;
    for (const std::filesystem::path& file : files) {
      if (std::error_code ignored; std::filesystem::equivalent(file, options_->out, ignored))
        continue;
      const std::string_view why = take_file(file, failures);
      if (!why.empty()) passed_over[std::string(why)].push_back(file.filename().string());
    }
    for (const auto& [why, names] : passed_over) {
      learnt_.remarks += fmt::format(
          "Passed over, since {}: {}{}.\n", why, names.front(),
          names.size() > 1 ? fmt::format(" and {} more", names.size() - 1) : std::string());
    }
    std::ranges::stable_sort(failures, {}, [](const Failure& each) {
      return std::pair(harm_of(each.signature.kind), size_of_case(each));
    });
    return failures;
  }

  /// Says why the file adds no failure, if it does not.
  std::string_view take_file(const std::filesystem::path& file, std::vector<Failure>& failures) {
    try {
      std::optional<Failure> failure =
          own_.examiner().examine_case(read_checked_case(file).content);
      if (!failure) return "it passes";
      if (!failure->signature.known.empty()) return "it is known already";
      if (failure->signature.op == input_op)
        return "an input does not survive conversion, which is the adapter's to fix";
      failures.push_back(*std::move(failure));
      return "";
    } catch (const Unspecified&) {
      return "its result is unspecified";
    } catch (const Unsupported&) {
      return "the backend does not take it";
    }
  }

  /// A default run from this seed, with the entries so far in force. Gives its number of cases.
  Index search_for_misses(std::uint64_t seed, Deadline until) {
    misses_.clear();
    std::mutex mutex;
    Plan plan{.properties = default_properties(own_.examiner().backend().capabilities),
              .seed = seed,
              .jobs = std::clamp(os::usable_cores(), 1, 8),
              .latest = until};
    plan.on_failure = [&](const Failure& failure) {
      if (failure.signature.is_excused() || !failure.repeats ||
          failure.stage == Failure::Stage::seen || failure.signature.op == input_op)
        return;
      const std::scoped_lock lock(mutex);
      keep_if_telling(misses_[failure.signature], failure);
    };
    plan.equip = [&](Examiner& examiner) { learner_.put_in_force(examiner); };
    Spare first(open_, false);
    plan.equip(first.examiner());
    const SearchResult searched = run_campaign(
        first.examiner(), [&] { return open_(false); }, plan,
        [&](double, Index cases) {
          bar_.show(fmt::format("fresh seed {}, {}", seed - first_fresh_seed + 1,
                                counted(cases, "case")));
        });
    if (!searched.error.empty()) throw InputError(searched.error);
    for (auto& each : misses_) std::ranges::stable_sort(each.second, {}, size_of_case);
    Index cases = 0;
    for (const auto& each : searched.tallies) cases += each.second.cases;
    return cases;
  }

  void learn(const Failure& failure) {
    bar_.show(fmt::format("{} so far, now {}", counted(std::ssize(learner_.entries), "known fault"),
                          fault_name(failure.signature)));
    learner_.learn(failure);
  }

  /// Whether the entries had to change.
  bool learn_from_misses() {
    bool has_changed = false;
    for (const auto& [signature, failures] : Misses(misses_)) {
      for (const Failure& failure : failures) {
        if (learner_.entry_of(failure) != nullptr) continue;
        learn(failure);
        has_changed = true;
      }
    }
    return has_changed;
  }

  void learn_and_check(const std::vector<Failure>& given, Deadline until) {
    Index seeds = 0, cases = 0, clean = 0;
    while (clean < enough_clean_seeds && (seeds == 0 || Clock::now() < until)) {
      cases += search_for_misses(first_fresh_seed + seeds, until);
      if (seeds++ == 0) {  // The first search gives the samples from which to learn.
        for (const Failure& failure : given) learn(failure);
        learnt_.of_the_folder = learner_.entries.size();
      }
      clean = learn_from_misses() ? 0 : clean + 1;
    }
    learnt_.remarks += fmt::format(
        "The entries cover what failed in {} from {}.{}\n", counted(cases, "case"),
        counted(seeds, "fresh seed"),
        clean == 0 ? " The last seed still added to them, so a longer --time may add more." : "");
  }

  const CaseOptions* options_;
  OpenBuild open_;
  Spare own_;
  Spare twin_;
  Misses misses_;
  FaultLearner learner_;
  LearntFaults learnt_;
  ProgressBar bar_{"add-known"};
};

}  // namespace

LearntFaults learn_folder(const CaseOptions& options, Seconds time) {
  return FolderLearner(options).run(time);
}

}  // namespace tensorcheck
