#include "runner/report/collect.hpp"

#include <fmt/format.h>

#include <tensorcheck/listing.hpp>

#include "output/text.hpp"
#include "properties/blame/title.hpp"
#include "properties/shrink/order.hpp"
#include "reference/ops/sets.hpp"

namespace tensorcheck {
namespace {

constexpr Index most_cells = 64;
constexpr std::size_t most_lines = 60;

std::vector<std::string> texts(const std::vector<std::string_view>& views) {
  return {views.begin(), views.end()};
}

CellReport cell_of(const Ball& ball, DType dtype, Real observed) {
  // With a radius, the midpoint is shown as it is, which need not be one of the dtype's values.
  CellReport cell{
      .expected = ball.is_exact() ? format_value(dtype, ball.mid)
                                  : fmt::format("{:.{}g}", static_cast<double>(ball.mid),
                                                3 + (info(dtype).precision * 3 / 11)),
      .observed = format_value(holds(dtype, observed) ? dtype : DType::float64, observed)};
  if (!ball.is_exact()) cell.radius = fmt::format("{:.2g}", ball.radius);
  if (ball.is_undecided()) cell = {.expected = "undecided", .observed = cell.observed};
  if (ball.or_nan) cell.expected += " or nan";
  return cell;
}

TensorReport tensor_report(const Failure& failure) {
  const Difference& difference = failure.difference;
  if (difference.elements.empty()) return {};
  const Tensor& expected = failure.expected();
  const Array& observed = *failure.observed.tensors[difference.tensor];
  TensorReport report{tensor_name(failure.trial.content, difference.tensor), expected.shape, {}};
  const Index first = std::max<Index>(
      0, std::min(difference.elements.front() - (most_cells / 4), expected.size() - most_cells));
  for (Index position = 0; const Ball& ball : expected) {
    if (position >= first && position < first + most_cells) {
      CellReport& cell =
          report.cells.emplace_back(cell_of(ball, expected.dtype, observed.values[position]));
      cell.index = unravel(position, expected.shape);
      cell.wrong = std::ranges::binary_search(difference.elements, position);
    }
    ++position;
  }
  return report;
}

void add_listing(const Failure& failure, FaultReport& report) {
  report.listing = listing(failure.trial.content);
  report.blamed_line = blamed_line(failure);
  if (report.listing.size() <= most_lines) return;
  const auto cut = static_cast<Index>(report.listing.size() - most_lines);
  report.listing.erase(report.listing.begin(), report.listing.begin() + cut);
  report.listing.front() = fmt::format("... {} more lines, which the case file has", cut + 1);
  report.blamed_line = report.blamed_line > cut ? report.blamed_line - cut : -1;
}

void add_tally(BackendReport& report, std::string_view name, const Tally& tally) {
  report.properties.push_back({std::string(name), tally.cases, tally.failed, tally.known,
                               tally.skipped, tally.trivial, tally.masked_steps,
                               tally.cases == 0 ? tally.unsupported : "", tally.checked,
                               tally.unpredicted});
  report.seconds[std::string(name)] = tally.seconds;
  for (const auto& [op, cases] : tally.ops) report.cases_by_op[op] += cases;
  for (const Op op : OpSet::all().members()) {
    for (const std::string_view dtype : tally.dtypes[static_cast<std::size_t>(op)].member_names())
      report.checked_dtypes[std::string(name_of(op))].emplace(dtype);
  }
  for (const auto& [words, cases] : tally.no_rule) report.no_rule[words] += cases;
  report.refused_after_write += tally.refused_after_write;
  report.graphs += tally.graphs;
  report.stalls += tally.stalls;
  report.compiled_runs += tally.compiled_runs;
  for (const auto& [restriction, count] : tally.left_out)
    report.domain[restriction].left_out += count;
  for (const auto& [op, counts] : tally.bounded) {
    report.bounded_elements[std::string(name_of(op))] += counts[0];
    report.bounded_undecided[std::string(name_of(op))] += counts[1];
  }
  for (auto& [row, cells] : report.sweep) {
    const auto met = tally.cells.find(row);
    for (auto& [cell, cases] : cells)
      cases += met != tally.cells.end() && met->second.contains(cell) ? met->second.at(cell) : 0;
  }
  for (std::size_t i = 0; i < count_of<Tag>; ++i)
    report.coverage[std::string(names_of<Tag>[i])] += tally.coverage[i];
  for (std::size_t i = 0; i < count_of<Regime>; ++i) {
    report.elements[std::string(names_of<Regime>[i])] += tally.elements[i];
    report.undecided[std::string(names_of<Regime>[i])] += tally.undecided[i];
  }
}

void add_capabilities(BackendReport& report, const Capabilities& can) {
  for (const Op op : can.ops().members())
    report.ops[std::string(name_of(op))] = texts(can.dtypes(op).member_names());
  for (const UserOp& op : can.kernels)
    report.ops[op.definition->name] = texts(op.dtypes.member_names());
  report.stages = can.compiler.stages;
  report.gradients = can.has_autograd() ? "native" : "composed";
  for (const Restriction& each : can.domain)
    report.domain.push_back({texts(each.ops.member_names()), each.condition.text(), each.source});
  if (!can.takes_programs()) {
    report.gradients = "none";
    report.unchecked_options = texts((training_options - can.training.options).member_names());
    return;
  }
  // A call that a backend does not declare reaches it as its steps, so it lacks nothing.
  for (const Op op : ((OpSet::all() - OpSet{Op::call}) | can.ops()).members())
    report.cases_by_op[std::string(name_of(op))] = 0;
  for (const UserOp& op : can.kernels) report.cases_by_op[op.definition->name] = 0;
}

}  // namespace

FaultReport report_of(const Failure& failure, const std::string& backend,
                      const Diagnosis& diagnosis) {
  FaultReport report{.backend = backend,
                     .op = failure.signature.op,
                     .kind = std::string(name_of(failure.signature.reported_kind())),
                     .known = !failure.signature.known.empty(),
                     .known_fault = failure.signature.known,
                     .repeats = failure.repeats,
                     .tags = texts(telling_tags(failure.tags).member_names()),
                     .rule = fmt::format("{}: {}", failure.rule.number, failure.rule.text),
                     .summary = summary(failure),
                     .title = title_of(failure),
                     .tensor = tensor_report(failure),
                     .message = failure.observed.message.substr(0, 4000),
                     .diagnosis = {diagnosis.mistakes, diagnosis.text},
                     .complexity = complexity_of(failure.trial.content).structure,
                     .change = std::string(name_of(failure.signature.change)),
                     .before = failure.comparison.before};
  if (const auto& inaccuracy = failure.difference.inaccuracy)
    report.diagnosis.text = wrapped(inaccuracy->explanation(), "");
  add_listing(failure, report);
  for (const Op op : failure.signature.transforms) report.transforms.emplace_back(name_of(op));
  if (!failure.stages.empty()) {
    report.stage = failure.stages.back();
    report.right_stages = {failure.stages.begin(), failure.stages.end() - 1};
  }
  if (failure.frequency.is_partial()) {
    report.runs = failure.frequency.runs;
    report.failed_runs = failure.frequency.failed;
  }
  return report;
}

BackendReport report_of(const Declaration& declaration, const SearchResult& searched,
                        const std::vector<const Property*>& properties) {
  BackendReport report{.version = declaration.version,
                       .error = searched.error,
                       .measured_pace = searched.measured_pace};
  add_capabilities(report, declaration.capabilities);
  for (const Property* property : properties) {
    if (property->cells == nullptr) continue;
    Capabilities can = declaration.capabilities;
    can.seconds_per_case = std::max(can.seconds_per_case, searched.measured_pace);
    report.sweep_is_sampled |= default_cases(*property, can) < property->cells(can);
    if (report.sweep.empty()) report.sweep = sweep::wanted_of(declaration);
  }
  for (const Departure& each : departures(declaration.conventions))
    report.conventions.push_back({each.name, each.value, each.source});
  for (const KnownFault& fault : declaration.known_faults) {
    if (!fault.applies_to(declaration.name, declaration.version)) continue;
    Index count = 0;
    for (const auto& [key, bucket] : searched.buckets)
      count += key.signature.known == fault.id ? bucket.count : 0;
    report.known_faults.push_back({fault.id, fault.summary, fault.link, count, false, false,
                                   std::string(name_of(fault.severity))});
  }
  for (const auto& [name, tally] : searched.tallies) {
    if (is_saved(name)) add_tally(report, name, tally);
  }
  for (const Property* property : properties) {
    const auto found = searched.tallies.find(property->name);
    add_tally(report, property->name, found == searched.tallies.end() ? Tally() : found->second);
  }
  return report;
}

}  // namespace tensorcheck
