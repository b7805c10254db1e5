// Faults of forward mode, of second derivatives, of vmap, and of gradients through writes.

#include <tensorcheck/core/broadcast.hpp>

#include "reference/ops/notation.hpp"
#include "tests/planted/planted.hpp"

namespace tensorcheck::planted {
namespace {

using namespace entries;

Index levels_of(const Site& s, Op transform) {
  return std::ranges::count(s.engine.transforms(), transform, &Step::op);
}

bool is_forward(const Site& s, Op op) { return s.step.op == op && levels_of(s, Op::jvp) > 0; }

bool is_second(const Site& s, Op op) {
  return s.step.op == op && levels_of(s, Op::jvp) + levels_of(s, Op::vjp) > 1;
}

bool varies(const Site& s, std::size_t i) { return s.engine.requires_grad(s.step.args[i].tensor); }
bool is_mapped(const Site& s, std::size_t i) {
  return !s.step.args[i].is_scalar() && s.operand(i).mapped_by != 0;
}

/// The step once more, with another first operand.
Value with_first(Site& s, const Value& x) {
  Step step = s.step;
  step.out = no_tensor;
  step.args[0] = x.arg;
  return s.engine.take(step);
}

void scale_derivative(Site& s, double factor) {
  s.differentiate_as([&] { return with_first(s, s.value()) * factor; });
}

void constant_statistics(Site& s) {
  if (!is_second(s, Op::layer_norm) || s.operand().size() == 0) return;
  s.differentiate_as([&] {
    const Value x = s.value(), fixed = detach(x);
    const Value slope = detach(of(
        Op::rsqrt, variance(fixed, {-1}, static_cast<double>(x.shape().back())) + s.step.epsilon));
    const Value centred = x - mean(x, Axes{-1}, true), unit = detach(centred) * slope;
    return (((centred - (unit * mean(unit * centred, Axes{-1}, true))) * slope) + unit) *
               s.value(1) +
           s.value(2);
  });
}

/// The examples' axis is put in front of a mapped operand, and not of the result.
void misaligned_examples(Site& s) {
  if (s.is(Op::add) && is_mapped(s, 0) && !is_mapped(s, 1) &&
      s.operand(1).rank() > s.operand(0).rank())
    s.take_with(0, Tensor::zeros(s.operand().dtype, s.operand().shape));
}

void negative_in_axis(Site& s) {
  if (!s.is(Op::vmap)) return;
  Step step = s.step;
  for (std::size_t i = 0; i < step.args.size(); ++i) {
    const Shape& shape = s.operand(i).shape;
    if (step.in_axes[i] == -1 && !shape.empty() && shape.front() == shape.back())
      step.in_axes[i] = 0;
  }
  s.take(step);
}

void broadcast_vector(Site& s, Op transform) {
  if (!s.is(transform)) return;
  Tensor seed = s.operand(s.step.args.size() - 1);
  if (seed.size() == 0 || seed.rank() == 0 || seed.shape[0] < 2 || seed.strides[0] != 0) return;
  seed = seed.copy();
  for (Index i = seed.strides[0]; i < seed.size(); ++i) seed.storage->elements.set(i, {0});
  s.take_with(s.step.args.size() - 1, seed);
}

/// The write, with the same values and another history as its source.
void write_from(Site& s, const std::function<Value()>& source) {
  Step step = s.step;
  const Value other = call(Op::copy, {source()});
  copy_into(other.tensor(), s.operand(1));
  step.args[1] = other.arg;
  s.take(step);
}

bool has_varying_source(const Site& s, Op op) { return s.step.op == op && varies(s, 1); }

void keeps_old_history(Site& s) {
  if (!s.is(Op::assign) || !varies(s, 0) || s.operand(0).dtype != s.operand(1).dtype ||
      try_broadcast(s.operand(0).shape, s.operand(1).shape) != s.operand(0).shape)
    return;
  write_from(s, [&] { return s.value(1) + s.value(0); });
}

/// What the tapes hold of a tensor is the tensor itself, and not its values at the time.
void saves_no_copy(Site& s) {
  if (!is_write(s.step)) return;
  const auto first_new = static_cast<TensorId>(s.engine.tensors().size());
  const Storage& now = *s.take().storage;
  if (first_new < std::ssize(s.engine.tensors()) && s.engine.tensor(first_new).storage->is_past)
    s.engine.tensor(first_new).storage->elements = now.elements;
}

void refuse_after_write(Site& s) {
  const Index before = s.engine.passed_writes();
  s.take();
  if (s.engine.passed_writes() > before) throw std::runtime_error("a saved tensor was written to");
}

// clang-format off
constexpr auto transform_plants = std::to_array<Plant>({
    {.name = "tangent-unmasked", .op = "where", .at_step = [](Site& s) {
       if (is_forward(s, Op::where) && varies(s, 2)) s.differentiate_as([&] { return where(s.value(0), s.value(1), 0) + s.value(2); }); }},
    {.name = "one-tangent-of-two", .op = "multiply", .at_step = [](Site& s) {
       if (is_forward(s, Op::multiply) && varies(s, 0) && varies(s, 1)) s.differentiate_as([&] { return s.value(0) * detach(s.value(1)); }); }},
    {.name = "constant-dividend-sign", .op = "divide", .at_step = [](Site& s) { if (is_forward(s, Op::divide) && !varies(s, 0)) scale_derivative(s, -1); }},
    {.name = "tangent-not-stretched", .op = "subtract", .at_step = [](Site& s) {
       if (is_forward(s, Op::subtract) && s.is(Op::subtract) && !varies(s, 0) && s.operand(0).size() > s.operand(1).size()) scale_derivative(s, 0.5); }},
    {.name = "tangent-stops-at-zero", .op = "cumulative_prod", .at_step = [](Site& s) {
       if (is_forward(s, Op::cumulative_prod)) s.differentiate_as([&] { return with_first(s, where(equal(s.value(), 0), 0, s.value())); }); }},
    {.name = "tangent-of-diagonal-only", .op = "softmax", .at_step = [](Site& s) {
       if (is_forward(s, Op::softmax)) s.differentiate_as([&] { const Value y = detach(with_first(s, s.value())); return s.value() * (y * (1 - y)); }); }},
    {.name = "stretched-tangent", .op = "jvp", .at_step = [](Site& s) { broadcast_vector(s, Op::jvp); }},
    {.name = "stretched-cotangent", .op = "vjp", .at_step = [](Site& s) { broadcast_vector(s, Op::vjp); }},

    {.name = "slope-is-constant", .op = "tanh", .at_step = [](Site& s) {
       if (is_second(s, Op::tanh)) s.differentiate_as([&] { const Value y = detach(tanh(s.value())); return s.value() * (1 - (y * y)); }); }},
    {.name = "second-order-at-zero", .op = "prod", .at_step = [](Site& s) {
       if (is_second(s, Op::prod)) s.differentiate_as([&] { return with_first(s, where(equal(s.value(), 0), 0, s.value())); }); }},
    {.name = "plus-zero-counts-twice", .op = "add", .at_step = [](Site& s) {
       if (is_second(s, Op::add) && s.step.args[1].is_scalar() && s.step.args[1].scalar == 0) scale_derivative(s, 2); }},
    {.name = "constant-statistics", .op = "layer_norm", .at_step = constant_statistics},

    {.name = "mapped-negative-axis", .op = "cumulative_sum", .at_step = [](Site& s) {
       if (!s.is(Op::cumulative_sum) || !is_mapped(s, 0) || s.step.axis >= 0 || s.step.axis == -s.operand().rank()) return;
       Step step = s.step;
       --step.axis;
       s.take(step); }},
    {.name = "misaligned-examples", .op = "add", .at_step = misaligned_examples},
    {.name = "mapped-index-alone", .op = "take", .at_step = [](Site& s) {
       if (s.is(Op::take) && is_mapped(s, 1) && !is_mapped(s, 0)) s.take_with(1, Tensor::zeros(s.operand(1).dtype, s.operand(1).shape)); }},
    {.name = "negative-in-axis", .op = "vmap", .at_step = negative_in_axis},
    {.name = "out-axis-ignored", .op = "vmap", .at_step = [](Site& s) { if (s.is(Op::vmap)) { Step step = s.step; step.out_axis = 0; s.take(step); } }},
    {.name = "per-example-weights-halved", .op = "matmul", .at_step = [](Site& s) {
       if (s.is(Op::matmul) && levels_of(s, Op::vjp) > 0 && is_mapped(s, 0) && !is_mapped(s, 1) && varies(s, 1)) scale_derivative(s, 0.5); }},

    {.name = "replaced-keeps-gradient", .op = "assign", .at_step = keeps_old_history},
    {.name = "view-write-unrecorded", .op = "add_assign", .at_step = [](Site& s) {
       if (has_varying_source(s, Op::add_assign) && s.operand(0).is_view && varies(s, 0)) write_from(s, [&] { return detach(s.value(1)); }); }},
    {.name = "keyed-source-not-summed", .op = "assign", .at_step = [](Site& s) {
       if (has_varying_source(s, Op::assign_at) && s.operand(1).rank() == 0) write_from(s, [&] { return s.value(1) * 0.5; }); }},
    {.name = "overlapping-source-detached", .op = "multiply_assign", .at_step = [](Site& s) {
       if (has_varying_source(s, Op::multiply_assign) && overlaps(s.operand(0), s.operand(1))) write_from(s, [&] { return detach(s.value(1)); }); }},
    {.name = "saves-no-copy", .at_step = saves_no_copy},
});

constexpr auto transform_variants = std::to_array<Plant>({
    {.name = "refuses-after-write", .at_step = refuse_after_write},
    {.name = "ties-go-to-first", .at_step = [](Site& s) {
       if (s.is(Op::maximum) && !s.engine.transforms().empty()) s.differentiate_as([&] { return where(s.value(0) >= s.value(1), s.value(0), s.value(1)); }); }},
    {.name = "softmax-by-logarithm", .at_step = [](Site& s) {
       if (s.is(Op::softmax) && !s.engine.transforms().empty()) s.differentiate_as([&] { return exp(along(Op::log_softmax, s.value(), s.step.axis)); }); }},
});
// clang-format on

}  // namespace

std::span<const Plant> transform_faults() {
  static const std::vector<Plant> plants = [] {
    std::vector<Plant> all(transform_plants.begin(), transform_plants.end());
    for (Plant& each : all)
      each.sought_in = each.op.ends_with("assign") || each.op.empty() ? "gradient" : "transforms";
    return all;
  }();
  return plants;
}

std::span<const Plant> variants_of_transforms() { return transform_variants; }

}  // namespace tensorcheck::planted
