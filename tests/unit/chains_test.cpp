// What a compiler may make of the steps inside a call, and what it still may not.

#include "properties/generate/outline.hpp"
#include "tests/unit/support.hpp"

namespace tensorcheck {
namespace {

/// The first element of what `formula` gives for `x`, with its steps inside a call.
Ball compiled(Reassociation liberty, DType dtype, Real x, Value (*formula)(const Value&)) {
  const Conventions conventions{.reassociation = liberty};
  Recorder recorder;
  Engine engine(conventions, {.recorder = &recorder});
  const TensorId result = formula(engine.input(array_of({1}, {x}, dtype))).arg.tensor;
  Program program = recorder.program;
  outline(program, 0, program.steps.size(), [](TensorId) { return false; });
  return *evaluate(program, conventions).tensors[result].begin();
}

constexpr auto any_order = Reassociation::allowed, in_order = Reassociation::none;

TEST(Chains, ASumIsInAnyOrderOnlyWhereThatIsDeclared) {
  const auto plain = [](const Value& x) { return (x + 16777216) + 1; };
  const auto through_views = [](const Value& x) { return 1 - (-reshape(x + 16777216, {1, 1})); };
  const auto through_an_update = [](const Value& x) {
    const Value sum = call(Op::copy, {x});
    sum += 16777216;
    return sum + 1;
  };
  for (const auto formula : {+plain, +through_views, +through_an_update}) {
    EXPECT_TRUE(compiled(in_order, DType::float32, -0x1p24, formula).is(1));
    EXPECT_TRUE(compiled(any_order, DType::float32, -0x1p24, formula).contains(0));
    EXPECT_FALSE(compiled(any_order, DType::float32, -0x1p24, formula).contains(8));
  }
}

TEST(Chains, WhatIsExactInEveryOrderStaysExact) {
  const auto sum = [](const Value& x) { return (x + 5) - 2; };
  const auto product = [](const Value& x) { return (x * 5) / 2; };
  EXPECT_TRUE(compiled(any_order, DType::float32, 3, sum).is(6));
  EXPECT_TRUE(compiled(any_order, DType::float32, 3, product).is(7.5));
}

TEST(Chains, WhatOverflowsInSomeOrderIsUndecided) {
  const auto product = [](const Value& x) { return (x * 0x1p100) * 0x1p100; };
  const auto sum = [](const Value& x) { return (x + 3e38) + 3e38; };
  EXPECT_TRUE(compiled(in_order, DType::float32, 0x1p-120, product).is(0x1p80));
  EXPECT_TRUE(compiled(any_order, DType::float32, 0x1p-120, product).is_undecided());
  EXPECT_TRUE(compiled(any_order, DType::float32, -3e38, sum).is_undecided());
}

TEST(Chains, AStepThatIsCompiledAloneMayLoseAnAddedZero) {
  const Conventions conventions{.reassociation = any_order};
  Engine engine(conventions);
  const Value x = engine.input(array_of({1}, {-0.0L}));
  const auto may_be_negative = [](Op op, const Hints& hints, const Value& a, const Value& b) {
    return (*call({.op = op, .hints = hints}, {a, b}).tensor().begin()).contains(-0.0L);
  };
  const Hints jit{{"compile", "jit"}};
  EXPECT_TRUE(may_be_negative(Op::add, jit, x, 0));
  EXPECT_TRUE(may_be_negative(Op::add, jit, 0, x));
  EXPECT_FALSE(may_be_negative(Op::add, {}, x, 0));
  EXPECT_FALSE(may_be_negative(Op::subtract, jit, 0, x));
  EXPECT_FALSE(may_be_negative(Op::add, jit, x, -x));
}

TEST(Chains, AnotherOpEndsOne) {
  const auto formula = [](const Value& x) { return call(Op::abs, {x + 16777216}) + 1; };
  EXPECT_TRUE(compiled(any_order, DType::float32, -0x1p24, formula).is(1));
}

TEST(Chains, AnIntermediateMayBeHeldWiderAndAResultMayNot) {
  const auto halved = [](const Value& x) { return (x + x) / 4; };
  const auto doubled = [](const Value& x) { return x + x; };
  EXPECT_TRUE(compiled(in_order, DType::float16, 60000, halved).contains(30000));
  EXPECT_TRUE(compiled(in_order, DType::float16, 60000, doubled).is(infinity));
}

}  // namespace
}  // namespace tensorcheck
