#include <fmt/format.h>

#include <charconv>
#include <random>

#include <tensorcheck/error.hpp>

#include "adapters/protocol/interrupt.hpp"
#include "adapters/protocol/linux.hpp"
#include "runner/campaign.hpp"
#include "runner/commands/commands.hpp"
#include "runner/commands/shrinking_progress.hpp"
#include "runner/report/collect.hpp"
#include "runner/report/report.hpp"
#include "runner/run_gate.hpp"
#include "runner/saved_cases.hpp"

namespace tensorcheck {
namespace {

void read_shard(std::string_view text, Plan& plan) {
  const auto read = [](std::string_view part, Index& number) {
    const auto [end, error] = std::from_chars(part.begin(), part.end(), number);
    return error == std::errc{} && end == part.end();
  };
  const std::size_t slash = text.find('/');
  const bool readable = slash != std::string_view::npos &&
                        read(text.substr(0, slash), plan.shard) &&
                        read(text.substr(slash + 1), plan.shards);
  if (!readable || plan.shard < 1 || plan.shard > plan.shards || plan.shards > 1'000'000) {
    throw InputError(
        fmt::format("--shard takes I/N with I from 1 to N, such as 1/4, and not '{}'", text));
  }
  --plan.shard;
}

Plan plan_of(const RunOptions& options, const std::vector<std::string>& backends) {
  const std::optional<std::uint64_t> pinned = check_gate(options, backends);
  Plan plan{.properties = select_properties(options.suites),
            .seed = options.seed.value_or(pinned.value_or(std::random_device()())),
            .cases = options.cases,
            .jobs = options.jobs.value_or(std::clamp(os::usable_cores(), 1, 8)),
            .fail_fast = options.fail_fast,
            .strict = options.strict};
  if (options.time) plan.time = Seconds(*options.time / static_cast<double>(backends.size()));
  read_shard(options.shard, plan);
  // The shards of one run must share a seed.
  if (plan.shards > 1 && !options.seed && !pinned) plan.seed = 0;
  return plan;
}

SearchResult search_backend(Examiner& examiner, const std::string& name, SavedCases& saved,
                            const RunOptions& options, Plan plan, bool retries) {
  SearchResult searched = retries ? saved.retry(examiner, plan.end_of_search()) : SearchResult();
  if (!searched.error.empty() || (plan.fail_fast && searched.has_failure(plan.strict)))
    return searched;
  // The first job may change the examiner's own declaration while another one reads this.
  const Declaration named{examiner.backend().name, examiner.backend().version};
  plan.on_failure = [&](const Failure& failure) { saved.keep_at_once(failure, named); };
  ProgressBar bar(name);
  searched += run_campaign(
      examiner, [&] { return open_backend(name, options.backend); }, plan,
      [&](double part, Index cases) { bar.show(part, cases); });
  return searched;
}

std::vector<Fault> faults_of(Examiner& examiner, const std::string& name,
                             const SearchResult& searched, const Plan& plan, BackendReport& part) {
  const ShrinkingProgress progress(examiner, name);
  return investigate(examiner, searched, &part.error, plan.strict);
}

/// Runs the cases of the known faults that the search has not met, for as long as there is time.
void try_known_faults(Examiner& examiner, SearchResult& searched) {
  try {
    examiner.own_cases().try_all();
  } catch (const InputError& error) {
    searched.end_with(error);
  } catch (const Interrupted&) {  // NOLINT(bugprone-empty-catch): the rest have hidden nothing.
  }
}

void record_changed(Examiner& examiner, SavedCases& saved, SearchResult& searched) {
  for (const auto& [id, failure] : examiner.own_cases().changed) {
    if (!failure.signature.known.empty()) continue;
    saved.keep_at_once(failure, examiner.backend());
    record_saved(searched, failure, own_case_property, failure.trial.content);
    ++searched.tallies[std::string(own_case_property)].cases;
  }
}

void mark_those_off(const OwnCases& own_cases, BackendReport& part) {
  for (KnownFaultReport& each : part.known_faults) {
    each.stale = own_cases.stale.contains(each.id);
    each.changed = own_cases.changed.contains(each.id);
  }
}

void check_and_report(const std::string& name, const RunOptions& options, Plan plan,
                      Report& report) {
  BackendReport& part = report.backends.emplace_back();
  try {
    const std::unique_ptr<Adapter> adapter = open_backend(name, options.backend);
    part.version = adapter->declaration().version;
    Examiner examiner(*adapter);
    if (options.suites.empty())
      plan.properties = default_properties(examiner.backend().capabilities);
    const RunGate gate(name, options, examiner, plan);
    plan.began = Clock::now();
    examiner.adapter().deadline = plan.end_of_work();
    SavedCases saved(options.out, name, options.backend);
    SearchResult searched =
        search_backend(examiner, name, saved, options, plan, gate.takes_any_case());
    // A run that must end soon spends its remaining time on the faults that it has found.
    const bool is_pressed = (plan.fail_fast || plan.time) && searched.has_failure(plan.strict);
    if (!is_pressed && !interrupted() && searched.error.empty() && !examiner.gate)
      try_known_faults(examiner, searched);
    if (!examiner.gate) record_changed(examiner, saved, searched);
    if (searched.badly_answered)
      searched.error += "\n" + saved.keep_badly_answered(*searched.badly_answered);
    part = report_of(examiner.backend(), searched, plan.properties);
    mark_those_off(examiner.own_cases(), part);
    gate.finish(searched, part);
    if (plan.fail_fast && searched.has_failure(plan.strict)) searched.keep_first_fault(plan.strict);
    std::ranges::move(
        saved.save(faults_of(examiner, name, searched, plan, part), examiner.backend()),
        std::back_inserter(report.faults));
  } catch (const InputError& error) {
    part.error = error.what();
  } catch (const Interrupted&) {  // NOLINT(bugprone-empty-catch): the findings are kept.
  }
  part.name = name;
  report.cases += cases_of(part);
}

}  // namespace

int run_command(const RunOptions& options) {
  std::vector<std::string> backends;
  for (const std::string& given :
       options.backends.empty() ? default_backends(options.backend) : options.backends) {
    const std::string name = plain_name(given);
    check_backend(name, options.backend);
    if (std::ranges::count(backends, name) == 0) backends.push_back(name);
  }
  const Plan plan = plan_of(options, backends);
  check_writable(options.out);
  catch_interrupts();

  const auto began = Clock::now();
  Report report{.options = {plan.seed, options.cases.value_or(0), options.time.value_or(0),
                            options.suites, plan.shard + 1, plan.shards, options.strict,
                            options.fail_fast, options.backend.device,
                            comparison_of(options.gate)}};
  for (const std::string& name : backends) {
    check_and_report(name, options, plan, report);
    if (interrupted() || (plan.fail_fast && exit_status(report) == faulty)) break;
  }
  report.complete = !interrupted();
  report.seconds = Seconds(Clock::now() - began).count();

  if (options.coverage) fmt::print("{}", coverage_text(report));
  const int status = publish(report, options.out, options.verbose);
  return interrupted() ? interrupted_status() : status;
}

}  // namespace tensorcheck
