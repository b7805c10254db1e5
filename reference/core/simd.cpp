// The choice of instructions, and the calls of SLEEF. Its `cinz` functions give the same bits on
// every processor. They are declared here, since sleef.h shows those for AVX only to a file that is
// compiled for AVX as a whole.

#include <tensorcheck/core/special.hpp>

namespace tensorcheck {

#ifdef __x86_64__

bool simd::uses_avx2 = (__builtin_cpu_init(), __builtin_cpu_supports("avx2"));

namespace {

using Avx [[gnu::vector_size(32)]] = double;

template <auto Function>
[[gnu::target("avx")]] void with_avx(Doubles& x, const auto&... more) {
  x.each = Function(x.each, more.each...);
}

}  // namespace

#define TENSORCHECK_DECLARE_AVX(function, ...) \
  extern "C" [[gnu::target("avx")]] Avx function(__VA_ARGS__);
#define TENSORCHECK_TRY_AVX(function, ...) \
  if (simd::uses_avx2) return with_avx<function>(__VA_ARGS__)

#else

bool simd::uses_avx2 = false;

#define TENSORCHECK_DECLARE_AVX(...)
#define TENSORCHECK_TRY_AVX(...)

#endif

#define TENSORCHECK_FROM_SLEEF(name, ulps)                        \
  extern "C" double Sleef_cinz_##name##d1_##ulps##purec(double);  \
  TENSORCHECK_DECLARE_AVX(Sleef_cinz_##name##d4_##ulps##avx, Avx) \
  void ieee::sleef::name(Doubles& x) {                            \
    TENSORCHECK_TRY_AVX(Sleef_cinz_##name##d4_##ulps##avx, x);    \
    x = x.with_each(Sleef_cinz_##name##d1_##ulps##purec);         \
  }

TENSORCHECK_FROM_SLEEF(exp, u10)
TENSORCHECK_FROM_SLEEF(expm1, u10)
TENSORCHECK_FROM_SLEEF(log, u35)
TENSORCHECK_FROM_SLEEF(log1p, u10)
TENSORCHECK_FROM_SLEEF(tanh, u35)
TENSORCHECK_FROM_SLEEF(sin, u35)
TENSORCHECK_FROM_SLEEF(cos, u35)
TENSORCHECK_FROM_SLEEF(erf, u10)
TENSORCHECK_FROM_SLEEF(tan, u35)
TENSORCHECK_FROM_SLEEF(asin, u35)
TENSORCHECK_FROM_SLEEF(acos, u35)
TENSORCHECK_FROM_SLEEF(atan, u35)
TENSORCHECK_FROM_SLEEF(sinh, u10)
TENSORCHECK_FROM_SLEEF(cosh, u10)
TENSORCHECK_FROM_SLEEF(asinh, u10)
TENSORCHECK_FROM_SLEEF(acosh, u10)
TENSORCHECK_FROM_SLEEF(atanh, u10)
TENSORCHECK_FROM_SLEEF(log2, u35)
TENSORCHECK_FROM_SLEEF(log10, u10)

extern "C" double Sleef_cinz_powd1_u10purec(double, double);
TENSORCHECK_DECLARE_AVX(Sleef_cinz_powd4_u10avx, Avx, Avx)
void ieee::sleef::pow(Doubles& base, const Doubles& exponent) {
  TENSORCHECK_TRY_AVX(Sleef_cinz_powd4_u10avx, base, exponent);
  for (int i = 0; i < simd::width; ++i)
    base.each[i] = Sleef_cinz_powd1_u10purec(base.each[i], exponent.each[i]);
}

}  // namespace tensorcheck
