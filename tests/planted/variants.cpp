// Other right ways to compute, in plain rounded arithmetic. Each must pass.

#include <numeric>

#include <tensorcheck/core/broadcast.hpp>

#include "tests/planted/planted.hpp"

namespace tensorcheck::planted {
namespace {

using Lane = std::span<const Real>;

bool is_on_floats(const Site& s, Op op) {
  return s.is(op) && is_float(s.operand().dtype) && s.is(op, s.operand().dtype);
}

Real in_order(DType dtype, Lane lane) {
  return std::accumulate(lane.begin(), lane.end(), 0.0L,
                         [&](Real a, Real b) { return round_to(dtype, a + b); });
}

Real backwards(DType dtype, Lane lane) {
  return in_order(dtype, std::vector(lane.rbegin(), lane.rend()));
}

Real pairwise(DType dtype, Lane lane) {
  if (lane.size() == 1) return lane[0];
  return round_to(dtype, pairwise(dtype, lane.first(lane.size() / 2)) +
                             pairwise(dtype, lane.subspan(lane.size() / 2)));
}

Real in_eight_lanes(DType dtype, Lane lane) {
  std::array<Real, 8> partial{};
  for (std::size_t i = 0; i < lane.size(); ++i)
    partial[i % 8] = round_to(dtype, partial[i % 8] + lane[i]);
  return pairwise(dtype, partial);
}

Real widely(DType dtype, Lane lane) {
  return in_order(is_half(dtype) ? DType::float32 : DType::float64, lane);
}

template <Real (*Sum)(DType, Lane)>
void sums(Site& s) {
  const DType dtype = s.step.args[0].is_scalar() ? DType::int64 : s.operand().dtype;
  if (is_on_floats(s, Op::sum)) s.fold([&](std::vector<Real> lane) { return Sum(dtype, lane); });
  if (is_on_floats(s, Op::mean))
    s.fold(
        [&](std::vector<Real> lane) { return Sum(dtype, lane) / static_cast<Real>(lane.size()); });
}

void mean_of_shares(Site& s) {
  if (!is_on_floats(s, Op::mean)) return;
  s.fold([dtype = s.operand().dtype](std::vector<Real> lane) {
    const Real share = round_to(dtype, 1 / static_cast<Real>(lane.size()));
    for (Real& element : lane) element = round_to(dtype, element * share);
    return in_order(dtype, lane);
  });
}

void product_backwards(Site& s) {
  if (!is_on_floats(s, Op::prod)) return;
  s.fold([dtype = s.operand().dtype](std::vector<Real> lane) {
    return std::accumulate(lane.rbegin(), lane.rend(), 1.0L,
                           [&](Real a, Real b) { return round_to(dtype, a * b); });
  });
}

/// Of two matrices, with each product rounded or fused with its addition.
template <bool Fused>
void matrix_product(Site& s) {
  if (!is_on_floats(s, Op::matmul) || s.operand(0).rank() != 2 || s.operand(1).rank() != 2) return;
  const DType dtype = s.operand().dtype;
  const std::vector<Real> a = s.values(0), b = s.values(1);
  const Index inner = s.operand(1).shape[0], columns = s.operand(1).shape[1];
  s.corrupt([&](Index at, Real) {
    Real total = 0;
    for (Index k = 0; k < inner; ++k) {
      const Real x = a[(at / columns * inner) + k], y = b[(k * columns) + (at % columns)];
      total = round_to(dtype, Fused ? std::fma(x, y, total) : total + round_to(dtype, x * y));
    }
    return total;
  });
}

void by_reciprocal(Site& s) {
  if (is_on_floats(s, Op::divide))
    s.map([dtype = s.operand().dtype](Real a, Real b) { return a * round_to(dtype, 1 / b); });
}

void exp_within_budget(Site& s) {
  if (s.is(Op::exp, DType::float32))
    s.corrupt([](Index, Real x) { return x == 1 ? x : x * (1 + 0x6p-24L); });
}

/// Each operation of a softmax, rounded to one dtype.
struct Rounded {
  DType dtype;

