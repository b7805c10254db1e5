#include "training/diagnosis/shares.hpp"

#include <fmt/format.h>

#include <cmath>

#include "training/diagnosis/identify.hpp"
#include "training/diagnosis/simulate.hpp"
#include "training/mistakes.hpp"

namespace tensorcheck::training {
namespace {

constexpr std::size_t most_rows = 12;
/// This rate is so small that a second epoch sees the same gradients as the first.
constexpr double tiny_lr = 0x1p-24;

using Shares = std::vector<std::string>;

/// Gives each row a parameter of its own, with a gradient of -1. How far that parameter moves is
/// then the row's share of the update.
Training one_hot(Training training) {
  std::size_t rows = 0;
  for (const MicroBatch& batch : training.micro_batches) rows += batch.size();
  training.weights.assign(rows, 0);
  training.optimizer.lr = tiny_lr;
  std::size_t column = 0;
  for (MicroBatch& batch : training.micro_batches) {
    for (Row& row : batch) {
      row.x.assign(rows, 0);
      row.x[column++] = row.y = 1;
    }
  }
  return training;
}

std::string as_fraction(double share) {
  for (int denominator = 1; denominator <= 100; ++denominator) {
    const double numerator = std::round(share * denominator) + 0.0;
    if (std::abs((share * denominator) - numerator) <= 2e-6 * std::abs(numerator))
      return denominator == 1 ? fmt::format("{}", numerator)
                              : fmt::format("{}/{}", numerator, denominator);
  }
  return fmt::format("{:.6g}", share);
}

Shares shares_of(const std::vector<double>& weights) {
  Shares shares;
  for (const double weight : weights) shares.push_back(as_fraction(weight / tiny_lr));
  return shares;
}

Shares shares_under(const Training& probe, const Behaviour& behaviour) {
  return shares_of(simulate(probe, behaviour).weights);
}

/// How many of the suspect's mistakes make a difference to the shares in this case.
Index mistakes_shown(const Training& probe, const Behaviour& suspect, const Behaviour& intended) {
  const Shares shares = shares_under(probe, suspect);
  return std::ranges::count_if(mistakes_in(suspect, intended), [&](const WrongChoice& made) {
    const auto fixed = [&](auto choice) { return suspect.with(intended.on<decltype(choice)>()); };
    return shares_under(probe, std::visit(fixed, made.choice)) != shares;
  });
}

std::vector<std::string> table(const Training& probe, const Shares& observed, const Shares& right) {
  std::vector<std::string> lines{fmt::format(
      "Each row's weight in its step, in a trial with a step after every {} micro-batches{}:",
      probe.window, probe.epochs > 1 ? fmt::format(", summed over {} epochs", probe.epochs) : "")};
  const auto add = [&](auto batch, auto row, std::string_view is, std::string_view should_be) {
    lines.push_back(fmt::format("  {:<13}{:<10}{:<12}{}", batch, row, is, should_be));
  };
  add("micro-batch", "row", "is", "should be");
  std::size_t column = 0;
  for (std::size_t i = 0; i < probe.micro_batches.size(); ++i) {
    for (std::size_t k = 0; k < probe.micro_batches[i].size(); ++k, ++column) {
      add(i + 1, fmt::format("{}{}", k + 1, probe.micro_batches[i][k].counted ? "" : " masked"),
          observed[column], right[column]);
    }
  }
  return lines;
}

}  // namespace

std::vector<std::string> share_table(Adapter& loop, const Training& failing,
                                     const Behaviour& suspect) {
  // Adam's update is no sum of shares.
  if (!can_simulate(failing) || failing.optimizer.name == Algorithm::adam) return {};
  const Behaviour intended = intended_behaviour(loop.declaration().conventions);
  Training uneven = failing;
  uneven.window = std::max<Index>(2, failing.ranks);
  uneven.micro_batches = {MicroBatch(2), MicroBatch(1), MicroBatch(1)};
  std::vector probes{one_hot(failing), one_hot(uneven)};
  std::ranges::stable_sort(probes, std::greater(), [&](const Training& probe) {
    return mistakes_shown(probe, suspect, intended);
  });
  for (const Training& probe : probes) {
    if (probe.weights.size() > most_rows) continue;
    const auto weights = final_weights(probe, loop.run(probe));
    if (!weights) break;
    const Shares observed = shares_of(*weights);
    const Shares right = shares_under(probe, intended);
    if (observed != right) return table(probe, observed, right);
  }
  return {};
}

}  // namespace tensorcheck::training
