// The typical error as a judge of a `check_function` case.
#pragma once

#include "properties/judge/accuracy.hpp"
#include "properties/judge/function_case.hpp"

namespace tensorcheck {

/// It samples the results and gradients whose bounds leave much open, and passes the others.
class FunctionAccuracy {
 public:
  FunctionAccuracy(FunctionCase asked, const std::map<std::string, Allowed>& bounds);
  FunctionAccuracy(const FunctionAccuracy&) = delete;
  FunctionAccuracy& operator=(const FunctionAccuracy&) = delete;
  ~FunctionAccuracy() = default;

  /// Adds what the samples decide. The resolution needs all of them, so only `measures` lowers it.
  void weigh(const std::string& name, Allowed& allowed, bool measures);

  AccuracyVerdict judge(const std::string& name, std::span<const Real> observed, Real slack);

 private:
  /// Gives the size from which on a value comes of a mask.
  Real make_masks_finite();
  [[nodiscard]] Sampling sampling_of(const Program& program, const std::vector<std::string>& names,
                                     DType dtype) const;

  FunctionCase asked_;
  Conventions conventions_;
  Program program_;
  std::map<DType, AccuracyJudge> judges_;
  std::map<std::string, std::pair<AccuracyJudge*, std::size_t>> places_;
};

}  // namespace tensorcheck
