#include "runner/run_gate.hpp"

#include <fmt/format.h>

#include "adapters/protocol/interrupt.hpp"
#include "output/progress.hpp"

namespace tensorcheck {
namespace {

std::string old_name(const std::string& backend, const GateOptions& gate) {
  return gate.against.empty() ? backend : plain_name(gate.against);
}

BackendOptions old_options(const RunOptions& options) {
  BackendOptions old = options.backend;
  if (!options.gate.against_python.empty()) old.python = options.gate.against_python;
  return old;
}

std::string how_to_renew(const std::string& backend, const RunOptions& options,
                         std::optional<std::uint64_t> seed) {
  std::vector<std::string> words = backend_flags(backend, options.backend);
  words.insert(words.begin(), "run");
  for (const std::string& suite : options.suites) words.insert(words.end(), {"--suite", suite});
  if (options.cases) words.insert(words.end(), {"--cases", fmt::to_string(*options.cases)});
  if (seed) words.insert(words.end(), {"--seed", fmt::to_string(*seed)});
  words.insert(words.end(), {"--write-baseline", options.gate.baseline});
  return "To renew it, run this on a build that you accept:\n    " + own_command_line(words);
}

Baseline read_baseline(const std::string& backend, const RunOptions& options) {
  try {
    return Baseline::read(options.gate.baseline);
  } catch (const InputError& error) {
    throw InputError(
        fmt::format("{}\n{}", error.what(), how_to_renew(backend, options, options.seed)));
  }
}

/// Each as `add` or `add for int8`.
std::vector<std::string> dropped_ops(const Capabilities& before, const Capabilities& now) {
  std::vector<std::string> dropped;
  for (const Op op : before.ops().members()) {
    const DTypeSet dtypes = before.dtypes(op) - now.dtypes(op);
    if (dtypes.empty()) continue;
    dropped.push_back(fmt::format("{}{}", name_of(op),
                                  now.has(op) ? " for " + listed(dtypes.member_names(), "/") : ""));
  }
  return dropped;
}

}  // namespace

std::string comparison_of(const GateOptions& options) {
  if (!options.against.empty() || !options.against_python.empty()) return "against";
  if (!options.baseline.empty()) return "baseline";
  return options.write_baseline.empty() ? "" : "recording";
}

std::optional<std::uint64_t> check_gate(const RunOptions& options,
                                        const std::vector<std::string>& backends) {
  const std::string comparison = comparison_of(options.gate);
  if (comparison.empty()) return std::nullopt;
  if (backends.size() != 1)
    throw InputError("--against and the baselines compare one backend: name it with --backend");
  if (comparison == "against") {
    check_backend(old_name(backends[0], options.gate), old_options(options));
    return std::nullopt;
  }
  if (comparison == "recording") {
    check_writable(std::filesystem::absolute(options.gate.write_baseline).parent_path());
    return 0;
  }
  return std::strtoull(read_baseline(backends[0], options).options["seed"].c_str(), nullptr, 10);
}

RunGate::RunGate(const std::string& backend, const RunOptions& options, Examiner& examiner,
                 Plan& plan)
    : options_(&options), part_{.shard = plan.shard, .shards = plan.shards} {
  const std::string comparison = comparison_of(options.gate);
  if (comparison.empty()) return;
  const OpenBuild own = opener_of(backend, options.backend);
  if (comparison == "against") {
    const TwoBuilds builds{own, opener_of(old_name(backend, options.gate), old_options(options))};
    search_old_build(builds, examiner.backend(), plan);
    plan.equip = [builds](Examiner& each) { each.gate = builds.for_new_build(); };
  } else {
    for (const Property* property : plan.properties) part_.properties.emplace_back(property->name);
    const Baseline::Options wanted = Baseline::options_of(
        examiner.backend(), plan.seed, plan.cases ? fmt::to_string(*plan.cases) : "default");
    const bool records = comparison == "recording";
    Baseline baseline = records ? Baseline{wanted, {part_}} : read_baseline(backend, options);
    if (const std::string why = baseline.why_not_for(wanted, part_); !why.empty()) {
      throw InputError(fmt::format("the baseline {} does not fit: {}.\n{}", options.gate.baseline,
                                   why, how_to_renew(backend, options, plan.seed)));
    }
    stored_ = std::make_unique<StoredBuild>(std::move(baseline), own);
    old_build_ = records ? options.gate.write_baseline : options.gate.baseline;
    plan.keeps_its_cases = true;
    plan.equip = [stored = stored_.get(), records](Examiner& each) {
      each.gate = records ? stored->for_recording() : stored->for_new_build();
    };
  }
  plan.equip(examiner);
}

void RunGate::search_old_build(const TwoBuilds& builds, const Declaration& declared, Plan& plan) {
  if (plan.time) *plan.time /= 2;
  try {
    Spare old(builds.old_build, false);
    const Declaration& before = old.examiner().backend();
    old_build_ = fmt::format("{} {}", before.name, before.version);
    dropped_ = dropped_ops(before.capabilities, declared.capabilities);
    Plan own = plan;
    own.began = Clock::now();
    own.equip = [builds](Examiner& each) { each.gate = builds.for_old_build(); };
    own.equip(old.examiner());
    ProgressBar bar("the old build");
    const SearchResult searched = run_campaign(
        old.examiner(), [&] { return builds.old_build(false); }, own,
        [&](double part, Index cases) { bar.show(part, cases); });
    if (!searched.error.empty()) throw InputError(searched.error);
    fixed_ = fixed_in(searched);
  } catch (const InputError& error) {
    throw InputError(fmt::format("in the search of the old build, {}", error.what()));
  }
}

void RunGate::finish(const SearchResult& searched, BackendReport& report) const {
  report.old_build = old_build_;
  report.fixed = fixed_;
  report.dropped = dropped_;
  const bool was_stopped = interrupted() || !searched.error.empty() ||
                           (options_->fail_fast && searched.has_failure(false));
  if (!stored_ || was_stopped) return;
  const std::string& file = options_->gate.write_baseline;
  if (file.empty()) {
    report.fixed = stored_->fixed_in(part_, searched);
    return;
  }
  stored_->baseline().write_into(file);
  if (part_.shards > 1)
    stored_->baseline().write_into(std::filesystem::path(options_->out) / baseline_of_a_shard);
}

}  // namespace tensorcheck
