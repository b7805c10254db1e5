// The subcommands. Each prints its result and gives the exit status, or throws an InputError.
#pragma once

#include "output/publish.hpp"
#include "output/text.hpp"
#include "runner/backends.hpp"

namespace tensorcheck {

inline constexpr std::string_view default_out = "tensorcheck-out";

/// What a run is compared with. At most one of the old build and the two files is given.
struct GateOptions {
  std::string against;
  std::string against_python;
  std::string baseline;
  std::string write_baseline;
};

struct RunOptions {
  std::vector<std::string> backends;
  BackendOptions backend;
  std::vector<std::string> suites;
  std::optional<Index> cases;
  std::optional<double> time;
  std::optional<std::uint64_t> seed;
  std::optional<Index> jobs;
  std::string shard = "1/1";
  bool strict = false;
  bool fail_fast = false;
  bool coverage = false;
  bool verbose = false;
  std::string out{default_out};
  GateOptions gate;
};
int run_command(const RunOptions& options);

struct WatchOptions {
  std::vector<std::string> command;
  std::optional<Index> steps;
  std::optional<Index> first;
  std::optional<std::string> against;
  std::vector<std::string> conventions;
  std::string out{default_out};
};
int watch_command(const WatchOptions& options);

struct ReplayOptions {
  std::vector<std::string> paths;
  std::vector<std::string> backends;
  BackendOptions backend;
  bool strict = false;
  bool trace = false;
};
int replay_command(const ReplayOptions& options);

/// One case file on one backend.
struct CaseOptions {
  std::string file;
  std::string backend_name;
  BackendOptions backend;
  std::string out;  ///< The file to write to.
};
int shrink_command(const CaseOptions& options);
int reproduce_command(const CaseOptions& options);
/// `reproduce --issue`. The witnesses are backends that may confirm the expected result.
int issue_command(const CaseOptions& options, const std::vector<std::string>& witnesses);

struct KnownFaultOptions {
  std::string id;
  std::string summary;
  std::string link;
  double time = 240;  ///< For a folder: the seconds in which fresh cases check the entries.
};
/// Its `file` may be a folder.
int add_known_command(const CaseOptions& options, const KnownFaultOptions& entry);
/// Its `file` is a known-faults file.
int record_known_command(const CaseOptions& options);

struct ExportOptions {
  std::string backend_name = "reference";
  BackendOptions backend;
  std::vector<std::string> suites;
  Index cases = 100;
  std::uint64_t seed = 0;
  std::string out;  ///< Empty: stdout.
};
int export_command(const ExportOptions& options);

/// Answers the requests of Python's `check_function` on stdin, until that ends.
int judge_function_command();

int merge_command(const std::vector<std::string>& folders, const std::string& out,
                  const std::string& write_baseline, bool verbose);

/// Of a case file, or of two or more shapes.
int explain_command(const std::vector<std::string>& subjects);

int list_command(const BackendOptions& options, bool only_properties);
int doctor_command(const std::string& backend, const BackendOptions& options);

/// Writes the project to the folder `out`, or else to one called `name`.
int new_adapter_command(const std::string& name, const std::string& language,
                        const std::string& out);

}  // namespace tensorcheck
