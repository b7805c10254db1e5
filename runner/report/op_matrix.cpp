// Which ops were checked on which dtypes.

#include "runner/report/report.hpp"

namespace tensorcheck {
namespace {

/// `x` for a dtype that was checked, `-` for one that is only declared, and otherwise a space.
std::string marks_of(const std::string& op, const BackendReport& backend,
                     const std::vector<std::string>& dtypes) {
  const auto checked = backend.checked_dtypes.find(op);
  std::string marks;
  for (const std::string& dtype : dtypes) {
    const bool has_run = checked != backend.checked_dtypes.end() && checked->second.contains(dtype);
    const char otherwise = std::ranges::count(backend.ops.at(op), dtype) > 0 ? '-' : ' ';
    marks += fmt::format("{:^{}} ", has_run ? 'x' : otherwise, dtype.size());
  }
  return marks;
}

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

std::vector<std::string> op_matrix(const BackendReport& backend) {
  // The steps that a compiler takes are inside its calls, and are not counted by dtype.
  if (backend.checked_dtypes.empty() || !backend.stages.empty()) return {};
  std::vector<std::string> dtypes;
  for (const std::string_view dtype : names_of<DType>) {
    const auto has_it = [&](const auto& op) { return std::ranges::count(op.second, dtype) > 0; };
    if (std::ranges::any_of(backend.ops, has_it)) dtypes.emplace_back(dtype);
  }
  std::map<std::string, std::vector<std::string>, std::greater<>> rows;
  for (const auto& each : backend.ops) {
    if (backend.checked_dtypes.contains(each.first))
      rows[marks_of(each.first, backend, dtypes)].push_back(each.first);
  }
  std::vector<std::string> lines{listed(dtypes, " ") + "  (x checked, - declared but not met)"};
  for (const auto& [marks, ops] : rows) {
    const std::size_t first = lines.size();
    for (const std::string& names : lines_of(ops, 110 - marks.size()))
      lines.push_back((lines.size() == first ? marks : std::string(marks.size(), ' ')) + " " +
                      names);
  }
  return lines;
}

}  // namespace tensorcheck
