// The quick ways of the reference against its plain ones: blocks against single balls, real
// products against the definition of a matmul, and slabs against rows.

#include <tensorcheck/core/any_order.hpp>

#include "properties/generate/values.hpp"
#include "reference/ops/inner_products.hpp"
#include "reference/ops/sets.hpp"
#include "tests/unit/support.hpp"

namespace tensorcheck {
namespace {

bool has_same_bits(const Ball& a, const Ball& b) {
  return identical(a.mid, b.mid) && a.radius == b.radius && a.any_sign == b.any_sign &&
         a.or_nan == b.or_nan;
}

/// Whether the two differ by no more than `share` of a radius.
::testing::AssertionResult are_alike(const Ball& quick, const Ball& plain, Real share) {
  const bool are_close = std::abs(quick.mid - plain.mid) + std::abs(quick.radius - plain.radius) <=
                         (share * plain.radius) + (0x1p-44L * plain.magnitude());
  if (has_same_bits(quick, plain) || (!quick.is_exact() && !plain.is_exact() && are_close))
    return ::testing::AssertionSuccess();
  return ::testing::AssertionFailure() << quick.mid << " within " << quick.radius << ", and not "
                                       << plain.mid << " within " << plain.radius;
}

class QuickWays : public ::testing::TestWithParam<DType> {
 protected:
  /// Exact or with radii, and now and then with zeros of either sign and undecided elements.
  Tensor draw_tensor(const Shape& shape, Domain domain, Regime regime) {
    const Real error = dice.pick({0, 0, 3}) * info(GetParam()).unit_roundoff;
    const double odd = regime == Regime::special ? dice.pick({0.0, 0.1}) : 0;
    std::vector<Ball> balls;
    for (const Real value : draw_values(dice, regime, domain, GetParam(), element_count(shape))) {
      const Ball usual{value, std::isfinite(value) ? error * std::abs(value) : 0};
      balls.push_back(dice.chance(odd) ? dice.pick({Ball::any_zero(), Ball::undecided()}) : usual);
    }
    return Tensor::of(GetParam(), shape, balls);
  }

  /// Draws the conventions and the liberties too.
  EngineOptions draw_options() {
    conventions.subnormals = dice.chance(0.3) ? Subnormals::flushed : Conventions().subnormals;
    conventions.half_accumulator =
        dice.chance(0.7) ? HalfAccumulator::float32 : Conventions().half_accumulator;
    return {.within = dice.pick<Surroundings>({{}, {}, {Within::formula}, {Within::open_formula}})};
  }

  std::pair<Step, std::vector<Tensor>> draw_step(Op op) {
    const Shape shape{dice.between(1, 9), dice.between(1, 9)};
    const auto regime = static_cast<Regime>(dice.below(3));
    Step step{.op = op};
    if (family_of(op) == Family::reduction) step.axes = Axes{dice.below(2)};
    if (schema_of(op).has(Role::dtype)) step.dtype = dice.pick(DTypeSet::all().members());
    std::vector<Tensor> operands;
    for (const Operand& operand : schema_of(op).operands) {
      Tensor x = draw_tensor(dice.chance(0.2) && !operands.empty() ? Shape{shape[0], 1} : shape,
                             operand.domain, regime);
      const auto is_positive = [](const Ball& each) { return is_less(Ball{0}, each); };
      const bool is_condition = operand.use == Operand::Use::condition;
      operands.push_back(is_condition ? mapped(DType::boolean, is_positive, x) : x);
    }
    return {step, operands};
  }

  [[nodiscard]] std::vector<Ball> result_of(const Step& step, const std::vector<Tensor>& operands,
                                            const EngineOptions& options) const {
    Engine engine(conventions, options);
    std::vector<Value> args;
    args.reserve(operands.size());
    for (const Tensor& each : operands) args.push_back(engine.hold(each));
    return call(step, args).tensor().balls();
  }

  /// The ops whose formula is one on balls, and not one over other ops.
  static std::vector<Op> ops_on_balls() {
    const OpSet of_floats =
        every::op_where([](const OpEntry& op) { return op.schema.dtypes.includes(float_dtypes); });
    const OpSet defined{Op::silu, Op::gelu, Op::logaddexp, Op::softplus,
                        Op::var,  Op::std,  Op::logsumexp, Op::vector_norm};
    return (((every::elementwise | every::reduction) & of_floats) - defined).members();
  }

