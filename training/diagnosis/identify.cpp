#include "training/diagnosis/identify.hpp"

#include <cmath>
#include <map>

#include "training/diagnosis/probes.hpp"
#include "training/diagnosis/simulate.hpp"
#include "training/mistakes.hpp"

namespace tensorcheck::training {
namespace {

constexpr Index runs_without_options = 12;
constexpr Index runs_for_an_option = 8;
constexpr Index confirming_runs = 16;
/// To tell candidates apart, this many cases are simulated. The loop is run on those on which the
/// best candidates disagree.
constexpr Index separating_draws = 150;
constexpr std::size_t best_candidates = 32;
/// A mistake may be invisible until a later option shows it, so the search keeps candidates that
/// have this many more mistakes than the best.
constexpr std::size_t spare_mistakes = 1;

/// An option comes after those that its mistakes interact with.
constexpr std::array option_order{Tag::epochs,       Tag::masks,         Tag::ranks,
                                  Tag::clipping,     Tag::loss_scale,    Tag::schedule,
                                  Tag::weight_decay, Tag::momentum,      Tag::adam,
                                  Tag::fully_masked, Tag::skipped_window};

struct Run {
  Training training;
  std::vector<double> weights;
};

TagSet options_of(const Declaration& loop) {
  TagSet options = loop.capabilities.training.options;
  if (!options.contains(Tag::loss_scale)) options = options - TagSet{Tag::skipped_window};
  // Under a mean of means, a fully masked micro-batch has no defined result.
  options.insert_if(
      options.contains(Tag::masks) && loop.conventions.weighting == Weighting::by_items,
      Tag::fully_masked);
  return options;
}

TagSet prerequisites(Tag option) {
  if (option == Tag::fully_masked) return {Tag::masks};
  return option == Tag::skipped_window ? TagSet{Tag::loss_scale} : TagSet();
}

/// Every combination of the candidates with the mistakes that need this option to show.
std::vector<Behaviour> extended(std::vector<Behaviour> candidates, std::optional<Tag> option,
                                const Behaviour& intended) {
  std::map<std::size_t, std::vector<Choice>> choices_by_axis;
  for (const auto& [mistake, choice] : wrong_choices()) {
    if (mistake->option == option && !intended.has(choice))
      choices_by_axis[choice.index()].push_back(choice);
  }
  for (const auto& [axis, choices] : choices_by_axis) {
    const std::size_t count = candidates.size();
    for (const Choice& choice : choices) {
      for (std::size_t i = 0; i < count; ++i) candidates.push_back(candidates[i].with(choice));
    }
  }
  return candidates;
}

class Identifier {
 public:
  Identifier(Adapter& loop, DType dtype)
      : loop_(&loop),
        dtype_(dtype),
        intended_(intended_behaviour(loop.declaration().conventions)),
        candidates_{intended_} {}

  Identification run(const Training& failing, const Observation& observed) && {
    if (!explain({}, runs_without_options)) return {};
    Identification found;
    const TagSet offered = options_of(loop_->declaration());
    for (const Tag option : option_order) {
      if (!offered.contains(option) || !explained_.includes(prerequisites(option))) continue;
      (explain(option, runs_for_an_option) ? explained_ : found.unexplained).insert(option);
    }
    separate();
    const auto weights = final_weights(failing, observed);
    found.explains_failure =
        weights && can_simulate(failing) && narrow_if_any_fit({failing, *weights});
    keep_within(0);
    if (!confirm()) return {};
    found.behaviours = std::move(candidates_);
    found.runs = std::ssize(runs_);
    return found;
  }

 private:
  [[nodiscard]] bool fits(const Behaviour& behaviour, const Run& run) const {
    return training::fits(behaviour, run.training, run.weights, loop_->declaration());
  }

  Training draw(TagSet options) {
    for (const Tag option : explained_.members())
      options.insert_if(dice_.chance(prerequisites(option).empty() ? 0.4 : 0.15), option);
    for (const Tag option : options.members()) options |= prerequisites(option);
    return draw_probe(dice_, dtype_, options);
  }

