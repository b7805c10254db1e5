#include "properties/judge/accuracy.hpp"

#include <bitset>
#include <numeric>
#include <ranges>

#include "properties/judge/undecided.hpp"

namespace tensorcheck {
namespace {

/// The chance that a right result is beyond one limit, on one set of values.
constexpr double false_alarm = 1e-3;
/// A right algorithm may have so many times the typical error of the formula.
constexpr double other_algorithm = 2;
/// An excess or a bias of this share of the typical error is not worth a word, however sure it is.
constexpr double harmless = 0.5;

/// After so many samples, a tensor passes if its score is at most this. Only the last look fails
/// it.
struct Look {
  std::size_t samples;
  double clear;
};
constexpr std::array<Look, 3> looks{{{4, 0.6}, {12, 0.8}, {32, 1}}};

/// How many estimated standard deviations an error exceeds with at most this chance: a bound on
/// the tail of Student's distribution.
double deviations(double chance) {
  constexpr auto samples = static_cast<double>(looks.back().samples);
  return std::sqrt(samples * (std::pow(chance, -2 / samples) - 1));
}

double squared(double x) { return x * x; }

/// That of the result's own rounding. A subnormal may be flushed.
double least_typical_error(DType dtype, double size) {
  const DTypeLimits& format = limits_of(dtype);
  return size > 0 && size < format.smallest_normal ? format.smallest_normal
                                                   : 0.4 * format.unit_roundoff * size;
}

/// Whether nearly all values are the exact ones with their last bits cut off. A rounded constant
/// has that effect too: as a factor on some significands only, and as a term it cuts the same bits
/// off all.
bool is_truncated(const SampledErrors& errors, std::span<const Index> judged,
                  const auto& value_at) {
  constexpr Index least_elements = 128;
  constexpr std::size_t classes = 16;
  const DTypeLimits& format = limits_of(errors.dtype);
  Index counted = 0, others = 0;
  std::bitset<classes> significands, cuts;  // Of those that rounding to nearest takes upward.
  for (const Index at : judged) {
    const auto size = static_cast<double>(std::abs(errors.exact[at]));
    const double binade = num::binade(Doubles(size)).each[0];
    const double spacing = 2 * format.unit_roundoff * binade;
    const double kept = std::floor(size / spacing), cut = (size / spacing) - kept;
    if (size < format.smallest_normal || std::abs(cut - 0.5) > 0.49) continue;
    ++counted;
    const bool is_cut = std::abs(std::abs(value_at(at)) - (kept * spacing)) < spacing / 4;
    others += is_cut ? 0 : 1;
    if (is_cut && cut > 0.5) {
      significands.set(static_cast<std::size_t>(classes * ((size / binade) - 1)));
      cuts.set(static_cast<std::size_t>(classes * ((2 * cut) - 1)));
    }
    if (50 * others > std::ssize(judged)) return false;
  }
  return counted >= least_elements && 50 * others <= counted &&
         std::min(significands.count(), cuts.count()) >= classes - 2;
}

/// How many equal errors would be as concentrated as these.
Real effective_count(std::span<const double> errors) {
  Real squares = 0, fourth_powers = 0;
  for (const Real each : errors) {
    squares += each * each;
    fourth_powers += each * each * each * each;
  }
  return squares * squares / fourth_powers;
}

bool stops_at_a_power_of_two(DType dtype, Real observed, Real exact) {
  const Real past = (std::abs(observed) / num::binade(std::abs(observed))) - 1;
  return observed / exact > 0 && observed / exact < 0.9 && past <= 4 * info(dtype).unit_roundoff;
}

}  // namespace

AccuracyLimits::AccuracyLimits(const SampledErrors& errors, std::size_t samples)
    : errors_(&errors) {
  find_typical_errors(samples);
  if (typical_norm_ <= 0 || !std::isfinite(typical_norm_ + exact_norm_)) {
    judged_.clear();
    return;
  }
  raise_to_those_of_rows();
  element_limit_ = other_algorithm * deviations(false_alarm / static_cast<double>(judged_.size()));

  // Equal values and rounded constants err alike, so the spread of each measure is sampled too.
  Measures squares;
  double mean_size = 0;
  const auto count = static_cast<double>(samples);
  for (const std::vector<double>& sample : errors.random | std::views::take(samples)) {
    const Measures own = measure(sample);
    mean_size += own.size / count;
    squares = {squares.size + (squared(own.size) / count),
               squares.scale + (squared(own.scale) / count),
               squares.offset + (squared(own.offset) / count)};
  }
  const Measures nearest = measure(errors.nearest);
  const double spreads = other_algorithm * deviations(false_alarm);
  // The formula's errors may cancel in a measure, where those of another algorithm do not.
  const auto bias_limit = [&](double square, double if_independent, double of_nearest) {
    return harmless + std::max({spreads * std::sqrt(square), spreads * if_independent,
                                other_algorithm * std::abs(of_nearest)});
  };
  double along_exact = 0;
  for (std::size_t i = 0; const Index at : judged_)
    along_exact += squared(typical_[i++] / typical_norm_ * static_cast<double>(errors.exact[at]));
  limits_ = {other_algorithm + harmless +
                 (spreads * std::sqrt(std::abs(squares.size - squared(mean_size)))),
             bias_limit(squares.scale, exact_norm_ > 0 ? std::sqrt(along_exact) / exact_norm_ : 0,
                        nearest.scale),
             bias_limit(squares.offset, 1 / std::sqrt(judged_.size()), nearest.offset)};
}

// Where rounding alone changes a value wholly, one algorithm says nothing about another.
void AccuracyLimits::find_typical_errors(std::size_t samples) {
  std::vector<double> typical(errors_->exact.size());
  for (const std::vector<double>& sample : errors_->random | std::views::take(samples)) {
    for (std::size_t i = 0; i < typical.size(); ++i) typical[i] += squared(sample[i]);
  }
  double scale = 0;
  for (std::size_t i = 0; i < typical.size(); ++i) {
    const auto size = static_cast<double>(std::abs(errors_->exact[i]));
    const double of_nearest = std::abs(errors_->nearest[i]);
    const bool may_overflow = 2 * size > limits_of(errors_->dtype).highest;
    typical[i] = std::isfinite(typical[i] + of_nearest + size) && !may_overflow
                     ? std::max({std::sqrt(typical[i] / static_cast<double>(samples)), of_nearest,
                                 least_typical_error(errors_->dtype, size)})
                     : HUGE_VAL;
    scale = std::max(scale, size - (other_algorithm * typical[i]));
  }
  const Real widest = widest_decided_radius(errors_->dtype, scale, errors_->operand_scale);
  for (Index at = 0; at < std::ssize(typical); ++at) {
    if (typical[at] == HUGE_VAL ||
        is_undecided({errors_->exact[at], other_algorithm * typical[at]}, widest))
      continue;
    judged_.push_back(at);
    largest_ = std::max(largest_, static_cast<double>(std::abs(errors_->exact[at])));
    typical_.push_back(typical[at]);
    typical_norm_ += squared(typical[at]);
    exact_norm_ += squared(static_cast<double>(errors_->exact[at]));
  }
  typical_norm_ = std::sqrt(typical_norm_);
  exact_norm_ = std::sqrt(exact_norm_);
}

/// An algorithm that is accurate for a row as a whole may spread its error evenly over the row.
void AccuracyLimits::raise_to_those_of_rows() {
  const Index length = errors_->shape.empty() ? 1 : errors_->shape.back();
  for (std::size_t first = 0, end = 0; first < judged_.size(); first = end) {
    const Index next_row = ((judged_[first] / length) + 1) * length;
    double sum = 0;
    for (; end < judged_.size() && judged_[end] < next_row; ++end) sum += squared(typical_[end]);
    const double of_row = std::sqrt(sum / static_cast<double>(end - first));
    for (std::size_t i = first; i < end; ++i) typical_[i] = std::max(typical_[i], of_row);
  }
}

AccuracyLimits::Measures AccuracyLimits::measure(std::span<const double> errors) const {
  Measures sums;
  for (const Index at : judged_) {
    sums.size += squared(errors[at]);
    sums.scale += errors[at] * static_cast<double>(errors_->exact[at]);
    sums.offset += errors[at];
  }
  return {std::sqrt(sums.size) / typical_norm_,
          exact_norm_ > 0 ? sums.scale / exact_norm_ / typical_norm_ : 0,
          sums.offset / std::sqrt(judged_.size()) / typical_norm_};
}

AccuracyVerdict AccuracyLimits::judge(std::span<const Real> observed, Real slack) const {
  if (judged_.empty()) return {};
  std::vector<double> errors(observed.size());
  double worst = 0;
  for (std::size_t i = 0; const Index at : judged_) {
    const Real error = observed[at] - errors_->exact[at];
    errors[at] = std::isfinite(error)
                     ? static_cast<double>(error - std::clamp(error, -slack, slack))
                     : 1e30 * typical_norm_;
    if (typical_[i] > 0) worst = std::max(worst, std::abs(errors[at]) / typical_[i]);
    ++i;
  }
  const Real notable = least_notable_error(largest_, errors_->operand_scale);
  if (std::ranges::all_of(errors, [&](double each) { return std::abs(each) <= notable; }))
    return {};
  const Measures own = measure(errors);
  const double of_the_whole =
      std::max({own.size / limits_.size, std::abs(own.scale) / limits_.scale,
                std::abs(own.offset) / limits_.offset});
  const auto truncates = [&](const auto& value_at) {
    return is_truncated(*errors_, judged_, value_at);
  };
  const bool is_cut =
      truncates([&](Index at) { return observed[at]; }) &&
      !truncates([&](Index at) { return errors_->exact[at] + errors_->nearest[at]; });
  AccuracyVerdict verdict{is_cut ? HUGE_VAL : std::max(of_the_whole, worst / element_limit_)};
  if (verdict.score <= 1) return verdict;
  Inaccuracy& found = verdict.inaccuracy.emplace(describe(observed, errors, slack));
  found.is_of_the_whole = is_cut || of_the_whole > 1;
  if (is_cut) found.pattern = Inaccuracy::Pattern::truncation;
  return verdict;
}

Inaccuracy AccuracyLimits::describe(std::span<const Real> observed, std::span<const double> errors,
                                    Real slack) const {
  constexpr std::size_t most_examples = 5;
  // An element of a row that never errs is measured against the tensor as a whole.
  const auto typical = [&](std::size_t i) {
    return typical_[i] > 0 ? typical_[i] : typical_norm_ / std::sqrt(judged_.size());
  };
  const auto times_typical = [&](std::size_t i) {
    return std::abs(errors[judged_[i]]) / typical(i);
  };
  Inaccuracy found;
  std::vector<std::size_t> order(judged_.size());
  std::iota(order.begin(), order.end(), 0);
  std::vector others(errors.begin(), errors.end());
  for (const std::size_t i : order) {
    if (times_typical(i) > element_limit_) others[found.outliers.emplace_back(judged_[i])] = 0;
  }
  const auto worst = std::span(order).first(std::min(most_examples, order.size()));
  std::ranges::partial_sort(order, order.begin() + std::ssize(worst), std::greater(),
                            [&](std::size_t i) { return std::pair(times_typical(i), ~i); });
  // A scale or a bias may leave every element within its own limit.
  const double shown_limit = std::min(element_limit_, 0.75 * times_typical(worst[0]));
  for (const std::size_t i : worst) {
    if (i != worst[0] && times_typical(i) <= shown_limit) break;
    found.examples.emplace_back(
        judged_[i], Ball{errors_->exact[judged_[i]], (shown_limit * typical(i)) + slack});
  }

  using enum Inaccuracy::Pattern;
  const Measures own = measure(errors);
  const bool are_few = effective_count(errors) < 4;
  const auto explains = [&](double part, double limit) {
    const bool is_all_of_it = squared(own.size) - squared(part) < squared(other_algorithm);
    return !are_few && (std::abs(part) > 0.9 * own.size ||
                        (is_all_of_it && std::abs(part) > std::min(limit, 0.7 * own.size)));
  };
  found.times_usual = own.size;
  if (explains(own.scale, limits_.scale) && 1.05 * std::abs(own.scale) > std::abs(own.offset)) {
    found.pattern = scale;
    found.amount = own.scale * typical_norm_ / exact_norm_;
  } else if (explains(own.offset, limits_.offset)) {
    found.pattern = offset;
    found.amount = own.offset * typical_norm_ / std::sqrt(judged_.size());
  } else if (are_few || (!found.outliers.empty() && 2 * found.outliers.size() < judged_.size() &&
                         measure(others).size <= other_algorithm)) {
    found.pattern = outliers;
    found.times_usual = times_typical(worst[0]);
  }
  const auto stalls = [&](const auto& each) {
    return stops_at_a_power_of_two(errors_->dtype, observed[each.first], each.second.mid);
  };
  if (std::ranges::all_of(found.examples, stalls)) found.pattern = stall;
  return found;
}

double AccuracyLimits::resolution() const {
  if (judged_.empty()) return HUGE_VAL;
  // A quarter more, so that the kernel's own roundings seldom hide it.
  const auto notable = static_cast<double>(least_notable_error(largest_, errors_->operand_scale));
  return 1.25 * std::max(notable / largest_,
                         std::min(limits_.scale, limits_.size) * typical_norm_ / exact_norm_);
}

const AccuracyLimits& AccuracyJudge::limits(std::size_t place, std::size_t samples) {
  sampling_.take_up_to(samples);
  return limits_.try_emplace({place, samples}, sampling_[place], samples).first->second;
}

const AccuracyLimits& AccuracyJudge::rough_limits(std::size_t place) {
  return limits(place, looks.front().samples);
}

const AccuracyLimits& AccuracyJudge::final_limits(std::size_t place) {
  return limits(place, looks.back().samples);
}

AccuracyVerdict AccuracyJudge::judge(std::size_t place, std::span<const Real> observed,
                                     Real slack) {
  AccuracyVerdict verdict;
  for (const Look& look : looks) {
    verdict = limits(place, look.samples).judge(observed, slack);
    if (verdict.score <= look.clear) break;
  }
  return verdict;
}

}  // namespace tensorcheck
