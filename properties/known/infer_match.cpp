#include "properties/known/infer_match.hpp"

#include <fmt/format.h>

#include "adapters/protocol/interrupt.hpp"
#include "properties/blame/messages.hpp"
#include "properties/judge/facts.hpp"
#include "properties/known/guesses.hpp"
#include "properties/search/investigate.hpp"
#include "properties/shrink/order.hpp"
#include "properties/shrink/shrink.hpp"

namespace tensorcheck {
namespace {

constexpr std::size_t most_samples = 150;
constexpr Index most_rounds = 500;
constexpr std::size_t most_shrunk = 24;
/// With fewer samples, a tag that they all have may be there by chance.
constexpr std::size_t enough_samples = 30;
/// The same for a condition that few cases meet.
constexpr std::size_t enough_for_a_rare_cause = 6;

template <class Work>
void in_time(Examiner& examiner, std::chrono::seconds time, Work work) {
  examiner.adapter().deadline = Deadline::clock::now() + time;
  try {
    work();
  } catch (const Interrupted&) {  // NOLINT(bugprone-empty-catch): what it has learnt will do.
  }
  examiner.adapter().deadline = Deadline::max();
}

bool may_show(const Trial& trial, std::string_view op) {
  const auto* program = std::get_if<Program>(&trial.content);
  if (program == nullptr) return op == training_op;
  const auto has_it = [&](const Program& each) {
    return std::ranges::count(each.steps, op, op_name) > 0;
  };
  return has_it(*program) ||
         std::ranges::any_of(functions_of(*program), has_it, &FunctionDef::body);
}

/// Searches for more failures with this signature. The properties take turns, so that a short
/// search meets them all.
void gather(Examiner& examiner, const Failure::Signature& wanted, std::vector<Failure>& samples) {
  std::vector<const Property*> properties = default_properties(examiner.backend().capabilities);
  const auto is_exhausted = [&](const Property* property, Index index) {
    try {
      for (const Trials trials = draw_case(*property, examiner.backend(), 0, index);
           const Trial& trial : *trials) {
        auto failure = may_show(trial, wanted.op) ? examiner.examine(trial) : std::nullopt;
        if (failure && failure->signature == wanted && failure->stage != Failure::Stage::seen)
          samples.push_back(*std::move(failure));
      }
    } catch (const Unsupported&) {
      return true;
    }
    if (property->cells != nullptr)
      return index >= property->cells(examiner.backend().capabilities) / 20;
    return 4 * index >= property->default_cases;
  };
  for (Index index = 0; index < most_rounds && samples.size() < most_samples; ++index)
    std::erase_if(properties, [&](const Property* each) { return is_exhausted(each, index); });
}

Index elements_of(const Failure& failure) {
  if (!failure.step || failure.inside) return 0;
  const Program& program = program_of(failure);
  const Facts facts{program, program.steps[*failure.step], failure.trial.expected.tensors};
  return static_cast<Index>(facts.number({.word = Word::elements}));
}

KnownCause cause_under(const FaultMatch& match, const Failure& failure,
                       const Declaration& backend) {
  const Declaration alone{backend.name,
                          backend.version,
                          backend.capabilities,
                          backend.conventions,
                          {{.id = "tried", .matches = {match}}}};
  return blame(failure, failure.step, alone).known_cause;
}

/// Fits a match to the failures that surely have one cause. Then it looks for a sample that the
/// match misses and that shrinks to the same case, adds that to them, and fits again.
class MatchFitter {
 public:
  MatchFitter(Examiner& examiner, std::vector<Failure> sure, std::vector<Failure> samples)
      : examiner_(&examiner), sure_(std::move(sure)), samples_(std::move(samples)) {}

  FaultMatch run(const Needs& needs, std::chrono::seconds time) {
    if (const auto guess = guess_of_mistakes(*examiner_, sure_[0])) return with_op_and_kind(*guess);
    FaultMatch match = best_match();
    in_time(*examiner_, time, [&] {
      while (learn_from_a_miss(match)) match = best_match();
    });
    return needs.confine(needs.values.empty() ? with_causes(match) : match);
  }

