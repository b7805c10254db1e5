#include "properties/gate/symptom.hpp"

#include <fmt/format.h>

namespace tensorcheck {
namespace {

/// From 1 to 2, and far apart for neighbours, so that errors that swap places change the sum.
double weight_at(Index position) {
  const double turns = static_cast<double>(position) * std::numbers::phi;
  return 1 + turns - std::floor(turns);
}

/// The inverse hyperbolic sine keeps a huge error from drowning the others. These lie past it.
double special_error(Real value) {
  if (std::isnan(value)) return 1000;
  return value > 0 ? 900 : -800;
}

void add_element(Symptom& symptom, double weight, const Ball& right, Real value, DType dtype) {
  if (!std::isfinite(value)) {
    symptom.error += weight * special_error(value);
    return;
  }
  // Only what is past the bound counts, so that an element at its edge adds nothing either way.
  const Real error = right.is_finite() ? value - right.mid : value;
  const Real radius = right.is_finite() ? right.radius : 0;
  const Real past = error - std::clamp(error, -radius, radius);
  const Real slack = radius + (is_float(dtype) ? info(dtype).unit_roundoff * std::abs(value) : 0);
  symptom.error += weight * static_cast<double>(std::asinh(past));
  symptom.rounding += weight * static_cast<double>(slack / std::hypot(1, past));
}

void add_tensor(Symptom& symptom, const Difference& wrong, const Tensor& right, const Array& seen) {
  if (wrong.kind == Mismatch::dtype) symptom.error += 1 + static_cast<int>(seen.dtype);
  for (Index axis = 0; wrong.kind == Mismatch::shape && axis < std::ssize(seen.shape); ++axis)
    symptom.error += weight_at(axis) * (1 + std::asinh(static_cast<double>(seen.shape[axis])));
  const std::vector<Ball> balls = wrong.elements.empty() ? std::vector<Ball>() : right.balls();
  for (const Index at : wrong.elements)
    add_element(symptom, weight_at(at), balls[at], seen.values[at], seen.dtype);
}

}  // namespace

Symptom symptom_of(const Failure& failure) {
  const Difference& own = failure.difference;
  Symptom symptom{own.kind};
  if (own.tensor == no_tensor) return symptom;
  add_tensor(symptom, own, failure.expected(), *failure.observed.tensors[own.tensor]);
  for (const Difference& other : differences(failure.trial, failure.observed)) {
    if (other.tensor == own.tensor) continue;
    add_tensor(symptom, other, failure.trial.expected.tensors[other.tensor],
               *failure.observed.tensors[other.tensor]);
  }
  return symptom;
}

std::string fault_name(const Failure::Signature& signature) {
  return fmt::format("{}: {}", subject(signature), name_of(signature.reported_kind()));
}

}  // namespace tensorcheck
