// What a verdict leaves out, and what else its reader should know.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "properties/judge/weight_decay.hpp"
#include "runner/report/collect.hpp"

namespace tensorcheck {
namespace {

using Lines = std::vector<std::string>;
using Counts = std::map<std::string, Index>;

// In brief, more than these are only counted.
constexpr std::size_t most_idle_ops = 6;
constexpr std::size_t most_reasons = 2;
constexpr std::size_t most_ops_of_a_reason = 3;

Index total_of(const Counts& counts) {
  Index total = 0;
  for (const auto& each : counts) total += each.second;
  return total;
}

void add_properties(const BackendReport& backend, Lines& lines) {
  Index chosen = 0;
  std::vector<std::string_view> unsupported;
  for (const PropertyReport& property : backend.properties) {
    if (is_saved(property.name)) continue;
    ++chosen;
    if (!is_checked(property) && why_unchecked(property).empty())
      unsupported.push_back(property.name);
  }
  const Index all = std::max(chosen, std::ssize(all_properties()));
  if (chosen < all) {
    lines.push_back(fmt::format(
        "{} of the {} properties (the parts of the suites), which were not selected{}",
        all - chosen, all,
        backend.stages.empty() ? "" : "; by default, a compiler gets only the suite compiled"));
  }
  if (!unsupported.empty()) {
    lines.push_back(fmt::format(
        "{} of the {} properties, which got no case{}", unsupported.size(), all,
        unsupported.size() <= most_reasons ? ": " + listed(unsupported) : "; --verbose says why"));
  }
  for (const PropertyReport& property : backend.properties) {
    if (const std::string_view cause = why_unchecked(property); !cause.empty())
      lines.push_back(fmt::format("{}, where {}", property.name, cause));
  }
}

void add_ops(const BackendReport& backend, Detail detail, Lines& lines) {
  std::vector<std::string_view> idle;
  Index all = 0;
  for (const auto& [op, cases] : backend.cases_by_op) {
    if (op == name_of(Op::call)) continue;  // It only holds other ops.
    ++all;
    if (cases == 0) idle.push_back(op);
  }
  if (idle.empty()) return;
  const bool names_them = detail == Detail::full || idle.size() <= most_idle_ops;
  lines.push_back(
      fmt::format("{} of the {} ops{}", idle.size(), all, names_them ? ": " + listed(idle) : ""));
}

void add_undecided(const BackendReport& backend, Lines& lines) {
  const Index undecided = total_of(backend.undecided);
  const Index elements = total_of(backend.elements);
  if (undecided == 0) return;
  lines.push_back(fmt::format(
      "{:.2g}% of {}, where almost any value could be right, for example near an overflow",
      100 * static_cast<double>(undecided) / static_cast<double>(elements),
      counted(elements, "element")));
}

void add_sizes(const BackendReport& backend, Lines& lines) {
  Index missed = 0;
  Index planned = 0;
  for (const auto& [row, cells] : backend.sweep) {
    planned += std::ssize(cells);
    missed += std::ranges::count_if(cells, [](const auto& cell) { return cell.second == 0; });
  }
  if (missed == 0) return;
  lines.push_back(
      fmt::format("{} of the {} large or odd shapes that the suite `sizes` tries on its ops{}",
                  with_commas(missed), with_commas(planned),
                  backend.sweep_is_sampled ? ": a slow backend gets a share, which the seed picks"
                                           : "; --coverage lists them"));
}

void add_by_reason(Counts reasons, std::string_view noun, std::string_view which, Detail detail,
                   Lines& lines) {
  std::erase_if(reasons, [](const auto& each) { return each.second == 0; });
  if (detail == Detail::brief && reasons.size() > most_reasons) {
    lines.push_back(fmt::format("{} {}, for {} reasons", counted(total_of(reasons), noun), which,
                                reasons.size()));
    return;
  }
  for (const auto& [reason, count] : reasons)
    lines.push_back(fmt::format("{} {}: {}", counted(count, noun), which, reason));
}

std::string reason_of(const RestrictionReport& restriction) {
  const std::string reason =
      restriction.source.empty() ? "all but " + restriction.only_if : restriction.source;
  return restriction.ops.size() > most_ops_of_a_reason
             ? reason
             : fmt::format("{} (ops: {})", reason, listed(restriction.ops));
}

bool ran_gradients(const BackendReport& backend) {
  return std::ranges::any_of(backend.properties, [](const PropertyReport& property) {
    return property.cases > 0 &&
           (property.name.starts_with("gradient/") || property.name.starts_with("accumulation/") ||
            property.name == "compiled/gradients");
  });
}

void add_known_faults(const BackendReport& backend, Lines& lines) {
  Index met = 0;
  Index cases = 0;
  for (const KnownFaultReport& known : backend.known_faults) {
    met += known.count > 0 ? 1 : 0;
    cases += known.count;
  }
  if (met > 0 && backend.old_build.empty()) {
    lines.push_back(fmt::format("{} met {} in {}.", backend.name, counted(met, "known fault"),
                                counted(cases, "case")));
  }
  for (const KnownFaultReport& known : backend.known_faults) {
    if (const std::string_view off = why_off(known); !off.empty())
      lines.push_back(fmt::format("The known fault {} is {}.", known.id, off));
  }
}

}  // namespace

Lines not_checked(const BackendReport& backend, Detail detail) {
  Lines lines;
  if (cases_of(backend) == 0) return lines;
  add_properties(backend, lines);
  add_ops(backend, detail, lines);
  if (!backend.unchecked_options.empty())
    lines.push_back("the options that it does not take: " + listed(backend.unchecked_options));
  if (backend.gradients == "composed" && ran_gradients(backend))
    lines.emplace_back("the library's own backward: gradients were composed of forward ops");
  if (const Index hidden = unpredicted_of(backend); hidden > 0 && backend.old_build.empty())
    lines.push_back(counted(hidden, "case") + " where a known fault would hide any wrong result");
  add_undecided(backend, lines);
  add_sizes(backend, lines);
  Counts left_out;
  for (const RestrictionReport& each : backend.domain) left_out[reason_of(each)] += each.left_out;
  add_by_reason(left_out, "op call", "left out as unsupported", detail, lines);
  add_by_reason(backend.no_rule, "case",
                backend.stages.empty() ? "that it does not support" : "that it did not compile",
                detail, lines);
  if (backend.refused_after_write > 0) {
    lines.push_back(counted(backend.refused_after_write, "case") +
                    " where backward raised an error after an in-place write, as it may");
  }
  return lines;
}

Lines notes_on(const BackendReport& backend) {
  Lines lines;
  add_known_faults(backend, lines);
  const auto add = [&](const std::string& rest) { lines.push_back(backend.name + " " + rest); };
  if (backend.stalls > 0) {
    add(fmt::format("stalled past the timeout in {}, and answered on a second try.",
                    counted(backend.stalls, "case")));
  }
  if (backend.graphs > 0) {
    add(fmt::format("compiled {}; one graph can hold many cases.",
                    counted(backend.graphs, "graph")));
  }
  if (backend.measured_pace > 0)
    add(fmt::format("takes {:.2g} s for a small case, and so got fewer cases.",
                    backend.measured_pace));
  for (const ConventionReport& each : backend.conventions) {
    if (each.source != found_by_probe) continue;
    add(fmt::format("was found to have {0}={1}. To require that: --convention {0}={1}", each.name,
                    each.value));
  }
  return lines;
}

}  // namespace tensorcheck
