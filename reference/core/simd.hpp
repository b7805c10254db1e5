// Four doubles that take each operation together, so that a formula which is written for one number
// also serves a block of four.
//
// A comparison gives Truths. `select`, `any` and `all` take them as they are. An `if` follows the
// four where they agree. Where they do not, the block has *diverged*: its result is thrown away,
// and map.hpp takes its elements one at a time.
//
// Each operation is one of IEEE 754, and none is fused, so every processor gives the same bits.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <concepts>

#include <tensorcheck/shape.hpp>

namespace tensorcheck {
namespace simd {

inline constexpr int width = 4;
using Vector [[gnu::vector_size(width * sizeof(double)), gnu::aligned(sizeof(double))]] = double;
using Bits [[gnu::vector_size(width * sizeof(double)), gnu::aligned(sizeof(double))]] = Index;

inline constinit thread_local bool diverged = false;

/// Set if the processor has it. Tests clear it, to run the code for other processors.
extern bool uses_avx2;

#ifdef __x86_64__
template <class Work>
[[gnu::target("avx2"), gnu::flatten]] auto with_avx2(const Work& work) {
  return work();
}
#endif

/// Calls `work`, compiled together with all that it calls for the best instructions at hand.
template <class Work>
auto vectorised(const Work& work) {
#ifdef __x86_64__
  if (uses_avx2) return with_avx2(work);
#endif
  return work();
}

}  // namespace simd

struct Truths {
  simd::Bits bits;  ///< Each is all ones or all zeros.

  Truths(bool truth = false) : bits(simd::Bits{} - (truth ? 1 : 0)) {}
  explicit Truths(const simd::Bits& each) : bits(each) {}

  /// A bit for each of the four.
  [[nodiscard]] unsigned summary() const {
#ifdef __SSE2__
    using Halves [[gnu::vector_size(32)]] = float;
    const auto halves = __builtin_bit_cast(Halves, bits);
    return __builtin_ia32_movmskps(__builtin_shufflevector(halves, halves, 1, 3, 5, 7));
#else
    return (bits[0] & 1) | (bits[1] & 2) | (bits[2] & 4) | (bits[3] & 8);
#endif
  }

  explicit operator bool() const {
    const unsigned votes = summary();
    if (votes == 0) return false;
    if (votes != 0b1111) simd::diverged = true;
    return true;
  }
  friend Truths operator!(const Truths& a) { return Truths(~a.bits); }
  friend Truths operator&&(const Truths& a, const Truths& b) { return Truths(a.bits & b.bits); }
  friend Truths operator&&(bool a, const Truths& b) { return a ? b : Truths(false); }
  friend Truths operator||(const Truths& a, const Truths& b) { return Truths(a.bits | b.bits); }
  friend Truths operator||(bool a, const Truths& b) { return a ? Truths(true) : b; }
};

struct Doubles {
  simd::Vector each;

  template <class T = double>
    requires std::is_arithmetic_v<T>
  Doubles(T value = 0) {
    // GCC would put a list of four together piece by piece.
    using Pair [[gnu::vector_size(2 * sizeof(double))]] = double;
    const Pair two{static_cast<double>(value), static_cast<double>(value)};
    each = __builtin_shufflevector(two, two, 0, 0, 0, 0);
  }
  explicit Doubles(const simd::Vector& values) : each(values) {}

  [[nodiscard]] Doubles masked(const simd::Bits& bits) const {
    return Doubles(__builtin_bit_cast(simd::Vector, __builtin_bit_cast(simd::Bits, each) & bits));
  }
  [[nodiscard]] Doubles with_each(auto function) const {
    Doubles result;
    for (int i = 0; i < simd::width; ++i) result.each[i] = function(each[i]);
    return result;
  }

  // clang-format off
  using D = const Doubles&;
  friend Doubles operator-(D a)      { return Doubles(-a.each); }
  friend Doubles operator+(D a, D b) { return Doubles(a.each + b.each); }
  friend Doubles operator-(D a, D b) { return Doubles(a.each - b.each); }
  friend Doubles operator*(D a, D b) { return Doubles(a.each * b.each); }
  friend Doubles operator*(double a, D b) { return Doubles(a * b.each); }
  friend Doubles operator/(D a, D b) { return Doubles(a.each / b.each); }
  friend Truths operator==(D a, D b)   { return Truths(a.each == b.each); }
  friend Truths operator!=(D a, D b)   { return Truths(a.each != b.each); }
  friend Truths operator<(D a, D b)    { return Truths(a.each < b.each); }
  friend Truths operator<=(D a, D b)   { return Truths(a.each <= b.each); }
  friend Truths operator>(D a, D b)    { return b < a; }
  friend Truths operator>=(D a, D b)   { return b <= a; }
  // clang-format on

