// Faults of derivatives, of their accumulation, and of training loops.

#include <tensorcheck/core/broadcast.hpp>

#include "tests/planted/planted.hpp"

namespace tensorcheck::planted {
namespace {

/// The step once more, with other operands.
Value again(Site& s, const std::vector<Value>& operands) {
  Step step = s.step;
  step.out = no_tensor;
  for (std::size_t i = 0; i < operands.size(); ++i) step.args[i] = operands[i].arg;
  return s.engine.take(step);
}

void scaled_gradient(Site& s, double factor) {
  s.differentiate_as([&] { return again(s, {}) * factor; });
}

void averaged_over_broadcast(Site& s) {
  if (!s.is(Op::add)) return;
  const auto copies =
      static_cast<double>(element_count(broadcast_shapes(s.operand(0).shape, s.operand(1).shape))) /
      static_cast<double>(std::max<Index>(s.operand(1).size(), 1));
  if (copies > 1) s.differentiate_as([&] { return s.value(0) + (s.value(1) / copies); });
}

void unreversed_slice(Site& s) {
  if (!s.is(Op::index) || s.step.at.empty() || s.step.at.front().step >= 0 ||
      !s.step.at.front().step)
    return;
  s.differentiate_as([&] { return subscript(again(s, {}), {Subscript::slice({}, {}, -1)}); });
}

template <class Before>
void before_backward(Site& s, Before before) {
  if (s.step.op != Op::backward) return;
  for (TensorId id = 0; id < s.step.args[0].tensor; ++id) {
    try {
      if (s.engine.requires_grad(id)) before(Value(s.engine, id));
    } catch (const Unspecified&) {  // NOLINT(bugprone-empty-catch): it is not a leaf.
    }
  }
}

void split_ties(Conventions& conventions) {
  conventions.maximum_tie = Tie::split;
  conventions.max_tie = LaneTie::split;
}

// clang-format off
constexpr auto gradient_plants = std::to_array<Plant>({
    {"averaged-over-broadcast", "add", averaged_over_broadcast},
    {"subtrahend-sign", "subtract", [](Site& s) { if (s.is(Op::subtract)) s.differentiate_as([&] { return s.value(0) + s.value(1); }); }},
    {"square-counted-once", "multiply", [](Site& s) {
       if (s.is(Op::multiply) && s.step.args[0].tensor == s.step.args[1].tensor) s.differentiate_as([&] { return s.value(0) * detach(s.value(1)); }); }},
    {"divisor-not-squared", "divide", [](Site& s) { if (s.is(Op::divide)) s.differentiate_as([&] { return (s.value(0) / detach(s.value(1))) - (detach(s.value(0) / s.value(1)) * s.value(1)); }); }},
    {"exponent-forgotten", "pow", [](Site& s) { if (s.is(Op::pow)) s.differentiate_as([&] { return again(s, {s.value(0), detach(s.value(1))}) + (0 * s.value(1)); }); }},
    {"tanh-not-squared", "tanh", [](Site& s) { if (s.is(Op::tanh)) s.differentiate_as([&] { return s.value() * detach(1 - again(s, {})); }); }},
    {"log-with-epsilon", "log", [](Site& s) { if (s.is(Op::log, DType::float64)) s.differentiate_as([&] { return again(s, {s.value() + 1e-12}); }); }},
    {"sqrt-half-in-float32", "sqrt", [](Site& s) { if (s.is(Op::sqrt, DType::float64)) scaled_gradient(s, 1 + 0x1p-24); }},
    {"mean-over-everything", "mean", [](Site& s) { if (s.is(Op::mean) && s.operand().size() > 0) scaled_gradient(s, 1.0 / static_cast<double>(again(s, {}).tensor().size())); }},
    {"tie-gets-all", "maximum", [](Site& s) { if (s.is(Op::maximum)) s.differentiate_as([&] {
       return where(s.value(0) >= s.value(1), s.value(0), 0) + where(s.value(1) >= s.value(0), s.value(1), 0); }); }, split_ties},
    {"abs-beyond-its-subgradient", "abs", [](Site& s) { if (s.is(Op::abs)) s.differentiate_as([&] { return where(equal(s.value(), 0), 2 * s.value(), again(s, {})); }); }},
    {"prod-zero-gets-nothing", "prod", [](Site& s) { if (s.is(Op::prod)) s.differentiate_as([&] { return again(s, {where(equal(s.value(), 0), 0, s.value())}); }); }},
    {"clip-passes-all", "clip", [](Site& s) { if (s.is(Op::clip)) s.differentiate_as([&] { return s.value() + again(s, {detach(s.value())}); }); }},
    {"slice-not-reversed", "index", unreversed_slice},
    {"square-not-transposed", "permute_dims", [](Site& s) {
       if (s.is(Op::permute_dims) && s.step.axes == Axes{1, 0} && s.operand().rank() == 2 && s.operand().shape[0] == s.operand().shape[1]) s.differentiate_as([&] { return s.value(); }); }},
    {"stretched-batch-halved", "matmul", [](Site& s) {
       if (s.is(Op::matmul) && s.operand(0).rank() > 2 && s.operand(1).rank() == 2) s.differentiate_as([&] { return matmul(s.value(0), 0.5 * (s.value(1) + detach(s.value(1)))); }); }},
    {"many-terms", "broadcast_to", [](Site& s) { if (s.is(Op::broadcast_to) && element_count(s.step.shape) > 512 * s.operand().size()) scaled_gradient(s, 0.75); }},
    {"detach-leaks", "", [](Site& s) { if (s.is(Op::detach) && s.engine.requires_grad(s.step.args[0].tensor)) s.take({.op = Op::reshape, .out = s.step.out, .args = s.step.args, .shape = s.operand().shape}); }},
    {"backward-overwrites", "backward", [](Site& s) { before_backward(s, zero_grad); }},
    {"zero-grad-does-nothing", "backward", [](Site& s) { if (s.step.op == Op::zero_grad) s.take({.op = Op::grad, .args = s.step.args}); }},
    {"seed-is-consumed", "backward", [](Site& s) {
       if (s.step.op != Op::backward || s.step.args.size() < 2) return;
       s.take();
       update(s.operand(1), [](const Ball&) { return Ball{0}; }); }},

    {"mean-of-means", "train", nullptr, nullptr, [](Training&, Conventions& c) { c.weighting = Weighting::mean_of_means; }},
    {"short-window-dropped", "train", nullptr, nullptr, [](Training&, Conventions& c) { c.last_window = LastWindow::dropped; }},
    {"schedule-runs-twice", "train", nullptr, nullptr, [](Training& t, Conventions&) { t.optimizer.lr_decay *= t.optimizer.lr_decay; }},
});
// clang-format on

}  // namespace

std::span<const Plant> gradient_faults() { return gradient_plants; }

}  // namespace tensorcheck::planted
