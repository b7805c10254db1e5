#include "runner/report/verdict_table.hpp"

namespace tensorcheck {
namespace {

using Names = std::vector<std::string>;

/// A row has the first of these that one of its properties has.
constexpr std::array<std::string_view, 6> verdicts_by_rank{"FAIL",      "known",       "pass",
                                                           "unchecked", "unsupported", "not run"};

std::string suite_of(const std::string& property) { return property.substr(0, property.find('/')); }

/// The properties of all the backends, each once, in a group for each row.
std::vector<Names> groups_of(const Report& report, Detail detail) {
  std::vector<Names> groups;
  for (const BackendReport& backend : report.backends) {
    for (const PropertyReport& property : backend.properties) {
      const auto own = std::ranges::find_if(groups, [&](const Names& each) {
        return detail == Detail::brief ? suite_of(each[0]) == suite_of(property.name)
                                       : each[0] == property.name;
      });
      Names& group = own == groups.end() ? groups.emplace_back() : *own;
      if (std::ranges::count(group, property.name) == 0) group.push_back(property.name);
    }
  }
  return groups;
}

VerdictCell cell_for(const Names& group, const BackendReport& backend,
                     const OptionsReport& options) {
  const auto rank = [](std::string_view verdict) {
    return std::ranges::find(verdicts_by_rank, verdict);
  };
  VerdictCell cell{.verdict = verdicts_by_rank.back()};
  PropertyReport sum;
  for (const PropertyReport& property : backend.properties) {
    if (std::ranges::count(group, property.name) == 0) continue;
    cell.cases += property.cases;
    sum.failed += property.failed;
    sum.known += property.known;
    sum.skipped += property.skipped;
    const std::string_view verdict = verdict_of(property, options.strict);
    if (rank(verdict) >= rank(cell.verdict)) continue;
    cell.verdict = verdict;
    cell.cause = property.cases == 0 ? property.unsupported : why_unchecked(property);
  }
  cell.words = cell.verdict == "known" ? "pass" : cell.verdict;
  if (cell.verdict == "FAIL") {
    cell.words += " " + with_commas(sum.failed + (options.strict ? sum.known : 0));
  } else if (sum.known > 0 && options.comparison.empty()) {
    cell.words += fmt::format(", {} known", with_commas(sum.known));
  } else if (sum.known > 0) {
    const bool is_recording = options.comparison == "recording";
    if (cell.words == "pass") cell.words = is_recording ? "recorded" : "no worse";
    cell.words += fmt::format(", {} failing", with_commas(sum.known));
  }
  if (sum.skipped > 0) cell.words += ", cut short";
  return cell;
}

std::string painted(const VerdictCell& cell, const Style& style) {
  if (cell.verdict == "FAIL") return style.bad(cell.words);
  if (cell.verdict == "pass") return style.good(cell.words);
  return cell.cases > 0 ? style.mild(cell.words) : style.faint(cell.words);
}

std::string trimmed(std::string line) { return line.erase(line.find_last_not_of(' ') + 1); }

}  // namespace

std::vector<VerdictRow> verdict_rows(const Report& report, Detail detail) {
  std::vector<VerdictRow> rows;
  for (const Names& group : groups_of(report, detail)) {
    VerdictRow& row = rows.emplace_back(group.size() == 1 ? group[0] : suite_of(group[0]));
    for (const BackendReport& backend : report.backends)
      row.cells.push_back(cell_for(group, backend, report.options));
  }
  return rows;
}

std::string verdict_table_text(const Report& report, Detail detail, const Style& style) {
  constexpr std::size_t least_width = 32;
  const std::vector<VerdictRow> rows = verdict_rows(report, detail);
  if (rows.empty()) return "";
  std::size_t name_width = std::string_view("property").size();
  for (const VerdictRow& row : rows) name_width = std::max(name_width, row.name.size());
  std::vector<std::size_t> widths;
  std::string titles(name_width, ' ');
  std::string subtitles =
      fmt::format("{:{}}", detail == Detail::brief ? "suite" : "property", name_width);
  for (const BackendReport& backend : report.backends) {
    const std::string title = one_line(fmt::format(
        "    {} {}", backend.name, backend.version.empty() ? "(missing)" : backend.version));
    widths.push_back(std::max(least_width, title.size()));
    titles += fmt::format("{:{}}", title, widths.back());
    subtitles += fmt::format("{:{}}", "    cases  verdict", widths.back());
  }
  std::string text = style.bold(trimmed(titles)) + "\n" + style.faint(trimmed(subtitles)) + "\n";
  for (const VerdictRow& row : rows) {
    std::string line = fmt::format("{:{}}", one_line(row.name), name_width);
    for (std::size_t i = 0; const VerdictCell& cell : row.cells) {
      const std::string count =
          fmt::format("{:>9}  ", cell.cases > 0 ? with_commas(cell.cases) : "-");
      const std::size_t width = widths[i++];
      line += count + painted(cell, style);
      line.append(width - std::min(width, count.size() + cell.words.size()), ' ');
    }
    // Beside several backends there is no room for it, and the reports have it.
    const bool has_cause = row.cells.size() == 1 && !row.cells[0].cause.empty();
    text +=
        trimmed(line) + (has_cause ? style.faint(": " + one_line(row.cells[0].cause)) : "") + "\n";
  }
  return text + "\n";
}

}  // namespace tensorcheck
