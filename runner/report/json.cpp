#include <fmt/format.h>

#include <tensorcheck/files.hpp>

#include "program/json/field.hpp"
#include "runner/report/report.hpp"

namespace tensorcheck {

// A key that an older report lacks keeps its default.
// NOLINTBEGIN(misc-use-internal-linkage): the library finds these by argument-dependent lookup.
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(CellReport, index, expected, radius, observed,
                                                wrong)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(TensorReport, name, shape, cells)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(DiagnosisReport, mistakes, text)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(SettlementReport, convention, value, only_if)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(FaultReport, backend, property, op, kind, known,
                                                known_fault, case_file, count, repeats, preceding,
                                                tags, rule, summary, title, listing, blamed_line,
                                                tensor, message, diagnosis, replay, replay_flags,
                                                complexity, unfinished, runs, failed_runs,
                                                transforms, stage, right_stages, unsaved,
                                                unsaved_case, change, before, if_intended)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(PropertyReport, name, cases, failed, known, skipped,
                                                trivial, masked_steps, unsupported, checked,
                                                unpredicted)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(RestrictionReport, ops, only_if, source, left_out)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(ConventionReport, name, value, source)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(KnownFaultReport, id, summary, link, count, stale,
                                                changed, severity)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(BackendReport, name, version, error, gradients, ops,
                                                unchecked_options, conventions, known_faults,
                                                properties, coverage, elements, undecided,
                                                cases_by_op, domain, seconds, measured_pace, sweep,
                                                sweep_is_sampled, bounded_elements,
                                                bounded_undecided, no_rule, refused_after_write,
                                                stages, graphs, compiled_runs, stalls,
                                                checked_dtypes, old_build, fixed, dropped)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(OptionsReport, seed, cases, time, suites, shard,
                                                shards, strict, fail_fast, device, comparison)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Report, format, tensorcheck, complete, cases,
                                                seconds, options, backends, faults)
// NOLINTEND(misc-use-internal-linkage)

std::string to_json_text(const Report& report) { return pretty_json(Json(nlohmann::json(report))); }

Report read_report(const std::filesystem::path& file) {
  const std::string text = read_file(file);
  try {
    const Json json = parse_json(text);
    const Field field(json);
    field.check_format("report", report_format);
    for (const char* key : {"options", "backends", "faults"}) static_cast<void>(field[key]);
    return nlohmann::json(json).get<Report>();
  } catch (const std::exception& error) {
    throw InputError(fmt::format("{}: {}", file.string(), error.what()));
  }
}

}  // namespace tensorcheck