  /// A run that throws is left out here. The suite reports it as a fault of its own.
  std::optional<Run> observe(Training training) {
    if (halted_) return std::nullopt;
    const Observation observed = loop_->run(training);
    if (observed.outcome == Outcome::crashed || observed.outcome == Outcome::timed_out) {
      loop_->restart();
      halted_ = true;
    }
    auto weights = final_weights(training, observed);
    if (!weights) return std::nullopt;
    return Run{std::move(training), *std::move(weights)};
  }

  /// Runs the loop with this option, and keeps the behaviours that fit all runs so far. If none
  /// does, it changes nothing and returns false.
  bool explain(std::optional<Tag> option, Index count) {
    std::vector<Run> runs;
    for (Index i = 0; i < count; ++i) {
      if (auto run = observe(draw(option ? TagSet{*option} : TagSet())))
        runs.push_back(*std::move(run));
    }
    if (runs.empty()) return false;
    runs.insert(runs.end(), runs_.begin(), runs_.end());
    std::vector<Behaviour> candidates = extended(candidates_, option, intended_);
    for (const Run& run : runs)
      std::erase_if(candidates, [&](const Behaviour& each) { return !fits(each, run); });
    if (candidates.empty()) return false;
    candidates_ = std::move(candidates);
    runs_ = std::move(runs);
    keep_within(spare_mistakes);
    return true;
  }

  /// Sorts the candidates by their number of mistakes, and drops those that have more than `spare`
  /// above the fewest.
  void keep_within(std::size_t spare) {
    std::multimap<std::size_t, Behaviour> by_count;
    for (const Behaviour& each : candidates_)
      by_count.emplace(mistakes_in(each, intended_).size(), each);
    candidates_.clear();
    for (const auto& [count, behaviour] : by_count) {
      if (count <= by_count.begin()->first + spare) candidates_.push_back(behaviour);
    }
  }

  void narrow(Run run) {
    std::erase_if(candidates_, [&](const Behaviour& each) { return !fits(each, run); });
    runs_.push_back(std::move(run));
  }

  bool narrow_if_any_fit(Run run) {
    const bool any =
        std::ranges::any_of(candidates_, [&](const Behaviour& each) { return fits(each, run); });
    if (any) narrow(std::move(run));
    return any;
  }

  void separate() {
    for (Index i = 0; i < separating_draws && candidates_.size() > 1; ++i) {
      Run predicted{draw({}), {}};
      const Prediction first = simulate(predicted.training, candidates_.front());
      predicted.weights = first.weights;
      const auto best = std::span(candidates_).first(std::min(candidates_.size(), best_candidates));
      const auto agrees = [&](const Behaviour& each) { return fits(each, predicted); };
      if (first.open || std::ranges::all_of(best, agrees)) continue;
      if (auto run = observe(std::move(predicted.training))) narrow(*std::move(run));
    }
  }

  /// Tests the candidates on fresh cases, which had no part in choosing them.
  bool confirm() {
    const std::size_t before = runs_.size();
    for (Index i = 0; i < confirming_runs && !candidates_.empty(); ++i) {
      if (auto run = observe(draw({}))) narrow(*std::move(run));
    }
    return !candidates_.empty() && runs_.size() > before;
  }

  Adapter* loop_;
  DType dtype_;
  Dice dice_{rc::Random()};
  Behaviour intended_;
  std::vector<Behaviour> candidates_;
  std::vector<Run> runs_;
  TagSet explained_;
  bool halted_ = false;  ///< After a crash or a hang, which cost too much to repeat.
};

}  // namespace

std::optional<std::vector<double>> final_weights(const Training& training,
                                                 const Observation& observed) {
  if (observed.outcome != Outcome::completed || observed.tensors.empty()) return std::nullopt;
  const std::optional<Array>& weights = observed.tensors.front();
  if (!weights || weights->values.size() != training.weights.size()) return std::nullopt;
  return std::vector<double>(weights->values.begin(), weights->values.end());
}

Identification identify(Adapter& loop, const Training& failing, const Observation& observed) {
  if (is_half(failing.dtype)) return {};
  return Identifier(loop, failing.dtype).run(failing, observed);
}

}  // namespace tensorcheck::training