  Real operator()(Real x) const { return round_to(dtype, x); }
  [[nodiscard]] Real exp_of_difference(Real a, Real b) const {
    return (*this)(std::exp((*this)(a - b)));
  }
};

Real top_of(Lane lane) {
  return std::ranges::any_of(lane, [](Real x) { return std::isnan(x); }) ? not_a_number
                                                                         : std::ranges::max(lane);
}

Real sum_of_exponentials(Rounded in, Lane lane, Real top) {
  return std::accumulate(lane.begin(), lane.end(), 0.0L, [&](Real total, Real x) {
    return in(total + in.exp_of_difference(x, top));
  });
}

std::vector<Real> times_reciprocal(Rounded in, std::vector<Real> lane) {
  const Real top = top_of(lane);
  const Real scale = in(1 / sum_of_exponentials(in, lane, top));
  for (Real& x : lane) x = in.exp_of_difference(x, top) * scale;
  return lane;
}

std::vector<Real> by_logsumexp(Rounded in, std::vector<Real> lane) {
  const Real top = top_of(lane);
  const Real whole =
      std::isinf(top) ? top : in(top + in(std::log(sum_of_exponentials(in, lane, top))));
  for (Real& x : lane) x = in.exp_of_difference(x, whole);
  return lane;
}

/// In the order that rescales most often, each time by an exponential that is three ulps too large.
std::vector<Real> online(Rounded in, std::vector<Real> lane) {
  if (std::isnan(top_of(lane))) return times_reciprocal(in, lane);
  if (is_half(in.dtype)) in.dtype = DType::float32;
  std::vector<Real> ascending = lane;
  std::ranges::sort(ascending);
  Real top = info(in.dtype).lowest;
  Real total = 0;
  for (const Real x : ascending) {
    const Real scale =
        x > top ? in.exp_of_difference(top, x) * (1 + (6 * info(in.dtype).unit_roundoff)) : 1;
    top = std::max(top, x);
    total = in(in(total * scale) + in.exp_of_difference(x, top));
  }
  for (Real& x : lane) x = in.exp_of_difference(x, top) / total;
  return lane;
}

template <std::vector<Real> (*Softmax)(Rounded, std::vector<Real>)>
void softmax(Site& s) {
  if (name_of(s.step.op) == "softmax")
    s.along(std::bind_front(Softmax, Rounded{s.operand().dtype}));
}

/// A lazy step keeps its unrounded result in the reference backend. Here it is rounded like any.
void eager(Site& s) {
  if (!s.step.lazy) return;
  const Tensor& result = s.take();
  update(result, [&](const Ball& each) {
    return Ball{is_float(result.dtype) ? round_to(result.dtype, each.mid) : each.mid};
  });
}

/// One total of a half type stalls, so it is right only in a library that promises it.
void one_running_total(Conventions& conventions) { conventions.long_sums = LongSums::running; }

constexpr auto variants = std::to_array<Plant>({
    {"sum-in-order", "", sums<in_order>, one_running_total},
    {"sum-backwards", "", sums<backwards>, one_running_total},
    {"sum-pairwise", "", sums<pairwise>},
    {"sum-in-eight-lanes", "", sums<in_eight_lanes>, one_running_total},
    {"sum-in-a-wider-type", "", sums<widely>},
    {"mean-of-shares", "", mean_of_shares, one_running_total},
    {"product-backwards", "", product_backwards},
    {"matmul-rounded", "", matrix_product<false>, one_running_total},
    {"matmul-fused", "", matrix_product<true>, one_running_total},
    {"divide-by-reciprocal", "", by_reciprocal},
    {"exp-three-ulps-off", "", exp_within_budget},
    {"softmax-times-reciprocal", "", softmax<times_reciprocal>, one_running_total},
    {"softmax-by-logsumexp", "", softmax<by_logsumexp>, one_running_total},
    {"softmax-online", "", softmax<online>},
    {"no-wide-intermediates", "", eager},
});

}  // namespace

std::span<const Plant> valid_variants() {
  static const std::vector<Plant> all = [] {
    std::vector<Plant> joined(variants.begin(), variants.end());
    for (const auto group : {variants_of_functions(), variants_of_transforms(),
                             variants_of_array_api(), variants_of_windows()})
      joined.insert(joined.end(), group.begin(), group.end());
    return joined;
  }();
  return all;
}

}  // namespace tensorcheck::planted
