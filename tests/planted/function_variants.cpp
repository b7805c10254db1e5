// Right ways to compute functions and layers, with each operation rounded as a library's would be.

#include <numeric>

#include "tests/planted/planted.hpp"

namespace tensorcheck::planted {
namespace {

using Terms = std::vector<Real>;

/// Libraries take these ops of a half type in float32.
auto rounding_of(const Site& s) {
  return std::bind_front(round_to, is_half(s.operand().dtype) ? DType::float32 : s.operand().dtype);
}

bool is_float_step(const Site& s, Op op) { return s.is(op) && is_float(s.operand().dtype); }

struct Moments {
  Real count = 0;
  Real mean = 0;
  Real squares = 0;  ///< Of the deviations, added up.
};

Moments by_welford(auto in, std::span<const Real> lane) {
  Moments m;
  for (const Real x : lane) {
    const Real before = in(x - m.mean);
    m.mean = in(m.mean + in(before / ++m.count));
    m.squares = in(m.squares + in(before * in(x - m.mean)));
  }
  return m;
}

/// Welford's method on blocks of four, which are merged by Chan's formula.
Moments by_blocks(auto in, std::span<const Real> lane) {
  if (lane.size() <= 4) return by_welford(in, lane);
  const Moments a = by_blocks(in, lane.first(lane.size() / 2)),
                b = by_blocks(in, lane.subspan(lane.size() / 2));
  const Real apart = in(b.mean - a.mean), share = in(b.count / (a.count + b.count));
  return {a.count + b.count, in(a.mean + in(apart * share)),
          in(in(a.squares + b.squares) + in(in(in(apart * apart) * a.count) * share))};
}

Moments in_two_passes(auto in, std::span<const Real> lane) {
  Moments m{.count = static_cast<Real>(lane.size())};
  for (const Real x : lane) m.mean = in(m.mean + x);
  m.mean = in(m.mean / m.count);
  for (const Real x : lane) m.squares = in(m.squares + in(in(x - m.mean) * in(x - m.mean)));
  return m;
}

enum class Method : std::uint8_t { welford, blocks, two_passes };

Moments moments_by(Method method, auto in, std::span<const Real> lane) {
  if (method == Method::two_passes) return in_two_passes(in, lane);
  return method == Method::welford ? by_welford(in, lane) : by_blocks(in, lane);
}

template <Method How>
void spreads(Site& s) {
  if (!s.is(Op::var) && !s.is(Op::std)) return;
  const auto in = rounding_of(s);
  s.fold([&](const Terms& lane) {
    const Moments m = moments_by(How, in, lane);
    const Real variance = in(m.squares / std::max<Real>(m.count - s.step.correction, 0));
    return s.is(Op::var) ? variance : std::sqrt(variance);
  });
}

/// As fused kernels do it: the scale and the shift first, and then one product and one sum.
void norm_by_welford(Site& s) {
  if (!s.is(Op::layer_norm) || s.operand().size() == 0) return;
  const auto in = rounding_of(s);
  const Terms x = s.values(0), weight = s.values(1), bias = s.values(2);
  Moments m;
  s.corrupt([&](Index i, Real) {
    const std::size_t place = i % weight.size();
    if (place == 0) m = by_welford(in, std::span(x).subspan(i, weight.size()));
    const Real scale = in(1 / in(std::sqrt(in(in(m.squares / m.count) + s.step.epsilon))));
    return in(in(in(in(x[i] * scale) - in(m.mean * scale)) * weight[place]) + bias[place]);
  });
}

/// Hillis and Steele's: each round combines every element with one twice as far back.
template <class Combine>
void scan_in_rounds(Site& s, Combine combine) {
  const auto in = rounding_of(s);
  s.along([&](Terms lane) {
    for (std::size_t back = 1; back < lane.size(); back *= 2) {
      for (std::size_t i = lane.size(); i-- > back;) lane[i] = in(combine(lane[i - back], lane[i]));
    }
    return lane;
  });
}

void scans_as_trees(Site& s) {
  if (is_float_step(s, Op::cumulative_sum)) scan_in_rounds(s, std::plus());
  if (is_float_step(s, Op::cumulative_prod)) scan_in_rounds(s, std::multiplies());
}

void scan_in_blocks(Site& s) {
  if (!is_float_step(s, Op::cumulative_sum)) return;
  const auto in = rounding_of(s);
  s.along([&](Terms lane) {
    Real carried = 0, in_block = 0;
    for (std::size_t i = 0; i < lane.size(); ++i) {
      if (i % 8 == 0) carried = in(carried + std::exchange(in_block, 0));
      in_block = in(in_block + lane[i]);
      lane[i] = in(carried + in_block);
    }
    return lane;
  });
}

void logsumexp_online(Site& s) {
  if (!s.is(Op::logsumexp)) return;
  const auto in = rounding_of(s);
  s.fold([&](const Terms& lane) {
    Real top = -infinity, total = 0;
    for (const Real x : lane) {
      if (std::isnan(x)) return x;
      const Real next = std::max(top, x);
      if (std::isfinite(next))
        total = in(in(total * in(std::exp(in(top - next)))) + in(std::exp(in(x - next))));
      top = next;
    }
    return std::isfinite(top) ? in(top + in(std::log(total))) : top;
  });
}

/// Abramowitz and Stegun, 7.1.26.
void erf_by_polynomial(Site& s) {
  if (!s.is(Op::erf) || s.operand().dtype == DType::float64) return;
  const auto in = rounding_of(s);
  s.map([&](Real x, Real) {
    const Real t = in(1 / in(1 + in(0.3275911L * std::abs(x))));
    Real series = 0;
    for (const Real factor :
         {1.061405429L, -1.453152027L, 1.421413741L, -0.284496736L, 0.254829592L})
      series = in(in(series + factor) * t);
    return std::copysign(in(1 - in(series * in(std::exp(-in(x * x))))), x);
  });
}

constexpr auto function_variants = std::to_array<Plant>({
    {"var-by-welford", "", spreads<Method::welford>},
    {"var-in-merged-blocks", "", spreads<Method::blocks>},
    {"var-in-two-passes", "", spreads<Method::two_passes>},
    {"norm-by-welford", "", norm_by_welford},
    {"scans-as-trees", "", scans_as_trees},
    {"scan-in-blocks", "", scan_in_blocks},
    {"logsumexp-online", "", logsumexp_online},
    {"erf-by-polynomial", "", erf_by_polynomial},
});

}  // namespace

std::span<const Plant> variants_of_functions() { return function_variants; }

}  // namespace tensorcheck::planted
