#include "training/watch/hooks/message.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include <tensorcheck/error.hpp>

// NOLINTBEGIN(misc-use-internal-linkage): the library finds these by argument-dependent lookup.
namespace tensorcheck {

void from_json(const nlohmann::json& json, DType& dtype) {
  dtype = parse_name<DType>("dtype", json.get<std::string>());
}

}  // namespace tensorcheck

namespace tensorcheck::training::watch {

void from_json(const nlohmann::json& json, Coupling& coupling) {
  coupling = parse_name<Coupling>("coupling", json.get<std::string>());
}

void from_json(const nlohmann::json& json, Event::Kind& kind) {
  kind = parse_name<Event::Kind>("event", json.get<std::string>());
}

void from_json(const nlohmann::json& json, Record::Ending& ending) {
  ending = parse_name<Record::Ending>("ending", json.get<std::string>());
}

void from_json(const nlohmann::json& json, Record::BatchNorm& batch_norm) {
  batch_norm = parse_name<Record::BatchNorm>("batch norm", json.get<std::string>());
}

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Line, file, line, text)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Site, inner, script, caller)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Origin, function, site)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Level, positions, count, items, gradient, sequences,
                                                rows, row_gradient, is_mean, is_bare,
                                                ignores_targets)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Loss, origin, form, head, dtype, gap, levels,
                                                is_negated, is_by_class, is_of_one_row, multipliers,
                                                divisors, targets, unused, coupling, share, shared)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Event, kind, site, is_finite, before, after, added,
                                                parameters, updated, reached, rates, scale, losses)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Record, ending, unfollowed, optimizer, name, step,
                                                rank, ranks, is_sharded, batch_norm, dtypes, events)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(ParameterSketch, name, elements, dtype, weights,
                                                gradient)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(InputSums, dtype, batches, sums)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Snapshot, optimizer, rank, ranks, tensors, frozen,
                                                precision, rows, draws_random_numbers, is_finite)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Notice, unfollowed, libraries, stopped, ranks)
// NOLINTEND(misc-use-internal-linkage)

namespace {

/// Checks the sizes, so that the judge can index the samples without further checks.
bool is_well_formed(const Record& record) {
  if (record.rank < 0 || record.rank >= record.ranks) return false;
  if (record.ending == Record::Ending::exit || !record.unfollowed.empty()) return true;
  if (record.events.empty() || record.events.back().kind != Event::Kind::step) return false;
  const std::size_t size = record.events.back().before.size();
  const auto is_parameter = [&](Index i) { return i >= 0 && i < std::ssize(record.dtypes); };
  const auto has_its_samples = [&](const Event& event) {
    const bool is_backward = event.kind == Event::Kind::backward;
    const bool is_taken = event.kind == Event::Kind::step && record.ending == Record::Ending::step;
    const auto has = [&](const Samples& samples, bool is_required) {
      return samples.size() == size || (!is_required && samples.empty());
    };
    return event.kind > Event::Kind::step ||
           (has(event.before, true) && has(event.after, true) && has(event.added, is_backward) &&
            has(event.parameters, is_backward || is_taken) && has(event.updated, is_taken) &&
            std::ranges::all_of(event.reached, is_parameter));
  };
  return !record.dtypes.empty() && size % record.dtypes.size() == 0 &&
         std::ranges::all_of(record.events, has_its_samples);
}

}  // namespace

Message read_message(std::string_view line) {
  try {
    const auto json = nlohmann::json::parse(line);
    if (json.contains("tensors")) return json.get<Snapshot>();
    if (!json.contains("ending")) return json.get<Notice>();
    if (auto record = json.get<Record>(); is_well_formed(record)) return record;
    return Notice{"a record of the hooks is not whole"};
  } catch (const std::exception& error) {
    return Notice{fmt::format("a record of the hooks cannot be read: {}", error.what())};
  }
}

}  // namespace tensorcheck::training::watch
