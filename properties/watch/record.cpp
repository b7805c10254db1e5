#include "properties/watch/record.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include <tensorcheck/error.hpp>

// NOLINTBEGIN(misc-use-internal-linkage): the library finds these by argument-dependent lookup.
namespace tensorcheck {

void from_json(const nlohmann::json& json, DType& dtype) {
  dtype = parse_name<DType>("dtype", json.get<std::string>());
}

}  // namespace tensorcheck

namespace tensorcheck::watch {

void from_json(const nlohmann::json& json, Event::Kind& kind) {
  kind = parse_name<Event::Kind>("event", json.get<std::string>());
}

void from_json(const nlohmann::json& json, Record::Ending& ending) {
  ending = parse_name<Record::Ending>("ending", json.get<std::string>());
}

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Line, file, line, text)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Site, inner, script, caller)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(LossCall, function, site, head, dtype, is_mean,
                                                positions, count, items, sequences, gradient, rows,
                                                row_gradient, targets, unused)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Event, kind, site, is_finite, before, after, added,
                                                parameters, reached, rates, scale, losses)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Record, ending, unfollowed, stopped, optimizer,
                                                name, step, rank, ranks, dtypes, events)
// NOLINTEND(misc-use-internal-linkage)

namespace {

/// So that the judge can index the samples without further checks.
bool is_well_formed(const Record& record) {
  if (record.rank < 0 || record.rank >= record.ranks) return false;
  if (record.ending == Record::Ending::exit || record.ending == Record::Ending::none ||
      !record.unfollowed.empty())
    return true;
  if (record.events.empty() || record.events.back().kind != Event::Kind::step) return false;
  const std::size_t size = record.events.back().before.size();
  const auto is_parameter = [&](Index i) { return i >= 0 && i < std::ssize(record.dtypes); };
  const auto has_its_samples = [&](const Event& event) {
    const bool is_backward = event.kind == Event::Kind::backward;
    return event.kind > Event::Kind::step ||
           (event.before.size() == size && event.after.size() == size &&
            (event.parameters.size() == size || (!is_backward && event.parameters.empty())) &&
            (!is_backward || event.added.size() == size) &&
            std::ranges::all_of(event.reached, is_parameter));
  };
  return !record.dtypes.empty() && size % record.dtypes.size() == 0 &&
         std::ranges::all_of(record.events, has_its_samples);
}

}  // namespace

Record read_record(std::string_view line) {
  try {
    auto record = nlohmann::json::parse(line).get<Record>();
    if (!is_well_formed(record)) throw InputError("a record of the hooks is not whole");
    return record;
  } catch (const nlohmann::json::exception& error) {
    throw InputError(fmt::format("a record of the hooks cannot be read: {}", error.what()));
  }
}

}  // namespace tensorcheck::watch
