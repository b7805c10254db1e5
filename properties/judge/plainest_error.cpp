#include "properties/judge/plainest_error.hpp"

namespace tensorcheck {
namespace {

Real largest_input(const Case& content) {
  Real largest = 0;
  const auto* program = std::get_if<Program>(&content);
  if (program == nullptr) return largest;
  for (const Input& input : program->inputs) {
    for (const Real value : input.data.values)
      largest = std::isfinite(value) ? std::max(largest, std::abs(value)) : largest;
  }
  return largest;
}

}  // namespace

Real ElementError::ulps(DType dtype) const {
  if (!std::isfinite(observed - expected.mid)) return infinity;
  const DTypeInfo& format = info(dtype);
  const Real binade = num::binade(std::max(std::abs(expected.mid), format.smallest_normal));
  return std::abs(observed - expected.mid) / (2 * format.unit_roundoff * binade);
}

ElementError plainest_error(const Trial& trial, const Observation& observed,
                            const Difference& difference) {
  const Tensor& right =
      difference.sharper ? *difference.sharper : trial.expected.tensors[difference.tensor];
  const std::vector<Ball> balls = right.balls();
  // Nothing is rounded in an integer, so any error in one is plain.
  const Real scale = is_float(right.dtype) ? largest_input(trial.content) : 0;
  ElementError plainest;
  for (const Index at : difference.elements) {
    const Real value = observed.tensors[difference.tensor]->values[at];
    const Real error = std::abs(value - balls[at].mid);
    const bool may_be_rounding = is_float(right.dtype) && std::isfinite(error) && error > 0;
    const Real plainness =
        may_be_rounding ? std::min<Real>(1, error / std::max(scale, std::abs(balls[at].mid))) : 1;
    if (plainest.position < 0 || plainness > plainest.plainness)
      plainest = {at, balls[at], value, plainness};
  }
  return plainest;
}

}  // namespace tensorcheck
