// The typical error: that samples err as real arithmetic does, and what is judged by them.

#include "properties/judge/accuracy.hpp"

#include <numeric>

#include "program/dice.hpp"
#include "properties/blame/examiner.hpp"
#include "properties/judge/reference_backend.hpp"
#include "properties/shrink/shrink.hpp"
#include "tests/unit/support.hpp"

namespace tensorcheck {
namespace {

using Pattern = Inaccuracy::Pattern;
using enum DType;

Array random_array(DType dtype, const Shape& shape, Real low, Real high, std::uint64_t seed = 1) {
  Dice dice{rc::Random(seed)};
  Array array{dtype, shape, Values(element_count(shape))};
  for (Real& value : array.values) value = round_to(dtype, low + ((high - low) * dice.fraction()));
  return array;
}

Program program_that(const std::function<Value(Engine&)>& takes_steps) {
  Recorder recorder;
  Engine engine(Engine::default_conventions(), {.recorder = &recorder});
  takes_steps(engine);
  return recorder.program;
}

Real norm_of(const auto& values) {
  return std::sqrt(std::inner_product(values.begin(), values.end(), values.begin(), 0.0L));
}

/// The size of the samples' errors over that of the observed ones, with no operand disturbed.
Real sampled_over_real(const Program& program, const Values& observed) {
  Sampling sampling(program, Engine::default_conventions(), {program.steps.back().out},
                    [](const Input&, const Tensor&, Sampler&) {});
  sampling.take_up_to(16);
  Values real = observed, sampled;
  std::ranges::transform(real, sampling[0].exact, real.begin(), std::minus());
  std::ranges::transform(sampling[0].random, std::back_inserter(sampled),
                         norm_of<std::vector<double>>);
  return norm_of(sampled) / 4 / norm_of(real);
}

TEST(Samples, ErrAsARealProductDoes) {
  for (const DType dtype : {bfloat16, float16, float32, float64}) {
    const Array a = random_array(dtype, {2000}, -4, 4), b = random_array(dtype, {2000}, -4, 4, 2);
    Values real(2000);
    std::ranges::transform(a.values, b.values, real.begin(),
                           [&](Real x, Real y) { return round_to(dtype, x * y); });
    const Program program = program_that([&](Engine& e) { return e.input(a) * e.input(b); });
    EXPECT_NEAR(sampled_over_real(program, real), 1, 0.15) << name_of(dtype);
  }
}

TEST(Samples, ErrAsARealSumInOrderDoes) {
  constexpr Index rows = 200, terms = 500;
  const Array x = random_array(float32, {rows, terms}, 0, 1);
  Values real(rows);
  for (Index i = 0; i < rows * terms; ++i)
    real[i / terms] = round_to(float32, real[i / terms] + x.values[i]);
  const Program by_sum = program_that([&](Engine& e) { return sum(e.input(x), Axes{1}); });
  const Program by_matmul =
      program_that([&](Engine& e) { return matmul(e.input(x), e.filled(float32, {terms}, 1)); });
  EXPECT_NEAR(sampled_over_real(by_sum, real), 1, 0.5);
  EXPECT_NEAR(sampled_over_real(by_matmul, real), 1, 0.5);
}

TEST(Accuracy, BlamesAWrongElementThatNoSampleMoves) {
  const SampledErrors errors{.dtype = float16,
                             .shape = {2, 1},
                             .exact = {1, 0},
                             .nearest = {0, 0},
                             .random = {{1e-3, 0}, {-1e-3, 0}}};
  const AccuracyLimits limits(errors, 2);
  EXPECT_FALSE(limits.judge(Values{1.001, 0}, 0).inaccuracy);
  for (const Real wrong : {0.5L, not_a_number}) {
    const Inaccuracy found = limits.judge(Values{1.001, wrong}, 0).inaccuracy.value();
    ASSERT_EQ(found.examples.size(), 1);
    EXPECT_EQ(found.examples[0].first, 1);
    EXPECT_GT(found.times_usual, 100);
  }
}

/// Gives what the reference does, but for the last result, which it takes from the exact one.
class Altered : public ReferenceBackend {
 public:
  using Change = std::function<Real(const Program&, Index, Real exact)>;
  explicit Altered(Change change) : change_(std::move(change)) {}

  Observation run(const Case& content) override {
    Observation observed = ReferenceBackend::run(content);
    const auto& program = std::get<Program>(content);
    const TensorId id = program.steps.empty() ? no_tensor : program.steps.back().out;
    if (id == no_tensor || observed.outcome != Outcome::completed) return observed;
    Array& result = observed.tensors[id].value();
    const Sampling exact(program, declaration().conventions, {id});
    for (Index i = 0; i < std::ssize(result.values); ++i)
      result.values[i] = round_to(result.dtype, change_(program, i, exact[0].exact[i]));
    return observed;
  }

