#include "properties/judge/function_accuracy.hpp"

#include <tensorcheck/core/map.hpp>

#include "properties/judge/formula_program.hpp"
#include "reference/engine/sampler.hpp"

namespace tensorcheck {
namespace {

/// Around a NaN, and by a constant that may be anything, kernels differ by more than rounding.
bool leaves_a_choice(const FunctionCase& asked) {
  return std::ranges::any_of(asked.inputs | std::views::values, [](const FunctionInput& input) {
    return input.error >= 1 ||
           std::ranges::any_of(input.values, [](Real value) { return std::isnan(value); });
  });
}

bool agree_where_finite(const SampledErrors& masked, const SampledErrors& finite, Real too_large) {
  const Real roundoff = info(masked.dtype).unit_roundoff;
  return std::ranges::equal(masked.exact, finite.exact, [&](Real a, Real b) {
    return !(std::abs(a) < too_large) || std::abs(a - b) <= roundoff * std::abs(a);
  });
}

}  // namespace

FunctionAccuracy::FunctionAccuracy(FunctionCase asked, const std::map<std::string, Allowed>& bounds)
    : asked_(std::move(asked)), bounds_(&bounds), operand_scale_(smallest_input_scale(asked_)) {
  for (const auto& [name, allowed] : bounds) {
    if (leaves_much_open(allowed.tensor, operand_scale_))
      open_[allowed.tensor.dtype].push_back(name);
  }
  if (!open_.empty() && leaves_a_choice(asked_)) open_.clear();
}

bool FunctionAccuracy::is_open(const std::string& name) const {
  const auto names = open_.find(bounds_->at(name).tensor.dtype);
  return names != open_.end() && std::ranges::count(names->second, name) > 0;
}

std::pair<AccuracyJudge*, std::size_t> FunctionAccuracy::judge_of(const std::string& name) {
  if (judges_.empty()) {
    // In a sample, a function of a half type is approximated in float32.
    const DType precision = coarser_float(asked_.dtype, asked_.widest);
    conventions_ = kernel_conventions(asked_, is_half(precision) ? DType::float32 : precision);
    asked_.program = narrowed_program(std::move(asked_.program), asked_.widest, asked_.widened);
    program_ = program_with_values(asked_, asked_.program);
    too_large_ = make_masks_finite();
  }
  const DType dtype = bounds_->at(name).tensor.dtype;
  const std::vector<std::string>& names = open_.at(dtype);
  if (!judges_.contains(dtype)) {
    Sampling sampling = sampling_of(program_, names, dtype);
    for (std::size_t i = 0; i < names.size(); ++i)
      sampling.restrict(i, bounds_->at(names[i]).tensor, operand_scale_, too_large_);
    judges_.try_emplace(dtype, std::move(sampling));
  }
  return {&judges_.at(dtype), std::ranges::find(names, name) - names.begin()};
}

// A result of a half type is accurate if it is so for operands that are rounded once more. One of
// float32 promises more, so for it they are disturbed only in float32.
Sampling FunctionAccuracy::sampling_of(const Program& program,
                                       const std::vector<std::string>& names, DType dtype) const {
  std::vector<TensorId> ids(names.size());
  std::ranges::transform(names, ids.begin(), std::bind_front(tensor_named, std::cref(program)));
  const auto prepare = [this, &program, dtype](const Input& input, const Tensor& x,
                                               Sampler& sampler) {
    const FunctionInput& given = asked_.inputs.at(program.name(input.id));
    if (!is_float(x.dtype)) return;
    if (!is_exact_constant(given))
      sampler.disturb(x, coarser_float(x.dtype, dtype) == dtype ? x.dtype : dtype);
    widen_input(x, given, 0);
    // A stated error may also be a bias, as that of TF32 is.
    if (given.error > 0) {
      update(x, [drift = sampler.next_step().drift]<class B>(const B& each) {
        return B{each.mid + (drift * each.radius), each.radius};
      });
    }
  };
  return {program, conventions_, std::move(ids), prepare};
}

Real FunctionAccuracy::make_masks_finite() {
  FunctionCase unmasked = asked_;
  const Real low = finite_mask_for(unmasked.program), too_large = -low / 64;
  if (asked_.gave_nan || !replace_masks(unmasked, unmasked.program, low)) return infinity;
  Program finite = program_with_values(unmasked, unmasked.program);
  const Sampling before = sampling_of(program_, asked_.results, asked_.dtype);
  const Sampling after = sampling_of(finite, asked_.results, asked_.dtype);
  for (std::size_t i = 0; i < asked_.results.size(); ++i) {
    if (!agree_where_finite(before[i], after[i], too_large)) return infinity;
  }
  program_ = std::move(finite);
  return too_large;
}

void FunctionAccuracy::weigh(const std::string& name, Allowed& allowed, bool measures) {
  const bool is_decided =
      allowed.evidence == Evidence::judged && std::ranges::count(allowed.undecided, true) == 0;
  if (!is_open(name) || allowed.slack > 0 || (is_decided && !measures)) return;
  const auto [judge, place] = judge_of(name);
  const AccuracyLimits& limits = measures ? judge->final_limits(place) : judge->rough_limits(place);
  for (const Index position : limits.judged()) allowed.undecided[position] = false;
  allowed.note_resolution(limits.resolution());
  if (measures) allowed.resolution = std::min<Real>(allowed.resolution, limits.resolution());
}

AccuracyVerdict FunctionAccuracy::judge(const std::string& name, std::span<const Real> observed) {
  const Allowed& allowed = bounds_->at(name);
  if (!is_open(name) || is_plainly_accurate(allowed.tensor, observed, operand_scale_)) return {};
  const auto [judge, place] = judge_of(name);
  return judge->judge(place, observed, allowed.slack);
}

}  // namespace tensorcheck
