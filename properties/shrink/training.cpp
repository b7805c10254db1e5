// Variations of a training case.

#include "properties/shrink/passes.hpp"

namespace tensorcheck {
namespace {

/// Past this many micro-batches, varying each alone would take minutes, so they are varied in
/// groups.
constexpr Index many_micro_batches = 32;

struct Variations {
  const Training& training;
  std::vector<Training> all;

  [[nodiscard]] Index varied_alone() const {
    const Index count = std::ssize(training.micro_batches);
    return count > many_micro_batches ? 0 : count;
  }

  template <class Change>
  void vary(Change change) {
    Training& varied = all.emplace_back(training);
    change(varied);
    const bool has_rows = !varied.micro_batches.empty() && !varied.micro_batches.front().empty();
    if (has_rows) varied.weights.resize(varied.parameter_count(), 1);
  }
};

template <class Change>
void each_row(Training& training, Change change) {
  for (MicroBatch& batch : training.micro_batches) std::ranges::for_each(batch, change);
}

void drop_options(Variations& v) {
  v.vary([](Training& t) { std::tie(t.model, t.hidden) = std::pair(Model::linear, 0); });
  v.vary([](Training& t) { std::tie(t.loss, t.classes) = std::pair(Loss::half_mse, 1); });
  v.vary([](Training& t) { t.reduction = LossReduction::mean; });
  v.vary([](Training& t) { t.epochs = 1; });
  v.vary([](Training& t) { t.ranks = 1; });
  v.vary([](Training& t) { t.optimizer.name = Algorithm::sgd; });
  v.vary([](Training& t) { t.optimizer.momentum = 0; });
  v.vary([](Training& t) { t.optimizer.weight_decay = 0; });
  v.vary([](Training& t) { t.optimizer.lr_decay = 1; });
  v.vary([](Training& t) { t.clip_norm.reset(); });
  v.vary([](Training& t) { t.loss_scale.reset(); });
  v.vary([](Training& t) { t.batch_norm = false; });
  v.vary([](Training& t) { t.dtype = DType::float64; });
  v.vary([](Training& t) { each_row(t, [](Row& row) { row.counted = true; }); });
  v.vary([](Training& t) {
    t.dropout = 0;
    each_row(t, [](Row& row) { row.keep.clear(); });
  });
}

template <class Items>
void keep_half(Items& items, bool first) {
  const auto middle = items.begin() + (std::ssize(items) / 2);
  items.erase(first ? middle : items.begin(), first ? items.end() : middle);
}

/// One row at a time would use up the budget on a large case.
void halve_data(Variations& v) {
  for (const bool first : {true, false}) {
    v.vary([&](Training& t) { keep_half(t.micro_batches, first); });
    for (Index i = 0; i < v.varied_alone(); ++i)
      v.vary([&](Training& t) { keep_half(t.micro_batches[i], first); });
  }
  v.vary([](Training& t) {
    for (MicroBatch& batch : t.micro_batches) batch.resize(1);
  });
}

/// Ever shorter runs, at either end and in between, which finds a threshold by bisection.
void drop_runs(Variations& v) {
  const Index count = std::ssize(v.training.micro_batches);
  for (Index length = count / 2; length > 0 && v.varied_alone() == 0; length /= 2) {
    v.vary([&](Training& t) { t.window -= length; });
    for (const Index quarter : {4, 0, 1, 2, 3}) {
      for (const Index window : {v.training.window, v.training.window - length}) {
        v.vary([&](Training& t) {
          const auto first = t.micro_batches.begin() + ((count - length) * quarter / 4);
          t.micro_batches.erase(first, first + length);
          t.window = window;
        });
      }
    }
  }
}

void drop_data(Variations& v) {
  const Training& training = v.training;
  for (Index i = 0; i < v.varied_alone(); ++i) {
    for (const Index window : {training.window, training.window - 1}) {
      v.vary([&](Training& t) {
        t.micro_batches.erase(t.micro_batches.begin() + i);
        t.window = window;
      });
    }
    for (Index row = 0; row < std::ssize(training.micro_batches[i]); ++row) {
      v.vary([&](Training& t) { t.micro_batches[i].erase(t.micro_batches[i].begin() + row); });
    }
    if (i > 0) v.vary([&](Training& t) { std::swap(t.micro_batches[i - 1], t.micro_batches[i]); });
  }
  for (const Index window : {Index{1}, Index{2}, training.window - 1})
    v.vary([&](Training& t) { t.window = window; });
  v.vary([](Training& t) { --t.epochs; });
  v.vary([](Training& t) { --t.ranks; });
  v.vary([](Training& t) { --t.hidden; });
  for (const Index features : {Index{1}, training.features() - 1}) {
    v.vary([&](Training& t) {
      each_row(t, [&](Row& row) {
        row.x.resize(features);
        row.keep.resize(std::min<std::size_t>(row.keep.size(), features));
      });
    });
  }
}

/// The fewest rows that tell micro-batches apart: one or two in each of up to three.
void try_tiny_partitions(Variations& v) {
  static const std::vector<std::vector<Index>> partitions{{1}, {2}, {1, 1}, {1, 2}, {1, 1, 1}};
  for (const auto& sizes : partitions) {
    for (const Index window : {1, 2, 3}) {
      v.vary([&](Training& t) {
        Row row = t.micro_batches.front().front();
        t.window = window;
        t.micro_batches.clear();
        for (const Index size : sizes) {
          row.x.assign(row.x.size(), static_cast<double>(t.micro_batches.size() + 1));
          t.micro_batches.emplace_back(size, row);
        }
      });
    }
  }
}

void simplify_numbers(Variations& v) {
  for (const double value : {0.0, 1.0, 2.0, 0.5}) {
    v.vary([&](Training& t) { t.optimizer.lr = value; });
    v.vary([&](Training& t) { t.optimizer.momentum = value; });
    v.vary([&](Training& t) { t.optimizer.weight_decay = value; });
    v.vary([&](Training& t) { t.optimizer.lr_decay = value; });
    v.vary([&](Training& t) { t.clip_norm = value; });
    v.vary([&](Training& t) { t.loss_scale = value; });
    v.vary([&](Training& t) { std::ranges::fill(t.weights, value); });
    v.vary([&](Training& t) { each_row(t, [&](Row& row) { row.y = value; }); });
    v.vary([&](Training& t) { each_row(t, [&](Row& row) { std::ranges::fill(row.x, value); }); });
    for (Index i = 0; i < v.varied_alone(); ++i) {
      for (std::size_t k = 0; k < v.training.micro_batches[i].size(); ++k) {
        v.vary([&](Training& t) { std::ranges::fill(t.micro_batches[i][k].x, value); });
        v.vary([&](Training& t) { t.micro_batches[i][k].y = value; });
      }
    }
  }
}

}  // namespace

std::vector<Training> training_variations(const Training& training) {
  Variations variations{training, {}};
  drop_options(variations);
  try_tiny_partitions(variations);
  halve_data(variations);
  drop_runs(variations);
  drop_data(variations);
  simplify_numbers(variations);
  return std::move(variations.all);
}

}  // namespace tensorcheck
