// The table of verdicts: a column for each backend, and a row for each suite or each property.
#pragma once

#include "runner/report/report.hpp"

namespace tensorcheck {

struct VerdictCell {
  Index cases = 0;
  std::string_view verdict;  ///< As `verdict_of` gives it.
  std::string words;         ///< Such as "pass, 289 known".
  std::string cause;         ///< Why it is unsupported or unchecked.
};

struct VerdictRow {
  std::string name;
  std::vector<VerdictCell> cells;
};

/// In brief, the properties of a suite share a row.
std::vector<VerdictRow> verdict_rows(const Report& report, Detail detail);

std::string verdict_table_text(const Report& report, Detail detail, const Style& style);

}  // namespace tensorcheck
