// A fault as a bug report for the library's maintainers, in Markdown.
#pragma once

#include "runner/report/report.hpp"

namespace tensorcheck {

struct Issue {
  FaultReport fault;
  std::string library;  ///< With its version, as are the witnesses.
  std::string title;
  std::string source;                  ///< Of the reproducer. Empty if the adapter writes none.
  std::string case_file;               ///< Then this stands in its place.
  std::vector<std::string> witnesses;  ///< Other libraries that do what is expected.
  std::string link;                    ///< An upstream report of what seems the same fault.
};

std::string issue_text(const Issue& issue);

}  // namespace tensorcheck
