// The reference's own laws, as RapidCheck properties. CTest gives them a seed in RC_PARAMS.

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <numeric>
#include <set>

#include <tensorcheck/core/broadcast.hpp>
#include <tensorcheck/rapidcheck.hpp>

#include "tests/unit/support.hpp"

namespace tensorcheck {
namespace {

/// Whether the two may be equal in every element, and are known well enough for that to tell.
bool agree(const Value& a, const Value& b) {
  RC_ASSERT(a.shape() == b.shape());
  auto other = b.tensor().begin();
  for (const Ball& own : a.tensor()) {
    if (!own.is_finite() || is_equal(own, *other).is(0)) return false;
    ++other;
  }
  return true;
}

Array any_doubles(const Shape& shape) { return *gen::array(DType::float64, shape); }

/// Some that broadcast, and some that need not.
std::vector<Shape> any_shapes(std::size_t count) {
  return *rc::gen::oneOf(gen::broadcastable(count),
                         rc::gen::container<std::vector<Shape>>(count, gen::shape()));
}

RC_GTEST_PROP(Laws, BroadcastingIsCommutative, ()) {
  const std::vector<Shape> s = any_shapes(2);
  RC_ASSERT(try_broadcast(s[0], s[1]) == try_broadcast(s[1], s[0]));
}

RC_GTEST_PROP(Laws, BroadcastingIsAssociative, ()) {
  const std::vector<Shape> s = any_shapes(3);
  const auto join = [](const std::optional<Shape>& a, const std::optional<Shape>& b) {
    return a && b ? try_broadcast(*a, *b) : std::nullopt;
  };
  RC_ASSERT(join(join(s[0], s[1]), s[2]) == join(s[0], join(s[1], s[2])));
}

RC_GTEST_PROP(Laws, SummingBackIsTheAdjointOfStretching, ()) {
  const std::vector<Shape> s = *gen::broadcastable(2);
  const Shape whole = broadcast_shapes(s[0], s[1]);
  Engine engine;
  const Value x = engine.input(any_doubles(s[0]));
  const Value y = engine.input(any_doubles(whole));
  RC_ASSERT(agree(sum(broadcast_to(x, whole) * y), sum(x * sum_to_shape(y, s[0]))));
}

RC_GTEST_PROP(Laws, AViewOfAViewIsAView, ()) {
  // A reshape, and an index that leaves no axis, may copy.
  Declaration backend;
  backend.capabilities.allow(ops_of(Family::view) - OpSet{Op::reshape}, {DType::float64});
  backend.capabilities.min_rank = 1;
  const Program program = *gen::program(backend, {"views/chains"});
  const Expectation expected = evaluate(program, {});
  RC_PRE(!expected.refusal && program.steps.size() > 1U);
  for (const Step& step : program.steps) {
    const Tensor &base = expected.tensors[step.args[0].tensor], &view = expected.tensors[step.out];
    RC_ASSERT(view.storage == base.storage);
    std::set<Index> in_base;
    for (auto at = base.begin(); at != Tensor::end(); ++at) in_base.insert(at.position());
    for (auto at = view.begin(); at != Tensor::end(); ++at)
      RC_ASSERT(in_base.contains(at.position()));
  }
}

RC_GTEST_PROP(Laws, AnySplitOfABatchAccumulatesToItsGradient, ()) {
  const auto sizes = *rc::gen::nonEmpty(rc::gen::resize(
      6,
      rc::gen::container<std::vector<Index>>(rc::gen::resize(100, rc::gen::inRange<Index>(0, 5)))));
  const Index rows = std::accumulate(sizes.begin(), sizes.end(), Index{0});
  RC_PRE(rows > 0);
  const Index features = *rc::gen::inRange<Index>(1, 5);
  Engine engine;
  const Value w = engine.leaf(any_doubles({features}));
  const Value x = engine.input(any_doubles({rows, features}));
  const Value y = engine.input(any_doubles({rows}));
  const auto add_gradient = [&](Index first, Index count) {
    const std::vector part{Subscript::slice(first, first + count)};
    const Value error = matmul(subscript(x, part), w) - subscript(y, part);
    backward(sum(error * error) / rows);
  };
  add_gradient(0, rows);
  const Value of_the_batch = grad(w);
  zero_grad(w);
  for (Index first = 0; const Index size : sizes)
    add_gradient(std::exchange(first, first + size), size);
  RC_ASSERT(agree(grad(w), of_the_batch));
}

}  // namespace
}  // namespace tensorcheck
