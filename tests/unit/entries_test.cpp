// The entries of the ops, against what is published of them.

#include <tensorcheck/files.hpp>

#include "reference/ops/entry.hpp"
#include "tests/unit/support.hpp"

namespace tensorcheck {
namespace {

TEST(Entries, AreAllInTheManualAndFoundByName) {
  const std::string manual = read_file(TENSORCHECK_SOURCE "/docs/reference/cases.md");
  for (const Op op : OpSet::all().members()) {
    EXPECT_TRUE(mentions(manual, "`" + std::string(name_of(op)) + "`"));
    EXPECT_EQ(op_named(name_of(op)), op);
  }
  EXPECT_TRUE(mentions(error_of([] { op_named("sofmax"); }), "did you mean 'softmax'?"));
}

struct Ops : ::testing::Test {
  Value given(Shape shape, Values values, DType dtype = DType::float64) {
    return engine.input(array_of(std::move(shape), std::move(values), dtype));
  }
  static Value softmax(const Value& x, Index axis) {
    return call({.op = Op::softmax, .axis = axis}, {x});
  }
  static Value concat(std::initializer_list<Value> parts, Index axis) {
    return call({.op = Op::concat, .axis = axis}, parts);
  }

  Engine engine;
};

TEST_F(Ops, SoftmaxHasItsOwnRefusalsAndSpecialValues) {
  EXPECT_EQ(softmax(given({2, 0}, {}), 1).shape(), (Shape{2, 0}));
  EXPECT_EQ(refusal_of([&] { softmax(given({2, 0}, {}), 2); }), "R3");
  EXPECT_THROW(softmax(given({1}, {1}, DType::int32), 0), Unspecified);
  const Tensor y =
      softmax(given({4, 2}, {-infinity, 7, -infinity, -infinity, not_a_number, 0, infinity, 0}), -1)
          .tensor();
  const std::vector<Ball> balls = y.balls();
  EXPECT_TRUE(balls[0].is(0) && balls[1].contains(1) && !balls[1].contains(0.999999));
  EXPECT_TRUE(balls[2].is_nan() && balls[3].is_nan() && balls[4].is_nan() && balls[5].is_nan());
  // Beside +inf the usual formulas give NaN or 0.
  EXPECT_TRUE(balls[6].is_nan() && balls[7].is_undecided());
}

TEST_F(Ops, TheIntermediatesOfADefinedOpAreFreed) {
  const Value x = given({2}, {1, 2});
  EXPECT_EQ(softmax(x, 0).arg.tensor, x.arg.tensor + 1);
  EXPECT_EQ(engine.release().size(), 2U);
}

TEST_F(Ops, ConcatPromotesAndRefuses) {
  const Value joined =
      concat({given({1, 2}, {1, 2}, DType::uint8), given({1, 1}, {-3}, DType::int8)}, -1);
  EXPECT_EQ(joined.dtype(), DType::int16);
  EXPECT_EQ(values_of(joined), (Values{1, 2, -3}));
  EXPECT_EQ(refusal_of([&] { concat({given({1, 2}, {1, 2}), given({1, 1}, {3})}, 0); }), "J1");
  EXPECT_EQ(refusal_of([&] { concat({given({1, 1}, {1}), given({1}, {3})}, 0); }), "J1");
  EXPECT_THROW(concat({given({1, 1}, {1}), given({0}, {})}, 0), Unspecified);
}

}  // namespace
}  // namespace tensorcheck
