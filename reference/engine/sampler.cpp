#include "reference/engine/sampler.hpp"

#include "reference/engine/scope.hpp"
#include "reference/ops/entry.hpp"

namespace tensorcheck {
namespace {

/// Storage that is not wide would round a longer midpoint, and give it a radius again.
Ball storable(Ball x, DType dtype) {
  if (!is_wide(dtype)) x.mid = static_cast<double>(x.mid);
  return x;
}
Balls storable(const Balls& x, DType /*unused*/) { return x; }

}  // namespace

// The standard's distributions differ from one C++ library to the next.
double Sampler::fraction() { return static_cast<double>(random_() >> 11U) * 0x1p-53; }

RandomRounding Sampler::next_step() {
  if (rounding_ != Rounding::random) return {.amount = rounding_ == Rounding::none ? 0.0 : 1.0};
  return {.scale = 1 + fraction(), .drift = (2 * fraction()) - 1};
}

std::size_t Sampler::pick(std::size_t count) {
  return rounding_ == Rounding::random ? random_() % count : 0;
}

void Sampler::disturb(const Tensor& operand, DType precision) {
  if (rounding_ != Rounding::random || !is_float(operand.dtype)) return;
  update(operand, [&, rounding = next_step()]<class B>(const B& x) {
    const B moved{rounding.rounded(precision, x.mid), x.radius};
    return storable(select(x.is_finite(), moved, x), operand.dtype);
  });
}

void settle(const Tensor& result, const RandomRounding& rounding) {
  if (!is_float(result.dtype) || all_exact(result)) return;
  update(result, [&](const auto& x) { return storable(rounding.point_in(x), result.dtype); });
}

void finish_sampled_step(const Invocation& call, const Tensor& result,
                         const RandomRounding& rounding) {
  const Step& step = *call.step;
  if (is_view(step)) return;
  if (rounding.amount == 0 || family_of(step.op) == Family::matmul) settle(result, rounding);
  if (rounding.amount == 0 || is_write(step)) return;

  // A kernel may save a row's mean or maximum rounded, and subtract it again for each use. Our
  // own definitions list such algorithms themselves.
  if (Scope::mode_of(*call.engine).within.contains(Within::formula)) return;
  if (traits_of(step.op).algebra != Algebra::difference || !is_float(result.dtype)) return;
  const Tensor& statistic = call.operand(1);
  if (step.args[1].is_scalar() || statistic.size() >= result.size()) return;
  // Half the spacing of a float is on average so many roundoffs of its size.
  const double roundoff = 0.72 * limits_of(result.dtype).unit_roundoff;
  const auto widened = [&]<class B>(const B& x, const B& subtracted) {
    return select(x.is_finite() && subtracted.is_finite(),
                  B{x.mid, x.radius + (roundoff * subtracted.magnitude())}, x);
  };
  map_into(result, widened, result, statistic);
}

}  // namespace tensorcheck