  Conventions conventions;
  Dice dice{rc::Random(11)};
};

TEST_P(QuickWays, BlocksGiveWhatSingleBallsDo) {
  for (int round = 0; round < 150; ++round) {
    for (const Op op : ops_on_balls()) {
      const EngineOptions options = draw_options();
      auto [step, operands] = draw_step(op);
      const std::vector<Ball> quick = result_of(step, operands, options);
      // Wide storage is never taken in blocks.
      for (Tensor& x : operands) x.storage = Tensor::of(DType::float64, x.shape, x.balls()).storage;
      const std::vector<Ball> plain = result_of(step, operands, options);
      for (std::size_t i = 0; i < quick.size(); ++i) {
        // A double overflows sooner, and can so show that a library must too.
        if (std::isinf(quick[i].mid) && plain[i].is_undecided()) continue;
        ASSERT_TRUE(are_alike(quick[i], plain[i], 1e-4L))
            << name_of(op) << " in round " << round << ", element " << i;
      }
    }
  }
}

TEST_P(QuickWays, EveryProcessorGivesTheSameBits) {
  const bool has_avx2 = simd::uses_avx2;
  if (!has_avx2) GTEST_SKIP() << "this processor has only one way";
  for (int round = 0; round < 40; ++round) {
    std::vector<std::pair<Step, std::vector<Tensor>>> steps;
    for (const Op op : ops_on_balls()) steps.push_back(draw_step(op));
    steps.push_back({{.op = Op::matmul},
                     {draw_tensor({7, 300}, Domain::moderate, Regime::bounded),
                      draw_tensor({300, 11}, Domain::moderate, Regime::bounded)}});
    for (const auto& [step, operands] : steps) {
      const EngineOptions options = draw_options();
      simd::uses_avx2 = false;
      const std::vector<Ball> without = result_of(step, operands, options);
      simd::uses_avx2 = has_avx2;
      ASSERT_TRUE(std::ranges::equal(result_of(step, operands, options), without, has_same_bits))
          << name_of(step.op) << " in round " << round;
    }
  }
}

TEST_P(QuickWays, RealProductsGiveWhatTheTermsOfAMatmulDo) {
  Index exact = 0, bounded = 0;
  for (int round = 0; round < 300; ++round) {
    const EngineOptions options = draw_options();
    // The last is past a block of rows.
    const auto [m, inner, n] = dice.pick<std::array<Index, 3>>(
        {{5, 3, 9}, {1, 40, 7}, {9, 17, 2}, {6, 70, 6}, {3, 300, 5}, {1, 2, 515}});
    const auto draw_side = [&](const Shape& shape) {
      return draw_tensor(shape, dice.pick({Domain::any, Domain::moderate, Domain::tied}),
                         static_cast<Regime>(dice.weighted({5, 5, 1})));
    };
    const Tensor a = draw_side({m, inner}), b = draw_side({inner, n});
    const Arithmetic in = Engine(conventions, options).arithmetic(GetParam());
    const Arithmetic accumulator = in.accumulator();
    for (Index at = 0; const Ball& quick : result_of({.op = Op::matmul}, {a, b}, options)) {
      std::vector<Ball> terms;
      terms.reserve(inner);
      for (Index k = 0; k < inner; ++k) {
        terms.push_back(accumulator.unrounded().multiply(
            in.operand(a.storage->elements[(at / n * inner) + k], in.dtype),
            in.operand(b.storage->elements[(k * n) + (at % n)], in.dtype)));
      }
      const Ball plain = in.convert(sum_in_any_order(accumulator, terms), accumulator.dtype);
      // It may show an overflow too, or that a product of two long significands is exact.
      const bool knows_more = (std::isinf(quick.mid) && plain.is_undecided()) ||
                              (is_wide(in.dtype) && quick.is(plain.mid));
      ASSERT_TRUE(knows_more ? ::testing::AssertionSuccess() : are_alike(quick, plain, 0.01L))
          << "round " << round << ", element " << at;
      ++(plain.is_exact() ? exact : bounded);
      ++at;
    }
  }
  EXPECT_GT(std::min(exact, bounded), 1000);
}

TEST_P(QuickWays, SlabsGiveWhatSingleRowsDo) {
  const Tensor x = draw_tensor({2, 23, 800}, Domain::moderate, Regime::bounded);
  const Tensor weight = draw_tensor({800}, Domain::moderate, Regime::bounded);
  conventions.half_accumulator = HalfAccumulator::float32;
  for (const Step& step : std::vector<Step>{
           {.op = Op::softmax, .axis = -1}, {.op = Op::gelu}, {.op = Op::layer_norm}}) {
    std::vector<Tensor> operands(schema_of(step.op).arity(), weight);
    operands[0] = x;
    const std::vector<Ball> whole = result_of(step, operands, {});
    for (Index row = 0; row < 46; ++row) {
      operands[0] = narrowed(narrowed(x, 0, row / 23, 1), 1, row % 23, 1);
      for (Index at = row * 800; const Ball& plain : result_of(step, operands, {}))
        ASSERT_TRUE(are_alike(whole[at++], plain, 1e-4L)) << name_of(step.op) << ", row " << row;
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Floats, QuickWays, ::testing::ValuesIn(float_dtypes.members()),
                         [](const auto& each) { return std::string(name_of(each.param)); });

TEST(Matmul, IsRefusedPastItsLimitOfTermsOneByOne) {
  const Tensor out = Tensor::empty(DType::float32, {8, 8});
  const Tensor infinite = Tensor::full(DType::float32, {8, 8}, infinity);
  const auto multiply = [&](Index terms) {
    inner_products(Engine().arithmetic(DType::float32), out, infinite, infinite, terms);
  };
  EXPECT_TRUE(mentions(error_of([&] { multiply(100); }), "past the limit"));
  multiply(2000);
  EXPECT_TRUE(out.balls().back().is(infinity));
}

TEST(NarrowStorage, HoldsABallWhoseMidpointItRounds) {
  const Ball third{1 / 3.0L, 0x1p-62L};
  const Ball stored = *Tensor::scalar(DType::float32, third).begin();
  EXPECT_TRUE(stored.contains(third.low()) && stored.contains(third.high()));
  EXPECT_LT(stored.radius, 0x1p-54L);
  for (const Ball& exact : {Ball::any_zero(), Ball{-0.0L}, Ball{-infinity, 0, false, true}})
    EXPECT_TRUE(has_same_bits(*Tensor::scalar(DType::float32, exact).begin(), exact));
}

}  // namespace
}  // namespace tensorcheck
