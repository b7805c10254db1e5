// What a fused kernel may give, and what it still may not. The right values are PyTorch's.

#include <tensorcheck/formula.hpp>

#include "tests/unit/support.hpp"

namespace tensorcheck {
namespace {

struct Fusion : ::testing::Test {
  Value given(Shape shape, Values values, bool leaf = false, DType dtype = DType::float64) {
    return engine.input(array_of(std::move(shape), std::move(values), dtype), leaf);
  }
  static Value fused(const Formula& formula, std::initializer_list<Value> operands) {
    return call_op(define_op("fused", formula), operands);
  }
  static Ball first(const Value& x) { return *x.tensor().begin(); }

  Engine engine;
};

TEST_F(Fusion, AnIntermediateThatOverflowsProvesNothing) {
  const auto softplus = [](const Value& x) { return log(1 + exp(x)); };
  for (const Real x : {1e3L, 1e16L})
    EXPECT_TRUE(first(fused(softplus, {given({}, {x})})).contains(x));
  const auto root_of_square = [](const Value& x) { return sqrt(pow(x, 100)); };
  EXPECT_TRUE(first(fused(root_of_square, {given({}, {1e300})})).is_undecided());
  EXPECT_FALSE(first(fused(softplus, {given({}, {infinity})})).contains(1e16));
  EXPECT_TRUE(first(exp(given({}, {1e16}))).is(infinity));
}

TEST_F(Fusion, AMatmulMayStartFromItsBias) {
  const auto linear = [](const Value& x, const Value& bias) {
    return call(Op::matmul, {x, x}) + bias;
  };
  const Ball result = first(fused(linear, {given({9}, Values(9, 1)), given({}, {1e16})}));
  EXPECT_TRUE(result.contains(1e16) && result.contains(1e16L + 8));
  EXPECT_FALSE(result.contains(1e16L + 64));
  const auto biased = [](const Value& x, const Value& bias) { return sum(x) + bias; };
  EXPECT_TRUE(first(fused(biased, {given({2}, {1e308, -infinity}), given({}, {1e308})}))
                  .contains(not_a_number));
}

TEST_F(Fusion, ABackwardMayJoinTheUsesOfAnOperand) {
  const auto lerp = [](const Value& x, const Value& y, const Value& w) {
    return x + (w * (y - x));
  };
  const Value x = given({}, {0}, true), w = given({}, {-0.00388});
  backward(fused(lerp, {x, w, w}), given({}, {0.3}));
  EXPECT_TRUE(first(grad(x)).contains(0.3 * (1 + 0.00388)));
  EXPECT_FALSE(first(grad(x)).contains(0.301164000000001));
}

TEST_F(Fusion, ABackwardMaySumOverStretchedAxesLast) {
  const auto addcmul = [](const Value& x, const Value& y, const Value& z) { return x + (y * z); };
  const Value y = given({}, {3}, true, DType::float16);
  const Value result = fused(addcmul, {given({3}, {0, 0, 0}, false, DType::float16), y, y});
  backward(result, given({3}, {-0.5, 0.34, 0.16}, false, DType::float16));
  EXPECT_TRUE(first(grad(y)).contains(0x1p-10L));
  EXPECT_FALSE(first(grad(y)).contains(0.1));
}

TEST_F(Fusion, WhatIsPassedOverLeavesTheGradientDecided) {
  const auto least = [](const Value& x) { return reduce(Op::min, where(x > 0, x, HUGE_VAL)); };
  const Value x = given({3}, {2, -1, 3}, true), plain = given({3}, {2, -1, 3}, true);
  backward(fused(least, {x}), given({}, {5}));
  EXPECT_TRUE(first(grad(x)).contains(5));
  EXPECT_FALSE(first(grad(x)).contains(5.000001));
  backward(least(plain), given({}, {5}));
  EXPECT_TRUE(first(grad(plain)).is_undecided());
}

TEST_F(Fusion, TheGradientOfAnOperandThatIsNotFiniteStaysUndecided) {
  const auto leaky = [](const Value& x) { return where(x > 0, x, 0.01 * x); };
  const Value x = given({}, {not_a_number}, true);
  backward(fused(leaky, {x}), given({}, {1}));
  EXPECT_TRUE(first(grad(x)).is_undecided());
}

TEST_F(Fusion, ACountOfOneTieOrZeroDecidesTheGradient) {
  for (const auto& [name, slope] : {std::pair("cumulative_max", 1.0), {"cumulative_prod", 4.0}}) {
    const auto scan = [op = op_named(name)](const Value& x) { return call({.op = op}, {x}); };
    const Value x = given({2}, {0, 3}, true);
    backward(fused(scan, {x}), given({2}, {1, 1}));
    EXPECT_TRUE(first(grad(x)).contains(slope)) << name;
    EXPECT_FALSE(first(grad(x)).contains(slope - 0.001)) << name;
  }
  const Value x = given({2}, {0, 3}, true);
  backward(fused([](const Value& all) { return reduce(Op::prod, all); }, {x}), given({}, {1}));
  EXPECT_TRUE(first(grad(x)).contains(3));
  EXPECT_FALSE(first(grad(x)).contains(2.999));
}

}  // namespace
}  // namespace tensorcheck
