// A seeded part of the detection benchmark.

#include <tensorcheck/listing.hpp>

#include "tests/planted/hunt.hpp"
#include "tests/unit/support.hpp"

namespace tensorcheck::planted {
namespace {

struct Quarry {
  std::string name;
  std::string property;  ///< Where it is sought, to keep the test short.
  std::size_t steps;     ///< Of its smallest case.
  Index elements;
};

Plant plant_named(std::string_view name) {
  const std::vector<Plant> faults = all_faults();
  return *std::ranges::find(faults, name, &Plant::name);
}

std::string test_name(std::string_view name) {
  std::string result(name);
  std::ranges::replace(result, '-', '_');
  return result;
}

class Planted : public ::testing::TestWithParam<Quarry> {};

TEST_P(Planted, IsFoundNamedAndShrunk) {
  const Plant plant = plant_named(GetParam().name);
  const Hunt result = hunt(plant, 1, {GetParam().property});
  ASSERT_TRUE(result.smallest);
  const auto& program = std::get<Program>(result.smallest->trial.content);
  SCOPED_TRACE(format_case({program}));
  EXPECT_TRUE(plant.op.empty() || result.smallest->signature.op == plant.op)
      << result.smallest->signature.op;
  EXPECT_LE(program.steps.size(), GetParam().steps);
  EXPECT_LE(program.input_elements(), GetParam().elements);
}

const std::vector<Quarry> quarries{{"left-aligned", "broadcast/pairs", 1, 6},
                                   {"slice-length-floored", "views/slices", 1, 1},
                                   {"offset-ignored", "broadcast", 2, 2},
                                   {"tiles-a-divisor", "broadcast/refusals", 1, 6},
                                   {"larger-source-cut", "inplace/refusals", 1, 2},
                                   {"refuses-midway", "inplace/refusals", 1, 5},
                                   {"tail-of-8", "broadcast/pairs", 1, 10},
                                   {"past-1024", "broadcast/large", 1, 1028},
                                   {"divide-through-float32", "broadcast/pairs", 1, 2},
                                   {"rounds-toward-zero", "broadcast/pairs", 1, 2},
                                   {"half-accumulator", "reduce/axes", 1, 4},
                                   {"zero-minus-x", "broadcast/unary", 1, 1},
                                   {"max-starts-at-zero", "reduce/axes", 1, 1},
                                   {"same-dtype-cast-is-x", "views/fresh-results", 2, 2},
                                   {"writes-as-it-reads", "inplace/overlap", 3, 4},
                                   {"averaged-over-broadcast", "gradient/steps", 4, 5},
                                   {"tanh-not-squared", "gradient/steps", 3, 1},
                                   {"tie-gets-all", "gradient/ties", 3, 2},
                                   {"backward-overwrites", "gradient/repeated", 4, 1},
                                   {"softmax-unshifted", "axis/softmax", 1, 1},
                                   {"softmax-tail-not-summed", "axis/lanes", 1, 17},
                                   {"softmax-diagonal-only", "gradient/steps", 4, 4},
                                   {"concat-ignores-strides", "axis/concat", 2, 4},
                                   {"concat-past-eight", "axis/concat", 1, 2},
                                   {"concat-checks-sizes", "axis/refusals", 1, 4},
                                   {"var-by-squares", "layers/far-from-zero", 1, 3},
                                   {"cumprod-skips-zeros", "gradient/ties", 3, 1},
                                   {"indices-read-densely", "index/along-axis", 2, 8},
                                   {"repeated-index-overwrites", "index/along-axis", 1, 6},
                                   {"keyed-source-densely", "index/writes", 3, 8},
                                   {"scan-into-ignores-strides", "inplace/into", 2, 8},
                                   {"loss-counts-ignored", "accumulation/tokens", 1, 6},
                                   {"mask-turns-causal-off", "layers/attention", 1, 8},
                                   {"matmul-past-4", "sizes/matmul", 1, 50},
                                   {"matmul-partial-tile", "sizes/matmul", 1, 2 * 129 * 129},
                                   {"max-skips-past-256", "sizes/edges", 1, 257}};

INSTANTIATE_TEST_SUITE_P(Faults, Planted, ::testing::ValuesIn(quarries),
                         [](const auto& each) { return test_name(each.param.name); });

class PlantedInRarerOps : public ::testing::TestWithParam<Plant> {};

TEST_P(PlantedInRarerOps, IsFoundAndNamed) {
  const Hunt result = hunt(GetParam(), 1, {std::string(GetParam().sought_in)});
  ASSERT_TRUE(result.smallest);
  EXPECT_EQ(result.smallest->signature.op, GetParam().op)
      << format_case({result.smallest->trial.content});
}

const auto name_of_plant = [](const auto& each) { return test_name(each.param.name); };
INSTANTIATE_TEST_SUITE_P(ArrayApi, PlantedInRarerOps,
                         ::testing::ValuesIn(array_api_faults().begin(), array_api_faults().end()),
                         name_of_plant);
INSTANTIATE_TEST_SUITE_P(Windows, PlantedInRarerOps,
                         ::testing::ValuesIn(window_faults().begin(), window_faults().end()),
                         name_of_plant);

TEST(Shrinking, AFaultShrinksToOneCaseFromEverySeed) {
  const auto smallest = [](std::uint64_t seed) {
    return listing(
        hunt(plant_named("max-starts-at-zero"), seed, {"reduce"}).smallest.value().trial.content);
  };
  for (std::uint64_t seed = 1; seed <= 5; ++seed)
    EXPECT_EQ(smallest(seed), (std::vector<std::string>{"a = float64[] {-1}", "b = max(a)"}));
}

/// The derivative of `multiply` is right only for a positive gradient.
class LosesNegativeGradients : public ReferenceBackend {
 public:
  Observation run(const Case& content) override {
    Observation observed = ReferenceBackend::run(content);
    const auto& program = std::get<Program>(content);
    for (const Step& step : program.steps) {
      if (step.op != Op::grad || !program.uses({Op::multiply})) continue;
      for (Real& value : observed.tensors[step.out].value().values) value = std::abs(value);
    }
    return observed;
  }
};

class Blame : public ::testing::Test {
 protected:
  std::string blamed_op() {
    grad(leaf);
    LosesNegativeGradients backend;
    return Examiner(backend)
        .examine(trial_as_is(recorder.program, backend.declaration()))
        .value()
        .signature.op;
  }

