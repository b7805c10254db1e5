#include <fmt/format.h>
#include <fmt/ranges.h>

#include <tensorcheck/error.hpp>
#include <tensorcheck/listing.hpp>

#include "properties/judge/stated.hpp"
#include "runner/commands/case_input.hpp"
#include "runner/commands/commands.hpp"
#include "runner/commands/replay_trace.hpp"
#include "runner/report/collect.hpp"
#include "runner/report/fault_text.hpp"
#include "runner/saved_cases.hpp"

namespace tensorcheck {
namespace {

struct NamedCase {
  std::filesystem::path path;
  CaseFile file;
};

struct Totals {
  Index passed = 0;
  Index known = 0;
  Index failed = 0;
  Index unjudged = 0;
  Index unpredicted = 0;  ///< Of the known ones, those behind a match that predicts nothing.
  Index errors = 0;

  void complain(std::string_view cause) {
    ++errors;
    print_error(cause);
  }
};

std::vector<NamedCase> read_cases(const std::vector<std::string>& paths, Totals& totals) {
  std::vector<NamedCase> cases;
  for (const std::string& given : paths) {
    const std::vector<std::filesystem::path> files = case_files_in(given);
    if (files.empty()) totals.complain(fmt::format("{} holds no case files", given));
    for (const std::filesystem::path& path : files) {
      try {
        cases.push_back({path, read_checked_case(path)});
      } catch (const InputError& error) {
        totals.complain(error.what());
      }
    }
  }
  return cases;
}

class Replay {
 public:
  Replay(const std::string& name, const ReplayOptions& options, Totals& totals)
      : name_(name),
        options_(&options),
        totals_(&totals),
        adapter_(open_backend(name, options.backend)),
        examiner_(*adapter_) {}

  void run(const std::vector<NamedCase>& cases) {
    fmt::print("{}\n", style_.bold(one_line(name_ + " " + adapter_->declaration().version)));
    for (const NamedCase& each : cases) {
      try {
        replay(each);
      } catch (const Unspecified& cause) {
        pass_over("unspecified", each, cause.what());
      } catch (const Unsupported& cause) {
        pass_over("unsupported", each, cause.what());
      }
    }
    for (const auto& [id, failure] : examiner_.own_cases().changed)
      fmt::print("  The known fault {} is off: its own case fails in another way.\n", one_line(id));
    if (!has_checked_) totals_->complain(name_ + " had no case judged");
  }

 private:
  static void print_line(const std::string& verdict, const NamedCase& each,
                         std::string_view remark) {
    fmt::print("  {} {}{}{}\n", verdict, one_line(each.path.string()), remark.empty() ? "" : ": ",
               one_line(remark));
  }

  void pass_over(std::string_view verdict, const NamedCase& each, std::string_view cause) {
    ++totals_->unjudged;
    print_line(style_.mild(verdict), each, cause);
  }

  [[nodiscard]] std::string convention_remark(const CaseFile& file) const {
    const Capabilities& can = examiner_.backend().capabilities;
    if (can.compiles() && !is_compiled(file.content, can))
      return "it has no call, so nothing was compiled";
    const bool states_something = file.expects_refusal || !file.expect.empty();
    const auto difference =
        states_something ? disagreement(file, examiner_.backend().conventions) : std::nullopt;
    return difference ? "under its conventions, which differ from " + *difference : "";
  }

  /// If the match predicts nothing, a case counts as checked only if it is the entry's own.
  void note_known(const Failure& failure, const NamedCase& each) {
    const std::vector<KnownFault>& entries = examiner_.backend().known_faults;
    const KnownFault& entry = *std::ranges::find(entries, failure.signature.known, &KnownFault::id);
    const bool is_checked =
        failure.known_cause.is_predicted ||
        format_case({entry.example.content}) == format_case({each.file.content});
    ++totals_->known;
    totals_->unpredicted += is_checked ? 0 : 1;
    has_checked_ = has_checked_ || is_checked;
    print_line(style_.mild("known fault"), each,
               entry.id + (is_checked ? "" : " (not checked: that would hide any wrong result)"));
  }

  void replay(const NamedCase& each) {
    Verdict verdict;
    const std::optional<Failure> failure = examiner_.examine_case(each.file.content, &verdict);
    if (!failure && verdict.is_undecided()) {
      pass_over("unchecked  ", each, "every element of its results is undecided");
    } else if (!failure) {
      has_checked_ = true;
      print_line(style_.good("pass       "), each,
                 verdict.refused_after_write ? "backward raises an error after a write, as it may"
                                             : convention_remark(each.file));
      ++totals_->passed;
    } else if (!failure->signature.known.empty() && !options_->strict) {
      note_known(*failure, each);
    } else {
      has_checked_ = true;
      ++totals_->failed;
      print_line(style_.bad("FAIL       "), each, "");
      fmt::print("\n{}\n",
                 fault_text(report_of(*failure, name_, diagnose(examiner_, *failure)), style_));
    }
    if (!options_->trace) return;
    for (const Trial& trial : trials_for(each.file.content, examiner_.backend()))
      print_trace(examiner_.adapter(), trial);
  }

  std::string name_;
  const ReplayOptions* options_;
  Totals* totals_;
  std::unique_ptr<Adapter> adapter_;
  Examiner examiner_;
  bool has_checked_ = false;
  Style style_ = Style::of(stdout);
};

}  // namespace

int replay_command(const ReplayOptions& options) {
  const std::vector<std::string> backends =
      options.backends.empty() ? default_backends(options.backend) : options.backends;
  for (const std::string& name : backends) check_backend(name, options.backend);
  Totals totals;
  const std::vector<NamedCase> cases = read_cases(options.paths, totals);
  if (cases.empty()) return bad_input;
  for (const std::string& name : backends) {
    try {
      Replay(name, options, totals).run(cases);
    } catch (const InputError& error) {
      totals.complain(error.what());
    }
  }
  fmt::print("{} passed, {}{} failed, {} not judged{}\n", totals.passed,
             options.strict ? "" : fmt::format("{} with a known fault, ", totals.known),
             totals.failed, totals.unjudged,
             totals.unpredicted > 0 ? "." + unpredicted_note(totals.unpredicted) : "");
  if (totals.errors > 0) return bad_input;
  return totals.failed > 0 ? faulty : conforms;
}

}  // namespace tensorcheck
