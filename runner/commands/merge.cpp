// Joins the reports of a run's shards.

#include <fmt/format.h>

#include <tensorcheck/error.hpp>
#include <tensorcheck/files.hpp>

#include "runner/commands/commands.hpp"
#include "runner/run_gate.hpp"

namespace tensorcheck {
namespace {

namespace fs = std::filesystem;

struct Shard {
  fs::path folder;
  Report report;
};

/// What differs between two shards that should not, if anything.
std::string mismatch(const Report& a, const Report& b) {
  OptionsReport options = b.options;
  options.shard = a.options.shard;
  if (a.tensorcheck != b.tensorcheck) return "versions of tensorcheck";
  if (a.options.seed != b.options.seed) return "seeds";
  if (a.options.shards != b.options.shards) return "numbers of shards";
  if (a.options != options) return "options";
  const auto same = [&](const BackendReport& x, const BackendReport& y) {
    const auto choice = [](const ConventionReport& each) { return each.name + "=" + each.value; };
    return x.name == y.name && x.version == y.version &&
           (a.options.comparison != "against" || x.old_build == y.old_build) && x.ops == y.ops &&
           std::ranges::equal(x.domain, y.domain, {}, &RestrictionReport::only_if,
                              &RestrictionReport::only_if) &&
           std::ranges::equal(x.conventions, y.conventions, {}, choice, choice) &&
           std::ranges::equal(x.known_faults, y.known_faults, {}, &KnownFaultReport::id,
                              &KnownFaultReport::id);
  };
  return std::ranges::equal(a.backends, b.backends, same)
             ? ""
             : "backends, or versions or declarations of them";
}

void check_shards(const std::vector<Shard>& shards) {
  const Shard& first = shards.front();
  std::map<Index, const Shard*> by_number;
  for (const Shard& shard : shards) {
    const OptionsReport& options = shard.report.options;
    if (!shard.report.complete)
      throw InputError(fmt::format("{} is from a run that was interrupted", shard.folder.string()));
    if (const std::string what = mismatch(first.report, shard.report); !what.empty()) {
      throw InputError(fmt::format("{} and {} are not of one run: they have different {}",
                                   first.folder.string(), shard.folder.string(), what));
    }
    if (const auto [other, added] = by_number.emplace(options.shard, &shard); !added) {
      throw InputError(fmt::format("shard {}/{} is given twice: {} and {}", options.shard,
                                   options.shards, other->second->folder.string(),
                                   shard.folder.string()));
    }
  }
  for (Index number = 1; number <= first.report.options.shards; ++number) {
    if (!by_number.contains(number))
      throw InputError(fmt::format("shard {}/{} is missing", number, first.report.options.shards));
  }
}

template <class Counts>
void add_counts(Counts& total, const Counts& more) {
  for (const auto& [key, count] : more) total[key] += count;
}

void add_backend(BackendReport& total, const BackendReport& more) {
  if (total.error.empty()) total.error = more.error;
  for (const PropertyReport& each : more.properties) {
    const auto found = std::ranges::find(total.properties, each.name, &PropertyReport::name);
    PropertyReport& sum =
        found != total.properties.end()
            ? *found
            : total.properties.emplace_back(PropertyReport{.name = each.name, .checked = 0});
    for (const auto count :
         {&PropertyReport::cases, &PropertyReport::failed, &PropertyReport::known,
          &PropertyReport::skipped, &PropertyReport::trivial, &PropertyReport::masked_steps,
          &PropertyReport::unpredicted}) {
      sum.*count += each.*count;
    }
    sum.checked = std::min(sum.checked, each.checked) < 0 ? -1 : sum.checked + each.checked;
  }
  for (std::size_t i = 0; i < total.known_faults.size(); ++i) {
    total.known_faults[i].count += more.known_faults[i].count;
    total.known_faults[i].changed |= more.known_faults[i].changed;
  }
  for (std::size_t i = 0; i < total.domain.size(); ++i)
    total.domain[i].left_out += more.domain[i].left_out;
  total.refused_after_write += more.refused_after_write;
  total.graphs += more.graphs;
  total.stalls += more.stalls;
  total.compiled_runs += more.compiled_runs;
  add_counts(total.no_rule, more.no_rule);
  add_counts(total.fixed, more.fixed);
  for (const auto& [op, dtypes] : more.checked_dtypes)
    total.checked_dtypes[op].insert(dtypes.begin(), dtypes.end());
  add_counts(total.cases_by_op, more.cases_by_op);
  add_counts(total.seconds, more.seconds);
  add_counts(total.coverage, more.coverage);
  add_counts(total.elements, more.elements);
  add_counts(total.undecided, more.undecided);
  add_counts(total.bounded_elements, more.bounded_elements);
  add_counts(total.bounded_undecided, more.bounded_undecided);
  for (const auto& [row, cells] : more.sweep) add_counts(total.sweep[row], cells);
}

bool is_same_fault(const FaultReport& a, const FaultReport& b) {
  const auto needs_all_of = [](const FaultReport& x, const FaultReport& y) {
    return std::ranges::all_of(
        y.tags, [&](const std::string& tag) { return std::ranges::count(x.tags, tag) > 0; });
  };
  if (a.backend != b.backend || a.known_fault != b.known_fault || a.change != b.change)
    return false;
  if (is_excused(a) && !a.known) return subject(a) == subject(b) && a.kind == b.kind;
  return a.known || (subject(a) == subject(b) && a.kind == b.kind && a.repeats == b.repeats &&
                     is_worded_alike(a, b) && (needs_all_of(a, b) || needs_all_of(b, a)));
}

/// A report is input too, so a file that it names must lie inside its folder.
void check_inside(const fs::path& from, const std::string& file) {
  const fs::path relative = fs::path(file).lexically_normal();
  if (relative.empty() || relative.is_absolute() || *relative.begin() == "..") {
    throw InputError(fmt::format("{}: the case file '{}' is outside that folder",
                                 (from / "report.json").string(), file));
  }
}

/// A fault whose files cannot be copied is reported all the same.
void copy_cases(FaultReport& fault, const fs::path& from, const fs::path& to) {
  std::vector<std::string> files = fault.preceding;
  files.push_back(fault.case_file);
  for (const std::string& file : files) check_inside(from, file);
  try {
    for (const std::string& file : files) write_file(to / file, read_file(from / file));
  } catch (const InputError& error) {
    fault.unsaved = error.what();
    fault.case_file.clear();
    fault.preceding.clear();
    return;
  }
  const fs::path place = to / fault.case_file;
  fault.replay = case_command_line("replay", fault.preceding.empty() ? place : place.parent_path(),
                                   fault.replay_flags);
}

std::vector<FaultReport> merged_faults(const std::vector<Shard>& shards, const fs::path& out) {
  std::vector<std::pair<FaultReport, const Shard*>> kept;
  for (const Shard& shard : shards) {
    for (FaultReport fault : shard.report.faults) {
      const auto same = std::ranges::find_if(
          kept, [&](const auto& other) { return is_same_fault(other.first, fault); });
      if (same == kept.end()) {
        kept.emplace_back(fault, &shard);
        continue;
      }
      same->first.count = fault.count += same->first.count;
      if (fault.complexity < same->first.complexity) *same = {fault, &shard};
    }
  }
  std::vector<FaultReport> faults;
  for (auto& [fault, shard] : kept) {
    if (fault.unsaved.empty()) copy_cases(fault, shard->folder, out);
    faults.push_back(fault);
  }
  return faults;
}

void merge_baselines(const std::vector<Shard>& shards, const std::string& file) {
  if (shards.front().report.options.comparison != "recording")
    throw InputError(
        "these shards were not run with --write-baseline, and so have no baselines to join");
  Baseline whole = Baseline::read(shards.front().folder / baseline_of_a_shard);
  for (const Shard& shard : std::span(shards).subspan(1))
    whole.update(Baseline::read(shard.folder / baseline_of_a_shard));
  whole.write_into(file);
}

}  // namespace

int merge_command(const std::vector<std::string>& folders, const std::string& out,
                  const std::string& write_baseline, bool verbose) {
  std::vector<Shard> shards;
  shards.reserve(folders.size());
  for (const fs::path folder : folders)
    shards.push_back({folder, read_report(folder / "report.json")});
  check_shards(shards);
  std::ranges::sort(shards, {}, [](const Shard& shard) { return shard.report.options.shard; });
  for (const Shard& shard : shards) {
    if (std::error_code ignored; fs::equivalent(shard.folder, out, ignored)) {
      throw InputError(
          fmt::format("--out {} is one of the shards, whose report would be lost", out));
    }
  }

  Report report = shards.front().report;
  report.options.shard = report.options.shards = 1;
  for (const Shard& shard : std::span(shards).subspan(1)) {
    report.cases += shard.report.cases;
    report.seconds += shard.report.seconds;
    for (std::size_t i = 0; i < report.backends.size(); ++i)
      add_backend(report.backends[i], shard.report.backends[i]);
  }
  report.faults = merged_faults(shards, out);
  if (!write_baseline.empty() && errors_of(report).empty()) {
    merge_baselines(shards, write_baseline);
    report.backends.front().old_build = write_baseline;
  }
  return publish(report, out, verbose);
}

}  // namespace tensorcheck
