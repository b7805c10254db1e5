// The mathematical functions, with the special values that IEEE 754 gives them.
//
// Those of a `Real` come from libm, which is trusted only on ordinary arguments: glibc's
// powl(-inf, -2^63) is wrong. Those of `Doubles` come from SLEEF, and are within 3.5 ulps.
#pragma once

#include <tensorcheck/core/simd.hpp>

namespace tensorcheck::ieee {

/// In simd.cpp.
namespace sleef {
using InPlace = void(Doubles&);
InPlace exp, expm1, log, log1p, tanh, sin, cos, erf;
InPlace tan, asin, acos, atan, sinh, cosh, asinh, acosh, atanh, log2, log10;
void pow(Doubles& base, const Doubles& exponent);
}  // namespace sleef

struct Function {
  sleef::InPlace* of_block;
  Real (*of_one)(Real);

  Real operator()(Real x) const { return of_one(x); }
  Doubles operator()(Doubles x) const {
    of_block(x);
    return x;
  }
};

// clang-format off
inline constexpr Function exp{sleef::exp, [](Real x) {
  if (!std::isfinite(x)) return x < 0 ? 0 : x;
  return x == 0 ? 1 : std::exp(x);
}};

inline constexpr Function expm1{sleef::expm1, [](Real x) {
  if (std::isinf(x)) return x < 0 ? -1 : x;
  return x == 0 || std::isnan(x) ? x : std::expm1(x);
}};

inline constexpr Function log{sleef::log, [](Real x) {
  if (!(x > 0)) return x == 0 ? -infinity : not_a_number;
  if (x == 1) return 0.0L;
  return x == infinity ? x : std::log(x);
}};

inline constexpr Function log1p{sleef::log1p, [](Real x) {
  if (!(x > -1)) return x == -1 ? -infinity : not_a_number;
  return x == 0 || x == infinity ? x : std::log1p(x);
}};

inline constexpr Function tanh{sleef::tanh, [](Real x) {
  if (std::isinf(x)) return std::copysign(1.0L, x);
  return x == 0 || std::isnan(x) ? x : std::tanh(x);
}};

inline constexpr Function sin{sleef::sin, [](Real x) {
  if (!std::isfinite(x)) return not_a_number;
  return x == 0 ? x : std::sin(x);
}};

inline constexpr Function cos{sleef::cos, [](Real x) {
  if (!std::isfinite(x)) return not_a_number;
  return x == 0 ? 1 : std::cos(x);
}};

inline constexpr Function erf{sleef::erf, [](Real x) {
  if (std::isinf(x)) return std::copysign(1.0L, x);
  return x == 0 || std::isnan(x) ? x : std::erf(x);
}};

// The tests pin the special values of these.
inline constexpr Function tan{sleef::tan, [](Real x) { return std::tan(x); }};
inline constexpr Function asin{sleef::asin, [](Real x) { return std::asin(x); }};
inline constexpr Function acos{sleef::acos, [](Real x) { return std::acos(x); }};
inline constexpr Function atan{sleef::atan, [](Real x) { return std::atan(x); }};
inline constexpr Function sinh{sleef::sinh, [](Real x) { return std::sinh(x); }};
inline constexpr Function cosh{sleef::cosh, [](Real x) { return std::cosh(x); }};
inline constexpr Function asinh{sleef::asinh, [](Real x) { return std::asinh(x); }};
inline constexpr Function acosh{sleef::acosh, [](Real x) { return std::acosh(x); }};
inline constexpr Function atanh{sleef::atanh, [](Real x) { return std::atanh(x); }};
inline constexpr Function log2{sleef::log2, [](Real x) { return std::log2(x); }};
inline constexpr Function log10{sleef::log10, [](Real x) { return std::log10(x); }};
// clang-format on

inline constexpr auto sqrt = [](const auto& x) { return num::sqrt(x); };

inline Real fmod(Real x, Real y) {
  if (!std::isfinite(x) || std::isnan(y) || y == 0) return not_a_number;
  return x == 0 || std::isinf(y) ? x : std::fmod(x, y);
}

inline Real pow(Real x, Real y) {
  if (y == 0 || x == 1) return 1;
  if (std::isnan(x) || std::isnan(y)) return not_a_number;
  if (std::signbit(x)) {
    if (x != 0 && x != -infinity && y != std::trunc(y)) return not_a_number;
    return std::abs(fmod(y, 2)) == 1 ? -pow(-x, y) : pow(-x, y);
  }
  if (x == 0 || x == infinity || std::isinf(y)) return (x > 1) == (y > 0) ? infinity : 0;
  return std::pow(x, y);
}

inline Doubles pow(Doubles x, const Doubles& y) {
  if (num::all(y == 2)) return x * x;
  if (num::all(y == 3)) return x * x * x;
  sleef::pow(x, y);
  return x;
}

}  // namespace tensorcheck::ieee
