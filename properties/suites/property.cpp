#include "properties/suites/property.hpp"

#include "properties/generate/draft.hpp"
#include "properties/generate/stable_hash.hpp"
#include "properties/suites/suites.hpp"

namespace tensorcheck {
namespace {

/// The seconds that a slow backend's default run may spend on cases, and as many on new shapes.
constexpr double seconds_for_slow_backend = 40;
constexpr double seconds_for_compiler = 170;
constexpr double new_shapes_per_case = 4;
constexpr Index cases_of_a_pooled_shape = 12;
constexpr int most_draws = 200;
constexpr int most_draws_of_a_cell = 12;
/// A backend takes the whole sweep if it needs no longer than this for a case with a new shape.
constexpr double seconds_for_whole_sweep = 0.002;

rc::Random random_for(const Property& property, std::uint64_t seed, std::uint64_t index,
                      std::uint64_t stream) {
  return {rc::Random::Key{seed, stable_hash(property.name), index, stream}};
}

/// The part of the property's default cases that fits the time, were each to cost `seconds`.
Index affordable(const Property& property, double seconds) {
  // The default numbers are inversely proportional to the work in a case, this being a small one's.
  constexpr double small_case_default = 4000;
  const double full_cost =
      seconds * small_case_default * static_cast<double>(all_properties().size());
  const double share = std::min(1.0, seconds_for_slow_backend / std::max(full_cost, 1e-9));
  return std::max<Index>(1, std::llround(share * static_cast<double>(property.default_cases)));
}

/// The same for a compiler, whose default run is the suite `compiled` alone.
Index affordable_compilations(const Property& property, const CompilerCapabilities& compiler) {
  double full_cases = 0;
  for (const Property& each : compiled_suite())
    full_cases += static_cast<double>(each.default_cases);
  const double seconds =
      compiler.seconds_per_program +
      (compiler.seconds_per_graph / static_cast<double>(compiler.programs_per_graph));
  const double share = std::min(1.0, seconds_for_compiler / std::max(full_cases * seconds, 1e-9));
  return std::max<Index>(1, std::llround(share * static_cast<double>(property.default_cases)));
}

/// The default run stays in the first pool, since further values cost little. A longer one has more
/// to gain from further programs, and soon leaves each pool.
Index pool_of(Index index, Index pool_size, Index usual_cases) {
  const Index of_a_pool = pool_size * cases_of_a_pooled_shape;
  const Index of_the_first = std::clamp(usual_cases, of_a_pool, 16 * of_a_pool);
  return index < of_the_first ? 0 : 1 + ((index - of_the_first) / of_a_pool);
}

struct PlaceInSweep {
  Index cell = 0;
  Index turn = 0;
};

OpSet ops_with_cells(const Property& property) {
  OpSet ops;
  for (const Op op : OpSet::all().members()) {
    Capabilities can;
    can.allow({op}, float_dtypes);
    ops.insert_if(property.cells(can) > 0, op);
  }
  return ops;
}

/// Each pass takes every cell once, with a large stride, so that its first cases are a fair sample.
PlaceInSweep place_in_sweep(const Property& property, const Capabilities& can, std::uint64_t seed,
                            Index index) {
  const Index cells = property.cells(can);
  if (cells == 0) throw_needs_one_of(ops_with_cells(property), can);
  Dice dice(random_for(property, seed, index / cells, 2));
  Index leap = cells * 5 / 13;
  while (std::gcd(leap, cells) != 1) ++leap;
  return {(dice.below(cells) + (index % cells * leap)) % cells, dice.below(1000)};
}

std::vector<Trial> draw_once(const Property& property, Draft& draft) {
  try {
    property.draw(draft);
  } catch (const DraftEnds&) {  // NOLINT(bugprone-empty-catch): the refused step is the last.
  }
  return std::move(draft).finish();
}

std::vector<Trial> draw_until_valid(const Property& property, const Declaration& backend,
                                    Dice& dice, Dice& value_dice, LeftOut& left_out,
                                    PlaceInSweep place = {}) {
  std::map<std::string, int> obstacles;
  const int draws = property.cells != nullptr ? most_draws_of_a_cell : most_draws;
  for (int attempt = 0; attempt < draws; ++attempt) {
    Draft draft(dice, value_dice, backend);
    draft.attempt = attempt;
    draft.cell = place.cell;
    draft.turn = place.turn;
    std::vector<Trial> trials;
    try {
      trials = draw_once(property, draft);
    } catch (const Unspecified& cause) {
      ++obstacles[cause.what()];
    } catch (const OutsideDomain& cause) {
      ++left_out[cause.restriction];
      ++obstacles[cause.what()];
    } catch (const Unsupported& cause) {
      ++obstacles[cause.what()];
    }
    for (const std::size_t restriction : draft.left_out) ++left_out[restriction];
    if (!trials.empty()) return trials;
  }
  // The last draw may have met a rare one.
  const auto times = [](const auto& obstacle) { return obstacle.second; };
  throw Unsupported(obstacles.empty() ? "" : std::ranges::max_element(obstacles, {}, times)->first);
}

}  // namespace

const std::vector<Property>& all_properties() {
  static const std::vector<Property> all = [] {
    std::vector<Property> joined;
    for (const auto suite :
         {broadcast_suite(), reduce_suite(), axis_suite(), views_suite(), inplace_suite(),
          index_suite(), layers_suite(), windows_suite(), gradient_suite(), transforms_suite(),
          accumulation_suite(), sizes_suite(), precision_suite(), functions_suite(),
          compiled_suite()}) {
      joined.insert(joined.end(), suite.begin(), suite.end());
    }
    return joined;
  }();
  return all;
}

std::vector<const Property*> select_properties(const std::vector<std::string>& names) {
  std::vector<const Property*> selected;
  std::vector<std::string_view> suites;
  std::vector<std::string_view> full_names;
  for (const Property& property : all_properties()) {
    if (suites.empty() || suites.back() != property.suite()) suites.push_back(property.suite());
    full_names.push_back(property.name);
    const auto names_it = [&](const std::string& name) {
      return name == property.name || name == property.suite();
    };
    if (names.empty() || std::ranges::any_of(names, names_it)) selected.push_back(&property);
  }
  for (const std::string& name : names) {
    const bool is_property = name.find('/') != std::string::npos;
    const auto& valid = is_property ? full_names : suites;
    if (std::ranges::find(valid, name) == valid.end())
      throw_unknown_name(is_property ? "property" : "suite", name, valid);
  }
  return selected;
}

Trials draw_case(const Property& property, const Declaration& backend, std::uint64_t seed,
                 Index index, LeftOut* left_out) {
  LeftOut unasked;
  Dice value_dice(random_for(property, seed, index, 0));
  if (property.cells != nullptr) {
    return std::make_shared<const std::vector<Trial>>(draw_until_valid(
        property, backend, value_dice, value_dice, left_out != nullptr ? *left_out : unasked,
        place_in_sweep(property, backend.capabilities, seed, index)));
  }
  // A backend that compiles for each shape gets its steps and shapes from a small pool.
  std::optional<Dice> pooled;
  if (const double cost = backend.capabilities.seconds_per_new_shape;
      cost > 0 && !backend.capabilities.compiles()) {
    const Index size = affordable(property, new_shapes_per_case * cost);
    const Index pool = pool_of(index, size, default_cases(property, backend.capabilities));
    pooled.emplace(random_for(property, seed, (pool * size) + value_dice.below(size), 1));
  }
  return std::make_shared<const std::vector<Trial>>(
      draw_until_valid(property, backend, pooled ? *pooled : value_dice, value_dice,
                       left_out != nullptr ? *left_out : unasked));
}

std::vector<const Property*> default_properties(const Capabilities& can) {
  return select_properties(can.compiles() ? std::vector<std::string>{"compiled"}
                                          : std::vector<std::string>());
}

Index default_cases(const Property& property, const Capabilities& can) {
  if (can.compiles()) return affordable_compilations(property, can.compiler);
  if (property.cells != nullptr) {
    const double cost = std::max(can.seconds_per_case + can.seconds_per_new_shape, 1e-9);
    const double share = std::min(1.0, seconds_for_whole_sweep / cost);
    return std::max<Index>(1, std::llround(share * static_cast<double>(property.cells(can))));
  }
  if (!can.takes_programs()) {  // A training loop runs few properties, so each gets more cases.
    const double share = std::min(2.0, 0.01 / std::max(can.seconds_per_case, 1e-9));
    return std::max<Index>(can.seconds_per_case < 1 ? 20 : 5,
                           std::llround(share * static_cast<double>(property.default_cases)));
  }
  return std::max<Index>(std::min<Index>(property.default_cases, 5),
                         affordable(property, can.seconds_per_case));
}

Index cases_when_asked(const Property& property, const Capabilities& can, Index asked) {
  if (property.cells == nullptr) return asked;
  const Real passes = static_cast<Real>(asked) / small_cases;
  const Real cases = std::ceil(passes * static_cast<Real>(property.cells(can)));
  return static_cast<Index>(std::clamp<Real>(cases, 1, static_cast<Real>(asked)));
}

}  // namespace tensorcheck
