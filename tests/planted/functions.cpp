// Faults of functions, layers and rearrangements, of the kinds that public reports show.

#include <numeric>

#include "program/schema.hpp"
#include "tests/planted/planted.hpp"

namespace tensorcheck::planted {
namespace {

/// Takes the step with other attributes, where no gradient would be changed too.
template <class Change>
void take_changed(Site& s, Change change) {
  const auto tracked = [&](const Arg& arg) {
    return !arg.is_scalar() && s.engine.requires_grad(arg.tensor);
  };
  if (std::ranges::any_of(s.step.args, tracked)) return;
  Step changed = s.step;
  change(changed);
  s.take(changed);
}

/// The tensor read as if it were dense, if that stays inside its storage.
std::optional<Tensor> without_strides(Tensor x) {
  x.strides = row_major_strides(x.shape);
  return x.offset + x.size() <= std::ssize(x.storage->elements) ? std::optional(x) : std::nullopt;
}

void log1p_adds_first(Site& s) {
  if (s.is(Op::log1p) && s.operand().dtype == DType::float32)
    s.map([](Real x, Real) { return std::log(round_to(DType::float32, 1 + x)); });
}

void logaddexp_unshifted(Site& s) {
  if (!s.is(Op::logaddexp, DType::float32)) return;
  const auto exp = [](Real x) { return round_to(DType::float32, std::exp(x)); };
  s.map([&](Real a, Real b) {
    const Real top = std::max(a, b);
    return top > 88 ? std::log(exp(a) + exp(b)) : top + std::log1p(std::exp(-std::abs(a - b)));
  });
}

void gelu_by_tanh(Site& s) {
  if (!s.is(Op::gelu) || is_half(s.operand().dtype)) return;
  s.map([](Real x, Real) {
    return 0.5L * x * (1 + std::tanh(0.7978845608028654L * (x + (0.044715L * x * x * x))));
  });
}

void variance_by_squares(Site& s) {
  if (!s.is(Op::var) || s.operand().dtype != DType::float32) return;
  const auto single = [](Real x) { return round_to(DType::float32, x); };
  s.fold([&](const std::vector<Real>& lane) {
    const auto count = static_cast<Real>(lane.size());
    const Real mean = single(std::accumulate(lane.begin(), lane.end(), 0.0L) / count);
    const Real squares =
        single(std::inner_product(lane.begin(), lane.end(), lane.begin(), 0.0L) / count);
    return (squares - single(mean * mean)) * count / (count - s.step.correction);
  });
}

void argmax_takes_the_last(Site& s) {
  if (!s.is(Op::argmax)) return;
  s.fold([](const std::vector<Real>& lane) {
    const auto nan = std::ranges::find_if(lane, [](Real x) { return std::isnan(x); });
    if (nan != lane.end()) return static_cast<Real>(nan - lane.begin());
    const auto last = std::ranges::max_element(lane.rbegin(), lane.rend());
    return static_cast<Real>(lane.rend() - last - 1);
  });
}

void cumsum_ignores_reversal(Site& s) {
  if (!s.is(Op::cumulative_sum) || s.operand().size() == 0) return;
  Tensor forwards = s.operand();
  for (Index axis = 0; axis < forwards.rank(); ++axis) {
    if (forwards.strides[axis] >= 0) continue;
    forwards.offset += (forwards.shape[axis] - 1) * forwards.strides[axis];
    forwards.strides[axis] *= -1;
  }
  s.take_with(0, forwards);
}

void cumprod_gradient_skips_zeros(Site& s) {
  if (!s.is(Op::cumulative_prod)) return;
  s.differentiate_as([&] {
    const Value x = where(equal(s.value(), 0), detach(s.value()), s.value());
    return call({.op = s.step.op, .axis = s.step.axis}, {x});
  });
}

void roll_clamps_its_shift(Site& s) {
  if (!s.is(Op::roll) || s.operand().rank() == 0) return;
  const Index extent =
      s.operand().shape[resolve_axis(s.step.axis, s.operand().rank(), rule::bad_axes)];
  take_changed(s, [&](Step& step) { step.shift = std::clamp(step.shift, -extent, extent); });
}

void batched_triangle_ignores_k(Site& s) {
  if (s.is(Op::triu) && s.operand().rank() > 2 && s.step.k < 0)
    take_changed(s, [](Step& step) { step.k = 0; });
}

void indices_read_densely(Site& s) {
  if (!s.is(Op::take_along_axis) || s.operand(1).offset != 0 || s.operand(1).is_broadcast) return;
  if (const auto dense = without_strides(s.operand(1))) s.take_with(1, *dense);
}

void negative_index_is_zero(Site& s) {
  if (!s.is(Op::take)) return;
  const Tensor indices = s.operand(1).copy();
  update(indices, [](const Ball& each) { return each.mid == -1 ? Ball{0} : each; });
  s.take_with(1, indices);
}

/// Of the values for a repeated index, only the last is added.
void repeated_indices_overwrite(Site& s) {
  if (!s.is(Op::index_add) || s.operand().rank() != 1 || s.operand(1).shape != s.operand(2).shape)
    return;
  const std::vector<Real> indices = s.values(1);
  const Tensor values = s.operand(2).copy();
  auto index = indices.begin();
  update(values, [&](const Ball& each) {
    const Real own = *index++;
    return std::find(index, indices.end(), own) != indices.end() ? Ball{0} : each;
  });
  s.take_with(2, values);
}

void keyed_source_read_densely(Site& s) {
  if (s.step.op != Op::assign_at || s.step.args[1].is_scalar() || index_tensors(s.step).empty())
    return;
  if (const auto dense = without_strides(s.operand(1))) s.take_with(1, *dense);
}

void into_ignores_strides(Site& s) {
  if (!is_into(s.step) || family_of(s.step.inner) != Family::lanewise) return;
  if (const auto dense = without_strides(s.operand())) s.take_with(0, *dense);
}

void norm_ignores_epsilon_given(Site& s) {
  if (s.is(Op::rms_norm)) take_changed(s, [](Step& step) { step.epsilon = 1e-5; });
}

void mean_counts_ignored_targets(Site& s) {
  if (!s.is(Op::cross_entropy) || s.step.reduction != Reduce::mean) return;
  const std::vector<Real> targets = s.values(1);
  const auto ignored = static_cast<Real>(std::ranges::count(targets, s.step.ignore_index));
  if (ignored > 0)
    s.corrupt(
        [&](Index, Real x) { return x * (1 - (ignored / static_cast<Real>(targets.size()))); });
}

void mask_turns_causal_off(Site& s) {
  if (s.is(Op::attention) && s.step.args.size() == 4)
    take_changed(s, [](Step& step) { step.causal = false; });
}

void norm_gradient_holds_the_scale(Site& s) {
  if (!s.is(Op::rms_norm) || s.operand().size() == 0 ||
      s.operand(1).shape != Shape{s.operand().shape.back()})
    return;
  s.differentiate_as([&] {
    const Value x = detach(s.value());
    const Value square = reduce(Op::mean, x * x, Axes{-1}, true) + s.step.epsilon;
    return s.value() / call(Op::sqrt, {square}) * s.value(1);
  });
}

constexpr auto function_plants = std::to_array<Plant>({
    {"log1p-adds-first", "log1p", log1p_adds_first},
    {"logaddexp-unshifted", "logaddexp", logaddexp_unshifted},
    {"gelu-by-tanh", "gelu", gelu_by_tanh},
    {"var-by-squares", "var", variance_by_squares},
    {"argmax-takes-the-last", "argmax", argmax_takes_the_last},
    {"cumsum-ignores-reversal", "cumulative_sum", cumsum_ignores_reversal},
    {"cumprod-skips-zeros", "cumulative_prod", cumprod_gradient_skips_zeros},
    {"roll-clamps-its-shift", "roll", roll_clamps_its_shift},
    {"batched-triu-ignores-k", "triu", batched_triangle_ignores_k},
    {"indices-read-densely", "take_along_axis", indices_read_densely},
    {"last-index-is-first", "take", negative_index_is_zero},
    {"repeated-index-overwrites", "index_add", repeated_indices_overwrite},
    {"keyed-source-densely", "assign", keyed_source_read_densely},
    {"scan-into-ignores-strides", "", into_ignores_strides},
    {"norm-fixed-epsilon", "rms_norm", norm_ignores_epsilon_given},
    {"loss-counts-ignored", "cross_entropy", mean_counts_ignored_targets},
    {"mask-turns-causal-off", "attention", mask_turns_causal_off},
    {"norm-holds-the-scale", "rms_norm", norm_gradient_holds_the_scale},
});

}  // namespace

std::span<const Plant> function_faults() { return function_plants; }

}  // namespace tensorcheck::planted
