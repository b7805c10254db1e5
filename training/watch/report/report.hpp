// What `watch` found, as text, JSON, JUnit and a page.
#pragma once

#include "output/publish.hpp"
#include "output/text.hpp"
#include "training/watch/comparison.hpp"
#include "training/watch/summary.hpp"

namespace tensorcheck::training::watch {

/// `command` and `against` have had their secrets removed.
struct WatchReport {
  std::vector<std::string> command;
  std::string against;
  Summary summary;
  std::optional<Comparison> comparison;  ///< With `--against`. It then gives the verdict alone.
  std::string failure;                   ///< How the command ended, if it failed by itself.
  int interrupt = 0;                     ///< The signal, if one came.
  double seconds = 0;
};

bool has_differences(const WatchReport& report);

/// The mistakes to report. None if the gradient agrees with that of `--against`, since one step is
/// too little evidence against that.
std::span<const Finding> mistakes_of(const WatchReport& report);

int status_of(const WatchReport& report);

/// The last line, such as "Conforms: ...".
std::string verdict_line(const WatchReport& report);

std::string why_no_step(const Summary& summary, const std::string& failure);

/// What was not checked, each with its cause.
std::vector<std::string> gaps_of(const WatchReport& report);
std::vector<std::string> notes_of(const WatchReport& report);

/// `train.py:12`, by the shortest path from here.
std::string place_of(const Line& line);

/// `cross_entropy at train.py:12`
std::string title_of(const TermSummary& term);

// text.cpp
std::string differences_text(const Comparison& comparison, const Style& style = {});
std::string finding_text(const Finding& finding, const Style& style = {});

// The forms of a report. Each is in the file of its name.
std::string to_text(const WatchReport& report, const Style& style = {});
std::string to_json_text(const WatchReport& report);
std::string to_junit(const WatchReport& report);
std::string to_html(const WatchReport& report);

}  // namespace tensorcheck::training::watch
