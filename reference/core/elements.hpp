#pragma once

#include <memory>
#include <span>

#include <tensorcheck/core/ball.hpp>

namespace tensorcheck {

/// Whether a double cannot hold each value of the dtype with bits to spare.
constexpr bool is_wide(DType dtype) { return info(dtype).bytes == 8; }

/// Balls in memory: an array of midpoints, and one of radii. They are doubles, 16 bytes for a ball,
/// unless the dtype is wide. A radius of -1 stands for `any_sign`, or at an infinity for `or_nan`.
class Elements {
 public:
  Elements() = default;
  /// With no values yet.
  Elements(DType dtype, Index count);
  Elements(const Elements& other);
  Elements(Elements&&) = default;
  Elements& operator=(Elements other) noexcept;
  ~Elements() = default;

  [[nodiscard]] Index size() const { return size_; }
  /// Whether they can be taken as `Balls`.
  [[nodiscard]] bool suit_blocks() const { return narrow_ && !has_or_nan_; }
  /// False if none has ever been `or_nan`.
  [[nodiscard]] bool may_hold_or_nan() const { return has_or_nan_; }

  // NOLINTNEXTLINE(readability-const-return-type): assigning to a copy must not compile.
  [[nodiscard]] const Ball operator[](Index i) const {
    return narrow_ ? unpacked(narrow_[i], narrow_[size_ + i])
                   : unpacked(wide_[i], wide_[size_ + i]);
  }

  void set(Index i, const Ball& ball) {
    if (ball.or_nan) has_or_nan_ = true;
    const bool is_marked = (ball.any_sign && ball.is(0)) || ball.or_nan;
    if (narrow_) {
      const auto mid = static_cast<double>(ball.mid);
      narrow_[i] = mid;
      narrow_[size_ + i] = is_marked ? -1 : radius_around(mid, ball);
    } else {
      wide_[i] = ball.mid;
      wide_[size_ + i] = is_marked ? -1 : ball.radius;
    }
  }

  // Null if they are wide.
  [[nodiscard]] double* mids() const { return narrow_.get(); }
  [[nodiscard]] double* radii() const { return narrow_ ? narrow_.get() + size_ : nullptr; }

  /// Calls `read` with the midpoints and the radii, as they are stored.
  void with_arrays(const auto& read) const {
    narrow_ ? read(narrow_.get(), narrow_.get() + size_) : read(wide_.get(), wide_.get() + size_);
  }

  /// Copies `count` of another's, each `stride` and `their_stride` apart.
  void copy(Index first, Index stride, const Elements& from, Index their_first, Index their_stride,
            Index count);
  /// Makes them exact balls of these values, which the dtype must hold. Any that are left over are
  /// 0.
  void assign(std::span<const Real> values);
  void fill(Real value);

 private:
  template <class T>
  static Ball unpacked(T mid, T radius) {
    if (radius < 0) return {mid, 0, mid == 0, mid != 0};
    return {mid, radius};
  }

  /// A radius around `mid`, which is the ball's own rounded to a double, that holds the ball.
  static double radius_around(double mid, const Ball& ball) {
    const Real least = ball.radius + (std::isfinite(ball.mid) ? std::abs(ball.mid - mid) : 0);
    const auto radius = static_cast<double>(least);
    return radius < least ? std::bit_cast<double>(std::bit_cast<Index>(radius) + 1) : radius;
  }

  // Not vectors, which would zero what is about to be written.
  std::unique_ptr<double[]> narrow_;  // NOLINT(modernize-avoid-c-arrays)
  std::unique_ptr<Real[]> wide_;      // NOLINT(modernize-avoid-c-arrays)
  Index size_ = 0;
  bool has_or_nan_ = false;
};

}  // namespace tensorcheck
