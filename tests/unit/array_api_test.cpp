// The rarer functions against MPFR, and sorting, products and windows against worked examples.

#include <tensorcheck/files.hpp>

#include "program/equation.hpp"
#include "properties/generate/values.hpp"
#include "tests/unit/mpfr.hpp"
#include "tests/unit/support.hpp"

namespace tensorcheck {
namespace {

using Keys = decltype(Step::attributes);

// clang-format off
const std::vector<std::pair<Op, Function>> exact_functions{
    {Op::tan, of_first<mpfr_tan>},     {Op::asin, of_first<mpfr_asin>},   {Op::acos, of_first<mpfr_acos>},
    {Op::atan, of_first<mpfr_atan>},   {Op::sinh, of_first<mpfr_sinh>},   {Op::cosh, of_first<mpfr_cosh>},
    {Op::asinh, of_first<mpfr_asinh>}, {Op::acosh, of_first<mpfr_acosh>}, {Op::atanh, of_first<mpfr_atanh>},
    {Op::log2, of_first<mpfr_log2>},   {Op::log10, of_first<mpfr_log10>}, {Op::atan2, mpfr_atan2},
    {Op::hypot, mpfr_hypot},           {Op::ceil, of_first<mpfr_rint_ceil>},
    {Op::trunc, of_first<mpfr_rint_trunc>}, {Op::round, of_first<mpfr_rint_roundeven>}};
// clang-format on

class RarerFunctions : public ::testing::TestWithParam<DType> {};

TEST_P(RarerFunctions, HoldTheRoundedValueTightlyWithItsSpecialCases) {
  const DType dtype = GetParam();
  const DTypeInfo& format = info(dtype);
  Dice dice{rc::Random(5)};
  for (std::size_t round = 0; round < 30 * exact_functions.size(); ++round) {
    const auto [op, function] = exact_functions[round % exact_functions.size()];
    const Regime regime = dice.pick({Regime::exact, Regime::bounded, Regime::special});
    const Values a = draw_values(dice, regime, domain_of(op, 0), dtype, 9);
    const Values b = draw_values(dice, regime, domain_of(op, 0), dtype, 9);
    Engine engine;
    const std::vector args{engine.input(array_of({9}, a, dtype)),
                           engine.input(array_of({9}, b, dtype))};
    const std::vector<Ball> balls =
        call({.op = op}, std::span(args).first(schema_of(op).arity())).tensor().balls();
    for (std::size_t i = 0; i < balls.size(); ++i) {
      const Real right = rounded(function, a[i], b[i], dtype);
      SCOPED_TRACE(::testing::Message() << name_of(op) << " of " << a[i] << ", " << b[i]);
      ASSERT_TRUE(balls[i].contains(right)) << right;
      if (!(std::abs(right) < format.highest / 2)) continue;
      ASSERT_LE(balls[i].radius,
                9 * format.unit_roundoff * (std::abs(right) + format.smallest_normal));
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Floats, RarerFunctions, ::testing::ValuesIn(float_dtypes.members()),
                         [](const auto& each) { return std::string(name_of(each.param)); });

struct Examples : ::testing::Test {
  Value given(Shape shape, Values values, DType dtype = DType::float64) {
    return engine.input(array_of(std::move(shape), std::move(values), dtype));
  }
  static Value take(Op op, Keys keys, std::initializer_list<Value> args) {
    return call({.op = op, .attributes = std::move(keys)}, args);
  }

  Engine engine;
};

TEST_F(Examples, NextafterIsTheNeighbour) {
  Dice dice{rc::Random(3)};
  const Values from = draw_values(dice, Regime::special, Domain::any, DType::float32, 400);
  const Values to = draw_values(dice, Regime::special, Domain::any, DType::float32, 400);
  const Value next =
      call(Op::nextafter, {given({400}, from, DType::float32), given({400}, to, DType::float32)});
  for (std::size_t i = 0; const Ball& each : next.tensor()) {
    EXPECT_TRUE(each.is_exact() && each.contains(std::nextafter(static_cast<float>(from[i]),
                                                                static_cast<float>(to[i]))))
        << from[i] << " to " << to[i];
    ++i;
  }
}

TEST_F(Examples, BitsWrapAndAShiftPastTheWidthIsOpen) {
  const Value x = given({3}, {-128, 5, -1}, DType::int8);
  EXPECT_EQ(values_of(call(Op::bitwise_right_shift, {x, 2})), (Values{-32, 1, -1}));
  EXPECT_EQ(values_of(call(Op::bitwise_left_shift, {x, 5})), (Values{0, -96, -32}));
  EXPECT_TRUE(call(Op::bitwise_left_shift, {x, 8}).tensor().balls()[1].is_undecided());
  EXPECT_EQ(values_of(call(Op::bitwise_invert, {given({2}, {0, 1}, DType::boolean)})),
            (Values{1, 0}));
  EXPECT_EQ(values_of(call(Op::bitwise_invert, {given({1}, {5}, DType::uint8)})), Values{250});
}

TEST_F(Examples, AStableSortHasOneOrderAndAnotherAnyOfItsTies) {
  const Value x = given({5}, {2, not_a_number, 1, 2, -infinity});
  EXPECT_EQ(values_of(take(Op::argsort, {}, {x})), (Values{4, 2, 0, 3, 1}));
  EXPECT_EQ(values_of(take(Op::argsort, {{"descending", true}}, {x})), (Values{1, 0, 3, 2, 4}));

  const Step open{.op = Op::argsort, .attributes = {{"stable", false}}};
  const auto nearest = [&](Values observed) {
    const Array indices = array_of({5}, std::move(observed), DType::int64);
    return traits_of(open.op).resolve_ties(open, x.tensor(), indices, {}).to_array().values;
  };
  EXPECT_EQ(nearest({4, 2, 3, 0, 1}), (Values{4, 2, 3, 0, 1}));
  EXPECT_EQ(nearest({4, 2, 3, 3, 1}), (Values{4, 2, 3, 0, 1}));
  EXPECT_EQ(nearest({4, 0, 2, 3, 9}), (Values{4, 2, 0, 3, 1}));
}

TEST(Sorting, ASubnormalThatIsFlushedMayComeBeforeZero) {
  for (const Subnormals subnormals : {Subnormals::kept, Subnormals::flushed}) {
    const Conventions conventions{.subnormals = subnormals};
    Engine engine(conventions);
    const Value sorted = call(Op::sort, {engine.input(array_of({2}, {0x1p-1030L, 0}))});
    EXPECT_EQ(sorted.tensor().balls()[0].contains(0x1p-1030L), subnormals == Subnormals::flushed);
  }
}

TEST_F(Examples, SearchsortedTakesEitherSideOfEqualValues) {
  const Value sequence = given({4}, {1, 2, 2, 5}), sought = given({3}, {2, 0, not_a_number});
  EXPECT_EQ(values_of(take(Op::searchsorted, {}, {sequence, sought})), (Values{1, 0, 4}));
  EXPECT_EQ(values_of(take(Op::searchsorted, {{"side", Index{1}}}, {sequence, sought})),
            (Values{3, 0, 4}));
  EXPECT_THROW(take(Op::searchsorted, {}, {given({2}, {2, 1}), sought}), Unspecified);
}

TEST_F(Examples, EinsumTakesDiagonalsEllipsesAndAnImplicitResult) {
  const Value m = given({2, 2}, {1, 2, 3, 4}), v = given({2}, {10, 1});
  const auto einsum = [](const std::string& equation, std::initializer_list<Value> args) {
    return values_of(take(Op::einsum, {{"equation", equation}}, args));
  };
  EXPECT_EQ(einsum("ii", {m}), Values{5});
  EXPECT_EQ(einsum("ji", {m}), (Values{1, 3, 2, 4}));
  EXPECT_EQ(einsum("...j, j -> ...", {m, v}), (Values{12, 34}));
  EXPECT_EQ(einsum("i,ij,j", {v, m, v}), Values{154});
  EXPECT_EQ(refusal_of([&] { einsum("ij,j", {m, given({3}, {1, 2, 3})}); }), "M2");
  EXPECT_EQ(refusal_of([&] { einsum("ijk", {m}); }), "M2");
}

TEST(Equations, SayWhatIsWrongWithThem) {
  for (const auto& row : std::vector<std::pair<std::string, std::string>>{
           {"ij,j", "2 terms, for 1 operands"},
           {"ij->k", "'k' must stand once there, and in an operand"},
           {"ij->ii", "'i' must stand once"},
           {"......", "one '...' at most"},
           {"i\"); system(\"", "letters, commas"}})
    EXPECT_TRUE(mentions(error_of([&] { parse_equation(row.first, 1); }), row.second));
}

TEST_F(Examples, AConvolutionSlidesItsWeightAndItsTransposeSpreadsIt) {
  const Value x = given({1, 1, 5}, {1, 2, 3, 4, 5}), w = given({1, 1, 2}, {10, 1});
  EXPECT_EQ(values_of(take(Op::conv1d, {{"stride", List{2}}, {"padding", List{1}}}, {x, w})),
            (Values{1, 23, 45}));
  EXPECT_EQ(values_of(take(Op::conv1d, {{"dilation", List{3}}}, {x, w, given({1}, {0.5})})),
            (Values{14.5, 25.5}));
  EXPECT_EQ(values_of(take(Op::conv_transpose1d, {{"stride", List{3}}, {"output_padding", List{1}}},
                           {w, w})),
            (Values{100, 10, 0, 10, 1, 0}));
  EXPECT_EQ(values_of(take(Op::conv1d, {{"groups", Index{2}}},
                           {given({1, 2, 1}, {2, 3}), given({2, 1, 1}, {5, 7})})),
            (Values{10, 21}));
  EXPECT_EQ(refusal_of([&] { take(Op::conv1d, {}, {x, given({1, 2, 1}, {1, 1})}); }), "C1");
}

TEST_F(Examples, APoolCountsItsPaddingButNoOverhang) {
  const Value x = given({1, 1, 4}, {-3, -6, -9, -12});
  Keys keys{
      {"kernel_size", List{3}}, {"stride", List{2}}, {"padding", List{1}}, {"ceil_mode", true}};
  EXPECT_EQ(values_of(take(Op::max_pool1d, keys, {x})), (Values{-3, -6, -12}));
  EXPECT_EQ(values_of(take(Op::avg_pool1d, keys, {x})), (Values{-3, -9, -6}));
  keys["count_include_pad"] = false;
  EXPECT_EQ(values_of(take(Op::avg_pool1d, keys, {x})), (Values{-4.5, -9, -12}));
}

TEST(Coverage, TheManualHasEachFunctionOfTheArrayApiAsAnOpOrSaysWhyNot) {
  const std::string page = read_file(TENSORCHECK_SOURCE "/docs/reference/array-api.md");
  const std::size_t others = page.find("## Not covered");
  Index covered = 0;
  for (std::size_t at = page.find("## Covered"); (at = page.find(" `", at) + 2) < others;
       ++covered) {
    const std::string name = page.substr(at, page.find('`', at) - at);
    EXPECT_NO_THROW(op_named(name)) << name;
  }
  EXPECT_EQ(covered, 101);
}

}  // namespace
}  // namespace tensorcheck
