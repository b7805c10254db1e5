// Which ops were checked on which dtypes.
#pragma once

#include "runner/report/report.hpp"

namespace tensorcheck {

struct OpMatrix {
  static constexpr char checked = 'x', only_declared = '-', lacking = ' ';

  std::vector<std::string> dtypes;
  /// The ops that have these marks, one for each dtype. The fullest row comes first.
  std::map<std::string, std::vector<std::string>, std::greater<>> rows;

  [[nodiscard]] std::vector<std::string> lines() const;
};

/// It has no rows for a compiler, whose steps are inside its calls and are not counted by dtype.
OpMatrix op_matrix_of(const BackendReport& backend);

}  // namespace tensorcheck
