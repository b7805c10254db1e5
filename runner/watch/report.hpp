// What `watch` found, as text, JSON, JUnit and a page.
#pragma once

#include "properties/watch/judge.hpp"
#include "runner/report/terminal.hpp"

namespace tensorcheck::watch {

struct WatchReport {
  std::vector<std::string> command;
  Summary summary;
  std::string failure;  ///< How the command ended, if it failed by itself.
  bool was_interrupted = false;
  double seconds = 0;
};

int status_of(const WatchReport& report);

/// The last line, such as "Conforms: ...".
std::string verdict_line(const WatchReport& report);

/// What was not checked, each with its cause.
std::vector<std::string> gaps_of(const WatchReport& report);
std::vector<std::string> notes_of(const WatchReport& report);

/// `train.py:12`, by the shortest path from here.
std::string place_of(const Line& line);

/// `cross_entropy at train.py:12`
std::string title_of(const TermSummary& term);

std::string finding_text(const Finding& finding, const Style& style = {});
std::string whole_text(const WatchReport& report, const Style& style);

// files.cpp and page.cpp
std::string json_of(const WatchReport& report);
std::string junit_of(const WatchReport& report);
std::string page_of(const WatchReport& report);

}  // namespace tensorcheck::watch
