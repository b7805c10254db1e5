// The radii against MPFR: each holds what a correctly rounding library gives, and little more.

#include <tensorcheck/core/special.hpp>

#include "properties/generate/values.hpp"
#include "tests/unit/mpfr.hpp"
#include "tests/unit/support.hpp"

namespace tensorcheck {
namespace {

struct Reference {
  Op op;
  Function function;
  Real roundings;  ///< The most unit roundoffs that its radius may take.
};

/// As IEEE 754 has it. MPFR's own drops the sign of -0.
int inverse_root(mpfr_ptr out, mpfr_srcptr a, mpfr_srcptr /*unused*/, mpfr_rnd_t mode) {
  return mpfr_zero_p(a) != 0 ? mpfr_ui_div(out, 1, a, mode) : mpfr_rec_sqrt(out, a, mode);
}

const std::vector<Reference> references{{Op::add, mpfr_add, 1},
                                        {Op::subtract, mpfr_sub, 1},
                                        {Op::multiply, mpfr_mul, 1},
                                        {Op::divide, mpfr_div, 2.02},
                                        {Op::pow, mpfr_pow, 8},
                                        {Op::remainder, mpfr_fmod, 0},
                                        {Op::exp, of_first<mpfr_exp>, 8},
                                        {Op::log, of_first<mpfr_log>, 8},
                                        {Op::sqrt, of_first<mpfr_sqrt>, 1},
                                        {Op::tanh, of_first<mpfr_tanh>, 8},
                                        {Op::square, of_first<mpfr_sqr>, 1},
                                        {Op::rsqrt, inverse_root, 8},
                                        {Op::expm1, of_first<mpfr_expm1>, 8},
                                        {Op::log1p, of_first<mpfr_log1p>, 8},
                                        {Op::sin, of_first<mpfr_sin>, 8},
                                        {Op::cos, of_first<mpfr_cos>, 8}};

struct Radii : ::testing::TestWithParam<DType> {
  Radii() { conventions.remainder_sign = RemainderSign::dividend; }

  static Value take(const Reference& each, const Value& a, const Value& b) {
    return schema_of(each.op).arity() == 1 ? call(each.op, {a}) : call(each.op, {a, b});
  }
  Values draw(Regime regime, Domain domain, Index count) {
    return draw_values(dice, regime, domain, GetParam(), count);
  }

