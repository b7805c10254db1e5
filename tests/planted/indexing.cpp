// Faults of index arithmetic and strides, and refusals that are missing.

#include <tensorcheck/core/broadcast.hpp>

#include "tests/planted/planted.hpp"

namespace tensorcheck::planted {
namespace {

/// A tensor of this shape that repeats the elements of `x` in their flat order.
Tensor cycled(const Tensor& x, const Shape& shape) {
  Tensor result = Tensor::zeros(x.dtype, shape);
  const std::vector<Ball> source = x.balls();
  for (Index i = 0; i < result.size() && !source.empty(); ++i)
    result.storage->elements.set(i, source[i % source.size()]);
  return result;
}

/// The elements that follow one another in the storage from `first` on, whatever the strides.
Tensor read_densely(const Tensor& x, Index first) {
  Tensor result = Tensor::zeros(x.dtype, x.shape);
  for (Index i = 0; i < x.size(); ++i)
    result.storage->elements.set(i, x.storage->elements[(first + i) % x.storage->elements.size()]);
  return result;
}

void left_aligned(Site& s) {
  if (!s.is(Op::add) || s.operand(0).rank() == s.operand(1).rank()) return;
  const std::size_t lower = s.operand(0).rank() < s.operand(1).rank() ? 0 : 1;
  Tensor padded = s.operand(lower);
  padded.shape.resize(s.operand(1 - lower).rank(), 1);
  padded.strides.resize(padded.shape.size(), 0);
  s.take_with(lower, padded);
}

void flat_modulo(Site& s, Op op, std::size_t i) {
  if (!s.is(op)) return;
  Shape shape;
  for (std::size_t k = 0; k < s.step.args.size(); ++k)
    shape = broadcast_shapes(shape, s.operand(k).shape);
  s.take_with(i, cycled(s.operand(i), shape));
}

void first_batch_only(Site& s) {
  if (!s.is(Op::matmul) || s.operand(1).rank() < 3 || s.operand(0).rank() >= s.operand(1).rank())
    return;
  Tensor right = s.operand(1);
  right.strides[0] = 0;
  s.take_with(1, right);
}

template <class Change>
void with_slices(Site& s, Change change) {
  if (!s.is(Op::index)) return;
  Step changed = s.step;
  changed.at = expand_ellipsis(changed.at, s.operand().rank());
  if (changed.at.empty()) return;
  auto extent = s.operand().shape.begin();
  for (Subscript& each : changed.at) {
    if (each.takes_an_axis()) change(each, *extent++);
  }
  changed.at.push_back(Subscript::ellipsis());
  s.take(changed);
}

template <class Change>
void with_keys(Site& s, Op op, Change change) {
  if (!s.is(op)) return;
  Step changed = s.step;
  change(changed);
  s.take(changed);
}

void tiles_a_divisor(Site& s) {
  if (!s.is(Op::multiply) || s.operand(0).rank() == 0 || s.operand(1).rank() == 0) return;
  Shape shape = s.operand(1).shape;
  if (shape.back() < 2 || s.operand(0).shape.back() % shape.back() != 0) return;
  shape.back() = s.operand(0).shape.back();
  if (shape != s.operand(1).shape) s.take_with(1, cycled(s.operand(1), shape));
}

// clang-format off
constexpr auto indexing_plants = std::to_array<Plant>({
    {"left-aligned", "add", left_aligned},
    {"flat-modulo", "multiply", [](Site& s) { flat_modulo(s, Op::multiply, 1); }},
    {"where-flat-modulo", "where", [](Site& s) { flat_modulo(s, Op::where, 2); }},
    {"smaller-operand-last", "subtract", [](Site& s) {
       if (s.is(Op::subtract) && s.operand(0).size() < s.operand(1).size()) with_keys(s, Op::subtract, [](Step& t) { std::swap(t.args[0], t.args[1]); }); }},
    {"rank-7", "less", [](Site& s) { if (s.is(Op::less) && s.operand(0).rank() >= 7) flat_modulo(s, Op::less, 0); }},
    {"one-wins-over-zero", "divide", [](Site& s) {
       if (!s.is(Op::divide)) return;
       Tensor& result = s.take();
       Shape shape = result.shape;
       std::ranges::replace(shape, 0, 1);
       if (s.operand(0).shape != s.operand(1).shape && shape != result.shape) result = Tensor::zeros(result.dtype, shape); }},
    {"negative-axis-off-by-one", "expand_dims", [](Site& s) { with_keys(s, Op::expand_dims, [&](Step& t) { if (t.axis < 0 && -t.axis <= s.operand().rank()) --t.axis; }); }},
    {"unsorted-axes", "sum", [](Site& s) {
       if (s.is(Op::sum) && s.step.axes && s.step.axes->size() == 2 && s.step.axes->front() > s.step.axes->back() && s.step.axes->back() >= 0) s.fold([](std::vector<Real> lane) { return lane[0]; }); }},
    {"keepdims-lost", "max", [](Site& s) { with_keys(s, Op::max, [](Step& t) { t.keepdims = t.keepdims && (!t.axes || t.axes->size() < 2); }); }},
    {"inverse-permutation", "permute_dims", [](Site& s) {
       if (s.is(Op::permute_dims) && s.step.axes == Axes{1, 2, 0}) with_keys(s, Op::permute_dims, [](Step& t) { t.axes = {2, 0, 1}; }); }},
    {"slice-length-floored", "index", [](Site& s) { with_slices(s, [](Subscript& each, Index extent) {
       if (each.step > 1 && !each.start && !each.stop) each.stop = extent - (extent % *each.step); }); }},
    {"slice-start-wraps-twice", "index", [](Site& s) { with_slices(s, [](Subscript& each, Index extent) {
       if (each.start && *each.start < -extent) *each.start += extent; }); }},
    {"matmul-first-batch", "matmul", first_batch_only},

    {"offset-ignored", "negative", [](Site& s) { if (s.is(Op::negative) && s.operand().is_contiguous()) s.take_with(0, read_densely(s.operand(), 0)); }},
    {"strides-ignored", "abs", [](Site& s) { if (s.is(Op::abs)) s.take_with(0, read_densely(s.operand(), s.operand().offset)); }},
    {"negative-stride", "copy", [](Site& s) {
       if (s.is(Op::copy) && s.operand().rank() > 0 && s.operand().strides.back() < 0) s.take_with(0, read_densely(s.operand(), 0)); }},
    {"reshape-in-storage-order", "reshape", [](Site& s) {
       if (s.is(Op::reshape) && !s.operand().is_contiguous()) s.take_with(0, read_densely(s.operand(), s.operand().offset)); }},
    {"stretched-lane-counted-once", "prod", [](Site& s) {
       if (s.is(Op::prod) && s.operand().is_broadcast && s.operand().storage->elements.size() == 1) s.fold([](std::vector<Real> lane) { return lane[0]; }); }},
    {"write-ignores-step", "multiply_assign", [](Site& s) {
       if (!s.is(Op::multiply_assign) || s.operand().rank() == 0 || s.operand().strides.back() != 2) return;
       Tensor dense = s.operand();
       dense.strides.back() = 1;
       s.take_with(0, dense); }},

    {"tiles-a-divisor", "multiply", tiles_a_divisor},
    {"equal-counts-accepted", "equal", [](Site& s) {
       if (s.is(Op::equal) && s.operand(0).size() == s.operand(1).size() && !try_broadcast(s.operand(0).shape, s.operand(1).shape)) s.take_with(1, cycled(s.operand(1), s.operand(0).shape)); }},
    {"index-wraps", "index", [](Site& s) { with_slices(s, [](Subscript& each, Index extent) {
       if (each.type == Subscript::Type::integer && each.position == extent) each.position = 0; }); }},
    {"repeated-axis-accepted", "mean", [](Site& s) { with_keys(s, Op::mean, [](Step& t) {
       if (t.axes) t.axes->erase(std::ranges::unique(*t.axes).begin(), t.axes->end()); }); }},
    {"larger-source-cut", "subtract_assign", [](Site& s) {
       if (s.is(Op::subtract_assign) && s.operand(1).rank() > s.operand(0).rank()) s.take_with(1, cycled(s.operand(1), s.operand(0).shape)); }},
    {"refuses-midway", "assign", [](Site& s) {
       if (s.is(Op::assign) && !try_broadcast(s.operand(0).shape, s.operand(1).shape) && s.operand(0).size() > 0) s.operand(0).begin().set({0}); }},
});
// clang-format on

}  // namespace

std::span<const Plant> indexing_faults() { return indexing_plants; }

}  // namespace tensorcheck::planted