 private:
  Change change_;
};

std::optional<Failure> failure_of(Adapter& backend, const Program& program) {
  return Examiner(backend).examine_case(program);
}

std::optional<Pattern> pattern_of(const Program& program, Altered::Change change) {
  Altered backend(std::move(change));
  const auto failure = failure_of(backend, program);
  if (!failure) return std::nullopt;
  EXPECT_EQ(failure->signature.reported_kind(), Mismatch::inaccurate);
  return failure->difference.inaccuracy.value().pattern;
}

/// Its bounds are some 30% wide.
Program norm_of_values(Real low = -2, Real high = 2) {
  return program_that([&](Engine& e) {
    return call(Op::rms_norm, {e.input(random_array(bfloat16, {64, 32}, low, high)),
                               e.input(random_array(bfloat16, {32}, 1, 2))});
  });
}

TEST(Accuracy, IsNotJudgedOnceAStepGivesTheLargestFiniteValue) {
  const auto after_the_product_of = [](Real a, Real b) {
    const Program program = program_that([&](Engine& e) {
      const Value product = e.filled(bfloat16, {}, a) * e.filled(bfloat16, {}, b);
      static_cast<void>(product);
      return call(Op::rms_norm, {e.input(random_array(bfloat16, {64, 32}, -2, 2)),
                                 e.input(random_array(bfloat16, {32}, 1, 2))});
    });
    return pattern_of(program, [](const Program& each, Index, Real exact) {
      return each.steps.back().op == Op::rms_norm ? 1.03L * exact : exact;
    });
  };
  const Real highest = info(bfloat16).highest;
  EXPECT_EQ(after_the_product_of(highest / 64, 32), Pattern::scale);
  EXPECT_EQ(after_the_product_of(highest / 64, 64), std::nullopt);
}

TEST(Accuracy, NamesThePatternOfAnErrorWithinTheBounds) {
  const Program norm = norm_of_values();
  const auto by = [](auto change) {
    return [=](const Program&, Index i, Real exact) -> Real { return change(i, exact); };
  };
  EXPECT_EQ(pattern_of(norm, by([](Index, Real x) { return x; })), std::nullopt);
  EXPECT_EQ(pattern_of(norm, by([](Index, Real x) { return 1.02 * x; })), Pattern::scale);
  EXPECT_EQ(pattern_of(norm, by([](Index, Real x) { return x + (0.02 * std::abs(x)); })),
            Pattern::offset);
  EXPECT_EQ(
      pattern_of(norm, by([](Index i, Real x) { return x * (i % 2 == i / 32 % 2 ? 1.05 : 0.95); })),
      Pattern::noise);
  const auto truncated = [](Index, Real x) {
    return std::bit_cast<float>(std::bit_cast<std::uint32_t>(static_cast<float>(x)) & ~0xffffU);
  };
  EXPECT_EQ(pattern_of(norm, by(truncated)), Pattern::truncation);
  EXPECT_EQ(
      pattern_of(norm_of_values(1, 2), by([](Index i, Real x) { return i == 31 ? 1.2 * x : x; })),
      Pattern::outliers);
}

TEST(Accuracy, AllowsARoundedConstant) {
  for (const Real factor : {0.9972L, 1.003L}) {
    EXPECT_EQ(
        pattern_of(norm_of_values(), [&](const Program&, Index, Real x) { return factor * x; }),
        std::nullopt);
  }
}

TEST(Accuracy, TakesARoundedTermForNoTruncation) {
  const Array x = random_array(bfloat16, {4000}, 16, 31);
  const Program shifted =
      program_that([&](Engine& e) { return e.input(x) + e.input({bfloat16, {}, {0.0703125}}); });
  Sampling sampling(shifted, Engine::default_conventions(), {shifted.steps.back().out});
  // A term that is a little smaller is lost wholly, so that each value is the exact one cut off.
  EXPECT_LT(AccuracyJudge(std::move(sampling)).judge(0, x.values).score, 1);
}

TEST(Accuracy, AllowsEachTieItsOwnShareOfAGradient) {
  const Program ties = program_that([](Engine& e) {
    const Value x = e.leaf({float32, {3}, {1, 1, 1}});
    backward(call({.op = Op::cumulative_max, .axis = 0}, {x}), e.input({float32, {3}, {0, 2, -2}}));
    return grad(x);
  });
  const auto to_the_last = [](const Program& given, Index i, Real) {
    return given.inputs[1].data.values[i];
  };
  EXPECT_EQ(pattern_of(ties, to_the_last), std::nullopt);
}

TEST(Accuracy, AllowsADerivativeBetweenThoseOfAKink) {
  // The result is near 0 for a derivative of -1 or 1, and it is 1 for a derivative of 0.
  const Program bell = program_that([](Engine& e) {
    const Value x = e.leaf({float32, {1}, {0}});
    backward(abs(x), e.input({float32, {1}, {3}}));
    const Value slope = grad(x);
    return exp(-(slope * slope));
  });
  Conventions conventions = Engine::default_conventions();
  conventions.abs_at_zero = AbsAtZero::any;
  Sampling sampling(bell, conventions, {bell.steps.back().out});
  sampling.take_up_to(32);
  EXPECT_TRUE(std::ranges::any_of(sampling[0].random, [](const auto& x) { return x[0] > 0.3; }));
}

TEST(Accuracy, ReportsOnlyWhatFreshValuesConfirm) {
  const Program norm = norm_of_values();
  Altered backend([&](const Program& given, Index, Real exact) {
    return given.inputs[0].data.values == norm.inputs[0].data.values ? 1.05 * exact : exact;
  });
  const Trial trial = trial_as_is(norm, backend.declaration());
  EXPECT_TRUE(judge(trial, backend.run(norm), backend.declaration()).suspicion);
  EXPECT_FALSE(failure_of(backend, norm));
}

TEST(Accuracy, ShrinksToEnoughElementsToShowAScale) {
  Altered backend([](const Program&, Index, Real exact) { return 1.05 * exact; });
  Examiner examiner(backend);
  const Failure failure = shrink(examiner, examiner.examine_case(norm_of_values()).value());
  const Inaccuracy& found = failure.difference.inaccuracy.value();
  EXPECT_EQ(found.pattern, Pattern::scale);
  EXPECT_NEAR(found.amount, 0.05, 0.01);
  EXPECT_LE(failure.expected().size(), 64);
  EXPECT_EQ(summary(examiner.examine(failure.trial).value()), summary(failure));
}

class StalledSum : public ::testing::Test {
 protected:
  static Real in_order(const Program& program, Index /*unused*/, Real /*unused*/) {
    const Array& terms = program.inputs[0].data;
    return std::accumulate(terms.values.begin(), terms.values.end(), 0.0L,
                           [&](Real a, Real b) { return round_to(terms.dtype, a + b); });
  }