  Recorder recorder;
  Engine engine{Engine::default_conventions(), {.recorder = &recorder}};
  Value leaf = engine.leaf({DType::float64, {}, {1}});
};

TEST_F(Blame, FollowsAGradientToTheDerivativeThatItBreaks) {
  backward(sum(-(leaf * 2)));
  EXPECT_EQ(blamed_op(), "multiply");
}

TEST_F(Blame, TriesEachOfSeveralCallsWithItsOwnSeed) {
  const Value product = leaf * 2;
  const Value seed = engine.filled(DType::float64, {}, -1);
  backward(product, seed);
  backward(product, seed);
  EXPECT_EQ(blamed_op(), "multiply");
}

class Variant : public ::testing::TestWithParam<std::size_t> {};

TEST_P(Variant, RaisesNoAlarm) {
  const Plant& variant = valid_variants()[GetParam()];
  std::vector<std::string> properties{
      "reduce/axes",      "reduce/special",    "reduce/of-expression", "broadcast/matmul",
      "broadcast/chains", "broadcast/special", "axis/lanes",           "axis/softmax",
      "axis/special",     "layers/norms",      "layers/far-from-zero"};
  if (!variant.sought_in.empty()) properties = {std::string(variant.sought_in)};
  const Hunt result = hunt(variant, 1, properties, 500);
  EXPECT_FALSE(result.smallest) << format_case({result.smallest->trial.content});
  EXPECT_EQ(result.cases, 500 * std::ssize(properties));
}

INSTANTIATE_TEST_SUITE_P(Valid, Variant, ::testing::Range<std::size_t>(0, valid_variants().size()),
                         [](const auto& each) {
                           return test_name(valid_variants()[each.param].name);
                         });

}  // namespace
}  // namespace tensorcheck::planted
