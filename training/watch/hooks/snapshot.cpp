#include "training/watch/hooks/snapshot.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "training/watch/buffer/samples.hpp"

namespace tensorcheck::training::watch {
namespace {

void add_to(Samples& sum, const Samples& more) {
  if (sum.size() == more.size()) std::ranges::transform(sum, more, sum.begin(), std::plus());
}

void add_rank(Snapshot& first, const Snapshot& other, bool are_parts) {
  for (std::size_t i = 0; i < std::min(first.rows.size(), other.rows.size()); ++i) {
    add_to(first.rows[i].sums, other.rows[i].sums);
    first.rows[i].batches += other.rows[i].batches;
  }
  for (std::size_t i = 0; are_parts && i < std::min(first.tensors.size(), other.tensors.size());
       ++i)
    add_to(first.tensors[i].gradient, other.tensors[i].gradient);
}

}  // namespace

std::optional<Snapshot> merge_ranks(std::vector<Snapshot> snapshots, bool are_parts) {
  std::ranges::stable_sort(snapshots, {}, &Snapshot::rank);
  std::map<Index, Snapshot> by_optimizer;
  std::map<Index, std::set<Index>> seen;
  Snapshot all{.precision = DType::float64};
  for (const Snapshot& each : snapshots) {
    if (!seen[each.optimizer].insert(each.rank).second) continue;  // The command ran a second job.
    if (const auto [first, is_new] = by_optimizer.try_emplace(each.optimizer, each); !is_new)
      add_rank(first->second, each, are_parts);
    all.precision = narrower(all.precision, each.precision);
    all.draws_random_numbers = all.draws_random_numbers || each.draws_random_numbers;
    all.is_finite = all.is_finite && each.is_finite;
  }
  std::set<std::string> names;
  for (auto& [number, own] : by_optimizer) {
    if (std::ssize(seen[number]) != own.ranks) return std::nullopt;
    for (ParameterSketch& tensor : own.tensors) {
      if (!names.insert(tensor.name).second)
        tensor.name += fmt::format(" of optimizer {}", number + 1);
      for (double& each : tensor.gradient) each /= are_parts ? static_cast<double>(own.ranks) : 1;
      all.tensors.push_back(std::move(tensor));
    }
    all.frozen.insert(all.frozen.end(), own.frozen.begin(), own.frozen.end());
    all.rows = own.rows;
  }
  return all.tensors.empty() ? std::nullopt : std::optional(all);
}

}  // namespace tensorcheck::training::watch