 private:
  [[nodiscard]] FaultMatch with_op_and_kind(FaultMatch guess) const {
    guess.ops = {sure_[0].signature.op};
    guess.kinds = {sure_[0].signature.reported_kind()};
    guess.tags |= sure_[0].tags & (transform_tags - TagSet{Tag::inner_axis, Tag::out_axis});
    guess.tags.insert_if(sure_[0].is_compiled(), Tag::compiled);
    return guess;
  }

  std::vector<const Failure*> covered(const FaultMatch& match,
                                      const std::vector<Failure>& failures) {
    const FaultMatch whole = with_op_and_kind(match);
    std::vector<const Failure*> result;
    for (const Failure& each : failures) {
      if (covers(whole, each, examiner_->backend())) result.push_back(&each);
    }
    return result;
  }

  bool covers_the_sure(const FaultMatch& match) {
    const FaultMatch whole = with_op_and_kind(match);
    return std::ranges::all_of(
        sure_, [&](const Failure& each) { return covers(whole, each, examiner_->backend()); });
  }

  /// Adds to the match the tags and the least size that the sure failures and these others have in
  /// common.
  [[nodiscard]] FaultMatch narrowed(FaultMatch match, std::vector<const Failure*> others) const {
    match.tags = others.size() >= enough_samples ? sure_[0].tags : telling_tags(sure_[0].tags);
    Index least = elements_of(sure_[0]);
    for (const Failure& each : sure_) others.push_back(&each);
    for (const Failure* each : others) {
      match.tags = match.tags & each->tags;
      least = std::min(least, elements_of(*each));
    }
    if (least > 1) match.when = fmt::format("elements >= {}", least);
    return with_op_and_kind(std::move(match));
  }

  /// Whether the sure failures and these others all have one right value.
  [[nodiscard]] bool have_one_right_value(std::vector<const Failure*> covered) const {
    for (const Failure& each : sure_) covered.push_back(&each);
    const auto right_value = [](const Failure* each) {
      return each->expected().to_array().values[each->difference.elements[0]];
    };
    return std::ranges::all_of(covered, [&](const Failure* each) {
      return each->difference.elements.empty() || right_value(each) == right_value(covered[0]);
    });
  }

  FaultMatch best_match() {
    std::vector<Failure> examples = sure_;
    std::ranges::copy_n(samples_.begin(), std::min<Index>(std::ssize(samples_), 8),
                        std::back_inserter(examples));
    // Some formula fits any one rounding error. So for a result that is nearly right, a guess must
    // also cover a failure whose right value is another.
    const FaultMatch rough = with_op_and_kind({.gives = "roughly(result, 0.1)"});
    const bool is_nearly_right = !sure_[0].difference.elements.empty() && covers_the_sure(rough) &&
                                 cause_under(rough, sure_[0], examiner_->backend()).is_predicted;
    // If it even lies within its bound, so do many formulas.
    const bool is_within_bounds = is_nearly_right && sure_[0].difference.inaccuracy;
    std::optional<FaultMatch> best;
    std::vector<const Failure*> most;
    for (const FaultMatch& guess : precise_guesses(examples)) {
      if ((is_within_bounds && guess.gives) || !covers_the_sure(guess) ||
          covers_any_value(with_op_and_kind(guess), sure_[0], examiner_->backend()))
        continue;
      std::vector<const Failure*> own = covered(guess, samples_);
      if ((best && own.size() <= most.size()) || (is_nearly_right && have_one_right_value(own)))
        continue;
      best = guess;
      most = std::move(own);
    }
    if (best) return narrowed(*best, most);
    // An inaccurate result lies within its bound, so any wider bound would say nothing of it.
    if (sure_[0].difference.inaccuracy) return narrowed({}, {});

    const std::vector<FaultMatch> guesses = broad_guesses();
    FaultMatch broad =
        *std::ranges::find_if(guesses.begin(), guesses.end() - 1,
                              [&](const FaultMatch& each) { return covers_the_sure(each); });
    broad.message = lasting_message(sure_[0].observed.message, sure_[0].difference.kind);
    while (!broad.message.empty() && !covers_the_sure(broad)) broad.message.pop_back();
    return narrowed(broad, {});
  }

