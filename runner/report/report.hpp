// What a run found, as report.json holds it. Every other form is made from this.
#pragma once

#include <filesystem>
#include <map>
#include <set>

#include "output/publish.hpp"
#include "output/text.hpp"

namespace tensorcheck {

inline constexpr int report_format = 1;

struct CellReport {
  std::vector<Index> index;
  std::string expected;
  std::string radius;  ///< Empty for an exact value.
  std::string observed;
  bool wrong = false;
};

/// A wrong tensor: all of its elements, or those around the first wrong one.
struct TensorReport {
  std::string name;
  Shape shape;
  std::vector<CellReport> cells;
};

struct DiagnosisReport {
  std::vector<std::string> mistakes;
  std::vector<std::string> text;
};

/// What would declare a behaviour as intended: a convention, or a condition on the op. Or neither.
struct SettlementReport {
  std::string convention;
  std::string value;
  std::string only_if;
};

struct FaultReport {
  std::string backend;
  std::string property;
  std::string op;
  std::string kind;
  bool known = false;
  std::string known_fault;
  std::string case_file;
  Index count = 1;
  bool repeats = true;
  std::vector<std::string> preceding;  ///< The files of the cases that ran before it.
  std::vector<std::string> tags;
  std::string rule;
  std::string summary;
  std::string title;  ///< The same for a reader who does not see the case.
  std::vector<std::string> listing;
  Index blamed_line = -1;
  TensorReport tensor;
  std::string message;
  DiagnosisReport diagnosis;  ///< Of a training loop.
  std::string replay;
  std::vector<std::string> replay_flags;  ///< What follows the file in that command, unquoted.
  std::vector<Index> complexity;          ///< Lower is smaller.
  std::string unfinished;  ///< `traced` or `shrunk`, if the run stopped before that was done.
  Index runs = 0;          ///< For a case that fails only sometimes: its runs, and the failed ones.
  Index failed_runs = 0;
  std::vector<std::string> transforms;  ///< Around the op, the outermost first.
  std::string stage;                    ///< The first stage of a compiler that is wrong.
  std::vector<std::string> right_stages;
  std::string unsaved;       ///< Why it has no case file, if it has none.
  std::string unsaved_case;  ///< What that file would have held, unless that is very long.
  std::string change;        ///< Beside an old build: `new`, `changed` or `unchanged`.
  std::string before;        ///< What that build did.
  SettlementReport if_intended;
};

struct PropertyReport {
  std::string name;
  Index cases = 0;
  Index failed = 0;
  Index known = 0;
  Index skipped = 0;
  Index trivial = 0;
  Index masked_steps = 0;
  std::string unsupported;
  Index checked = -1;     ///< Decided elements and refusals, in cases that passed. -1: not counted.
  Index unpredicted = 0;  ///< The known ones whose match predicts nothing.
};

/// A part of the backend's domain.
struct RestrictionReport {
  std::vector<std::string> ops;
  std::string only_if;
  std::string source;
  Index left_out = 0;  ///< The drawn steps that it has left out.
};

struct ConventionReport {
  std::string name;
  std::string value;
  std::string source;
};

struct KnownFaultReport {
  std::string id;
  std::string summary;
  std::string link;
  Index count = 0;
  bool stale = false;    ///< Its own case passes.
  bool changed = false;  ///< Its own case fails in another way. With either, it is off.
  std::string severity;

