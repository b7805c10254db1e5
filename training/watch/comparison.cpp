#include "training/watch/comparison.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "training/watch/buffer/samples.hpp"

namespace tensorcheck::training::watch {
namespace {

/// The relative difference that is allowed in any dtype, for long sums in another order. Right
/// programs show less than 1e-5.
constexpr double reordering = 0x1p-12;
constexpr double roundings_of_a_gradient = 4;
/// The run with disturbed weights is only one sample of the roundoff, so its effect is multiplied
/// by this.
constexpr double margin_on_a_sample = 3;

double roundoff_of(DType dtype) { return static_cast<double>(info(dtype).unit_roundoff); }

double norm_of(const Samples& x) {
  return std::sqrt(std::inner_product(x.begin(), x.end(), x.begin(), 0.0));
}

double distance_of(Samples x, const Samples& y) {
  if (x.size() != y.size()) return INFINITY;
  std::ranges::transform(x, y, x.begin(), std::minus());
  return norm_of(x);
}

/// A parameter in the watched run, and the same one in the reference run.
using Pair = std::pair<const ParameterSketch*, const ParameterSketch*>;

/// Pairs the parameters by name, or by position if the names differ. Empty if they cannot be
/// paired.
std::vector<Pair> pairs_of(const std::vector<ParameterSketch>& run,
                           const std::vector<ParameterSketch>& reference) {
  std::map<std::string_view, const ParameterSketch*> by_name;
  for (const ParameterSketch& each : reference) by_name.emplace(each.name, &each);
  const bool has_names = std::ranges::all_of(
      run, [&](const ParameterSketch& each) { return by_name.contains(each.name); });
  std::vector<Pair> pairs;
  for (std::size_t i = 0; i < run.size() && run.size() == reference.size(); ++i) {
    pairs.emplace_back(&run[i], has_names ? by_name[run[i].name] : &reference[i]);
    if (pairs.back().first->elements != pairs.back().second->elements) return {};
  }
  return pairs;
}

bool has_other_weights(const Pair& pair) {
  const auto [own, other] = pair;
  const double roundoff = roundoff_of(narrower(narrower(own->dtype, other->dtype), DType::float32));
  return distance_of(own->weights, other->weights) > 4 * roundoff * norm_of(other->weights);
}

/// Whether both runs got the same data for this input. Counts of integers may differ for one value,
/// which is taken to be the padding.
bool is_same_input(const InputSums& x, const InputSums& y) {
  const bool are_counts = x.dtype == DType::int64;
  if (x.sums.size() != y.sums.size() || x.sums.size() < 2) return false;
  const auto is_same = [&](double x_divisor, double y_divisor) {
    const double tolerance = are_counts ? 1e-9 : 1e-6 + roundoff_of(narrower(x.dtype, y.dtype)) / 4;
    Index differences = 0;
    for (std::size_t i = 0; i < x.sums.size(); ++i) {
      // The error of a sum of floats is relative to the sum of their magnitudes.
      const double size = x.sums[are_counts ? i : std::max<std::size_t>(i, 1)] / x_divisor;
      if (std::abs((x.sums[i] / x_divisor) - (y.sums[i] / y_divisor)) > tolerance * size)
        ++differences;
    }
    return differences <= (are_counts ? 1 : 0);
  };
  // An argument that is the same for every batch, such as a causal mask, is compared per batch.
  return is_same(1, 1) || is_same(x.batches, y.batches);
}

/// Why different gradients would not prove a mistake. Empty if they would.
std::string why_inputs_may_differ(const Snapshot& run, const Snapshot& reference,
                                  bool has_mistake) {
  const auto& [fewer, more] =
      std::minmax(run.rows, reference.rows, [](auto& x, auto& y) { return x.size() < y.size(); });
  const auto is_in_both = [&, &more = more](const InputSums& x) {
    return std::ranges::any_of(more, [&](const InputSums& y) { return is_same_input(x, y); });
  };
  if (!std::ranges::all_of(fewer, is_in_both))
    return "the runs see other rows. Both must draw the same rows for their first step";
  if (has_mistake) return "";
  if (fewer.empty())
    return "the gradients differ, but no module shows whether the runs see the same rows";
  if (run.draws_random_numbers || reference.draws_random_numbers)
    return "the gradients differ, but the forward pass draws random numbers, which may differ too";
  return "";
}

class Comparer {
 public:
  Comparer(std::vector<Pair> pairs, DType precision)
      : pairs_(std::move(pairs)), precision_(precision), shifts_(pairs_.size()) {}