  /// Adds each rare condition that still lets the match cover the same failures.
  FaultMatch with_causes(FaultMatch match) {
    const std::size_t hits = covered(match, samples_).size();
    if (hits < enough_for_a_rare_cause) return match;
    for (const std::vector<std::string>& choices : rare_conditions(sure_[0])) {
      for (const std::string& condition : choices) {
        FaultMatch narrower = with_condition(match, condition);
        if (!covers_the_sure(narrower) || covered(narrower, samples_).size() < hits) continue;
        match = std::move(narrower);
        break;
      }
    }
    return match;
  }

  bool learn_from_a_miss(const FaultMatch& match) {
    const std::vector<const Failure*> hits = covered(match, samples_);
    const std::vector<Index> shape = complexity_of(sure_[0].trial.content).structure;
    for (const Failure& each : samples_) {
      if (std::ranges::count(hits, &each) > 0 || shrunk_.size() >= most_shrunk ||
          !shrunk_.insert(&each).second)
        continue;
      const Failure smallest = shrink(*examiner_, each, 1000);
      if (complexity_of(smallest.trial.content).structure != shape ||
          (smallest.tags & value_tags) != (sure_[0].tags & value_tags))
        continue;
      sure_.push_back(each);
      return true;
    }
    return false;
  }

  Examiner* examiner_;
  std::vector<Failure> sure_;  ///< The smallest comes first.
  std::vector<Failure> samples_;
  std::set<const Failure*> shrunk_;
};

}  // namespace

std::vector<Failure> failures_like(Examiner& examiner, const Failure::Signature& wanted,
                                   std::chrono::seconds time) {
  std::vector<Failure> samples;
  if (wanted.kind != Mismatch::timeout)
    in_time(examiner, time, [&] { gather(examiner, wanted, samples); });
  return samples;
}

FaultMatch infer_match(Examiner& examiner, std::vector<Failure> sure, std::vector<Failure> samples,
                       const Needs& needs, std::chrono::seconds time) {
  std::erase_if(samples,
                [&](const Failure& each) { return !needs.are_met_by(each, examiner.backend()); });
  return MatchFitter(examiner, std::move(sure), std::move(samples)).run(needs, time);
}

bool covers_any_value(const FaultMatch& match, Failure failure, const Declaration& backend) {
  const Difference& wrong = failure.difference;
  if (wrong.elements.empty() || (wrong.inaccuracy && !match.gives)) return false;
  Array& observed = *failure.observed.tensors[wrong.tensor];
  if (observed.dtype == DType::boolean) return false;
  const std::vector<Real> seen = observed.values;
  const std::vector<Ball> right = failure.expected().balls();
  if (wrong.inaccuracy) {
    // A formula that allows the right values too allows every inaccuracy.
    for (const Index at : wrong.elements)
      observed.values[at] = round_to(observed.dtype, right[at].mid);
    return covers(match, failure, backend);
  }
  // A value from nowhere, and a far larger error of the same sign.
  for (const bool is_magnified : {false, true}) {
    for (const Index at : wrong.elements) {
      const Real larger = right[at].mid + (200 * (seen[at] - right[at].mid));
      const bool can_magnify = is_magnified && is_float(observed.dtype) && larger != seen[at] &&
                               std::abs(larger) < info(observed.dtype).highest;
      const Real arbitrary = seen[at] > 50 && seen[at] < 150 ? 13 : 101;
      observed.values[at] = can_magnify ? round_to(observed.dtype, larger) : arbitrary;
    }
    if (covers(match, failure, backend)) return true;
  }
  return false;
}

bool covers(const FaultMatch& match, const Failure& failure, const Declaration& backend) {
  return !cause_under(match, failure, backend).ids.empty();
}

}  // namespace tensorcheck