  /// Lower is more serious.
  [[nodiscard]] std::ptrdiff_t rank() const;
};

struct BackendReport {
  std::string name;
  std::string version;
  std::string error;      ///< Why it was not checked, or not to the end.
  std::string gradients;  ///< `native`, `composed` or `none`.
  std::map<std::string, std::vector<std::string>> ops;
  std::vector<std::string> unchecked_options;  ///< Of a training loop.
  std::vector<ConventionReport> conventions;
  std::vector<KnownFaultReport> known_faults;
  std::vector<PropertyReport> properties;
  std::map<std::string, Index> coverage;  ///< Cases by tag.
  std::map<std::string, Index> elements;  ///< By value regime.
  std::map<std::string, Index> undecided;
  /// It has every op, the user's own too. Empty for a training loop.
  std::map<std::string, Index> cases_by_op;
  std::vector<RestrictionReport> domain;
  std::map<std::string, double> seconds;  ///< By property.
  double measured_pace = 0;  ///< Seconds for a case, if that was slow enough to shorten the run.
  /// Cases, for each cell that the sweep of sizes should meet: by op or layout, then by class.
  std::map<std::string, std::map<std::string, Index>> sweep;
  bool sweep_is_sampled = false;  ///< The backend is slow, and so took a share of the cells.
  /// By op, of float32 and float64 results in the bounded regime.
  std::map<std::string, Index> bounded_elements;
  std::map<std::string, Index> bounded_undecided;
  std::map<std::string, Index> no_rule;  ///< Cases that were not judged, by the library's words.
  Index refused_after_write = 0;         ///< The cases that it refused as rule G4 allows.
  std::vector<std::string> stages;       ///< Of a compiler.
  Index graphs = 0;
  Index compiled_runs = 0;  ///< Programs times their sets of values.
  Index stalls = 0;         ///< Cases that timed out once, and not when they were run again.
  std::map<std::string, std::set<std::string>> checked_dtypes;  ///< By op.
  std::string old_build;               ///< Its name and version, or the file of the baseline.
  std::map<std::string, Index> fixed;  ///< By fault, the cases that fail only in the old build.
  std::vector<std::string> dropped;    ///< The ops that only the old build declares.
};

/// All that decides which cases run, and how they are judged.
struct OptionsReport {
  std::uint64_t seed = 0;
  Index cases = 0;  ///< 0: each property's default.
  double time = 0;
  std::vector<std::string> suites;
  Index shard = 1;
  Index shards = 1;
  bool strict = false;
  bool fail_fast = false;
  std::string device;
  std::string comparison;  ///< `against`, `baseline`, `recording`, or empty.

  bool operator==(const OptionsReport&) const = default;
};

struct Report {
  int format = report_format;
  std::string tensorcheck = TENSORCHECK_VERSION;
  bool complete = true;
  Index cases = 0;
  double seconds = 0;
  OptionsReport options;
  std::vector<BackendReport> backends;
  std::vector<FaultReport> faults;
};

/// Whether it is known, or in the old build too.
bool is_excused(const FaultReport& fault);

bool fails_the_run(const FaultReport& fault, const Report& report);

/// What makes the run no verdict: a backend's error, or a backend or named suite that was not
/// checked.
std::vector<std::string> errors_of(const Report& report);

int exit_status(const Report& report);

/// The last line of the output, such as "Conforms: 1,000 cases in 2 s, seed 1."
std::string conclusion(const Report& report);

/// `pass`, `FAIL`, `known`, `unchecked`, `unsupported` or `not run`.
std::string_view verdict_of(const PropertyReport& property, bool strict);

/// Its op, with its transforms: "the jvp of where".
std::string subject(const FaultReport& fault);

/// False for two refusals, or two crashes, whose messages name different causes.
bool is_worded_alike(const FaultReport& a, const FaultReport& b);

/// The sentence that follows a verdict, for the cases behind a match that predicts nothing, or
/// for those that could not be compared with an old build.
std::string unpredicted_note(Index cases, bool is_compared = false);

/// Why the entry is off for this run. Empty if it is not.
std::string_view why_off(const KnownFaultReport& known);

/// Why its cases checked nothing, if they did not.
std::string_view why_unchecked(const PropertyReport& property);

/// Whether its cases were generated, and not read from files, and give a pass or a failure.
bool is_checked(const PropertyReport& property);

Index cases_of(const BackendReport& backend);
Index unpredicted_of(const BackendReport& backend);

/// The most serious first, and among those the most often met.
std::vector<KnownFaultReport> by_severity(std::vector<KnownFaultReport> faults);

enum class Detail : std::uint8_t { brief, full };

/// What the backend's verdict leaves out, a line for each, the largest gaps first.
std::vector<std::string> not_checked(const BackendReport& backend, Detail detail);

/// Sentences on its known faults, its pace, and what was found out about it.
std::vector<std::string> notes_on(const BackendReport& backend);

/// What can be done about the faults, whose cases are in this folder.
std::vector<std::string> next_steps(const Report& report, const std::filesystem::path& folder);

/// The faults that are unchanged or fixed, a line for each, and what they are compared with.
std::vector<std::string> old_faults(const Report& report, const BackendReport& backend);
std::string comparison_title(const Report& report, const BackendReport& backend);

// The forms of a report. Each is in the file of its name.
std::string to_text(const Report& report, const std::filesystem::path& folder, Detail detail,
                    const Style& style);
std::string to_json_text(const Report& report);
std::string to_junit(const Report& report);
std::string to_html(const Report& report);
std::string coverage_text(const Report& report);

Report read_report(const std::filesystem::path& file);

/// Writes the report's files, prints it and its errors, and gives the exit status.
int publish(const Report& report, const std::filesystem::path& folder, bool verbose);

}  // namespace tensorcheck
