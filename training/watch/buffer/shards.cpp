#include "training/watch/buffer/shards.hpp"

#include <algorithm>

namespace tensorcheck::training::watch {
namespace {

/// The same event on all ranks.
using Moment = std::vector<Event*>;

/// Lines up the events that have samples. Empty if the ranks do not make the same calls.
std::vector<Moment> moments_of(std::span<Record> ranks) {
  std::vector<Moment> moments;
  for (Record& record : ranks) {
    std::size_t next = 0;
    for (Event& event : record.events) {
      if (event.kind > Event::Kind::step) continue;
      if (record.rank == 0) moments.emplace_back();
      if (next == moments.size()) return {};
      moments[next++].push_back(&event);
    }
  }
  const auto is_in_step = [&](const Moment& moment) {
    return moment.size() == ranks.size() && std::ranges::all_of(moment, [&](const Event* each) {
             return each->kind == moment[0]->kind &&
                    each->before.size() == moment[0]->before.size() &&
                    each->parameters.size() == moment[0]->parameters.size() &&
                    each->updated.size() == moment[0]->updated.size();
           });
  };
  return std::ranges::all_of(moments, is_in_step) ? moments : std::vector<Moment>();
}

/// Whether the ranks rescale by different factors, as when each clips by the norm of its own shard.
bool is_rescaled_unevenly(const Sampling& sampling, const Moment& from, const Moment& to) {
  std::vector<Factor> factors;
  for (std::size_t rank = 0; rank < from.size(); ++rank) {
    if (are_zero(from[rank]->after)) continue;
    const auto factor = sampling.factor_of(to[rank]->before, Sum::of(from[rank]->after), {1});
    if (!factor || factor->value <= 0) return false;
    factors.push_back(*factor);
  }
  if (factors.empty()) return false;
  const auto [least, most] = std::ranges::minmax(factors, {}, &Factor::value);
  return most.value > least.value * (1 + (2 * (least.error + most.error)));
}

void add_up(const Moment& moment, Samples Event::* samples) {
  Sum whole = Sum::of(moment[0]->*samples);
  for (const Event* each : std::span(moment).subspan(1)) whole.add(Sum::of(each->*samples));
  for (Event* each : moment) each->*samples = whole.value;
}

}  // namespace

void join_shards(std::span<Record> ranks, Window& window) {
  const std::vector<Moment> moments = moments_of(ranks);
  if (moments.empty()) {
    window.give_up("the ranks of a sharded model do not make the same calls");
    return;
  }
  const Sampling sampling(ranks[0]);
  for (std::size_t i = 1; i < moments.size(); ++i) {
    if (!is_rescaled_unevenly(sampling, moments[i - 1], moments[i])) continue;
    window.see(InScript::clipped_before_synchronising, *moments[i][0]);
    // The rescaling is undone, so that the weights can still be judged.
    for (std::size_t rank = 0; rank < ranks.size(); ++rank)
      moments[i][rank]->before = moments[i - 1][rank]->after;
  }
  for (const Moment& moment : moments) {
    for (const auto samples : {&Event::before, &Event::after, &Event::parameters, &Event::updated})
      add_up(moment, samples);
  }
}

}  // namespace tensorcheck::training::watch