  /// Measures how far each of the reference's gradients moves when its weights are disturbed.
  bool calibrate(const Snapshot& disturbed, const Snapshot& reference) {
    if (!disturbed.is_finite || disturbed.tensors.size() != reference.tensors.size()) return false;
    for (std::size_t i = 0; i < pairs_.size(); ++i) {
      const ParameterSketch* own = pairs_[i].second;
      shifts_[i] =
          distance_of(disturbed.tensors[own - reference.tensors.data()].gradient, own->gradient);
    }
    return true;
  }

  [[nodiscard]] Comparison result() const {
    const double roundoff = roundings_of_a_gradient * roundoff_of(precision_);
    double typical = 0;  // The root mean square of the parameter with the largest gradient.
    for (const auto& [own, other] : pairs_)
      typical = std::max(typical, norm_of(other->gradient) / root_of_size(*other));
    Comparison result{.parameters = std::ssize(pairs_), .precision = precision_};
    for (std::size_t i = 0; i < pairs_.size(); ++i) {
      const auto [own, other] = pairs_[i];
      const double norm = norm_of(own->gradient), expected = norm_of(other->gradient);
      const double size = std::max(norm, expected);
      // A gradient that cancels, as that of a bias before a norm does, is nothing but roundoff.
      const bool is_noise = (precision_ >= DType::float32 || 4 * shifts_[i] >= expected) &&
                            size <= 4 * roundoff * typical * root_of_size(*own);
      if (size == 0 || is_noise) continue;
      const Difference each{own->name, norm / expected,
                            distance_of(own->gradient, other->gradient) / size,
                            reordering + roundoff + (margin_on_a_sample * shifts_[i] / size)};
      if (each.distance > each.allowed) {
        result.differences.push_back(each);
      } else if (each.allowed < 1) {
        result.worst_agreement = std::max(result.worst_agreement, each.distance);
      }
    }
    std::ranges::stable_sort(result.differences, std::greater(), &Difference::distance);
    return result;
  }

 private:
  static double root_of_size(const ParameterSketch& x) {
    return std::sqrt(static_cast<double>(std::max<Index>(x.elements, 1)));
  }

  std::vector<Pair> pairs_;
  DType precision_;
  std::vector<double> shifts_;
};

}  // namespace

Comparison compare(const Snapshot& run, const Snapshot& reference, bool has_mistake,
                   const Rerun& rerun) {
  const std::vector<Pair> pairs = pairs_of(run.tensors, reference.tensors);
  if (pairs.empty()) return {"the runs train other parameters"};
  for (const std::vector<Pair>& some : {pairs, pairs_of(run.frozen, reference.frozen)}) {
    if (const auto other = std::ranges::find_if(some, has_other_weights); other != some.end()) {
      return {fmt::format("the runs start from other weights, as in {}. Give both one seed",
                          other->first->name)};
    }
  }
  if (!run.is_finite || !reference.is_finite) return {"a gradient is not finite"};
  const auto is_zero = [](const Pair& x) {
    return norm_of(x.first->gradient) + norm_of(x.second->gradient) == 0;
  };
  if (std::ranges::all_of(pairs, is_zero)) return {"the first gradient of both runs is zero"};

  const DType precision = narrower(run.precision, reference.precision);
  Comparer comparer(pairs, precision);
  if (Comparison plain = comparer.result(); plain.differences.empty()) return plain;
  if (std::string doubt = why_inputs_may_differ(run, reference, has_mistake); !doubt.empty())
    return {std::move(doubt)};
  const std::optional<Snapshot> disturbed = rerun(2 * roundoff_of(precision));
  if (!disturbed || !comparer.calibrate(*disturbed, reference))
    return {
        "the gradients differ, but the reference gave no second gradient to measure roundoff by"};
  if (!why_inputs_may_differ(*disturbed, reference, true).empty())
    return {"the reference sees other rows each time that it runs"};
  return comparer.result();
}

}  // namespace tensorcheck::training::watch
