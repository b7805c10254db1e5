#include "training/diagnosis/weigh.hpp"

#include <utility>

namespace tensorcheck::training {
namespace {

/// Whether a step follows the micro-batch with this number, counted from 1.
bool closes(Boundary boundary, Index number, Index window) {
  switch (boundary) {
    case Boundary::after_the_first: return (number - 1) % window == 0;
    case Boundary::first_is_longer: return number > 1 && (number - 1) % window == 0;
    case Boundary::first_is_shorter: return (number + 1) % window == 0;
    case Boundary::all_longer: return number % (window + 1) == 0;
    case Boundary::all_shorter: return number % std::max<Index>(window - 1, 1) == 0;
    case Boundary::each_mean: return true;
    default: return number % window == 0;
  }
}

struct Count {
  double items;   ///< What its mean divides by.
  double weight;  ///< What it adds to the window's count.
};

std::size_t padded_rows(const Training& training, Padding padding, const Window& window) {
  std::size_t rows = 0;
  if (padding == Padding::to_longest_in_window) {
    for (const MicroBatch* batch : window) rows = std::max(rows, batch->size());
  } else if (padding == Padding::to_longest_of_all) {
    for (const MicroBatch& batch : training.micro_batches) rows = std::max(rows, batch.size());
  }
  return rows;
}

Count count_of(const MicroBatch& batch, Masking masking, std::size_t padded) {
  const auto rows = static_cast<double>(std::max(batch.size(), padded));
  if (padded > 0 || masking == Masking::divides_by_rows || masking == Masking::ignored)
    return {rows, rows};
  const auto items = static_cast<double>(counted_items(batch));
  return {items, masking == Masking::weighs_by_rows ? rows : items};
}

double factor_of(Weighing weighing, Count count, bool first, bool last) {
  const double mean = count.items > 0 ? 1 / count.items : 0;
  switch (weighing) {
    case Weighing::by_items:
    case Weighing::again_by_window:
    case Weighing::again_by_length: return count.weight * mean;
    case Weighing::mean_of_means:
    case Weighing::mean_of_nonempty_means:
    case Weighing::sum_of_means: return mean;
    case Weighing::first_mean: return first ? mean : 0;
    case Weighing::last_mean:
    case Weighing::last_mean_over_length: return last ? mean : 0;
    case Weighing::last_share: return last ? count.weight * mean : 0;
    default: return 1;
  }
}

double divisor_of(Weighing weighing, const std::vector<Count>& counts, double window) {
  const auto length = static_cast<double>(counts.size());
  double total = 0;
  double nonempty = 0;
  for (const Count& count : counts) {
    total += count.weight;
    nonempty += count.items > 0 ? 1 : 0;
  }
  switch (weighing) {
    case Weighing::by_items:
    case Weighing::last_share: return total;
    case Weighing::mean_of_means:
    case Weighing::sum_over_length:
    case Weighing::last_mean_over_length: return length;
    case Weighing::mean_of_nonempty_means: return nonempty;
    case Weighing::sum_over_window: return window;
    case Weighing::again_by_window: return total * window;
    case Weighing::again_by_length: return total * length;
    case Weighing::like_the_first: return counts.front().items * length;
    case Weighing::like_the_last: return counts.back().items * length;
    case Weighing::over_the_last: return counts.back().items;
    default: return 1;
  }
}

}  // namespace

std::vector<Group> groups_of(const Training& training, const Behaviour& behaviour) {
  const bool flushes = behaviour.has(LeftOver::carried_and_flushed);
  const bool carries = flushes || behaviour.has(LeftOver::carried);
  std::vector<Group> groups;
  Window open;
  Index number = 0;
  for (Index epoch = 1; epoch <= training.epochs; ++epoch) {
    for (const MicroBatch& batch : training.micro_batches) {
      open.push_back(&batch);
      if (!closes(behaviour.on<Boundary>(), ++number, training.window)) continue;
      if (behaviour.has(Boundary::ends_early) && open.size() > 1) open.pop_back();
      if (behaviour.has(Boundary::ends_late) && &batch != &training.micro_batches.back())
        open.push_back(std::next(&batch));
      groups.push_back({std::exchange(open, {})});
    }
    if (carries && epoch < training.epochs) continue;
    number = 0;
    if (!open.empty())
      groups.push_back({std::exchange(open, {}), flushes || behaviour.has(LeftOver::stepped)});
  }
  return groups;
}

Weights weigh(const Training& training, const Behaviour& behaviour, const Window& window) {
  const std::size_t padded = padded_rows(training, behaviour.on<Padding>(), window);
  const auto full_length = static_cast<double>(training.window);
  // Ranks that pool their counts act as one.
  const auto ranks =
      static_cast<std::size_t>(behaviour.has(RankWeighing::by_items) ? 1 : training.ranks);
  const std::size_t busy = std::min(ranks, window.size());

  Weights weights{std::vector<double>(window.size()), std::vector<double>(window.size())};
  if (behaviour.has(RankWeighing::mean_of_all)) weights.divisor = static_cast<double>(ranks);
  if (behaviour.has(RankWeighing::mean_of_busy)) weights.divisor = static_cast<double>(busy);
  for (std::size_t rank = 0; rank < busy; ++rank) {
    std::vector<Count> counts;
    for (std::size_t i = rank; i < window.size(); i += ranks)
      counts.push_back(count_of(*window[i], behaviour.on<Masking>(), padded));
    const double divisor = divisor_of(behaviour.on<Weighing>(), counts, full_length);
    if (ranks == 1 || divisor == 0) weights.divisor = divisor;
    for (std::size_t j = 0; j < counts.size(); ++j) {
      const double factor =
          factor_of(behaviour.on<Weighing>(), counts[j], j == 0, j + 1 == counts.size());
      weights.items[rank + (j * ranks)] = counts[j].items;
      weights.factors[rank + (j * ranks)] = ranks == 1 || divisor == 0 ? factor : factor / divisor;
    }
  }
  if (behaviour.has(ShortWindow::full_length))
    weights.divisor *= full_length / static_cast<double>(window.size());
  if (behaviour.has(RankDivision::again)) weights.divisor *= static_cast<double>(training.ranks);
  return weights;
}

}  // namespace tensorcheck::training
