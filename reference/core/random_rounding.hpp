// The arithmetic of a *sample*: one evaluation that rounds as some library might, in place of
// bounding what every library may do. The spread of many samples is the typical error.
//
// A step rounds to the grid of its dtype, scaled by a random factor. So its errors are as large as
// real ones, and equal values err alike, as they do in a real kernel.
#pragma once

#include <utility>

#include <tensorcheck/core/ball.hpp>

namespace tensorcheck {

/// How one step of a sample rounds.
struct RandomRounding {
  double scale = 1;   ///< Of the grid, from 1 to 2. With 1 it rounds to nearest.
  double drift = 0;   ///< From -1 to 1: the part of an approximation's error that all values share.
  double amount = 1;  ///< With 0 it does not round at all.

  /// Where subnormals may be flushed, half of the steps do so.
  [[nodiscard]] bool flushes() const { return drift > 0; }

  /// What rounding `x` to the dtype's own grid adds to it.
  template <class N>
  [[nodiscard]] N residual(DType dtype, const N& x) const {
    const N size = num::max(num::abs(x), N(limits_of(dtype).smallest_normal));
    const N shift = num::grid_shift(size, info(dtype).precision);
    return amount * (((x + shift) - shift) - x);
  }

  /// `x`, computed to within `units` roundoffs of float32 or float64, and rounded to the dtype.
  template <class N>
  [[nodiscard]] N rounded(DType dtype, const N& x, double units = 1) const {
    const double approximation =
        (units - 1) * limits_of(is_half(dtype) ? DType::float32 : dtype).unit_roundoff;
    const double gain = (1 + (approximation / limits_of(dtype).unit_roundoff)) / scale;
    return x + (gain * residual(dtype, scale * x)) + ((drift * approximation) * x);
  }

  /// One value of the ball, where a formula knows only a range.
  template <class B>
  [[nodiscard]] B point_in(const B& x) const {
    using N = B::Number;
    // The low bits of a value stand in for a random number that equal values share.
    const N significand = x.mid / num::max(num::binade(num::abs(x.mid)), N(1e-300));
    const N bits = (0x1p22 * scale) * (significand + 3);
    const N place = amount * ((2 * (bits - num::floor(bits))) - 1);
    return select(x.is_exact() || !x.is_finite(), x, B{x.mid + (place * x.radius)});
  }
};

/// A sum in a sample. It adds `block` terms in order, then so many of those sums, and so on. That
/// is the least accurate order in common use that does not stall.
template <class N>
class SampledSum {
 public:
  SampledSum(const RandomRounding& rounding, DType dtype, Index block)
      : rounding_(rounding), dtype_(dtype), block_(block) {}

  void add(const N& term) {
    N carried = rounding_.scale * term;
    for (std::size_t level = 0;; ++level) {
      sums_[level] = plus(sums_[level], carried);
      levels_ = std::max(levels_, level + 1);
      if (++counts_[level] < block_) return;
      carried = std::exchange(sums_[level], N(0));
      counts_[level] = 0;
    }
  }

  [[nodiscard]] N total() const {
    N sum = sums_[0];
    for (std::size_t level = 1; level < levels_; ++level) sum = plus(sum, sums_[level]);
    return sum / rounding_.scale;
  }

 private:
  /// Enough for the longest axis, in blocks of 32.
  static constexpr std::size_t most_levels = 6;

  [[nodiscard]] N plus(const N& a, const N& b) const {
    return (a + b) + rounding_.residual(dtype_, a + b);
  }

  RandomRounding rounding_;
  DType dtype_;
  Index block_;
  std::array<N, most_levels> sums_{};
  std::array<Index, most_levels> counts_{};
  std::size_t levels_ = 1;
};

}  // namespace tensorcheck
