// Faults of the rarer elementwise functions, of sorting and of tensor products; and right variants.

#include <numbers>
#include <numeric>

#include <tensorcheck/formula.hpp>

#include "program/equation.hpp"
#include "tests/planted/planted.hpp"

namespace tensorcheck::planted {
namespace {

using Reals = std::vector<Real>;

/// Computes an op of float32 in that type.
void in_float32(Site& s, Op op, float (*function)(float, float)) {
  if (!s.is(op, DType::float32)) return;
  s.map([&](Real a, Real b) { return function(static_cast<float>(a), static_cast<float>(b)); });
}

void halves_away_from_zero(Site& s) {
  if (s.is(Op::round)) s.map([](Real x, Real) { return std::round(x); });
}

void truncated_through_int32(Site& s) {
  in_float32(s, Op::trunc, [](float x, float) {
    return std::isfinite(x) ? std::trunc(std::clamp(x, -0x1p31F, 0x1p31F)) : x;
  });
}

void ceiling_without_sign(Site& s) {
  in_float32(s, Op::ceil, [](float x, float) { return std::ceil(x) + 0.0F; });
}

void asinh_by_logarithm(Site& s) {
  in_float32(s, Op::asinh, [](float x, float) {
    return std::abs(x) < 1e9F && x != 0 ? std::log(x + std::sqrt((x * x) + 1)) : std::asinh(x);
  });
}

void atanh_with_slope_of_atan(Site& s) {
  if (s.is(Op::atanh)) s.differentiate_as([&] { return call(Op::atan, {s.value()}); });
}

void angle_ignores_sign_of_zero(Site& s) {
  in_float32(s, Op::atan2, [](float y, float x) { return std::atan2(x < 0 ? y + 0.0F : y, x); });
}

void hypot_overflows(Site& s) {
  in_float32(s, Op::hypot, [](float a, float b) {
    return std::isfinite(a + b) ? std::sqrt((a * a) + (b * b)) : std::hypot(a, b);
  });
}

void sign_by_comparison(Site& s) {
  in_float32(s, Op::copysign, [](float x, float y) { return y < 0 ? -std::abs(x) : std::abs(x); });
}

void shifts_in_zeros(Site& s) {
  if (!s.is(Op::bitwise_right_shift, DType::int32)) return;
  s.map([](Real x, Real count) {
    const auto bits = static_cast<std::uint32_t>(static_cast<std::int32_t>(x));
    return static_cast<std::int32_t>(bits >> (static_cast<unsigned>(std::abs(count)) % 32U));
  });
}

/// Below a power of two the spacing halves.
void steps_by_spacing_above(Site& s) {
  in_float32(s, Op::nextafter, [](float x, float to) {
    const bool goes_down = x > to && x > 1e-30F && x < 1e30F;
    return goes_down ? x - (std::nextafter(x, HUGE_VALF) - x) : std::nextafter(x, to);
  });
}

void log2_with_float32_constant(Site& s) {
  if (s.is(Op::log2, DType::float64))
    s.map([](Real x, Real) { return std::log(x) * std::numbers::log2e_v<float>; });
}

void softplus_unguarded(Site& s) {
  in_float32(s, Op::softplus, [](float x, float) { return std::log1p(std::exp(x)); });
}

void logcumsumexp_by_one_maximum(Site& s) {
  if (!s.is(Op::logcumsumexp, DType::float32)) return;
  s.along([](Reals lane) {
    const Real top = std::ranges::max(lane), shift = std::isfinite(top) ? top : 0;
    for (Real total = 0; Real& x : lane)
      x = shift + std::log(total += round_to(DType::float32, std::exp(x - shift)));
    return lane;
  });
}

void nan_is_not_counted(Site& s) {
  if (s.is(Op::count_nonzero))
    s.fold([](const Reals& x) {
      return std::ranges::count_if(x, [](Real v) { return std::abs(v) > 0; });
    });
}

void largest_without_abs(Site& s) {
  if (s.is(Op::vector_norm) && s.step.number("ord") == HUGE_VAL)
    s.fold([](const Reals& x) { return std::abs(std::ranges::max(x)); });
}

/// The positions in order, with NaN as the largest.
Reals order_of(const Reals& lane, bool descends, bool reverses_ties) {
  const auto key = [&](Real position) {
    const Real x = lane[static_cast<Index>(position)], sign = descends ? -1 : 1;
    return std::pair(std::isnan(x) ? sign : 0, std::isnan(x) ? 0 : sign * x);
  };
  Reals order(lane.size());
  std::iota(order.begin(), order.end(), 0);
  if (reverses_ties) std::ranges::reverse(order);
  std::ranges::stable_sort(order, {}, key);
  return order;
}

void unstable_past_16(Site& s) {
  if (s.is(Op::argsort))
    s.along([&](const Reals& x) { return order_of(x, s.step.flag("descending"), x.size() > 16); });
}

void descends_by_flipping(Site& s) {
  if (s.is(Op::argsort) && s.step.flag("descending"))
    s.along([](const Reals& x) { return order_of(x, true, true); });
}

void nan_comes_first(Site& s) {
  if (!s.is(Op::sort) || s.step.flag("descending")) return;
  s.along([](Reals x) {
    std::ranges::stable_sort(
        x, {}, [](Real v) { return std::pair(!std::isnan(v), std::isnan(v) ? 0 : v); });
    return x;
  });
}

/// Sets the indices of `topk` from each lane and its order.
void change_topk_indices(Site& s, Reals (*indices_of)(const Reals&, bool largest)) {
  if (!s.is(Op::topk) || s.step.more_outs.empty()) return;
  s.take();
  const Axes axis{resolve_axis(s.step.axis, s.operand().rank(), rule::bad_axes)};
  const Reals all = with_axes_last(s.operand(), axis).to_array().values;
  const Tensor lanes = with_axes_last(s.engine.tensor(s.step.more_outs[0]), axis);
  const Index length = s.operand().shape[axis[0]];
  auto out = lanes.begin();
  for (auto first = all.begin(); first != all.end(); first += length) {
    const Reals indices = indices_of({first, first + length}, s.step.flag("largest"));
    for (Index place = 0; place < s.step.k; ++place, ++out) out.set({indices[place]});
  }
}

/// It finds the values first, and then looks each of them up.
void index_of_first_equal(Site& s) {
  change_topk_indices(s, [](const Reals& x, bool largest) {
    Reals order = order_of(x, largest, false);
    for (std::size_t i = 1; i < order.size(); ++i) {
      if (x[static_cast<Index>(order[i])] == x[static_cast<Index>(order[i - 1])])
        order[i] = order[i - 1];
    }
    return order;
  });
}

/// On the right it steps past one equal element, and not past all.
void one_step_to_the_right(Site& s) {
  if (!s.is(Op::searchsorted) || s.step.choice("side") != "right") return;
  const Reals sequence = s.values(0), sought = s.values(1);
  s.corrupt([&](Index i, Real right) {
    const Index equal = std::ranges::count(sequence, sought[i]);
    return right - static_cast<Real>(std::max<Index>(equal - 1, 0));
  });
}

void repeats_whole_axis(Site& s) {
  if (!s.is(Op::repeat) || s.engine.requires_grad(s.step.args[0].tensor)) return;
  Tensor& result = s.take();
  List repetitions(result.rank(), 1);
  repetitions[resolve_axis(s.step.axis, result.rank(), rule::bad_axes)] = s.step.integer("repeats");
  copy_into(result, call({.op = Op::tile, .repetitions = repetitions}, {s.value()}).tensor());
}

void moves_the_other_way(Site& s) {
  if (!s.is(Op::moveaxis)) return;
  Step changed = s.step;
  std::swap(changed.attributes.at("source"), changed.attributes.at("destination"));
  s.take(changed);
}

void pairs_axes_in_order(Site& s) {
  if (!s.is(Op::tensordot)) return;
  Step changed = s.step;
  for (auto& [key, axes] : changed.attributes) std::ranges::sort(std::get<List>(axes));
  s.take(changed);
}

/// Without "->", the result's letters come in the order of the alphabet.
void letters_as_they_appear(Site& s) {
  if (!s.is(Op::einsum) || s.step.text("equation").find('>') != std::string::npos) return;
  const std::string equation = s.step.text("equation");
  Labels labels = parse_equation(equation, s.step.args.size());
  std::ranges::stable_sort(labels.result, {}, [&](Index label) {
    return label == Labels::ellipsis ? 0 : 1 + equation.find(static_cast<char>(label));
  });
  Step changed = s.step;
  changed.attributes["equation"] = equation_text(labels);
  s.take(changed);
}

void vector_tail_dropped(Site& s) {
  if (!s.is(Op::vecdot) || s.step.axis != -1 || s.operand().rank() == 0) return;
  const Index length = s.operand().shape.back();
  if (length <= 32 || length % 32 == 0) return;
  const Tensor cut = s.operand().copy();
  update(narrowed(cut, cut.rank() - 1, length / 32 * 32, 32), [](const Ball&) { return Ball{0}; });
  s.take_with(0, cut);
}

constexpr auto array_api_plants = std::to_array<Plant>({
    found_by("broadcast/unary", {"round-away-from-zero", "round", halves_away_from_zero}),
    found_by("broadcast/special", {"trunc-through-int32", "trunc", truncated_through_int32}),
    found_by("broadcast/unary", {"ceil-loses-sign-of-zero", "ceil", ceiling_without_sign}),
    found_by("broadcast/unary", {"asinh-by-logarithm", "asinh", asinh_by_logarithm}),
    found_by("gradient/steps", {"atanh-slope-of-atan", "atanh", atanh_with_slope_of_atan}),
    found_by("broadcast/special",
             {"atan2-ignores-sign-of-zero", "atan2", angle_ignores_sign_of_zero}),
    found_by("broadcast/special", {"hypot-overflows", "hypot", hypot_overflows}),
    found_by("broadcast/special", {"copysign-by-comparison", "copysign", sign_by_comparison}),
    found_by("broadcast/pairs",
             {"right-shift-brings-zeros", "bitwise_right_shift", shifts_in_zeros}),
    found_by("broadcast/pairs", {"nextafter-at-power-of-two", "nextafter", steps_by_spacing_above}),
    found_by("broadcast/unary", {"log2-float32-constant", "log2", log2_with_float32_constant}),
    found_by("broadcast/special", {"softplus-overflows", "softplus", softplus_unguarded}),
    found_by("axis/softmax",
             {"logcumsumexp-one-maximum", "logcumsumexp", logcumsumexp_by_one_maximum}),
    found_by("reduce/special", {"count-skips-nan", "count_nonzero", nan_is_not_counted}),
    found_by("reduce/axes", {"norm-inf-without-abs", "vector_norm", largest_without_abs}),
    found_by("axis/order", {"argsort-unstable-past-16", "argsort", unstable_past_16}),
    found_by("axis/order", {"argsort-descends-by-flip", "argsort", descends_by_flipping}),
    found_by("axis/special", {"sort-nan-first", "sort", nan_comes_first}),
    found_by("axis/order", {"topk-repeats-an-index", "topk", index_of_first_equal}),
    found_by("axis/order", {"searchsorted-one-step-right", "searchsorted", one_step_to_the_right}),
    found_by("axis/rearrange", {"repeat-as-tile", "repeat", repeats_whole_axis}),
    found_by("views/chains", {"moveaxis-backwards", "moveaxis", moves_the_other_way}),
    found_by("broadcast/products", {"tensordot-sorts-axes", "tensordot", pairs_axes_in_order}),
    found_by("broadcast/products", {"einsum-implicit-order", "einsum", letters_as_they_appear}),
    found_by("sizes/edges", {"vecdot-drops-tail", "vecdot", vector_tail_dropped}),
});

// These are right.

void open_ties_reversed(Site& s) {
  change_topk_indices(s, [](const Reals& x, bool largest) { return order_of(x, largest, true); });
  if (s.is(Op::argsort) && !s.step.flag("stable"))
    s.along([&](const Reals& x) { return order_of(x, s.step.flag("descending"), true); });
}

void functions_of_float32(Site& s) {
  in_float32(s, Op::tan, [](float x, float) { return std::sin(x) / std::cos(x); });
  in_float32(s, Op::log2, [](float x, float) { return std::log(x) / std::numbers::ln2_v<float>; });
  in_float32(s, Op::nextafter, [](float x, float to) { return std::nextafter(x, to); });
  in_float32(s, Op::atan2, [](float y, float x) { return std::atan2(y, x); });
  in_float32(s, Op::hypot, [](float a, float b) { return std::hypot(a, b); });
  in_float32(s, Op::softplus, [](float x, float) { return x > 20 ? x : std::log1p(std::exp(x)); });
}

/// Each round doubles the run that an element stands for.
void logcumsumexp_by_doubling(Site& s) {
  if (!s.is(Op::logcumsumexp, DType::float32)) return;
  s.along([](Reals lane) {
    for (std::size_t reach = 1; reach < lane.size(); reach *= 2) {
      for (std::size_t i = lane.size(); i-- > reach;) {
        const auto a = static_cast<float>(lane[i]), b = static_cast<float>(lane[i - reach]);
        const float lesser = a == b ? 1 : std::exp(-std::abs(a - b));
        lane[i] = std::max(a, b) + std::log1p(lesser);
      }
    }
    return lane;
  });
}

void norm_by_hypot(Site& s) {
  if (!s.is(Op::vector_norm, DType::float32) || s.step.number("ord") != 2) return;
  s.fold([](const Reals& lane) {
    float length = 0;
    for (const Real x : lane)
      length = std::isnan(length + x) ? NAN : std::hypot(length, static_cast<float>(x));
    return length;
  });
}

constexpr auto array_api_variants = std::to_array<Plant>({
    {.name = "open-ties-reversed", .at_step = open_ties_reversed, .sought_in = "axis/order"},
    {.name = "functions-of-float32",
     .at_step = functions_of_float32,
     .sought_in = "broadcast/special"},
    {.name = "logcumsumexp-by-doubling",
     .at_step = logcumsumexp_by_doubling,
     .sought_in = "axis/softmax"},
    {.name = "norm-by-hypot", .at_step = norm_by_hypot, .sought_in = "reduce/special"},
});

}  // namespace

std::span<const Plant> array_api_faults() { return array_api_plants; }
std::span<const Plant> variants_of_array_api() { return array_api_variants; }

}  // namespace tensorcheck::planted
