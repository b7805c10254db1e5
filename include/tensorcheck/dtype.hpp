#pragma once

#include <cmath>
#include <cstdint>
#include <limits>
#include <string>

#include <tensorcheck/names.hpp>

namespace tensorcheck {

/// Holds every value of every dtype exactly, and has 11 bits to spare over float64.
using Real = long double;
static_assert(std::numeric_limits<Real>::digits >= 64, "tensorcheck needs a wide long double");

inline constexpr Real infinity = std::numeric_limits<Real>::infinity();
inline constexpr Real not_a_number = std::numeric_limits<Real>::quiet_NaN();

enum class DType : std::uint8_t {
  boolean,
  uint8,
  int8,
  int16,
  int32,
  int64,
  float16,
  bfloat16,
  float32,
  float64,
};
constexpr auto names(DType /*unused*/) {
  return name_list("bool", "uint8", "int8", "int16", "int32", "int64", "float16", "bfloat16",
                   "float32", "float64");
}

using DTypeSet = EnumSet<DType>;
inline constexpr auto integer_dtypes = DTypeSet::range(DType::uint8, DType::int64);
inline constexpr auto float_dtypes = DTypeSet::range(DType::float16, DType::float64);
inline constexpr auto half_dtypes = DTypeSet::range(DType::float16, DType::bfloat16);
inline constexpr auto numeric_dtypes = integer_dtypes | float_dtypes;

/// In promotion order.
enum class Kind : std::uint8_t { boolean, integer, floating };

struct DTypeInfo {
  Kind kind;
  int bytes;
  Real lowest;
  Real highest;
  // Floats only.
  int precision = 0;  ///< Bits of the significand.
  Real unit_roundoff = 0;
  Real smallest_normal = 0;

  [[nodiscard]] constexpr Real smallest_subnormal() const {
    return 2 * unit_roundoff * smallest_normal;
  }
};

inline constexpr std::array<DTypeInfo, count_of<DType>> dtype_table{{
    {Kind::boolean, 1, 0, 1},
    {Kind::integer, 1, 0, 255},
    {Kind::integer, 1, -128, 127},
    {Kind::integer, 2, -32768, 32767},
    {Kind::integer, 4, -0x1p31L, 0x1p31L - 1},
    {Kind::integer, 8, -0x1p63L, 0x1p63L - 1},
    {Kind::floating, 2, -65504, 65504, 11, 0x1p-11L, 0x1p-14L},
    {Kind::floating, 2, -0x1.fep127L, 0x1.fep127L, 8, 0x1p-8L, 0x1p-126L},
    {Kind::floating, 4, -0x1.fffffep127L, 0x1.fffffep127L, 24, 0x1p-24L, 0x1p-126L},
    {Kind::floating, 8, -0x1.fffffffffffffp1023L, 0x1.fffffffffffffp1023L, 53, 0x1p-53L,
     0x1p-1022L},
}};

constexpr const DTypeInfo& info(DType dtype) { return dtype_table[static_cast<int>(dtype)]; }
constexpr Kind kind_of(DType dtype) { return info(dtype).kind; }
constexpr bool is_float(DType dtype) { return kind_of(dtype) == Kind::floating; }
constexpr bool is_half(DType dtype) { return half_dtypes.contains(dtype); }

/// Accepts the usual other spellings too: `Float32`, `f32`, `double`, `torch.float32`.
DType parse_dtype(std::string_view text);

Real round_to_half(const DTypeInfo& half, Real value);

/// The nearest value of a float dtype, ties to even; infinite past its range.
inline Real round_to(DType dtype, Real value) {
  if (dtype == DType::float64) return static_cast<double>(value);
  if (dtype == DType::float32) return static_cast<float>(value);
  return round_to_half(info(dtype), value);
}

/// Whether `value` is one of the dtype's values.
inline bool holds(DType dtype, Real value) {
  if (is_float(dtype)) return round_to(dtype, value) == value || std::isnan(value);
  return value >= info(dtype).lowest && value <= info(dtype).highest && value == std::rint(value);
}

/// The shortest text that reads back as `value` in this dtype: `3`, `0.1`, `-0.0`, `nan`.
std::string format_value(DType dtype, Real value);

}  // namespace tensorcheck
