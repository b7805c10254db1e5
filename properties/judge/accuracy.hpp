// Judges a tensor by its typical error. docs/internals/bounds.md derives the limits.
#pragma once

#include <map>

#include "properties/judge/inaccuracy.hpp"
#include "properties/judge/typical_error.hpp"

namespace tensorcheck {

struct AccuracyVerdict {
  double score = 0;  ///< The largest of the four measures, each over its limit.
  std::optional<Inaccuracy> inaccuracy;
};

/// The limits on one tensor's errors, as its first so many samples give them.
class AccuracyLimits {
 public:
  /// The errors must outlive it.
  AccuracyLimits(const SampledErrors& errors, std::size_t samples);

  /// Each element may be off by `slack` before its error counts.
  [[nodiscard]] AccuracyVerdict judge(std::span<const Real> observed, Real slack) const;

  /// The row-major positions of the elements that it decides, in order.
  [[nodiscard]] std::span<const Index> judged() const { return judged_; }

  /// The least relative error that shows, if every element has it.
  [[nodiscard]] double resolution() const;

 private:
  /// Of the errors of the whole tensor, in units of their typical root mean square.
  struct Measures {
    double size = 0;
    double scale = 0;   ///< The part that is in proportion to the exact values.
    double offset = 0;  ///< The part that is the same for every element.
  };

  void find_typical_errors(std::size_t samples);
  void raise_to_those_of_rows();
  [[nodiscard]] Measures measure(std::span<const double> errors) const;
  [[nodiscard]] Inaccuracy describe(std::span<const Real> observed, std::span<const double> errors,
                                    Real slack) const;

  const SampledErrors* errors_;
  std::vector<Index> judged_;
  std::vector<double> typical_;  ///< For each of those.
  double typical_norm_ = 0;
  double exact_norm_ = 0;
  double largest_ = 0;        ///< Of the exact values.
  double element_limit_ = 0;  ///< In units of the element's typical error.
  Measures limits_;
};

/// Takes a few samples, and more only for a tensor that is not clearly right.
class AccuracyJudge {
 public:
  explicit AccuracyJudge(Sampling sampling) : sampling_(std::move(sampling)) {}
  AccuracyJudge(const AccuracyJudge&) = delete;
  AccuracyJudge& operator=(const AccuracyJudge&) = delete;
  ~AccuracyJudge() = default;

  // Each takes the place of a tensor in the sampling.
  AccuracyVerdict judge(std::size_t place, std::span<const Real> observed, Real slack = 0);
  const AccuracyLimits& rough_limits(std::size_t place);
  const AccuracyLimits& final_limits(std::size_t place);

 private:
  const AccuracyLimits& limits(std::size_t place, std::size_t samples);

  Sampling sampling_;
  std::map<std::pair<std::size_t, std::size_t>, AccuracyLimits> limits_;
};

}  // namespace tensorcheck