  Program ones = program_that([](Engine& e) { return sum(e.filled(bfloat16, {4096}, 1)); });
  Altered backend{in_order};
};

TEST_F(StalledSum, IsInaccurate) { EXPECT_EQ(pattern_of(ones, in_order), Pattern::stall); }

TEST_F(StalledSum, IsAllowedByAConvention) {
  set_convention(backend.declaration().conventions, "long_sums", "running");
  EXPECT_FALSE(failure_of(backend, ones));
}

TEST_F(StalledSum, IsMatchedByAKnownFaultOfEitherKind) {
  for (const Mismatch kind : {Mismatch::inaccurate, Mismatch::value, Mismatch::gradient}) {
    backend.declaration().known_faults = {
        {.id = "stalls", .matches = {{.ops = {"sum"}, .kinds = {kind}}}, .example = {ones}}};
    EXPECT_EQ(failure_of(backend, ones).value().signature.known,
              kind == Mismatch::gradient ? "" : "stalls");
  }
}

TEST_F(StalledSum, IsAllThatAMatchWithThatConventionCovers) {
  const KnownFault stalls{.id = "stalls",
                          .matches = {{.ops = {"sum"},
                                       .kinds = {Mismatch::inaccurate},
                                       .as_if = {{"long_sums", "running"}}}},
                          .example = {ones}};
  Altered also_scales([&](const Program& program, Index i, Real exact) {
    return program.input_elements() == 4096 ? in_order(program, i, exact) : 1.3 * exact;
  });
  also_scales.declaration().known_faults = {stalls};
  EXPECT_EQ(failure_of(also_scales, ones).value().signature.known, "stalls");
  const Program shorter = program_that(
      [](Engine& e) { return sum(e.input(random_array(bfloat16, {20, 100}, 0, 1)), Axes{1}); });
  const Failure other = failure_of(also_scales, shorter).value();
  EXPECT_TRUE(other.signature.is_inaccurate && other.signature.known.empty());
}

TEST_F(StalledSum, IsDecidedWhereItIsRight) {
  ReferenceBackend right;
  Verdict verdict;
  EXPECT_FALSE(Examiner(right).examine_case(ones, &verdict));
  EXPECT_EQ(std::pair(verdict.elements, verdict.undecided), std::pair(Index{1}, Index{0}));
}

TEST(Accuracy, AnEarlierGradientMayBeAddedBetweenTwoThatCancel) {
  const Program program = std::get<Program>(parse_case(R"({"format": 2,
    "inputs": {"a": {"dtype": "float32", "shape": [], "values": 0, "requires_grad": true},
               "b": {"dtype": "float32", "shape": [], "values": 0.3},
               "c": {"dtype": "float32", "shape": [], "values": 4850}},
    "steps": [{"op": "backward", "args": ["a", "b"]},
              {"out": "d", "op": "subtract", "args": ["a", "a"]},
              {"op": "backward", "args": ["d", "c"]},
              {"out": "e", "op": "grad", "args": ["a"]}]})")
                                                .content);
  Altered in_order([](const Program& each, Index /*unused*/, Real /*unused*/) -> Real {
    const auto input = [&](int i) { return static_cast<float>(each.inputs[i].data.values[0]); };
    return (input(1) + input(2)) - input(2);
  });
  EXPECT_FALSE(failure_of(in_order, program));
}

}  // namespace
}  // namespace tensorcheck
