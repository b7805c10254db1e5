#include "runner/report/op_matrix.hpp"

namespace tensorcheck {
namespace {

/// Lines of about this width, which end with commas.
std::vector<std::string> lines_of(const std::vector<std::string>& names, std::size_t width) {
  std::vector<std::string> lines;
  for (const std::string& name : names) {
    if (!lines.empty()) lines.back() += ",";
    if (lines.empty() || lines.back().size() + name.size() > width) lines.emplace_back();
    lines.back() += (lines.back().empty() ? "" : " ") + name;
  }
  return lines;
}

}  // namespace

OpMatrix op_matrix_of(const BackendReport& backend) {
  OpMatrix matrix;
  if (!backend.stages.empty()) return matrix;
  for (const std::string_view dtype : names_of<DType>) {
    const auto has_it = [&](const auto& op) { return std::ranges::count(op.second, dtype) > 0; };
    if (std::ranges::any_of(backend.ops, has_it)) matrix.dtypes.emplace_back(dtype);
  }
  for (const auto& [op, declared] : backend.ops) {
    const auto checked = backend.checked_dtypes.find(op);
    if (checked == backend.checked_dtypes.end()) continue;
    std::string marks;
    for (const std::string& dtype : matrix.dtypes) {
      const char otherwise =
          std::ranges::count(declared, dtype) > 0 ? OpMatrix::only_declared : OpMatrix::lacking;
      marks += checked->second.contains(dtype) ? OpMatrix::checked : otherwise;
    }
    matrix.rows[marks].push_back(op);
  }
  return matrix;
}

std::vector<std::string> OpMatrix::lines() const {
  if (rows.empty()) return {};
  std::vector<std::string> lines{listed(dtypes, " ") + "  (x checked, - supported but in no case)"};
  for (const auto& [marks, ops] : rows) {
    std::string lead;
    for (std::size_t i = 0; i < dtypes.size(); ++i)
      lead += fmt::format("{:^{}} ", marks[i], dtypes[i].size());
    for (const std::string& names : lines_of(ops, 110 - lead.size())) {
      lines.push_back(fmt::format("{} {}", lead, names));
      std::ranges::fill(lead, ' ');
    }
  }
  return lines;
}

}  // namespace tensorcheck
