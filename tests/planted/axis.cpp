// Faults of softmax and concat.

#include <numeric>

#include "tests/planted/planted.hpp"

namespace tensorcheck::planted {
namespace {

using Scores = std::vector<Real>;

bool is_softmax(const Site& s) { return name_of(s.step.op) == "softmax"; }
bool is_concat(const Site& s) { return name_of(s.step.op) == "concat"; }

/// With each exponential rounded to `dtype`, and only the first `counted` of them summed.
Scores normalised(Scores lane, Real shift, DType dtype, std::size_t counted, Real epsilon = 0) {
  for (Real& x : lane) x = round_to(dtype, std::exp(x - shift));
  const Real total =
      std::accumulate(lane.begin(), lane.begin() + static_cast<Index>(counted), epsilon);
  for (Real& x : lane) x /= total;
  return lane;
}

void unshifted(Site& s) {
  if (is_softmax(s))
    s.along([&](const Scores& x) { return normalised(x, 0, s.operand().dtype, x.size()); });
}

void shifted_by_the_whole(Site& s) {
  if (!is_softmax(s) || s.operand().size() == 0) return;
  const Real top = std::ranges::max(s.values());
  s.along([&](const Scores& x) { return normalised(x, top, s.operand().dtype, x.size()); });
}

void tail_not_summed(Site& s) {
  if (!is_softmax(s)) return;
  s.along([&](const Scores& x) {
    return normalised(x, std::ranges::max(x), s.operand().dtype,
                      x.size() < 16 ? x.size() : x.size() / 16 * 16);
  });
}

void exponentials_in_float32(Site& s) {
  if (is_softmax(s) && s.operand().dtype == DType::float64)
    s.along([](const Scores& x) {
      return normalised(x, std::ranges::max(x), DType::float32, x.size());
    });
}

void with_epsilon(Site& s) {
  if (is_softmax(s) && s.operand().dtype == DType::float32)
    s.along([](const Scores& x) {
      return normalised(x, std::ranges::max(x), DType::float32, x.size(), 1e-5);
    });
}

/// An online softmax that rescales by exp(-inf - -inf).
void first_masked_is_nan(Site& s) {
  if (!is_softmax(s)) return;
  s.along([&](const Scores& x) {
    return normalised(x, x[0] == -infinity ? not_a_number : std::ranges::max(x), s.operand().dtype,
                      x.size());
  });
}

void always_the_last_axis(Site& s) {
  Step changed = s.step;
  changed.axis = -1;
  const bool valid = is_softmax(s) && s.step.axis >= 0 && s.step.axis < s.operand().rank();
  if (valid && !s.engine.requires_grad(s.step.args[0].tensor)) s.take(changed);
}

void diagonal_only(Site& s) {
  if (!is_softmax(s)) return;
  s.differentiate_as([&] {
    const Value y = detach(call({.op = s.step.op, .axis = s.step.axis}, {s.value()}));
    return s.value() * (y * (1 - y));
  });
}

void second_part_read_densely(Site& s) {
  if (!is_concat(s) || s.step.args.size() < 2) return;
  Tensor dense = s.operand(1);
  dense.strides = row_major_strides(dense.shape);
  if (dense.offset + dense.size() <= std::ssize(dense.storage->elements)) s.take_with(1, dense);
}

void one_part_is_not_copied(Site& s) {
  if (!is_concat(s) || s.step.args.size() > 1 || s.engine.requires_grad(s.step.args[0].tensor))
    return;
  Tensor& result = s.take();
  result = s.operand();
}

void parts_past_eight_swapped(Site& s) {
  Step changed = s.step;
  if (!is_concat(s) || changed.args.size() <= 8) return;
  std::swap(changed.args[7], changed.args[8]);
  s.take(changed);
}

void dtype_of_the_first(Site& s) {
  if (is_concat(s) && s.operand().dtype == DType::float32) s.take().dtype = DType::float32;
}

/// It checks only that a part has as many elements as the first.
void joins_any_of_one_size(Site& s) {
  if (is_concat(s) && s.step.args.size() == 2 && s.operand(0).size() == s.operand(1).size() &&
      s.operand(0).shape != s.operand(1).shape) {
    Tensor like_the_first = s.operand(1).copy();
    like_the_first.shape = s.operand(0).shape;
    like_the_first.strides = row_major_strides(like_the_first.shape);
    s.take_with(1, like_the_first);
  }
}

void gradients_swapped(Site& s) {
  if (is_concat(s) && s.step.args.size() == 2)
    s.differentiate_as(
        [&] { return call({.op = s.step.op, .axis = s.step.axis}, {s.value(1), s.value(0)}); });
}

constexpr auto axis_plants = std::to_array<Plant>({
    {"softmax-unshifted", "softmax", unshifted},
    {"softmax-one-maximum", "softmax", shifted_by_the_whole},
    {"softmax-tail-not-summed", "softmax", tail_not_summed},
    {"softmax-through-float32", "softmax", exponentials_in_float32},
    {"softmax-with-epsilon", "softmax", with_epsilon},
    {"softmax-first-masked", "softmax", first_masked_is_nan},
    {"softmax-last-axis", "softmax", always_the_last_axis},
    {"softmax-diagonal-only", "softmax", diagonal_only},
    {"concat-ignores-strides", "concat", second_part_read_densely},
    {"concat-of-one-is-x", "", one_part_is_not_copied},
    {"concat-past-eight", "concat", parts_past_eight_swapped},
    {"concat-first-dtype", "concat", dtype_of_the_first},
    {"concat-checks-sizes", "concat", joins_any_of_one_size},
    {"concat-gradients-swapped", "concat", gradients_swapped},
});

}  // namespace

std::span<const Plant> axis_faults() { return axis_plants; }

}  // namespace tensorcheck::planted
