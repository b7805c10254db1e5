#include "runner/report/report.hpp"

#include <fmt/format.h>

#include "properties/blame/messages.hpp"
#include "runner/report/causes.hpp"
#include "runner/report/collect.hpp"

namespace tensorcheck {
namespace {

Index failing_faults(const Report& report) {
  return std::ranges::count_if(
      report.faults, [&](const FaultReport& fault) { return fails_the_run(fault, report); });
}

/// Why the suite has no verdict, or the whole backend if `suite` is empty. Empty if it has one.
std::string why_no_verdict(const BackendReport& backend, const std::string& suite, bool has_fault) {
  std::string unsupported;
  std::string_view unchecked;
  for (const PropertyReport& property : backend.properties) {
    if (!suite.empty() && property.name != suite && !property.name.starts_with(suite + "/"))
      continue;
    if (is_checked(property) || (has_fault && property.cases > 0)) return "";
    if (unsupported.empty()) unsupported = property.unsupported;
    if (unchecked.empty()) unchecked = why_unchecked(property);
  }
  const std::string place = suite.empty() ? "" : " in " + suite;
  if (!unchecked.empty())
    return fmt::format("{} was not checked{}: {}", backend.name, place, unchecked);
  return fmt::format("{} had no case judged{}{}{}", backend.name, place,
                     unsupported.empty() ? "" : ": ", unsupported);
}

std::string compared_verdict(const Report& report) {
  const BackendReport& backend = report.backends.front();
  if (report.options.comparison == "recording")
    return fmt::format("Recorded {} in {}", counted(std::ssize(report.faults), "fault"),
                       one_line(backend.old_build));
  std::vector<std::string> counts;
  for (const Change change : {Change::added, Change::changed, Change::unchanged, Change::fixed}) {
    const Index count = change == Change::fixed ? std::ssize(backend.fixed)
                                                : std::ranges::count(report.faults, name_of(change),
                                                                     &FaultReport::change);
    const std::string noun = fmt::format("{} fault", name_of(change));
    if (count > 0)
      counts.push_back(counts.empty() ? counted(count, noun)
                                      : fmt::format("{} {}", count, name_of(change)));
  }
  if (failing_faults(report) > 0) return listed(counts);
  return counts.empty() ? "Conforms"
                        : fmt::format("Conforms as well as before ({})", listed(counts));
}

Index sum_over_properties(const BackendReport& backend, Index PropertyReport::* count) {
  Index total = 0;
  for (const PropertyReport& property : backend.properties) total += property.*count;
  return total;
}

}  // namespace

bool is_excused(const FaultReport& fault) {
  return fault.change.empty() ? fault.known : fault.change == name_of(Change::unchanged);
}

bool fails_the_run(const FaultReport& fault, const Report& report) {
  return !is_excused(fault) || report.options.strict;
}

std::vector<std::string> errors_of(const Report& report) {
  const bool has_fault = failing_faults(report) > 0;
  const bool stopped_early = !report.complete || (report.options.fail_fast && has_fault);
  const std::vector<std::string>& named = report.options.suites;
  std::vector<std::string> errors;
  for (const BackendReport& backend : report.backends) {
    if (!backend.error.empty()) errors.push_back(backend.error);
    if (!backend.error.empty() || stopped_early) continue;
    for (const std::string& suite : named.empty() ? std::vector<std::string>{""} : named) {
      if (std::string cause = why_no_verdict(backend, suite, has_fault); !cause.empty())
        errors.push_back(std::move(cause));
    }
  }
  return errors;
}

int exit_status(const Report& report) {
  if (!report.complete || !errors_of(report).empty()) return bad_input;
  return failing_faults(report) > 0 ? faulty : conforms;
}

std::string conclusion(const Report& report) {
  const Index failing = failing_faults(report);
  const Index passed_over = std::ssize(report.faults) - failing;
  std::string verdict = failing > 0 ? counted(failing, "fault") : "Conforms";
  if (const Index causes = std::ssize(causes_of(report)); causes < failing)
    verdict += " with " + counted(causes, "cause");
  if (exit_status(report) == bad_input) {
    const auto has_only_unchecked = [](const BackendReport& backend) {
      return backend.error.empty() && cases_of(backend) > 0 &&
             std::ranges::none_of(backend.properties, is_checked);
    };
    const bool is_unchecked =
        failing == 0 && std::ranges::any_of(report.backends, has_only_unchecked);
    const std::string_view lack = is_unchecked ? "Unchecked" : "No verdict";
    verdict = fmt::format("{}{}", report.complete ? lack : "Incomplete",
                          failing > 0 ? ", and " + verdict : "");
  } else if (!report.options.comparison.empty()) {
    verdict = compared_verdict(report);
  } else if (passed_over > 0) {
    verdict += fmt::format(", {} {}", failing > 0 ? "and" : "but for",
                           counted(passed_over, "known fault"));
  }
  Index unpredicted = 0;
  for (const BackendReport& backend : report.backends) unpredicted += unpredicted_of(backend);
  const std::string left_out =
      unpredicted == 0 || report.options.strict
          ? ""
          : unpredicted_note(unpredicted, !report.options.comparison.empty());
  return fmt::format("{}: {} in {:.1f} s, seed {}.{}", verdict, counted(report.cases, "case"),
                     report.seconds, report.options.seed, left_out);
}

std::string_view verdict_of(const PropertyReport& property, bool strict) {
  if (property.failed > 0 || (strict && property.known > 0)) return "FAIL";
  if (property.cases == 0) return property.unsupported.empty() ? "not run" : "unsupported";
  if (!why_unchecked(property).empty()) return "unchecked";
  return property.known > 0 ? "known" : "pass";
}

std::string_view why_unchecked(const PropertyReport& property) {
  return why_unchecked(Tally{.cases = property.cases,
                             .failed = property.failed,
                             .known = property.known,
                             .unpredicted = property.unpredicted,
                             .checked = property.checked});
}

bool is_checked(const PropertyReport& property) {
  return property.cases > 0 && why_unchecked(property).empty() && !is_saved(property.name);
}

std::string subject(const FaultReport& fault) {
  return subject(fault.op,
                 std::vector<std::string_view>(fault.transforms.begin(), fault.transforms.end()));
}

bool is_worded_alike(const FaultReport& a, const FaultReport& b) {
  const auto gist = [](const FaultReport& fault) {
    return gist_of_message(fault.message, parse_name<Mismatch>("kind", fault.kind), fault.op);
  };
  return gist(a) == gist(b);
}

std::string unpredicted_note(Index cases, bool is_compared) {
  if (is_compared)
    return fmt::format(
        " Not compared: {}, where a result varies from run to run or the old build fails at an "
        "earlier step.",
        counted(cases, "case"));
  return fmt::format(" Not checked: {} that a known fault hides.", counted(cases, "case"));
}

std::string_view why_off(const KnownFaultReport& known) {
  if (known.stale) return "stale: its case no longer fails, so it excuses nothing";
  return known.changed ? "changed: its case fails in another way, so it excuses nothing" : "";
}

Index cases_of(const BackendReport& backend) {
  return sum_over_properties(backend, &PropertyReport::cases);
}

Index unpredicted_of(const BackendReport& backend) {
  return sum_over_properties(backend, &PropertyReport::unpredicted);
}

std::ptrdiff_t KnownFaultReport::rank() const {
  return std::ranges::find(names_of<Severity>, severity) - names_of<Severity>.begin();
}

std::vector<KnownFaultReport> by_severity(std::vector<KnownFaultReport> faults) {
  std::ranges::stable_sort(
      faults, {}, [](const KnownFaultReport& each) { return std::pair(each.rank(), -each.count); });
  return faults;
}

int publish(const Report& report, const std::filesystem::path& folder, bool verbose) {
  const Detail detail = verbose ? Detail::full : Detail::brief;
  const int status =
      publish({exit_status(report), to_text(report, folder, detail, Style::of(stdout)),
               to_json_text(report), to_junit(report), to_html(report)},
              folder);
  for (const std::string& error : errors_of(report)) print_error(error);
  return status;
}

}  // namespace tensorcheck
