// What an entry gives as the value of an element. A generic lambda is compiled twice, for one
// `Ball` and for a block of `Balls`. Anything else is taken one element at a time.
#pragma once

#include <functional>

#include <tensorcheck/core/map.hpp>

namespace tensorcheck {

/// From the arithmetic, and a ball of each of one to three operands.
struct ElementFormula {
  using Operands = std::span<const Tensor* const>;

  ElementFormula() = default;
  template <class Formula>
  ElementFormula(Formula /*unused*/) : map(map_with<Formula>) {}

  void (*map)(const Arithmetic&, const Tensor& result, Operands) = nullptr;

 private:
  template <class Formula>
  static void map_with(const Arithmetic& in, const Tensor& result, Operands x) {
    const auto formula = [in](const auto&... balls) -> decltype(Formula()(in, balls...)) {
      return Formula()(in, balls...);
    };
    if constexpr (std::invocable<decltype(formula), Ball>) {
      map_into(result, formula, *x[0]);
    } else if constexpr (std::invocable<decltype(formula), Ball, Ball>) {
      map_into(result, formula, *x[0], *x[1]);
    } else {
      map_into(result, formula, *x[0], *x[1], *x[2]);
    }
  }
};

/// From the arithmetic, and the balls of one lane as a range.
struct LaneFormula {
  /// Where the lanes start, the distance between the elements of each, and how many those are.
  struct Lanes {
    ElementRow starts;
    Index spacing;
    Index length;
  };

  template <class Formula>
    requires std::is_class_v<Formula>
  LaneFormula(Formula /*unused*/)
      : fold([](const Arithmetic& in, const ElementRow& out, Index count, const Lanes& lanes) {
          const bool in_blocks =
              out.elements->suit_blocks() && lanes.starts.elements->suit_blocks();
          fill_row(out, count, in_blocks, [in, lanes](const auto& at) {
            return Formula()(in, at.across(lanes.starts, lanes.spacing, lanes.length));
          });
        }) {}

  LaneFormula(Ball (*formula)(const Arithmetic&, std::span<const Ball>));

  /// Sets `count` elements of `out`, one for each lane.
  std::function<void(const Arithmetic&, const ElementRow& out, Index count, const Lanes&)> fold;
};

}  // namespace tensorcheck
