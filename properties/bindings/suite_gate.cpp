#include "properties/bindings/suite_gate.hpp"

#include <fmt/format.h>

#include <tensorcheck/worker.hpp>

#include "properties/gate/old_build.hpp"

namespace tensorcheck {
namespace {

/// A test has one adapter of the new build, so a second opinion comes from a new worker of it.
class Restarted : public Adapter {
 public:
  explicit Restarted(Adapter& adapter) : adapter_(&adapter) {}
  [[nodiscard]] const Declaration& declaration() const override { return adapter_->declaration(); }
  Observation run(const Case& content) override {
    restart();
    return adapter_->run(content);
  }
  void restart() override { adapter_->restart(); }
  void hurry(bool hurried) override { adapter_->hurry(hurried); }

 private:
  Adapter* adapter_;
};

std::string cases_text(const SuiteOptions& options) {
  if (options.cases) return fmt::to_string(*options.cases);
  return fmt::format("default/{}", options.divisor);
}

}  // namespace

SuiteGate::SuiteGate(Examiner& examiner, const SearchRange& range, const SuiteOptions& options)
    : part_{{std::string(range.property->name)}}, file_to_write_(options.write_baseline) {
  if (!options.compares()) return;
  if (std::ranges::count(std::array{options.against, options.baseline, options.write_baseline},
                         "") < 2)
    throw InputError("give only one of against, baseline and write_baseline");
  const OpenBuild own = [&examiner](bool) {
    return std::make_unique<Restarted>(examiner.adapter());
  };
  if (!options.against.empty()) {
    const std::string command =
        options.against.substr(options.against.starts_with("exec:") ? 5 : 0);
    const TwoBuilds builds{
        own, [command](bool fills_memory) {
          return open_worker((fills_memory ? "export MALLOC_PERTURB_=165; " : "") + command);
        }};
    Spare old(builds.old_build, false);
    old.examiner().gate = builds.for_old_build();
    fixed_ = fixed_in(search(old.examiner(), range));
    examiner.gate = builds.for_new_build();
    return;
  }
  const Baseline::Options wanted =
      Baseline::options_of(examiner.backend(), range.seed, cases_text(options));
  Baseline baseline =
      file_to_write_.empty() ? Baseline::read(options.baseline) : Baseline{wanted, {part_}};
  if (const std::string why = baseline.why_not_for(wanted, part_); !why.empty()) {
    throw InputError(
        fmt::format("the baseline {0} does not fit: {1}. To renew it, run these tests on the old "
                    "build with TENSORCHECK_WRITE_BASELINE={0}",
                    options.baseline, why));
  }
  stored_ = std::make_unique<StoredBuild>(std::move(baseline), own);
  examiner.gate = file_to_write_.empty() ? stored_->for_new_build() : stored_->for_recording();
}

std::vector<std::string> SuiteGate::finish(const SearchResult& searched) const {
  if (!file_to_write_.empty()) stored_->baseline().write_into(file_to_write_);
  std::map<std::string, Index> unchanged;
  for (const auto& [key, bucket] : searched.buckets) {
    if (key.signature.change == Change::unchanged)
      unchanged[fault_name(key.signature)] += bucket.count;
  }
  std::vector<std::string> lines;
  lines.reserve(unchanged.size());
  for (const auto& [fault, cases] : unchanged)
    lines.push_back(fmt::format("{}: {} (cases: {})",
                                file_to_write_.empty() ? "unchanged" : "recorded", fault, cases));
  for (const auto& [fault, cases] :
       stored_&& file_to_write_.empty() ? stored_->fixed_in(part_, searched) : fixed_)
    lines.push_back(fmt::format("fixed: {} (cases: {})", fault, cases));
  return lines;
}

}  // namespace tensorcheck
