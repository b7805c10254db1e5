// The rules of docs/reference/semantics.md, on values worked out from their text.

#include "tests/unit/support.hpp"

namespace tensorcheck {
namespace {

using enum DType;

struct Semantics : ::testing::Test {
  Conventions conventions;
  Engine engine{conventions};

  Value vector(const Values& values, DType dtype = float64) {
    return engine.input(array_of({std::ssize(values)}, values, dtype));
  }
  Value counting(const Shape& shape) {
    Values values(element_count(shape));
    for (Real next = 0; Real& value : values) value = next++;
    return engine.input(array_of(shape, values));
  }
  static Ball first(const Value& x) { return *x.tensor().begin(); }
};

TEST_F(Semantics, B1ShapesAlignFromTheRight) {
  EXPECT_EQ(values_of(counting({2, 1}) * vector({1, 10, 100})), (Values{0, 0, 0, 1, 10, 100}));
  EXPECT_EQ((counting({4, 1, 3}) + counting({2, 1})).shape(), (Shape{4, 2, 3}));
  EXPECT_EQ((counting({0, 1}) + counting({3})).shape(), (Shape{0, 3}));
}

TEST_F(Semantics, B1ABroadcastIsAZeroStrideAndNoCopy) {
  const Value bias = counting({3});
  const Tensor wide = broadcast_to(bias, {1000, 3}).tensor();
  EXPECT_EQ(wide.storage, bias.tensor().storage);
  EXPECT_EQ(wide.strides, (Shape{0, 1}));
}

TEST_F(Semantics, B2OtherExtentsAreRefused) {
  EXPECT_EQ(refusal_of([&] { counting({3, 4}) + counting({3}); }), "B2");
  EXPECT_EQ(refusal_of([&] { counting({4}) + counting({2}); }), "B2");
  EXPECT_EQ(refusal_of([&] { counting({0}) + counting({2}); }), "B2");
  EXPECT_EQ(refusal_of([&] { broadcast_to(counting({3}), {1}); }), "B2");
}

TEST_F(Semantics, B3IntegersWrapAndFloor) {
  EXPECT_EQ(values_of(vector({127, -128}, int8) + 1), (Values{-128, -127}));
  EXPECT_EQ(values_of(vector({0x1p62L + 1}, int64) * 3), (Values{-0x1p62L + 3}));
  EXPECT_EQ(values_of(call(Op::remainder, {vector({7, -7}, int32), -2})), (Values{-1, -1}));
  EXPECT_EQ(values_of(call(Op::floor_divide, {vector({7, -7}, int32), 2})), (Values{3, -4}));
  EXPECT_EQ(values_of(call(Op::pow, {vector({3, 2}, uint8), 6})), (Values{217, 64}));
  conventions.remainder_sign = RemainderSign::dividend;
  EXPECT_EQ(values_of(call(Op::remainder, {vector({7, -7}, int32), -2})), (Values{1, -1}));
}

TEST_F(Semantics, B3FloorDivideTakesTheTrueQuotient) {
  EXPECT_TRUE(first(call(Op::floor_divide, {vector({1}), vector({0.1})})).is(9));
  conventions.floor_divide = FloorOf::rounded_quotient;
  EXPECT_TRUE(first(call(Op::floor_divide, {vector({1}), vector({0.1})})).contains(10));
}

TEST_F(Semantics, B3FloorDivideLetsPythonsFormulaLoseAUnitUnderEitherConvention) {
  for (const FloorOf quotient : {FloorOf::true_quotient, FloorOf::rounded_quotient}) {
    conventions.floor_divide = quotient;
    const Ball result = first(call(Op::floor_divide, {4931391, vector({0.8310072F}, float32)}));
    EXPECT_TRUE(result.contains(5934232));
    EXPECT_FALSE(result.contains(5934230));
  }
}

TEST_F(Semantics, B3SpecialValues) {
  EXPECT_FALSE(first(-vector({0})).contains(0.0));
  EXPECT_TRUE(first(call(Op::maximum, {vector({not_a_number}), 1})).is_nan());
  EXPECT_TRUE(first(call(Op::minimum, {vector({-0.0}), 0})).contains(0.0));
  EXPECT_TRUE(first(vector({60000}, float16) * 2).is(infinity));
  EXPECT_TRUE(first(1 / ((vector({0.1}) + 0.2) - 0.3)).is_undecided());
}

TEST_F(Semantics, T1PromotionFollowsTheConvention) {
  const auto dtypes = [&](Promotion rules) {
    conventions.promotion = rules;
    const Value zero_dim = engine.filled(float64, {}, 1);
    return std::vector{(vector({1}, int8) + vector({1}, int8)).dtype(),
                       (vector({1}, int64) + vector({1}, float32)).dtype(),
                       (vector({1}, float32) + zero_dim).dtype(),
                       (vector({1}, int32) / vector({1}, int32)).dtype(),
                       sum(vector({1}, int8)).dtype()};
  };
  EXPECT_EQ(dtypes(Promotion::numpy), (std::vector{int8, float64, float64, float64, int64}));
  EXPECT_EQ(dtypes(Promotion::torch), (std::vector{int8, float32, float32, float32, int64}));
  EXPECT_EQ(dtypes(Promotion::cpp), (std::vector{int32, float32, float64, int32, int32}));
}

TEST_F(Semantics, T2IntegerDivisionByZero) {
  EXPECT_EQ(values_of(call(Op::floor_divide, {vector({5}, int32), 0})), Values{0});
  conventions.integer_zero_divisor = ZeroDivisor::refuses;
  EXPECT_EQ(refusal_of([&] { call(Op::remainder, {vector({5}, int32), 0}); }), "T2");
}

TEST_F(Semantics, R1R2Reductions) {
  const Value x = counting({2, 3, 2});
  EXPECT_EQ(values_of(sum(x, Axes{-1, 0})), (Values{14, 22, 30}));
  EXPECT_EQ(reduce(Op::max, x, Axes{1}, true).shape(), (Shape{2, 1, 2}));
  EXPECT_EQ(sum(x, Axes{}).shape(), x.shape());
  EXPECT_EQ(values_of(reduce(Op::prod, counting({0, 2}), Axes{0})), (Values{1, 1}));
  EXPECT_TRUE(first(reduce(Op::mean, counting({0}))).is_nan());
}

TEST_F(Semantics, R3BadAxesAreRefused) {
  EXPECT_EQ(refusal_of([&] { sum(counting({2, 2}), Axes{2}); }), "R3");
  EXPECT_EQ(refusal_of([&] { sum(counting({2, 2}), Axes{1, -1}); }), "R3");
  EXPECT_EQ(refusal_of([&] { reduce(Op::max, counting({0})); }), "R3");
}

TEST_F(Semantics, M1Matmul) {
  EXPECT_EQ(values_of(matmul(counting({2, 1, 2}), counting({2, 2}))), (Values{2, 3, 6, 11}));
  EXPECT_EQ(matmul(counting({3}), counting({4, 3, 2})).shape(), (Shape{4, 2}));
  EXPECT_EQ(refusal_of([&] { matmul(counting({2, 1}), counting({2, 2})); }), "M1");
}

TEST_F(Semantics, V1SlicesClampAsInPython) {
  const auto sliced = [&](const Subscript& slice) {
    return values_of(subscript(counting({5}), {slice}));
  };
  EXPECT_EQ(sliced(Subscript::slice(-9, 9, 2)), (Values{0, 2, 4}));
  EXPECT_EQ(sliced(Subscript::slice(9, -9, -3)), (Values{4, 1}));
  EXPECT_EQ(sliced(Subscript::slice(3, 1)), Values{});
  EXPECT_EQ(sliced(Subscript::slice(-9, {}, -1)), Values{});
  EXPECT_EQ(sliced(Subscript::slice({}, {}, std::numeric_limits<Index>::min())), Values{4});
  EXPECT_EQ(refusal_of([&] { sliced(Subscript::at(5)); }), "V4");
}

TEST_F(Semantics, V2AWriteShowsInViewsAndNotInCopies) {
  const Value x = counting({2, 2});
  const Value transposed = permute_dims(x, {1, 0});
  const Value kept = call(Op::copy, {x});
  subscript(x, {Subscript::at(0)}) += 10;
  EXPECT_EQ(values_of(transposed), (Values{10, 2, 11, 3}));
  EXPECT_EQ(values_of(kept), (Values{0, 1, 2, 3}));
}

TEST_F(Semantics, W1AWriteKeepsItsShape) {
  const Value x = counting({3});
  EXPECT_EQ(refusal_of([&] { x += counting({2, 3}); }), "W1");
  EXPECT_EQ(values_of(x), (Values{0, 1, 2}));
  conventions.larger_source = LargerSource::resizes;
  x += counting({2, 1});
  EXPECT_EQ(values_of(x), (Values{0, 1, 2, 1, 2, 3}));
}

TEST_F(Semantics, W2AnOverlappingSourceIsReadFirst) {
  const Value x = counting({4});
  const auto shift = [&] {
    subscript(x, {Subscript::slice(1)}) += subscript(x, {Subscript::slice({}, -1)});
  };
  shift();
  EXPECT_EQ(values_of(x), (Values{0, 1, 3, 5}));
  conventions.overlap = Overlap::unspecified;
  EXPECT_THROW(shift(), Unspecified);
  x += x;
  EXPECT_EQ(values_of(x), (Values{0, 2, 6, 10}));
}

TEST_F(Semantics, ThreeDTypesPromoteAlikeInEveryOrder) {
  const Value a = vector({0}, uint8), b = vector({0}, int8), c = vector({0}, float16);
  EXPECT_EQ(call(Op::clip, {a, b, c}).dtype(), float16);
  EXPECT_EQ(call(Op::clip, {c, a, b}).dtype(), float16);
}

TEST(UnderConventions, TheDeviationOfEqualValuesIsJudgedWhereSubnormalsAreFlushed) {
  const Conventions flushing{.subnormals = Subnormals::flushed};
  Engine engine(flushing);
  const Value equal = engine.input({DType::float32, {3}, {0.1F, 0.1F, 0.1F}});
  const Ball deviation = *reduce(Op::std, equal).tensor().begin();
  EXPECT_TRUE(deviation.contains(0));
  EXPECT_FALSE(deviation.contains(0.001));
}

TEST(UnderConventions, AValueThatIsOnlyMovedMayFlushOnlyWhereThatIsDeclared) {
  for (const Subnormals declared : {Subnormals::flushed, Subnormals::flushed_in_copies}) {
    const Conventions conventions{.subnormals = declared};
    Engine engine(conventions);
    const std::vector<Ball> copied =
        reshape(engine.input({DType::float64, {2}, {1e-310, 1e-300}}), {2, 1}).tensor().balls();
    EXPECT_EQ(copied[0].contains(0), declared == Subnormals::flushed_in_copies);
    EXPECT_TRUE(copied[0].contains(static_cast<double>(1e-310L)));
    EXPECT_TRUE(copied[1].is_exact());
  }
}

TEST(UnderConventions, SpecialValuesMayBeUnspecifiedForOneOp) {
  Conventions conventions;
  set_convention(conventions, "divide.special_values", "unspecified");
  Engine engine(conventions);
  const Value zero = engine.filled(DType::float32, {}, 0),
              nan = engine.filled(DType::float32, {}, not_a_number);
  EXPECT_THROW(nan / 2, Unspecified);
  EXPECT_THROW(1 / zero, Unspecified);
  EXPECT_TRUE((*(zero / 2).tensor().begin()).contains(-0.0L));
  EXPECT_FALSE((*(zero * 2).tensor().begin()).contains(-0.0L));
  EXPECT_TRUE(std::isnan(values_of(nan * 2)[0]));
}

TEST(UnderConventions, OneOpMayLeaveShapesUnchecked) {
  Conventions conventions;
  set_convention(conventions, "add.bad_shape", "unchecked");
  Engine engine(conventions);
  const Value two = engine.filled(DType::float32, {2}, 1),
              three = engine.filled(DType::float32, {3}, 1);
  EXPECT_THROW(two + three, Unspecified);
  EXPECT_THROW(two * three, Refusal);
}

TEST(UnderConventions, ABudgetOfUlpsMayBeLarge) {
  Conventions conventions;
  set_convention(conventions, "log_ulps", "1000");
  Engine engine(conventions);
  const Ball result = *log(engine.filled(DType::float32, {}, 2)).tensor().begin();
  EXPECT_TRUE(result.contains(std::numbers::ln2 + (900 * 0x1p-24)));
  EXPECT_FALSE(result.contains(std::numbers::ln2 + (2100 * 0x1p-24)));
}

TEST(UnderConventions, AFlushedSubnormalActsAsZeroOrAsItself) {
  const Conventions flushing{.subnormals = Subnormals::flushed};
  Engine engine(flushing);
  const Value tiny = engine.input({DType::float64, {}, {-1e-310}});
  const auto result = [](Op op, const Value& a, const Value& b) {
    return *call(op, {a, b}).tensor().begin();
  };
  EXPECT_TRUE(result(Op::maximum, tiny, 0).contains(0));
  EXPECT_TRUE(result(Op::maximum, tiny, 0).contains(-1e-310));
  EXPECT_FALSE(result(Op::maximum, tiny, 0).contains(-1e-309));
  EXPECT_TRUE(result(Op::maximum, tiny, 1).is(1));
  EXPECT_TRUE(
      result(Op::remainder, 1, engine.input({DType::float64, {}, {-3e-308}})).is_undecided());
  EXPECT_TRUE(
      result(Op::pow, engine.filled(DType::float64, {}, not_a_number), tiny).is_undecided());
}

TEST(Remainder, AtAJumpTheSlopeOfEitherSideIsRight) {
  const auto slope = [](Real dividend) {
    Engine engine;
    const Value divisor = engine.leaf({DType::float64, {}, {3}});
    backward(call(Op::remainder, {engine.input({DType::float64, {}, {dividend}}), divisor}));
    return *grad(divisor).tensor().begin();
  };
  EXPECT_TRUE(slope(6).contains(-2) && slope(6).contains(-1) && !slope(6).contains(-3));
  EXPECT_FALSE(slope(7).contains(-1));
  EXPECT_TRUE(slope(0).is(0));
}

TEST(UnderConventions, TheDerivativeOfRemainderMayFloorAsTheBackendDoes) {
  const auto gradient = [](FloorOf floor) {
    const Conventions conventions{.floor_divide = floor};
    Engine engine(conventions);
    const Value divisor = engine.leaf({DType::bfloat16, {}, {0.6}});  // 3 / 0.6016 rounds to 5.
    backward(call(Op::remainder, {3, divisor}));
    return *grad(divisor).tensor().begin();
  };
  EXPECT_TRUE(gradient(FloorOf::rounded_quotient).contains(-5));
  EXPECT_TRUE(gradient(FloorOf{}).contains(-4));
  EXPECT_FALSE(gradient(FloorOf{}).contains(-5));
}

TEST_F(Semantics, G1TheDerivativeOfSqrtMayDivideBeforeItHalves) {
  const auto gradient = [&](Real seed) {
    const Value x = engine.leaf({float32, {}, {0.25}});
    backward(sqrt(x), engine.filled(float32, {}, seed));
    return first(grad(x));
  };
  EXPECT_TRUE(gradient(0x1p127).contains(infinity));
  EXPECT_FALSE(gradient(0x1p126).contains(infinity));
}

TEST_F(Semantics, G1SoMayThatOfRsqrtMultiplyFirst) {
  const auto gradient = [&](Real seed) {
    const Value x = engine.leaf({float32, {}, {0.875}});
    backward(call(Op::rsqrt, {x}), engine.filled(float32, {}, seed));
    return first(grad(x));
  };
  EXPECT_TRUE(gradient(info(float32).highest).contains(-infinity));
  EXPECT_FALSE(gradient(0x1p127).contains(-infinity));
}

TEST_F(Semantics, G1ThatOfANormMayScaleTheSeedBeforeItMeetsTheWeight) {
  const auto gradient = [&](Real seed) {
    const Value x = engine.leaf({float32, {2}, {0, 0}});
    const Value zeros = engine.filled(float32, {2}, 0);
    backward(call(Op::layer_norm, {x, zeros, zeros}), engine.filled(float32, {2}, seed));
    return first(grad(x));
  };
  EXPECT_TRUE(gradient(0x1p121).contains(not_a_number));
  EXPECT_TRUE(gradient(0x1p100).contains(0));
  EXPECT_FALSE(gradient(0x1p100).contains(not_a_number) || gradient(0x1p100).contains(1));
}

TEST_F(Semantics, G1ThatOfARunningProductMayTakeTheEarlierFactorsOutOfItsSum) {
  conventions.half_accumulator = HalfAccumulator::float32;
  const Value x = engine.leaf({bfloat16, {5}, {3, 0, 5, 8, 8}});
  backward(call({.op = Op::cumulative_prod, .axis = 0}, {x}), vector({0, 0, 1, 1, 1}, bfloat16));
  const Ball at_zero = first(subscript(grad(x), {Subscript::at(1)}));
  // 15 + 120 + 960 rounds to 1096. But 5 + 40 + 320 rounds to 364, and three times that to 1088.
  EXPECT_TRUE(at_zero.contains(1096) && at_zero.contains(1088));
  EXPECT_FALSE(at_zero.contains(1080) || at_zero.contains(1112));
}

TEST_F(Semantics, N1AttentionMayAddItsValuesUpBeforeItDivides) {
  const auto over = [&](const Values& values) {
    const Value zeros = engine.filled(float32, {2, 1}, 0);
    return first(call(Op::attention, {zeros, zeros, engine.input({float32, {2, 2}, values})}));
  };
  EXPECT_TRUE(over({0x1p127, 0, 0x1p127, 0}).contains(infinity));
  const Ball in_other_columns = over({0x1p127, 0, 0, 0x1p127});
  EXPECT_TRUE(in_other_columns.contains(0x1p126));
  EXPECT_FALSE(in_other_columns.contains(infinity) || in_other_columns.contains(0x1p127));
}

TEST_F(Semantics, SomeProgramsAreUnspecified) {
  const Value x = counting({2, 2});
  subscript(x, {Subscript::at(0), Subscript::at(0)});
  subscript(x, {Subscript::at(1)}) += 1;
  EXPECT_THROW(x += 1, Unspecified);
  EXPECT_THROW(reshape(permute_dims(counting({2, 2}), {1, 0}), {4}) += 1, Unspecified);
  // The first reshape may be a column-major view, and then so is its copy.
  const Value maybe_a_view = reshape(permute_dims(counting({2, 2}), {1, 0}), {2, 2});
  EXPECT_THROW(reshape(call(Op::copy, {maybe_a_view}), {4}) += 1, Unspecified);
  EXPECT_THROW(vector({1}, int8) + 300, Unspecified);
  EXPECT_THROW(call(Op::pow, {vector({}, int64), -1}), Unspecified);
  EXPECT_THROW(call(Op::remainder, {vector({}, int64), 0}), Unspecified);
}

TEST_F(Semantics, G4BackwardAfterAnUpdateTakesTheValuesThatWereUsed) {
  const Value leaf = engine.leaf(array_of({}, {2}));
  const Value square = leaf * leaf;
  leaf += 1;
  backward(square);
  EXPECT_EQ(values_of(grad(leaf)), (Values{4}));
}

TEST_F(Semantics, G1G2GradientsAreSummedBackAndAddUp) {
  const Value a = engine.leaf(array_of({2, 1}, {1, 2}, float32));
  const Value unused = engine.leaf(array_of({2}, {1, 2}));
  const Value loss = sum((a * vector({10, 20})) + detach(a));
  backward(loss);
  backward(loss, engine.filled(float64, {}, 0.5));
  EXPECT_EQ(values_of(grad(a)), (Values{45, 45}));
  EXPECT_EQ(grad(a).dtype(), float32);
  EXPECT_EQ(values_of(grad(unused)), (Values{0, 0}));
  zero_grad(a);
  EXPECT_EQ(values_of(grad(a)), (Values{0, 0}));
}

TEST_F(Semantics, G2TheUsesOfAStepThatChangesNothingMayJoinThoseOfItsOperand) {
  const auto gradient_through = [&](const Step& step) {
    const Value a = engine.leaf(array_of({}, {0}, float32));
    const Value c = call(step, {a});
    backward(a + (a + (c + call({.op = Op::negative}, {c}))), engine.filled(float32, {}, 0.9F));
    return first(grad(a));
  };
  const float in_a_row = 0.9F + 0.9F + 0.9F - 0.9F;
  ASSERT_NE(in_a_row, 2 * 0.9F);
  for (const Op op : {Op::broadcast_to, Op::reshape, Op::copy}) {
    const Ball gradient = gradient_through({.op = op});
    EXPECT_TRUE(gradient.contains(in_a_row) && !gradient.contains(1.799999L)) << name_of(op);
  }
  EXPECT_TRUE(gradient_through({.op = Op::astype, .dtype = float32}).contains(in_a_row));
}

TEST_F(Semantics, G2TheUsesInsideAFormulaMayJoinTheOthersOneByOne) {
  for (const bool copied : {false, true}) {
    const Value a = engine.leaf(array_of({1}, {993}));
    const Value x = copied ? call({.op = Op::copy}, {a}) : a;
    backward(a - call({.op = Op::rms_norm}, {x, vector({1})}), vector({0.01}));
    // PyTorch's result, which is two roundings off. One that leaves out the norm is still wrong.
    EXPECT_TRUE(first(grad(a)).contains(0.0099999999999999)) << copied;
    EXPECT_FALSE(first(grad(a)).contains(0.01)) << copied;
    EXPECT_LT(first(grad(a)).radius, 4e-18L) << copied;
  }
}

TEST_F(Semantics, G1ATieTakesAnySubgradientUnlessOneIsDeclared) {
  const auto tied = [&] {
    const Value x = engine.leaf(array_of({2}, {3, 3}));
    backward(reduce(Op::max, x));
    return first(grad(x));
  };
  const Ball open = tied();
  EXPECT_TRUE(open.contains(0) && open.contains(1) && !open.contains(1.01));
  conventions.max_tie = LaneTie::split;
  EXPECT_TRUE(tied().is(0.5));
}

TEST_F(Semantics, G1TheGradientOfAnIndexDoesNotNeedViews) {
  conventions.slices = Slices::copies;
  const Value x = engine.leaf(array_of({3}, {1, 2, 3}));
  backward(sum(subscript(x, {Subscript::slice({}, {}, 2)})));
  EXPECT_EQ(values_of(grad(x)), (Values{1, 0, 1}));
}

}  // namespace
}  // namespace tensorcheck
