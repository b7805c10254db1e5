#include "runner/saved_cases.hpp"

#include <fmt/format.h>

#include <utility>

#include <tensorcheck/error.hpp>
#include <tensorcheck/files.hpp>
#include <tensorcheck/listing.hpp>

#include "adapters/protocol/interrupt.hpp"
#include "output/progress.hpp"
#include "properties/blame/title.hpp"
#include "properties/generate/stable_hash.hpp"
#include "runner/report/collect.hpp"
#include "runner/report/fault_text.hpp"

namespace tensorcheck {
namespace {

namespace fs = std::filesystem;

/// A case that could not be saved is printed, up to this many bytes.
constexpr std::size_t longest_printed_case = 20'000;

std::string short_hash(std::string_view text) {
  return fmt::format("{:08x}", stable_hash(text) >> 32U);
}

/// Text from a user or a backend as part of a file name. Different texts give different names.
std::string file_name_for(const std::string& text) {
  std::string name;
  for (const unsigned char letter :
       text.substr(text.size() - std::min<std::size_t>(text.size(), 40))) {
    name += std::isalnum(letter) != 0 || letter == '-' ? static_cast<char>(letter) : '_';
  }
  return name == text ? name : name + "-" + short_hash(text);
}

/// The name depends only on the fault and on the content of its case.
std::string case_name(const Failure::Signature& fault, const Case& content) {
  const std::string kind = fmt::format("{}-{}", fault.op, name_of(fault.kind));
  return fmt::format("{}-{}", file_name_for(fault.known.empty() ? kind : fault.known),
                     short_hash(format_case({content})));
}

}  // namespace

std::vector<fs::path> case_files_in(const fs::path& path) {
  std::error_code error;
  if (!fs::is_directory(path, error)) return {path};
  std::vector<fs::path> files;
  for (fs::recursive_directory_iterator entry(path, error), end; entry != end && !error;
       entry.increment(error)) {
    const fs::path name = entry->path().filename();
    const bool is_case = name != "report.json" && name != "known-faults.json" &&
                         name != "baseline.json" && !name.string().starts_with("._");
    if (is_case && (name.extension() == ".json" || name.extension() == ".JSON"))
      files.push_back(entry->path());
  }
  if (error) throw InputError(fmt::format("cannot read {}: {}", path.string(), error.message()));
  std::ranges::sort(files);
  return files;
}

SavedCases::SavedCases(fs::path out, std::string backend, BackendOptions options)
    : out_(std::move(out)),
      backend_(std::move(backend)),
      options_(std::move(options)),
      folder_name_(file_name_for(backend_)) {}

void SavedCases::retry_file(const fs::path& file, Examiner& examiner, SearchResult& searched) {
  const Deadline began = Deadline::clock::now();
  std::vector<Trial> trials;
  try {
    trials = trials_for(read_case(file).content, examiner.backend());
  } catch (const std::runtime_error& error) {
    fmt::print(stderr, "tensorcheck: passing over the saved case {}: {}\n",
               printable(file.filename().string()), printable(error.what()));
    return;
  }
  Tally& tally = searched.tallies[std::string(saved_property)];
  for (const Trial& trial : trials) {
    Verdict verdict;
    const auto failure = examiner.examine(trial, {}, &verdict);
    tally.cases += &trial == trials.data() ? 1 : 0;
    tally.count_checks(trial, verdict);
    if (!failure) continue;
    record_saved(searched, *failure, saved_property, trial.content);
    if (is_news(*failure)) announce(*failure, "as in an earlier run");
  }
  tally.seconds += std::chrono::duration<double>(Deadline::clock::now() - began).count();
}

SearchResult SavedCases::retry(Examiner& examiner, Deadline until) {
  SearchResult searched;
  const fs::path folder = out_ / "cases" / folder_name_;
  if (std::error_code ignored; !fs::is_directory(folder, ignored)) return searched;
  try {
    for (const fs::path& file : case_files_in(folder)) {
      if (interrupted() || Deadline::clock::now() > until) break;
      retry_file(file, examiner, searched);
    }
  } catch (const InputError& error) {
    searched.end_with(error);
  } catch (const Interrupted&) {  // NOLINT(bugprone-empty-catch): the search stops at once too.
  }
  return searched;
}

bool SavedCases::is_news(const Failure& failure) {
  return !failure.signature.is_excused() && seen_.insert(failure.signature).second;
}

void SavedCases::announce(const Failure& failure, const std::string& remark) const {
  // The case is not printed yet, so the names of its tensors would say nothing.
  const std::string who = failure.signature.kind == Mismatch::gradient ? "its gradient " : "it ";
  const FaultReport fault{.backend = backend_,
                          .op = subject(failure.signature),
                          .summary = who + what_it_does(failure),
                          .change = std::string(name_of(failure.signature.change))};
  const std::string& message = failure.observed.message;
  const std::string said =
      message.empty() ? ""
                      : ": " + message.substr(0, std::min<std::size_t>(message.find('\n'), 200));
  print_notice(fmt::format("{}{} ({})", fault_line(fault, Style::of(stderr)), one_line(said),
                           one_line(remark)));
}

void SavedCases::keep_at_once(const Failure& failure, const Declaration& declaration) {
  const std::scoped_lock lock(mutex_);
  if (!is_news(failure)) return;
  const fs::path folder = out_ / "cases" / folder_name_;
  const fs::path file = folder / (case_name(failure.signature, failure.trial.content) + ".json");
  try {
    if (std::error_code ignored; !fs::exists(file, ignored)) {
      write_file(file, format_case(case_file_of(failure, declaration)));
      unshrunk_.insert(file);
    }
    announce(failure, std::exchange(has_named_folder_, true)
                          ? "not yet shrunk"
                          : "not yet shrunk; cases are saved in " + folder.string());
  } catch (const InputError& error) {
    announce(failure, error.what());
  }
}

std::string SavedCases::keep_badly_answered(const Case& content) const {
  const std::string text = format_case({content});
  const fs::path file = out_ / "bad-replies" / folder_name_ / (short_hash(text) + ".json");
  try {
    write_file(file, text);
  } catch (const InputError& error) {
    return fmt::format("It was not saved: {}", error.what());
  }
  return "To send it again:\n    " +
         case_command_line("replay", file, backend_flags(backend_, options_));
}

std::vector<FaultReport> SavedCases::save(const std::vector<Fault>& faults,
                                          const Declaration& declaration) {
  std::vector<FaultReport> reports;
  reports.reserve(faults.size());
  for (const Fault& fault : faults)
    unshrunk_.erase(out_ / reports.emplace_back(saved(fault, declaration)).case_file);
  const auto is_written = [](const FaultReport& each) {
    return is_excused(each) || each.unsaved.empty();
  };
  if (!std::ranges::all_of(reports, is_written)) return reports;
  for (std::error_code ignored; const fs::path& file : unshrunk_) fs::remove(file, ignored);
  return reports;
}

FaultReport SavedCases::saved(const Fault& fault, const Declaration& declaration) const {
  FaultReport report = report_of(fault.failure, backend_, fault.diagnosis);
  report.property = fault.property;
  report.count = fault.count;
  if (const auto& own = fault.settlement)
    report.if_intended = {own->convention, own->value, own->only_if};
  if (fault.failure.stage == Failure::Stage::seen) report.unfinished = "traced";
  if (fault.failure.stage == Failure::Stage::traced && fault.failure.repeats &&
      fault.needs_shrinking)
    report.unfinished = "shrunk";
  const CaseFile file = case_file_of(fault.failure, declaration);
  const std::string name = case_name(fault.failure.signature, file.content);
  // Only those under cases/ are tried first on the next run.
  fs::path place =
      fs::path(is_excused(report) ? "known" : "cases") / folder_name_ / (name + ".json");
  fs::path to_replay = place;
  const std::string text = format_case(file);
  try {
    if (!fault.preceding.empty()) {
      to_replay = fs::path("sequences") / folder_name_ / name;
      for (const Case& content : fault.preceding) {
        report.preceding.push_back(
            (to_replay / fmt::format("{:04}.json", report.preceding.size())).string());
        write_file(out_ / report.preceding.back(), format_case({content}));
      }
      place = to_replay / "last.json";
    }
    write_file(out_ / place, text);
  } catch (const InputError& error) {
    report.preceding.clear();
    report.unsaved = error.what();
    if (text.size() <= longest_printed_case) report.unsaved_case = text;
    return report;
  }
  report.case_file = place.string();
  report.replay_flags = backend_flags(backend_, options_);
  if (report.known) report.replay_flags.emplace_back("--strict");
  report.replay = case_command_line("replay", out_ / to_replay, report.replay_flags);
  return report;
}

}  // namespace tensorcheck
