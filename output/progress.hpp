// What is printed to stderr while a run goes on.
#pragma once

#include <chrono>

#include "output/text.hpp"

namespace tensorcheck {

/// A line on stderr that takes the place of a progress bar, if one is drawn.
void print_notice(const std::string& line);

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
  using Clock = std::chrono::steady_clock;

  bool is_due();

  std::string label_;
  bool on_terminal_;
  bool drawn_ = false;
  Clock::time_point due_;
};

}  // namespace tensorcheck
