// The choice of instructions, and the calls of SLEEF. Its `cinz` functions give the same bits on
// every processor.

#include <sleef.h>

#include <tensorcheck/core/special.hpp>

namespace tensorcheck {
namespace {

using Register [[gnu::vector_size(32)]] = double;

}  // namespace

#ifdef __x86_64__

bool simd::uses_avx2 = (__builtin_cpu_init(), static_cast<bool>(__builtin_cpu_supports("avx2")));

// sleef.h declares its AVX functions only to a file that is compiled for AVX as a whole.
#define TENSORCHECK_DECLARE(function, ...) \
  extern "C" [[gnu::target("avx")]] Register function(__VA_ARGS__);
#define TENSORCHECK_TRY_AVX(function, ...) \
  if (simd::uses_avx2) return with_avx<function>(__VA_ARGS__)

template <auto Function>
[[gnu::target("avx")]] void with_avx(Doubles& x, const auto&... more) {
  x.each = Function(x.each, more.each...);
}

#else

bool simd::uses_avx2 = false;

#define TENSORCHECK_DECLARE(...)
#define TENSORCHECK_TRY_AVX(...)

#endif

#define TENSORCHECK_FROM_SLEEF(name, ulps)                         \
  TENSORCHECK_DECLARE(Sleef_cinz_##name##d4_##ulps##avx, Register) \
  void ieee::sleef::name(Doubles& x) {                             \
    TENSORCHECK_TRY_AVX(Sleef_cinz_##name##d4_##ulps##avx, x);     \
    x = x.with_each(Sleef_cinz_##name##d1_##ulps##purec);          \
  }

TENSORCHECK_FROM_SLEEF(exp, u10)
TENSORCHECK_FROM_SLEEF(expm1, u10)
TENSORCHECK_FROM_SLEEF(log, u35)
TENSORCHECK_FROM_SLEEF(log1p, u10)
TENSORCHECK_FROM_SLEEF(tanh, u35)
TENSORCHECK_FROM_SLEEF(sin, u35)
TENSORCHECK_FROM_SLEEF(cos, u35)
TENSORCHECK_FROM_SLEEF(erf, u10)

TENSORCHECK_DECLARE(Sleef_cinz_powd4_u10avx, Register, Register)
void ieee::sleef::pow(Doubles& base, const Doubles& exponent) {
  TENSORCHECK_TRY_AVX(Sleef_cinz_powd4_u10avx, base, exponent);
  for (int i = 0; i < simd::width; ++i)
    base.each[i] = Sleef_cinz_powd1_u10purec(base.each[i], exponent.each[i]);
}

}  // namespace tensorcheck
