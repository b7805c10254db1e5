// Reports as text.
#pragma once

#include <cstdio>

#include "adapters/protocol/process.hpp"
#include "runner/report/report.hpp"

namespace tensorcheck {

/// Makes text from users and backends safe to print, and colours it if it may.
class Style {
 public:
  /// With colour only on a terminal, and not under NO_COLOR.
  static Style of(std::FILE* stream);

  [[nodiscard]] std::string bold(std::string_view text) const { return painted("1", text); }
  [[nodiscard]] std::string faint(std::string_view text) const { return painted("2", text); }
  [[nodiscard]] std::string bad(std::string_view text) const { return painted("1;31", text); }
  [[nodiscard]] std::string good(std::string_view text) const { return painted("32", text); }
  [[nodiscard]] std::string mild(std::string_view text) const { return painted("33", text); }

 private:
  [[nodiscard]] std::string painted(std::string_view code, std::string_view text) const;
  bool colour_ = false;
};

/// The text as one printable line.
std::string one_line(std::string_view text);

/// `FAULT`, the backend, the op, and what is wrong.
std::string fault_line(const FaultReport& fault, const Style& style = {});

/// The listing, and expected beside observed.
std::string case_text(const FaultReport& fault, const Style& style = {});

/// That under a heading, with the broken rule, the backend's words, and how to replay.
std::string fault_text(const FaultReport& fault, const Style& style = {});

/// The faults, the known faults, the table and the conclusion.
std::string report_text(const Report& report, const Style& style = {});

/// Writes a report's files, and prints it. Gives the exit status. If the files cannot be written it
/// is printed all the same, and only the status of a fault stands.
int print_with_files(const std::string& text, int status, const std::filesystem::path& folder,
                     const std::function<void()>& write);
int print_and_write(const Report& report, const std::filesystem::path& folder);

/// A line on stderr, in the middle of a run.
void print_notice(const std::string& line);

/// Cases by tag, and undecided elements by regime.
std::string coverage_text(const Report& report);

/// A bar on a terminal, and otherwise a plain line now and then. Silent for the first second.
class ProgressBar {
 public:
  explicit ProgressBar(std::string_view label);
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar();

  void show(double part_done, Index cases);
  /// For work whose end is not known.
  void show(const std::string& words);

 private:
  bool is_due();

  std::string label_;
  bool on_terminal_;
  bool drawn_ = false;
  Clock::time_point due_;
};

}  // namespace tensorcheck
