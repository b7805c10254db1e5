// A model of what a training loop may do, as one choice on each of several axes. The first choice
// of each axis is that of the full batch. Micro-batch i has the summed gradient S_i over n_i items,
// and the mean m_i. A window should hold K micro-batches, and holds k, with N items. mistakes.cpp
// puts each wrong choice in words.
#pragma once

#include <cstdint>
#include <tuple>
#include <variant>

#include <tensorcheck/training.hpp>

namespace tensorcheck::training {

enum class Weighing : std::uint8_t {
  by_items,                // sum S_i / N
  mean_of_means,           // sum m_i / k
  mean_of_nonempty_means,  // The same, where k leaves out those that are fully masked.
  sum_of_means,            // sum m_i
  sum,                     // sum S_i
  sum_over_window,         // sum S_i / K
  sum_over_length,         // sum S_i / k
  again_by_window,         // sum S_i / N / K
  again_by_length,         // sum S_i / N / k
  like_the_first,          // sum S_i / (k n_first)
  like_the_last,           // sum S_i / (k n_last)
  over_the_last,           // sum S_i / n_last
  first_mean,              // m_first
  last_mean,               // m_last
  last_mean_over_length,   // m_last / k
  last_share,              // S_last / N
};
enum class Objective : std::uint8_t { half_squares, squares };
enum class Padding : std::uint8_t { none, to_longest_in_window, to_longest_of_all };
enum class Masking : std::uint8_t {
  by_items,
  divides_by_rows,
  weighs_by_rows,
  ignored,
  only_counts
};
enum class NoItems : std::uint8_t { adds_nothing, divides_by_zero };

enum class Boundary : std::uint8_t {
  on_time,
  after_the_first,
  first_is_longer,
  first_is_shorter,
  all_longer,
  all_shorter,
  ends_early,
  ends_late,
  each_mean,
  each_share,
};
enum class ShortWindow : std::uint8_t { own_length, full_length };
enum class LeftOver : std::uint8_t {
  stepped,
  dropped,
  carried,
  carried_and_flushed,
  leaks_gradient,
  leaks_sum,
  leaks_sum_and_count,
};
/// What stays in the accumulator after a step. A `used` one has been unscaled and clipped in place.
enum class Residue : std::uint8_t { none, gradient, sum, sum_and_count, used_gradient, used_sum };

enum class Clipping : std::uint8_t {
  once,
  each_share,
  each_mean,
  each_sum,
  running_gradient,
  running_sum,
  before_dividing,
  by_value,
  never,
};
enum class ClipOrder : std::uint8_t { after_unscaling, before_unscaling };
enum class Unscaling : std::uint8_t { once, never, twice };
enum class Overflow : std::uint8_t { skipped, stepped, advances_schedule };

enum class Schedule : std::uint8_t { per_step, after_each, before_each, all_after_step, early };
enum class Decay : std::uint8_t {
  per_step,
  added_for_each,
  after_each,
  before_each,
  decoupled,
  coupled
};
enum class Momentum : std::uint8_t { per_step, takes_each_share, takes_each_mean, fades_for_each };
enum class AdamCounter : std::uint8_t { per_step, per_micro_batch };

enum class RankWeighing : std::uint8_t { by_items, mean_of_all, mean_of_busy, sum };
enum class RankDivision : std::uint8_t { once, again };

template <template <class...> class Holder>
using OverAxes = Holder<Weighing, Objective, Padding, Masking, NoItems, Boundary, ShortWindow,
                        LeftOver, Residue, Clipping, ClipOrder, Unscaling, Overflow, Schedule,
                        Decay, Momentum, AdamCounter, RankWeighing, RankDivision>;

/// A choice on one axis.
using Choice = OverAxes<std::variant>;

/// A choice on every axis.
class Behaviour {
 public:
  template <class Axis>
  [[nodiscard]] Axis on() const {
    return std::get<Axis>(choices_);
  }
  template <class Axis>
  [[nodiscard]] bool has(Axis choice) const {
    return on<Axis>() == choice;
  }
  [[nodiscard]] bool has(const Choice& choice) const {
    return std::visit([this](auto each) { return has(each); }, choice);
  }
  [[nodiscard]] Behaviour with(const Choice& choice) const {
    Behaviour changed = *this;
    std::visit([&](auto each) { std::get<decltype(each)>(changed.choices_) = each; }, choice);
    return changed;
  }

  /// The optimizers for which `Decay::per_step` acts on the weights directly, as in AdamW.
  EnumSet<Algorithm> decoupling;

 private:
  OverAxes<std::tuple> choices_;
};

}  // namespace tensorcheck::training