  Conventions conventions;
  Dice dice{rc::Random(7)};
};

TEST_P(Radii, HoldTheCorrectlyRoundedResultAndAreTight) {
  constexpr Index count = 24;
  const DTypeInfo& format = info(GetParam());
  for (int round = 0; round < 960; ++round) {
    Engine engine(conventions);
    const Reference& each = references[round % references.size()];
    const auto regime = static_cast<Regime>(round % 3);
    const Values a = draw(regime, domain_of(each.op, 0), count),
                 b = draw(regime, domain_of(each.op, 1), count);
    const Value result = take(each, engine.input(array_of({count}, a, GetParam())),
                              engine.input(array_of({count}, b, GetParam())));
    for (Index i = 0; const Ball& ball : result.tensor()) {
      const Real right = rounded(each.function, a[i], b[i], GetParam());
      ASSERT_TRUE(ball.contains(right)) << name_of(each.op) << " of " << a[i] << " and " << b[i];
      const Real allowed =
          1.01L * each.roundings *
          ((format.unit_roundoff * std::abs(ball.mid)) + format.smallest_subnormal());
      if (regime != Regime::special && ball.is_finite()) {
        ASSERT_LE(ball.radius, allowed) << name_of(each.op) << " of " << a[i] << " and " << b[i];
      }
      ++i;
    }
  }
}

TEST_P(Radii, HoldWithASpecialValueAtEachPlaceOfABlockAndOfATail) {
  const DTypeInfo& format = info(GetParam());
  const Values special{not_a_number,
                       infinity,
                       -infinity,
                       0,
                       -0.0L,
                       1,
                       -1,
                       format.highest,
                       format.smallest_normal,
                       -format.smallest_subnormal()};
  const auto check = [&](const Reference& each, const Values& a, const Values& b) {
    Engine engine(conventions);
    const Value result = take(each, engine.input(array_of({std::ssize(a)}, a, GetParam())),
                              engine.input(array_of({std::ssize(b)}, b, GetParam())));
    for (Index i = 0; const Ball& ball : result.tensor()) {
      EXPECT_TRUE(ball.contains(rounded(each.function, a[i], b[i], GetParam())))
          << name_of(each.op) << " of " << a[i] << " and " << b[i] << " at " << i;
      ++i;
    }
  };
  for (const Reference& each : references) {
    for (const Real value : special) {
      for (const Real other : special) check(each, Values(5, value), Values(5, other));
      for (Index length = 1; length < 8; ++length) {
        for (Index place = 0; place < length; ++place) {
          std::array operands{draw(Regime::bounded, domain_of(each.op, 0), length),
                              draw(Regime::bounded, domain_of(each.op, 1), length)};
          operands[dice.below(2)][place] = value;
          check(each, operands[0], operands[1]);
        }
      }
    }
  }
}

TEST_P(Radii, HoldAMatmulInAnyOrder) {
  for (int round = 0; round < 60; ++round) {
    Engine engine(conventions);
    const Index m = dice.between(1, 9), n = dice.between(1, 13), inner = dice.pick({5, 30, 270});
    const auto regime = static_cast<Regime>(round % 3);
    const Values a = draw(regime, Domain::moderate, m * inner);
    const Values b = draw(Regime::bounded, Domain::moderate, inner * n);
    // A third is inexact, so the left side has radii of its own.
    const Real divisor = round % 2 == 0 ? 1 : 3;
    const Value result = matmul(engine.input(array_of({m, inner}, a, GetParam())) / divisor,
                                engine.input(array_of({inner, n}, b, GetParam())));
    std::vector<Index> order(inner);
    std::iota(order.begin(), order.end(), 0);
    for (Index at = 0; const Ball& ball : result.tensor()) {
      dice.shuffle(order);
      Real total = 0;
      for (const Index k : order) {
        const Real left = rounded(mpfr_div, a[(at / n * inner) + k], divisor, GetParam());
        const Real term = rounded(mpfr_mul, left, b[(k * n) + (at % n)], GetParam());
        total = rounded(mpfr_add, total, term, GetParam());
      }
      ASSERT_TRUE(ball.contains(total)) << "round " << round << ", element " << at;
      ++at;
    }
  }
}

TEST_P(Radii, HoldThroughChainsOfOps) {
  Index decided = 0;
  for (int round = 0; round < 3000; ++round) {
    Engine engine(conventions);
    Values concrete = draw(round % 4 == 0 ? Regime::special : Regime::bounded, Domain::moderate, 3);
    std::vector<Value> balls;
    for (const Real value : concrete) balls.push_back(engine.filled(GetParam(), {}, value));
    for (int step = 0; step < 6; ++step) {
      const Reference each = dice.pick(references);
      const Index i = dice.below(std::ssize(balls)), j = dice.below(std::ssize(balls));
      concrete.push_back(rounded(each.function, concrete[i], concrete[j], GetParam()));
      balls.push_back(take(each, balls[i], balls[j]));
      const Ball& ball = *balls.back().tensor().begin();
      ASSERT_TRUE(ball.contains(concrete.back()))
          << name_of(each.op) << " of " << concrete[i] << " and " << concrete[j];
      decided += ball.is_too_wide() ? 0 : 1;
    }
  }
  EXPECT_GT(decided, 14500);
}

TEST_P(Radii, HoldASumOrProductInAnyOrder) {
  for (int round = 0; round < 1500; ++round) {
    Engine engine(conventions);
    const bool sums = round % 2 == 0;
    Values terms = draw(static_cast<Regime>(round % 3), sums ? Domain::any : Domain::factor,
                        dice.between(1, 30));
    const Ball ball = *reduce(sums ? Op::sum : Op::prod,
                              engine.input(array_of({std::ssize(terms)}, terms, GetParam())))
                           .tensor()
                           .begin();
    while (terms.size() > 1) {
      dice.shuffle(terms);
      terms.front() = rounded(sums ? mpfr_add : mpfr_mul, terms.front(), terms.back(), GetParam());
      terms.pop_back();
    }
    ASSERT_TRUE(ball.contains(terms.front())) << "round " << round;
  }
}

/// Of the first element, correctly rounded.
Real softmax_by_mpfr(const Values& lane, DType dtype) {
  Number total(0, 256);
  for (const Real x : lane) {
    Number term(x - lane[0], 256);
    mpfr_exp(term.get(), term.get(), MPFR_RNDN);
    mpfr_add(total.get(), total.get(), term.get(), MPFR_RNDN);
  }
  return rounded(mpfr_div, 1, mpfr_get_ld(total.get(), MPFR_RNDN), dtype);
}

TEST_P(Radii, HoldASoftmaxAndGrowOnlyWithItsLengthAndScores) {
  const DTypeInfo& format = info(GetParam());
  for (int round = 0; round < 500; ++round) {
    Engine engine(conventions);
    const Values lane = draw(Regime::bounded, Domain::moderate, dice.between(1, 12));
    const Value x = engine.input(array_of({std::ssize(lane)}, lane, GetParam()));
    const Ball ball = *call({.op = Op::softmax}, {x}).tensor().begin();
    ASSERT_TRUE(ball.contains(softmax_by_mpfr(lane, GetParam()))) << "round " << round;
    const Real largest = std::ranges::max(lane, {}, [](Real each) { return std::abs(each); });
    const Real roundings = 40 + (12 * static_cast<Real>(lane.size())) + (5 * std::abs(largest));
    ASSERT_LE(ball.radius,
              roundings * ((format.unit_roundoff * ball.mid) + format.smallest_subnormal()))
        << "round " << round;
  }
}

TEST_P(Radii, AllowAZeroToMeetAnOverflowOrNot) {
  Engine engine(conventions);
  const Value factors = engine.input(array_of({3}, {2, info(GetParam()).highest, 0}, GetParam()));
  const Ball product = *reduce(Op::prod, factors).tensor().begin();
  EXPECT_TRUE(product.contains(0) && product.contains(not_a_number));
}

TEST_P(Radii, AreZeroWhereEveryOrderIsExact) {
  Engine engine(conventions);
  const Value x = engine.input(array_of({4}, {3, -7, 0.5, 11}, GetParam()));
  EXPECT_TRUE((*sum(x * 2 / 4).tensor().begin()).is(3.75));
  EXPECT_FALSE((*(x / 3).tensor().begin()).is_exact());
  // In the order given it is exact, and not if the small terms meet the large one singly.
  const Real large = 1 / info(GetParam()).unit_roundoff;
  EXPECT_TRUE((*sum(engine.input(array_of({3}, {1, 1, large}, GetParam()))).tensor().begin())
                  .contains(large));
}

TEST_P(Radii, LeaveNoFiniteResultOnlyWhereEveryOrderOverflows) {
  Engine engine;
  const Real top = info(GetParam()).highest;
  const auto total = [&](const std::vector<Real>& terms) {
    return *sum(engine.input(array_of({std::ssize(terms)}, terms, GetParam()))).tensor().begin();
  };
  EXPECT_TRUE(total({top, top / 4}).is(infinity));
  EXPECT_FALSE(total({top, top / 4}).contains(not_a_number));
  EXPECT_TRUE(total({-top, -top, 0}).contains(not_a_number));
  EXPECT_FALSE(total({-top, -top, 0}).contains(-top));
  EXPECT_FALSE(total(std::vector(5000, top)).contains(top));
  // Each small term is lost when it is added to the large one.
  std::vector lost(100, top * info(GetParam()).unit_roundoff / 4);
  lost.front() = top;
  EXPECT_TRUE(total(lost).contains(top));
  EXPECT_TRUE(total({top, top, -top}).contains(top));
}

TEST(SpecialValues, AreThoseOfMpfr) {
  std::vector<Real> values{not_a_number};
  for (const Real size : {0.0L, 0x1p-1074L, 0.5L, 1.0L, 1.5L, 2.0L, 3.0L, 0x1p31L, 0x1p53L - 1,
                          0x1p53L, 0x1p63L, 0x1p64L, info(DType::float64).highest, infinity})
    values.insert(values.end(), {size, -size});
  const auto expect_same = [](Real ours, Function function, Real a, Real b) {
    const Real right = rounded(function, a, b, DType::float64);
    const Real own = round_to(DType::float64, ours);
    const bool is_special = right == 0 || !std::isfinite(right) || std::abs(right) == 1;
    EXPECT_TRUE(identical(own, right) || (!is_special && std::abs(own / right - 1) < 0x1p-51L))
        << own << " for " << right << ", of " << a << " and " << b;
  };
  for (const Real a : values) {
    expect_same(ieee::exp(a), of_first<mpfr_exp>, a, 0);
    expect_same(ieee::log(a), of_first<mpfr_log>, a, 0);
    expect_same(ieee::sqrt(a), of_first<mpfr_sqrt>, a, 0);
    expect_same(ieee::tanh(a), of_first<mpfr_tanh>, a, 0);
    expect_same(ieee::expm1(a), of_first<mpfr_expm1>, a, 0);
    expect_same(ieee::log1p(a), of_first<mpfr_log1p>, a, 0);
    expect_same(ieee::sin(a), of_first<mpfr_sin>, a, 0);
    expect_same(ieee::cos(a), of_first<mpfr_cos>, a, 0);
    expect_same(ieee::erf(a), of_first<mpfr_erf>, a, 0);
    for (const Real b : values) {
      expect_same(ieee::pow(a, b), mpfr_pow, a, b);
      expect_same(ieee::fmod(a, b), mpfr_fmod, a, b);
    }
  }
}

TEST(FunctionsOfBlocks, AreOffByLessThanOurOwnRoundoff) {
  const std::vector<std::pair<ieee::Function, Function>> functions{
      {ieee::exp, of_first<mpfr_exp>},   {ieee::expm1, of_first<mpfr_expm1>},
      {ieee::log, of_first<mpfr_log>},   {ieee::log1p, of_first<mpfr_log1p>},
      {ieee::sin, of_first<mpfr_sin>},   {ieee::cos, of_first<mpfr_cos>},
      {ieee::tanh, of_first<mpfr_tanh>}, {ieee::erf, of_first<mpfr_erf>}};
  const auto is_close = [](double own, Real right) {
    // An error below the least float32 is covered as an underflow.
    return identical(own, right) ||
           (own != right &&
            std::abs(own - right) < (Balls::own_roundoff / 2 * std::abs(right)) + 0x1p-200L);
  };
  Dice dice{rc::Random(7)};
  for (int round = 0; round < 1500; ++round) {
    const auto regime = round % 2 == 0 ? Regime::special : Regime::bounded;
    const Values x = draw_values(dice, regime, Domain::any, DType::float32, 8);
    const Doubles a = simd::load(x.data(), 1, 4), b = simd::load(&x[4], 1, 4);
    for (int i = 0; i < simd::width; ++i) {
      for (const auto& [ours, theirs] : functions)
        ASSERT_TRUE(is_close(ours(a).each[i], rounded(theirs, x[i], 0, DType::float64))) << x[i];
      ASSERT_TRUE(
          is_close(ieee::pow(a, b).each[i], rounded(mpfr_pow, x[i], x[4 + i], DType::float64)))
          << x[i] << " to the " << x[4 + i];
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Floats, Radii, ::testing::ValuesIn(float_dtypes.members()),
                         [](const auto& each) { return std::string(name_of(each.param)); });

}  // namespace
}  // namespace tensorcheck
