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
    : asked_(std::move(asked)) {
  const Real operand_scale = smallest_input_scale(asked_);
  std::map<DType, std::vector<std::string>> open;
  for (const auto& [name, allowed] : bounds) {
    if (leaves_much_open(allowed.tensor, operand_scale)) open[allowed.tensor.dtype].push_back(name);
  }
  if (open.empty() || leaves_a_choice(asked_)) return;

  // In a sample, a function of a half type is approximated in float32.
  const DType precision = coarser_float(asked_.dtype, asked_.widest);
  conventions_ = kernel_conventions(asked_, is_half(precision) ? DType::float32 : precision);
  asked_.program = narrowed_program(std::move(asked_.program), asked_.widest, asked_.widened);
  program_ = program_with_values(asked_, asked_.program);
  const Real too_large = make_masks_finite();
  for (const auto& [dtype, names] : open) {
    Sampling sampling = sampling_of(program_, names, dtype);
    for (std::size_t i = 0; i < names.size(); ++i)
      sampling.restrict(i, bounds.at(names[i]).tensor, operand_scale, too_large);
    AccuracyJudge& judge = judges_.try_emplace(dtype, std::move(sampling)).first->second;
    for (std::size_t i = 0; i < names.size(); ++i) places_[names[i]] = {&judge, i};
  }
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
  if (!places_.contains(name) || allowed.slack > 0) return;
  const auto [judge, place] = places_.at(name);
  const AccuracyLimits& limits = measures ? judge->final_limits(place) : judge->rough_limits(place);
  for (const Index position : limits.judged()) allowed.undecided[position] = false;
  allowed.note_resolution(limits.resolution());
  if (measures) allowed.resolution = std::min<Real>(allowed.resolution, limits.resolution());
}

AccuracyVerdict FunctionAccuracy::judge(const std::string& name, std::span<const Real> observed,
                                        Real slack) {
  if (!places_.contains(name)) return {};
  const auto [judge, place] = places_.at(name);
  return judge->judge(place, observed, slack);
}

}  // namespace tensorcheck
