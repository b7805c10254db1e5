#pragma once

#include <rapidcheck/Random.h>

#include <initializer_list>
#include <numeric>

#include <tensorcheck/shape.hpp>

namespace tensorcheck {

/// Draws straight from RapidCheck's generator, which costs far less than composing `rc::gen`s and,
/// unlike them, is safe on several threads.
class Dice {
 public:
  explicit Dice(const rc::Random& random) : random_(random) {}

  std::uint64_t bits() { return random_.next(); }
  Index below(Index bound) {
    return static_cast<Index>(bits() % static_cast<std::uint64_t>(bound));
  }
  Index between(Index low, Index high) { return low + below(high - low + 1); }
  double fraction() { return static_cast<double>(bits() >> 11U) * 0x1p-53; }
  bool chance(double probability) { return fraction() < probability; }

  template <class Range>
  auto pick(const Range& choices) {
    return *std::next(std::begin(choices), below(std::ssize(choices)));
  }
  template <class T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[below(std::ssize(choices))];
  }

  /// A position in `weights`, as likely as its weight.
  Index weighted(std::initializer_list<int> weights) {
    Index left = below(std::accumulate(weights.begin(), weights.end(), 0));
    return std::ranges::find_if(weights, [&](int weight) { return (left -= weight) < 0; }) -
           weights.begin();
  }

  template <class T>
  void shuffle(std::vector<T>& items) {
    for (Index i = std::ssize(items); i > 1; --i) std::swap(items[i - 1], items[below(i)]);
  }

 private:
  rc::Random random_;
};

}  // namespace tensorcheck