  friend Truths identical(D a, D b) {
    const Truths same_bits(__builtin_bit_cast(simd::Bits, a.each) ==
                           __builtin_bit_cast(simd::Bits, b.each));
    return same_bits || (a != a && b != b);  // NOLINT(misc-redundant-expression)
  }
};

namespace simd {

/// The `count` numbers from `first` on, `stride` apart. The last of them fills the rest.
template <class T>
Doubles load(const T* first, Index stride, Index count) {
  if constexpr (std::same_as<T, double>) {
    if (stride == 1 && count == width) return Doubles(*reinterpret_cast<const Vector*>(first));
  }
  if (stride == 0 || count == 1) return *first;
  const auto at = [&](Index i) {
    return static_cast<double>(first[std::min(i, count - 1) * stride]);
  };
  return Doubles(Vector{at(0), at(1), at(2), at(3)});
}

inline void store(double* first, Index stride, Index count, const Doubles& values) {
  if (stride == 1 && count == width) {
    *reinterpret_cast<Vector*>(first) = values.each;
    return;
  }
  for (Index i = 0; i < count; ++i) first[i * stride] = values.each[i];
}

}  // namespace simd

/// What a formula on `Real` or on `Doubles` may use, beside the operators.
namespace num {

template <class N>
inline constexpr int digits = std::numeric_limits<N>::digits;
template <>
inline constexpr int digits<Doubles> = digits<double>;

inline bool any(bool condition) { return condition; }
inline bool any(const Truths& condition) { return condition.summary() != 0; }
inline bool all(bool condition) { return condition; }
inline bool all(const Truths& condition) { return condition.summary() == 0b1111; }

inline Real select(bool condition, Real yes, Real no) { return condition ? yes : no; }
inline Doubles select(const Truths& condition, const Doubles& yes, const Doubles& no) {
  return Doubles(condition.bits < 0 ? yes.each : no.each);
}

using std::abs, std::floor, std::trunc, std::nearbyint, std::sqrt;
inline Doubles abs(const Doubles& x) { return x.masked(simd::Bits{} + INT64_MAX); }
inline Doubles floor(const Doubles& x) {
  return x.with_each([](double each) { return std::floor(each); });
}
inline Doubles trunc(const Doubles& x) {
  return x.with_each([](double each) { return std::trunc(each); });
}
inline Doubles nearbyint(const Doubles& x) {
  return x.with_each([](double each) { return std::nearbyint(each); });
}
inline Doubles sqrt(const Doubles& x) {
  return x.with_each([](double each) { return std::sqrt(each); });
}

constexpr double power_of_two(int exponent) {
  return std::bit_cast<double>(static_cast<std::uint64_t>(1023 + exponent) << 52U);
}

/// The largest power of two that is no larger than `size`.
inline Real binade(Real size) { return size > 0 ? std::ldexp(1.0L, std::ilogb(size)) : 0; }
inline Doubles binade(const Doubles& size) {
  return size.masked(simd::Bits{} + std::bit_cast<Index>(HUGE_VAL));
}

// clang-format off
inline Real max(Real a, Real b) { return a < b ? b : a; }
inline Real min(Real a, Real b) { return b < a ? b : a; }
inline Doubles max(const Doubles& a, const Doubles& b) { return Doubles(a.each < b.each ? b.each : a.each); }
inline Doubles min(const Doubles& a, const Doubles& b) { return Doubles(b.each < a.each ? b.each : a.each); }
template <class N> auto is_nan(const N& x)       { return x != x; }  // NOLINT(misc-redundant-expression)
template <class N> auto is_infinite(const N& x)  { return abs(x) == HUGE_VAL; }
template <class N> auto is_finite(const N& x)    { return abs(x) < HUGE_VAL; }
// clang-format on

/// A number whose last bit is the spacing that a float of this precision has at `size`. Adding it
/// to anything up to that size, and taking it away again, rounds to a multiple of that spacing.
template <class N>
N grid_shift(const N& size, int precision) {
  return binade(size) * (3 * power_of_two(digits<N> - precision - 1));
}

}  // namespace num

/// The fields of DTypeInfo that formulas need, as doubles, which load faster.
struct DTypeLimits {
  double lowest, highest, unit_roundoff, smallest_normal;
};

inline const DTypeLimits& limits_of(DType dtype) {
  static constexpr auto formats = [] {
    std::array<DTypeLimits, count_of<DType>> all{};
    std::ranges::transform(dtype_table, all.begin(), [](const DTypeInfo& each) {
      return DTypeLimits{static_cast<double>(each.lowest), static_cast<double>(each.highest),
                         static_cast<double>(each.unit_roundoff),
                         static_cast<double>(each.smallest_normal)};
    });
    return all;
  }();
  return formats[static_cast<int>(dtype)];
}

/// Not for float64 or int64.
inline Truths holds(DType dtype, const Doubles& value) {
  const DTypeLimits& format = limits_of(dtype);
  const Truths in_range = value >= format.lowest && value <= format.highest;
  if (!is_float(dtype)) return in_range && value == num::trunc(value);
  const Doubles size = num::max(num::abs(value), format.smallest_normal);
  const Doubles shift = num::grid_shift(size, info(dtype).precision);
  return !num::is_finite(value) || (in_range && (value + shift) - shift == value);
}

}  // namespace tensorcheck
