// What --coverage prints.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <tensorcheck/tag.hpp>

#include "runner/report/report.hpp"

namespace tensorcheck {
namespace {

constexpr std::size_t most_ops_named = 5;

std::string tags_text(const Report& report) {
  const auto row = [&](std::string_view label, auto cell) {
    std::string line = fmt::format("{:25}", label);
    for (const BackendReport& backend : report.backends)
      line += fmt::format(" {:>14}", cell(backend));
    return line + "\n";
  };
  const auto count = [](const std::map<std::string, Index>& counts, std::string_view key) {
    const auto found = counts.find(std::string(key));
    return found == counts.end() ? 0 : found->second;
  };
  std::string text =
      row("cases by tag", [](const BackendReport& backend) { return one_line(backend.name); });
  for (const std::string_view tag : names_of<Tag>) {
    text += row(tag, [&](const BackendReport& backend) {
      return with_commas(count(backend.coverage, tag));
    });
  }
  for (const std::string_view regime : {"exact", "bounded", "special"}) {
    text += row(fmt::format("undecided, {}", regime), [&](const BackendReport& backend) {
      const auto elements =
          static_cast<double>(std::max<Index>(count(backend.elements, regime), 1));
      return fmt::format("{:.2f}%",
                         100 * static_cast<double>(count(backend.undecided, regime)) / elements);
    });
  }
  return text + "\n";
}

std::string most_undecided_text(const BackendReport& backend) {
  std::vector<std::pair<double, std::string>> shares;
  for (const auto& [op, undecided] : backend.bounded_undecided) {
    if (undecided == 0) continue;
    shares.emplace_back(
        100 * static_cast<double>(undecided) / static_cast<double>(backend.bounded_elements.at(op)),
        op);
  }
  if (shares.empty()) return "";
  std::ranges::sort(shares, std::greater());
  shares.resize(std::min(shares.size(), most_ops_named));
  std::string text =
      one_line(fmt::format(
          "The ops with most undecided on {}, in float32 and float64 with bounded values",
          backend.name)) +
      "\n";
  for (const auto& [share, op] : shares) text += fmt::format("  {:23} {:.2f}%\n", op, share);
  return text + "\n";
}

std::string unmet_cells_text(const BackendReport& backend) {
  std::string text;
  for (const auto& [row, cells] : backend.sweep) {
    std::vector<std::string> extents, others;
    for (const auto& [cell, cases] : cells) {
      const bool is_extent = cell.starts_with("extent ");
      if (cases == 0)
        (is_extent ? extents : others)
            .push_back(is_extent ? cell.substr(cell.find(' ') + 1) : cell);
    }
    std::ranges::stable_sort(extents, {}, &std::string::size);
    if (!extents.empty()) others.push_back(fmt::format("extent {}", fmt::join(extents, " ")));
    if (!others.empty()) text += fmt::format("  {:23} {}\n", row, fmt::join(others, "; "));
  }
  if (text.empty()) return "";
  return one_line("The cells of the sweep that were not met on " + backend.name) + "\n" + text +
         "\n";
}

}  // namespace

std::string coverage_text(const Report& report) {
  std::string text = tags_text(report);
  for (const BackendReport& backend : report.backends)
    text += most_undecided_text(backend) + unmet_cells_text(backend);
  return text;
}

}  // namespace tensorcheck
