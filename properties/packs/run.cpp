#include "properties/packs/run.hpp"

#include "properties/packs/join.hpp"

namespace tensorcheck {
namespace {

constexpr Index most_elements_in_a_pack = 1'000'000;
/// Of a function's parameters or results, so that a pack stays a case that can be saved.
constexpr std::size_t most_tensors_in_a_pack = 900;

const Program& program_in(const TrialRef& trial) { return std::get<Program>(trial->content); }

std::vector<const Program*> programs_in(std::span<const TrialRef> trials) {
  std::vector<const Program*> programs;
  for (const TrialRef& trial : trials) programs.push_back(&program_in(trial));
  return programs;
}

class PackRunner {
 public:
  PackRunner(Examiner& examiner, std::vector<ValueSets> cases)
      : examiner_(&examiner), cases_(std::move(cases)) {
    runs_.by_case.resize(cases_.size());
  }

  PackedRuns run() && {
    std::map<std::string, std::vector<std::size_t>> by_pattern;
    for (std::size_t i = 0; i < cases_.size(); ++i) {
      set_aside_eager_failures(i);
      if (cases_[i].empty()) continue;
      // A refusal that one program may meet would end them all.
      const bool may_stop =
          !cases_[i][0]->expected.refusable.empty() || cases_[i][0]->expected.refusal;
      by_pattern[may_stop ? "" : call_pattern(program_in(cases_[i][0]))].push_back(i);
    }
    for (const auto& [pattern, members] : by_pattern) {
      for (std::span<const std::size_t> rest = members; !rest.empty();) {
        const std::size_t count = pattern.empty() ? 1 : fitting_one_pack(rest);
        run_pack(rest.first(count), 0);
        rest = rest.subspan(count);
      }
    }
    return std::move(runs_);
  }

 private:
  [[nodiscard]] const Declaration& backend() const { return examiner_->backend(); }

  /// If eager mode is quick it runs first, and a case that fails in it is not compiled.
  void set_aside_eager_failures(std::size_t member) {
    const Capabilities& can = backend().capabilities;
    if (10 * (can.seconds_per_case + can.seconds_per_new_shape) > can.compiler.seconds_per_program)
      return;
    std::erase_if(cases_[member], [&](const TrialRef& trial) {
      auto eager = trial_if_valid(with_calls_inlined(program_in(trial)), backend());
      if (!eager) return false;
      Observation observed = examiner_->run(*eager);
      const Verdict verdict = judge(*eager, observed, backend());
      if (may_have_damaged(*eager, observed, verdict, backend())) examiner_->adapter().restart();
      if (!verdict.difference) return false;
      runs_.by_case[member].push_back(
          {std::make_shared<const Trial>(*std::move(eager)), std::move(observed)});
      return true;
    });
  }

  [[nodiscard]] std::size_t fitting_one_pack(std::span<const std::size_t> members) const {
    const auto most = static_cast<std::size_t>(backend().capabilities.compiler.programs_per_graph);
    std::size_t count = 0, tensors = 0;
    for (Index elements = 0; count < std::min(most, members.size()); ++count) {
      const Program& program = program_in(cases_[members[count]][0]);
      elements += program.input_elements();
      tensors +=
          program.inputs.size() + program.steps.size() + program.steps.back().more_outs.size();
      if (elements > most_elements_in_a_pack || tensors > most_tensors_in_a_pack) break;
    }
    return std::max<std::size_t>(count, 1);
  }

  /// From this set of values on. False if some run did not complete.
  bool run_alone(std::size_t member, std::size_t first_set) {
    for (std::size_t set = first_set; set < cases_[member].size(); ++set) {
      const TrialRef& trial = cases_[member][set];
      const PackedRun& run = runs_.by_case[member].emplace_back(trial, examiner_->run(*trial));
      if (run.observed.outcome != Outcome::completed) return false;
      runs_.graphs += set == first_set ? 1 : 0;
    }
    return true;
  }

  /// Likewise. A program with fewer sets takes its first again.
  bool run_pack(std::span<const std::size_t> members, std::size_t first_set) {
    if (members.size() == 1) return run_alone(members[0], first_set);
    const auto has_set = [&](std::size_t set) {
      return std::ranges::any_of(members, [&](std::size_t i) { return set < cases_[i].size(); });
    };
    for (std::size_t set = first_set; has_set(set); ++set) {
      std::vector<TrialRef> trials;
      for (const std::size_t i : members)
        trials.push_back(cases_[i][set < cases_[i].size() ? set : 0]);
      const std::vector<const Program*> programs = programs_in(trials);
      const Case whole = joined(programs);
      Observation observed = examiner_->adapter().run(whole);
      if (observed.outcome != Outcome::completed)
        return run_halves(members, set, std::get<Program>(whole), std::move(observed));
      runs_.graphs += set == first_set ? 1 : 0;
      for (std::size_t i = 0; Observation& part : split_observation(observed, programs)) {
        const std::size_t member = members[i];
        std::vector<TrialRef> neighbours = trials;
        neighbours.erase(neighbours.begin() + static_cast<Index>(i));
        if (set < cases_[member].size())
          runs_.by_case[member].push_back({trials[i], std::move(part), std::move(neighbours)});
        ++i;
      }
    }
    return true;
  }

  bool run_halves(std::span<const std::size_t> members, std::size_t set, const Program& whole,
                  Observation observed) {
    const Hurry hurry(examiner_->adapter(), observed.outcome == Outcome::timed_out);
    const bool left = run_pack(members.first(members.size() / 2), set);
    const bool right = run_pack(members.subspan(members.size() / 2), set);
    if (!left || !right || observed.outcome == Outcome::unsupported) return false;
    if (auto trial = trial_if_valid(whole, backend())) {
      runs_.by_case[members[0]].push_back(
          {std::make_shared<const Trial>(*std::move(trial)), std::move(observed)});
    }
    return false;
  }

  Examiner* examiner_;
  std::vector<ValueSets> cases_;
  PackedRuns runs_;
};

}  // namespace

PackedRuns run_in_packs(Examiner& examiner, const std::vector<ValueSets>& cases) {
  return PackRunner(examiner, cases).run();
}

std::optional<Trial> with_needed_neighbours(Examiner& examiner, const PackedRun& run) {
  const auto failing_with = [&](std::span<const TrialRef> others) -> std::optional<Trial> {
    std::vector<const Program*> programs = programs_in(others);
    programs.push_back(&program_in(run.trial));
    auto trial = trial_if_valid(joined(programs), examiner.backend());
    if (!trial) return std::nullopt;
    const Observation observed = examiner.run(*trial);
    return judge(*trial, observed, examiner.backend()).difference ? trial : std::nullopt;
  };
  std::optional<Trial> smallest;
  for (std::span<const TrialRef> others = run.neighbours; others.size() > 1;) {
    std::span<const TrialRef> half = others.first(others.size() / 2);
    auto smaller = failing_with(half);
    if (!smaller) smaller = failing_with(half = others.subspan(others.size() / 2));
    if (!smaller) break;
    smallest = std::move(smaller);
    others = half;
  }
  return smallest || run.neighbours.empty() ? smallest : failing_with(run.neighbours);
}

}  // namespace tensorcheck
