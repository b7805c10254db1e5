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
  s.spoil([&](Index at, Real) {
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
    s.spoil([](Index, Real x) { return x == 1 ? x : x * (1 + 0x6p-24L); });
}

/// A lazy step keeps its unrounded result in the reference backend. Here it is rounded like any.
void eager(Site& s) {
  if (!s.step.lazy) return;
  const Tensor& result = s.take();
  for (Ball& element : result)
    element = {is_float(result.dtype) ? round_to(result.dtype, element.mid) : element.mid};
}

constexpr auto variants = std::to_array<Plant>({
    {"sum-in-order", "", sums<in_order>},
    {"sum-backwards", "", sums<backwards>},
    {"sum-pairwise", "", sums<pairwise>},
    {"sum-in-eight-lanes", "", sums<in_eight_lanes>},
    {"sum-in-a-wider-type", "", sums<widely>},
    {"mean-of-shares", "", mean_of_shares},
    {"product-backwards", "", product_backwards},
    {"matmul-rounded", "", matrix_product<false>},
    {"matmul-fused", "", matrix_product<true>},
    {"divide-by-reciprocal", "", by_reciprocal},
    {"exp-three-ulps-off", "", exp_within_budget},
    {"no-wide-intermediates", "", eager},
});

}  // namespace

std::span<const Plant> valid_variants() { return variants; }

}  // namespace tensorcheck::planted
