#include <fmt/format.h>

#include <cctype>
#include <charconv>
#include <cmath>
#include <map>

#include <tensorcheck/dtype.hpp>

namespace tensorcheck {
namespace {

double read_double(const std::string& text) {
  double value = 0;
  std::from_chars(text.data(), text.data() + text.size(), value);
  return value;
}

}  // namespace

DType parse_dtype(std::string_view text) {
  static const std::map<std::string_view, std::string_view> aliases{
      {"boolean", "bool"}, {"u8", "uint8"},      {"i8", "int8"},       {"i16", "int16"},
      {"i32", "int32"},    {"i64", "int64"},     {"f16", "float16"},   {"fp16", "float16"},
      {"half", "float16"}, {"bf16", "bfloat16"}, {"f32", "float32"},   {"fp32", "float32"},
      {"f64", "float64"},  {"fp64", "float64"},  {"double", "float64"}};
  std::string name(text.substr(text.rfind('.') + 1));
  for (char& letter : name)
    letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  const auto alias = aliases.find(name);
  return parse_name<DType>("dtype",
                           alias == aliases.end() ? std::string_view(name) : alias->second);
}

Real round_to_half(const DTypeInfo& half, Real value) {
  if (!std::isfinite(value) || value == 0) return value;
  const Real magnitude = std::abs(value);
  if (magnitude > 2 * half.highest) return std::copysign(infinity, value);
  // Adding a power of two whose last bit equals the half type's spacing makes the hardware round.
  const auto bits =
      std::bit_cast<std::uint64_t>(static_cast<double>(std::max(magnitude, half.smallest_normal)));
  const Real binade = std::bit_cast<double>(bits & 0x7ff0'0000'0000'0000U);
  const Real shift = 4 * binade * half.unit_roundoff / (2 * std::numeric_limits<Real>::epsilon());
  const Real rounded = (magnitude + shift) - shift;
  return std::copysign(rounded > half.highest ? infinity : rounded, value);
}

std::string format_value(DType dtype, Real value) {
  if (std::isnan(value)) return "nan";
  if (std::isinf(value)) return value > 0 ? "inf" : "-inf";
  if (!is_float(dtype) && holds(DType::int64, value)) {
    return std::to_string(static_cast<std::int64_t>(value));
  }
  if (value == 0 && std::signbit(value)) return "-0.0";
  const auto wide = static_cast<double>(value);
  if (is_float(dtype) && dtype != DType::float64 &&
      (std::abs(wide) >= 1e7 || wide != std::rint(wide))) {
    for (int digits = 1; digits <= 9; ++digits) {
      const double shorter = read_double(fmt::format("{:.{}g}", wide, digits));
      if (round_to(dtype, shorter) == value) return fmt::format("{}", shorter);
    }
  }
  return fmt::format("{}", wide);
}

}  // namespace tensorcheck
