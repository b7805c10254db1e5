#include "training/watch/buffer/samples.hpp"

#include <algorithm>
#include <cmath>

namespace tensorcheck::training::watch {

Sum Sum::of(const Samples& samples) {
  Sum sum{samples, samples};
  for (double& each : sum.magnitude) each = std::abs(each);
  return sum;
}

void Sum::add(const Sum& other) {
  std::ranges::transform(value, other.value, value.begin(), std::plus());
  std::ranges::transform(magnitude, other.magnitude, magnitude.begin(), std::plus());
  roundings += other.roundings;
}

void Sum::scale(double factor) {
  for (double& each : value) each *= factor;
  for (double& each : magnitude) each *= std::abs(factor);
  roundings += factor == 1 ? 0 : 2;
}

DType narrower(DType one, DType other) {
  return info(one).unit_roundoff >= info(other).unit_roundoff ? one : other;
}

bool are_zero(std::span<const double> samples) {
  return std::ranges::all_of(samples, [](double each) { return each == 0; });
}

void Sampling::clear(Sum& sum, Index parameter) const {
  for (Samples* samples : {&sum.value, &sum.magnitude})
    std::ranges::fill(std::span(*samples).subspan(parameter * each_, each_), 0);
}

// It is relative to the parameter's largest element, since a small one may be a sum that cancels.
double Sampling::tolerance(const Sum& sum, Index parameter, double factor) const {
  const DTypeInfo& format = info(dtypes_[parameter]);
  const auto sizes = of(sum.magnitude, parameter);
  const double largest = sizes.empty() ? 0 : std::abs(factor) * std::ranges::max(sizes);
  return static_cast<double>((sum.roundings + 1) *
                             ((format.unit_roundoff * largest) + format.smallest_subnormal()));
}

bool Sampling::is_multiple(const Samples& seen, const Sum& sum, double factor) const {
  for (Index parameter = 0; parameter < parameters(); ++parameter) {
    if (!is_multiple_in(parameter, seen, sum, factor)) return false;
  }
  return true;
}

bool Sampling::is_multiple_in(Index parameter, const Samples& seen, const Sum& sum,
                              double factor) const {
  const double most = tolerance(sum, parameter, factor);
  const auto is_near = [&](double x, double y) { return std::abs(x - (factor * y)) <= most; };
  return std::ranges::equal(of(seen, parameter), of(sum.value, parameter), is_near);
}

// The fit is by least squares, with each parameter weighted by the inverse of its tolerance.
std::optional<Factor> Sampling::factor_of(const Samples& seen, const Sum& sum,
                                          std::initializer_list<double> usual) const {
  for (const double factor : usual) {
    if (is_multiple(seen, sum, factor)) return Factor{factor};
  }
  Real products = 0, squares = 0, sizes = 0;
  for (Index parameter = 0; parameter < parameters(); ++parameter) {
    const Real unit = tolerance(sum, parameter, 1);
    for (std::size_t i = parameter * each_; i < (parameter + 1) * each_; ++i) {
      products += seen[i] / unit * (sum.value[i] / unit);
      squares += sum.value[i] / unit * (sum.value[i] / unit);
      sizes += std::abs(sum.value[i] / unit);
    }
  }
  const Factor fitted{static_cast<double>(products / squares),
                      static_cast<double>(sizes / squares)};
  Sum loosely = sum;  // The fitted factor has an error too.
  loosely.roundings = (3 * sum.roundings) + 2;
  if (squares == 0 || !is_multiple(seen, loosely, fitted.value)) return std::nullopt;
  return fitted;
}

}  // namespace tensorcheck::training::watch
