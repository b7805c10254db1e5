// Faults of convolution, pooling and the norms over channels.

#include <numeric>
#include <utility>

#include <tensorcheck/formula.hpp>

#include "tests/planted/planted.hpp"

namespace tensorcheck::planted {
namespace {

List& list_in(Step& step, const std::string& key) {
  return std::get<List>(step.attributes.at(key));
}

/// The right result takes the values of another, if that has its shape.
void with_values_of(Site& s, const std::function<Value()>& other) {
  const Tensor result = s.take();
  const Tensor values = other().tensor();
  if (values.shape == result.shape) copy_into(result, values);
}

Value taken_again(Site& s, Step step) {
  step.out = no_tensor;
  return s.engine.take(step);
}

void channels_last_read_densely(Site& s) {
  if (!s.is(Op::conv2d) || s.operand().rank() != 4) return;
  Tensor dense = s.operand();
  if (dense.strides[1] != 1 || dense.strides[3] != dense.shape[1]) return;
  dense.strides = row_major_strides(dense.shape);
  if (dense.offset + dense.size() <= std::ssize(dense.storage->elements)) s.take_with(0, dense);
}

void bias_of_first_group(Site& s) {
  if (!s.is(Op::conv1d) || s.step.args.size() < 3 || s.operand(2).rank() != 1) return;
  const Index groups = std::max<Index>(s.step.integer("groups"), 1),
              each = s.operand(2).size() / groups;
  if (each * groups != s.operand(2).size()) return;
  const Value first = subscript(s.value(2), {Subscript::slice(0, each)});
  s.take_with(2, call({.op = Op::tile, .repetitions = {groups}}, {first}).tensor());
}

/// Only a dilated axis is read backwards.
void dilated_taps_reversed(Site& s) {
  if (s.is(Op::conv3d) && s.step.list("dilation")[2] > 1)
    s.take_with(1, call({.op = Op::flip, .axes = Axes{-1}}, {s.value(1)}).tensor());
}

void output_padding_in_front(Site& s) {
  if (!s.is(Op::conv_transpose1d)) return;
  const Index shift = s.step.list("output_padding")[0];
  with_values_of(s, [&] {
    return call({.op = Op::roll, .axis = 2, .shift = shift}, {taken_again(s, s.step)});
  });
}

void weight_gradient_of_first_example(Site& s) {
  if (!s.is(Op::conv2d) || s.operand().rank() != 4 || s.operand().shape[0] < 2) return;
  s.differentiate_as([&] {
    Step first = s.step, rest = s.step;
    first.args[0] = subscript(s.value(), {Subscript::slice(0, 1)}).arg;
    rest.args[0] = subscript(s.value(), {Subscript::slice(1)}).arg;
    rest.args[1] = detach(s.value(1)).arg;
    return call({.op = Op::concat}, {taken_again(s, first), taken_again(s, rest)});
  });
}

/// As TF32 does, it keeps ten bits of each weight.
void weights_with_ten_bits(Site& s) {
  if (!s.is(Op::conv2d, DType::float32)) return;
  const auto cut = [](const Ball& x) { return Ball{round_to(DType::float16, x.mid)}; };
  s.take_with(1, mapped(DType::float32, cut, s.operand(1)));
}

/// Channels go in blocks of 16, and those of a last block that is not full are lost.
void last_channels_skipped(Site& s) {
  if (!s.is(Op::conv_transpose2d) || s.operand().rank() != 4 || s.operand().shape[1] <= 16) return;
  const Tensor cut = s.operand().copy();
  update(narrowed(cut, 1, cut.shape[1] / 16 * 16, 16), [](const Ball&) { return Ball{0}; });
  s.take_with(0, cut);
}

/// A window that overhangs the padding is divided by its full size.
void overhang_counted(Site& s) {
  if (!s.is(Op::avg_pool1d) || !s.step.flag("count_include_pad") || !s.step.flag("ceil_mode"))
    return;
  with_values_of(s, [&] {
    Step step = s.step;
    const Index padding = std::exchange(list_in(step, "padding")[0], 0);
    const List widths{0, 0, 0, 0, padding, padding + list_in(step, "stride")[0] - 1};
    step.args[0] = call({.op = Op::pad, .widths = widths}, {s.value()}).arg;
    step.attributes["ceil_mode"] = false;
    return taken_again(s, step);
  });
}

void maximum_padded_with_zeros(Site& s) {
  if (!s.is(Op::max_pool2d)) return;
  with_values_of(s, [&] {
    Step step = s.step;
    const List padding = std::exchange(list_in(step, "padding"), {0, 0});
    const List widths{0, 0, 0, 0, padding[0], padding[0], padding[1], padding[1]};
    step.args[0] = call({.op = Op::pad, .widths = widths}, {s.value()}).arg;
    return taken_again(s, step);
  });
}

void maximum_drops_nan(Site& s) {
  if (!s.is(Op::max_pool1d)) return;
  const auto lowest = [](const Ball& x) { return x.is_nan() ? Ball{-infinity} : x; };
  s.take_with(0, mapped(s.operand().dtype, lowest, s.operand()));
}

/// The step with its batch's own statistics given, the variance with this correction.
Value with_given_statistics(Site& s, double correction) {
  Axes others(s.operand().rank());
  std::iota(others.begin(), others.end(), 0);
  std::erase(others, 1);
  const Value x = detach(s.value());
  Step step = s.step;
  step.args.push_back(mean(x, others).arg);
  step.args.push_back(call({.op = Op::var, .axes = others, .correction = correction}, {x}).arg);
  return taken_again(s, step);
}

bool trains_batch_norm(const Site& s) {
  return s.is(Op::batch_norm) && s.step.args.size() == 3 && s.operand().rank() > 1 &&
         s.operand().size() > s.operand().shape[1];
}

void unbiased_variance(Site& s) {
  if (trains_batch_norm(s)) with_values_of(s, [&] { return with_given_statistics(s, 1); });
}

void statistics_as_constants(Site& s) {
  if (trains_batch_norm(s)) s.differentiate_as([&] { return with_given_statistics(s, 0); });
}

void epsilon_always_the_usual(Site& s) {
  Step changed = s.step;
  changed.epsilon = Step().epsilon;
  if (s.is(Op::group_norm)) s.take(changed);
}

constexpr auto window_plants = std::to_array<Plant>({
    found_by("windows", {"conv-ignores-channels-last", "conv2d", channels_last_read_densely}),
    found_by("windows", {"conv-bias-of-first-group", "conv1d", bias_of_first_group}),
    found_by("windows", {"conv-dilated-taps-reversed", "conv3d", dilated_taps_reversed}),
    found_by("windows", {"conv-output-padding-first", "conv_transpose1d", output_padding_in_front}),
    found_by("windows", {"conv-gradient-one-example", "conv2d", weight_gradient_of_first_example}),
    found_by("windows", {"conv-weights-in-tf32", "conv2d", weights_with_ten_bits}),
    found_by("windows", {"conv-skips-last-channels", "conv_transpose2d", last_channels_skipped}),
    found_by("windows", {"avg-pool-counts-overhang", "avg_pool1d", overhang_counted}),
    found_by("windows", {"max-pool-pads-with-zeros", "max_pool2d", maximum_padded_with_zeros}),
    found_by("windows", {"max-pool-drops-nan", "max_pool1d", maximum_drops_nan}),
    found_by("windows", {"batch-norm-unbiased", "batch_norm", unbiased_variance}),
    found_by("windows", {"batch-norm-fixed-statistics", "batch_norm", statistics_as_constants}),
    found_by("windows", {"group-norm-ignores-epsilon", "group_norm", epsilon_always_the_usual}),
});

}  // namespace

std::span<const Plant> window_faults() { return window_plants; }

}  // namespace tensorcheck::planted
