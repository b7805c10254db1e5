// Large cases: the sweep, their files, their shrinking, and races.

#include <fmt/format.h>

#include "properties/judge/reference_backend.hpp"
#include "properties/search/investigate.hpp"
#include "properties/shrink/shrink.hpp"
#include "tests/unit/support.hpp"

namespace tensorcheck {
namespace {

Declaration with_only(OpSet ops) {
  Declaration backend;
  backend.capabilities.allow(ops | ops_of(Family::view), float_dtypes);
  return backend;
}

std::vector<std::string> unmet_cells(const Declaration& backend, std::uint64_t seed) {
  sweep::Coverage met;
  for (const Property* property : select_properties({"sizes/edges", "sizes/threads"})) {
    for (Index i = 0; i < default_cases(*property, backend.capabilities); ++i) {
      try {
        sweep::count_cells(draw_case(*property, backend, seed, i)->front(), met);
      } catch (const Unsupported&) {  // NOLINT(bugprone-empty-catch): the cell stays unmet.
      }
    }
  }
  std::vector<std::string> unmet;
  for (const auto& [row, cells] : sweep::wanted_of(backend)) {
    for (const auto& cell : cells) {
      if (!row.ends_with(" operand") && !met[row].contains(cell.first))
        unmet.push_back(row + ": " + cell.first);
    }
  }
  return unmet;
}

TEST(Sweep, MeetsEveryCellOfAnOpFromAnySeed) {
  for (std::uint64_t seed = 1; seed <= 3; ++seed)
    EXPECT_EQ(unmet_cells(with_only(OpSet{Op::tanh, Op::cumulative_max, Op::rms_norm}), seed),
              std::vector<std::string>());
}

TEST(Sweep, ShowsTheCellsThatADomainLeavesOut) {
  Declaration backend = with_only({Op::tanh});
  backend.capabilities.domain.push_back({{Op::tanh}, "elements <= 65536", ""});
  EXPECT_EQ(unmet_cells(backend, 1),
            (std::vector<std::string>{"tanh: past 65,536", "tanh: strided past 65,536",
                                      "tanh: two long axes"}));
}

TEST(Sweep, GivesASlowBackendAShare) {
  Capabilities can = with_only({Op::tanh}).capabilities;
  const Property& edges = *select_properties({"sizes/edges"}).front();
  const Index all = default_cases(edges, can);
  EXPECT_EQ(all, edges.cells(can));
  can.seconds_per_new_shape = 0.02;
  EXPECT_NEAR(default_cases(edges, can), all / 10.0, 1);
}

Program exp_of(Array data) {
  Recorder recorder;
  Engine engine(Engine::default_conventions(), {.recorder = &recorder});
  call(Op::exp, {engine.input(std::move(data))});
  return recorder.program;
}

Values values_in(std::string_view text) {
  const std::string file = fmt::format(
      R"({{"format": 2, "inputs": {{"a": {{"dtype": "int8", "shape": [5], "values": {}}}}}, "steps": []}})",
      text);
  return std::get<Program>(parse_case(file).content).inputs[0].data.values;
}

TEST(RepeatedValues, AreReadWithTheirExceptions) {
  EXPECT_EQ(values_in(R"({"repeat": [1, 2], "except": [[3, 9]]})"), (Values{1, 2, 1, 9, 1}));
  EXPECT_TRUE(mentions(error_of([] { values_in(R"({"repeat": []})"); }), "no value to repeat"));
  EXPECT_TRUE(mentions(error_of([] { values_in(R"({"repeat": [1], "except": [[5, 0]]})"); }),
                       "no position 5"));
  EXPECT_TRUE(mentions(error_of([] { values_in(R"({"repeat": [1], "except": [[0, 300]]})"); }),
                       "not a value of int8"));
}

TEST(RepeatedValues, KeepALargeCaseShortAndWhole) {
  Array data{DType::float32, {300, 300}, Values(90'000)};
  for (std::size_t i = 0; i < data.values.size(); ++i)
    data.values[i] = static_cast<Real>(i % 199) / 4;
  data.values[7] = not_a_number;
  data.values.back() = -0.0L;
  const std::string text = format_case({exp_of(data)});
  EXPECT_LT(text.size(), 3000U);
  EXPECT_TRUE(mentions(text, R"("format": 2)"));
  EXPECT_TRUE(std::ranges::equal(std::get<Program>(parse_case(text).content).inputs[0].data.values,
                                 data.values, identical));
}

TEST(LargeMatmul, IsExactUpToItsLimit) {
  Engine engine;
  const auto product = [&](DType dtype, Index extent) {
    const auto square = [&](Real value) {
      return broadcast_to(engine.filled(dtype, {}, value), {extent, extent});
    };
    return matmul(square(1.5), square(-3));
  };
  for (const DType dtype : {DType::float32, DType::float64})
    EXPECT_TRUE(product(dtype, 520).tensor().balls().back().is(-2340));
  EXPECT_TRUE(
      mentions(error_of([&] { product(DType::float32, 2581); }), "past the limit of 17179869184"));
  EXPECT_TRUE(
      mentions(error_of([&] { product(DType::float64, 1025); }), "past the limit of 1073741824"));
}

TEST(LargeMatmul, GivesTheGradientOfAWeightThatABatchShares) {
  Engine engine;
  // Its terms would be past the limit of a tensor.
  const Value weight = engine.leaf({DType::float32, {256, 256}, Values(1 << 16, 1)});
  backward(sum(matmul(engine.filled(DType::float32, {4, 256, 256}, 0.5), weight)));
  EXPECT_TRUE(grad(weight).tensor().balls().back().is(512));
}

TEST(LargeMatmul, HasARadiusWhereAPartialSumMayRound) {
  Engine engine;
  const Value x = engine.filled(DType::float32, {2, 100}, 1001);
  EXPECT_FALSE((*matmul(x, permute_dims(x, {1, 0})).tensor().begin()).is_exact());
}

/// `exp` of more than `threshold` elements loses one, in one of every `period` calls.
class LosesAnElement : public ReferenceBackend {
 public:
  LosesAnElement(Index threshold, Index period) : threshold_(threshold), period_(period) {}

 protected:
  void take(Engine& engine, const Step& step) override {
    const Value result = engine.take(step);
    if (step.op == Op::exp && result.tensor().size() > threshold_ && ++calls_ % period_ == 0)
      result.tensor().storage->elements.set(result.tensor().size() - 1, {-1});
  }

 private:
  Index threshold_;
  Index period_;
  Index calls_ = 0;
};

Failure shrunk_failure(LosesAnElement backend, const Shape& shape) {
  Examiner examiner(backend);
  Failure failure =
      examiner.examine_case(exp_of({DType::float32, shape, Values(element_count(shape), 2)}))
          .value();
  shrink_in_place(examiner, failure, 5000);
  return failure;
}

TEST(LargeFailures, ShrinkToTheirThreshold) {
  const Failure failure = shrunk_failure({40'000, 1}, {260, 259});
  EXPECT_EQ(program_of(failure).inputs[0].data.shape, Shape{40'001});
  EXPECT_FALSE(failure.frequency.is_partial());
}

TEST(LargeFailures, ThatRaceAreCountedAndStillShrunk) {
  const Failure failure = shrunk_failure({8192, 4}, {20'000});
  EXPECT_TRUE(failure.repeats);
  EXPECT_EQ(program_of(failure).inputs[0].data.shape, Shape{8193});
  EXPECT_NEAR(failure.frequency.failed, failure.frequency.runs / 4.0, 2);
}

}  // namespace
}  // namespace tensorcheck
