// What a verdict rests on.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "properties/judge/weight_decay.hpp"
#include "runner/report/collect.hpp"

namespace tensorcheck {
namespace {

/// Past this many, the ops that did not run are only counted.
constexpr std::size_t most_named = 12;

Index total_of(const std::map<std::string, Index>& counts) {
  Index total = 0;
  for (const auto& each : counts) total += each.second;
  return total;
}

std::string extent_line(const BackendReport& backend) {
  Index checked = 0;
  Index chosen = 0;
  for (const PropertyReport& property : backend.properties) {
    if (is_saved(property.name)) continue;
    ++chosen;
    checked += is_checked(property) ? 1 : 0;
  }
  const Index all = std::max(chosen, std::ssize(all_properties()));
  std::string line = fmt::format("{} of {} properties were checked{}", checked, all,
                                 chosen < all ? fmt::format(" ({} asked for)", chosen) : "");
  if (backend.cases_by_op.empty()) return line + ".";
  std::vector<std::string_view> idle;
  for (const auto& [op, cases] : backend.cases_by_op) {
    if (cases == 0) idle.push_back(op);
  }
  line += fmt::format(", and {} of {} ops ran", backend.cases_by_op.size() - idle.size(),
                      backend.cases_by_op.size());
  if (idle.empty() || idle.size() > most_named) return line + ".";
  return fmt::format("{} (not {}).", line, fmt::join(idle, ", "));
}

std::string blind_spots_line(const BackendReport& backend) {
  const Index elements = total_of(backend.elements);
  Index known = 0;
  for (const PropertyReport& property : backend.properties) known += property.known;
  return fmt::format("{:.2f}% of {} were undecided, and {} of {} met {} fault.",
                     100 * static_cast<double>(total_of(backend.undecided)) /
                         static_cast<double>(std::max<Index>(elements, 1)),
                     counted(elements, "element"), with_commas(known),
                     counted(cases_of(backend), "case"),
                     backend.old_build.empty() ? "a known" : "an old");
}

std::string sweep_line(const BackendReport& backend) {
  Index met = 0;
  Index wanted = 0;
  for (const auto& [row, cells] : backend.sweep) {
    wanted += std::ssize(cells);
    met += std::ranges::count_if(cells, [](const auto& cell) { return cell.second > 0; });
  }
  return fmt::format(
      "The sweep of sizes met {} of its {}{}{}.", with_commas(met), counted(wanted, "cell"),
      backend.sweep_is_sampled ? ": a slow backend takes a share, which the seed picks" : "",
      met < wanted ? "; --coverage lists the rest" : "");
}

bool ran_gradients(const BackendReport& backend) {
  return std::ranges::any_of(backend.properties, [](const PropertyReport& property) {
    return property.cases > 0 &&
           (property.name.starts_with("gradient/") || property.name.starts_with("accumulation/") ||
            property.name == "compiled/gradients");
  });
}

}  // namespace

std::vector<std::string> what_was_checked(const BackendReport& backend) {
  if (cases_of(backend) == 0) return {};
  std::vector lines{extent_line(backend), blind_spots_line(backend)};
  if (const Index unpredicted = unpredicted_of(backend);
      unpredicted > 0 && backend.old_build.empty()) {
    lines.push_back(
        fmt::format("Not checked, {}: the known fault that they met would hide any wrong result.",
                    counted(unpredicted, "case")));
  }
  if (backend.stalls > 0) {
    lines.push_back(
        fmt::format("It stalled past the timeout in {}, and answered when that was run again.",
                    counted(backend.stalls, "case")));
  }
  if (!backend.stages.empty()) {
    lines.push_back(fmt::format("It compiled {}, in which the programs had {}.",
                                counted(backend.graphs, "graph"),
                                counted(backend.compiled_runs, "run")));
  }
  if (!backend.sweep.empty()) lines.push_back(sweep_line(backend));
  if (backend.gradients == "composed" && ran_gradients(backend))
    lines.emplace_back(
        "Gradients were composed of forward ops: the library's own backward was never called.");
  if (backend.measured_pace > 0) {
    lines.push_back(fmt::format("It takes {:.2g} s for a small case, and so got fewer cases.",
                                backend.measured_pace));
  }
  for (const ConventionReport& each : backend.conventions) {
    if (each.source != found_by_probe) continue;
    lines.push_back(
        fmt::format("It was found to have {0}={1}. To require that: --convention {0}={1}",
                    each.name, each.value));
  }
  std::map<std::string, Index> left_out;
  for (const RestrictionReport& each : backend.domain)
    left_out[each.source.empty() ? "all but " + each.only_if : each.source] += each.left_out;
  for (const auto& [what, count] : left_out) {
    if (count > 0)
      lines.push_back(fmt::format("Left out, {}: {}", counted(count, "drawn step"), what));
  }
  const std::string_view unjudged = backend.stages.empty() ? "Unsupported" : "Not compiled";
  for (const auto& [words, count] : backend.no_rule)
    lines.push_back(fmt::format("{}, {}: {}", unjudged, counted(count, "case"), words));
  if (backend.refused_after_write > 0) {
    lines.push_back(fmt::format("It refused a gradient after a write, as it may, in {}.",
                                counted(backend.refused_after_write, "case")));
  }
  return lines;
}

}  // namespace tensorcheck
