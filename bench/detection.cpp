// How soon each planted fault is found, and how small it is made: detection [SEEDS [NAME...]]

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <tensorcheck/listing.hpp>

#include "adapters/protocol/linux.hpp"
#include "properties/shrink/order.hpp"
#include "properties/suites/property.hpp"
#include "tests/planted/hunt.hpp"

namespace tensorcheck::planted {
namespace {

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return values.empty() ? 0 : values[values.size() / 2];
}

struct Figures {
  std::vector<double> cases, seconds, steps, elements, shrink_seconds;
  int runs = 0;
  int named = 0;          ///< With the right op blamed.
  int smallest_size = 0;  ///< With as few steps and elements as the best run for that fault.
  int smallest_case = 0;  ///< With the very same case.

  void add(const Hunt& hunt, const Plant& plant, const Complexity& best) {
    ++runs;
    if (!hunt.smallest) return;
    cases.push_back(static_cast<double>(hunt.cases));
    seconds.push_back(hunt.search_seconds);
    shrink_seconds.push_back(hunt.shrink_seconds);
    if (const auto* program = std::get_if<Program>(&hunt.smallest->trial.content)) {
      steps.push_back(static_cast<double>(program->steps.size()));
      elements.push_back(static_cast<double>(program->input_elements()));
    }
    const Complexity own = complexity_of(hunt.smallest->trial.content);
    named += plant.op.empty() || plant.op == hunt.smallest->signature.op ? 1 : 0;
    smallest_size +=
        std::ranges::equal(std::span(own.structure).first(2), std::span(best.structure).first(2))
            ? 1
            : 0;
    smallest_case += own == best ? 1 : 0;
  }

  void print(std::string_view name) const {
    fmt::print("{:28} {:>4}/{:<4} {:>5} {:>8.0f} {:>8.2f} {:>6.0f} {:>8.0f} {:>8.3f} {:>9} {:>9}\n",
               name, cases.size(), runs, named, median(cases), median(seconds), median(steps),
               median(elements), median(shrink_seconds), smallest_size, smallest_case);
    static_cast<void>(std::fflush(stdout));
  }
};

/// A default run, in parts, with the one that is likeliest to hold the fault first. A case depends
/// only on the seed, its property and its number, so the order changes no finding.
Hunt hunt_in_parts(const Plant& plant, int seed) {
  std::vector<std::vector<std::string>> parts{{std::string(plant.sought_in)}, {}, {"sizes"}};
  for (const Property& property : all_properties()) {
    if (property.cells == nullptr) parts[1].emplace_back(property.name);
  }
  Hunt total;
  for (const auto& part : std::span(parts).subspan(plant.sought_in.empty() ? 1 : 0)) {
    const Hunt before = std::exchange(total, hunt(plant, seed, part));
    total.cases += before.cases;
    total.search_seconds += before.search_seconds;
    if (total.smallest) break;
  }
  return total;
}

void measure(const Plant& plant, int seeds, bool show_cases, Figures& total) {
  std::vector<Hunt> hunts;
  // One planted fault may show in several kinds, each of which has its own smallest case.
  std::map<Mismatch, Complexity> best;
  for (int seed = 1; seed <= seeds; ++seed) {
    const Hunt& each = hunts.emplace_back(hunt_in_parts(plant, seed));
    if (!each.smallest) continue;
    const Complexity own = complexity_of(each.smallest->trial.content);
    Complexity& kept = best.try_emplace(each.smallest->signature.kind, own).first->second;
    if (own < kept) kept = own;
    if (show_cases)
      fmt::print("  seed {}: {}\n", seed, fmt::join(listing(each.smallest->trial.content), "; "));
  }
  Figures figures;
  for (const Hunt& each : hunts) {
    const Complexity smallest =
        each.smallest ? best.at(each.smallest->signature.kind) : Complexity();
    figures.add(each, plant, smallest);
    total.add(each, plant, smallest);
  }
  figures.print(plant.name);
}

bool passes(const Plant& variant) {
  const Hunt result = hunt(variant, 1);
  fmt::print("{:28} {} after {} cases\n", variant.name, result.smallest ? "FALSE ALARM" : "passes",
             result.cases);
  if (result.smallest)
    fmt::print("  {}\n", fmt::join(listing(result.smallest->trial.content), "; "));
  static_cast<void>(std::fflush(stdout));
  return !result.smallest;
}

int run(const std::vector<std::string>& args) {
  os::keep_freed_memory();  // As the command does.
  const int seeds = args.empty() ? 10 : std::stoi(args[0]);
  const bool chosen = args.size() > 1;
  const auto wanted = [&](const Plant& plant) {
    return !chosen || std::ranges::count(args, plant.name) > 0;
  };
  fmt::print(
      "Medians over the seeds; seconds are CPU time.\n{:28} {:>9} {:>5} {:>8} {:>8} {:>6} {:>8} "
      "{:>8} {:>9} {:>9}\n",
      "fault", "found", "named", "cases", "seconds", "steps", "elements", "shrink s", "same size",
      "same case");
  Figures total;
  for (const Plant& plant : all_faults()) {
    if (wanted(plant)) measure(plant, seeds, chosen, total);
  }
  total.print("all");
  bool no_false_alarm = true;
  for (const Plant& variant : valid_variants())
    no_false_alarm = (!wanted(variant) || passes(variant)) && no_false_alarm;
  return no_false_alarm ? 0 : 1;
}

}  // namespace
}  // namespace tensorcheck::planted

int main(int argc, char** argv) { return tensorcheck::planted::run({argv + 1, argv + argc}); }
