// The typical error as a judge of a `check_function` case.
#pragma once

#include "properties/judge/accuracy.hpp"
#include "properties/judge/function_case.hpp"

namespace tensorcheck {

/// It samples the results and gradients whose bounds leave much open, and passes the others.
class FunctionAccuracy {
 public:
  /// The bounds must outlive it.
  FunctionAccuracy(FunctionCase asked, const std::map<std::string, Allowed>& bounds);
  FunctionAccuracy(const FunctionAccuracy&) = delete;
  FunctionAccuracy& operator=(const FunctionAccuracy&) = delete;
  ~FunctionAccuracy() = default;

  /// Adds what the samples decide. The resolution needs all of them, so only `measures` lowers it.
  void weigh(const std::string& name, Allowed& allowed, bool measures);

  AccuracyVerdict judge(const std::string& name, std::span<const Real> observed);

 private:
  [[nodiscard]] bool is_open(const std::string& name) const;
  /// With the tensor's place in it. Nothing is sampled before the first call.
  std::pair<AccuracyJudge*, std::size_t> judge_of(const std::string& name);
  /// Gives the size from which on a value comes of a mask.
  Real make_masks_finite();
  [[nodiscard]] Sampling sampling_of(const Program& program, const std::vector<std::string>& names,
                                     DType dtype) const;

  FunctionCase asked_;
  const std::map<std::string, Allowed>* bounds_;
  Real operand_scale_;
  std::map<DType, std::vector<std::string>> open_;
  Conventions conventions_;
  Program program_;
  Real too_large_ = infinity;
  std::map<DType, AccuracyJudge> judges_;
};

}  // namespace tensorcheck
