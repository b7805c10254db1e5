// Long programs, whose radii have gone blind: what is still judged, and what counts as decided.

#include "properties/blame/examiner.hpp"
#include "properties/generate/values.hpp"
#include "properties/judge/reference_backend.hpp"
#include "properties/judge/undecided.hpp"
#include "tests/unit/support.hpp"

namespace tensorcheck {
namespace {

/// Its softmax is this much too large, and so is its `reshape`, which copies.
class Scaled : public ReferenceBackend {
 public:
  explicit Scaled(Real factor) : factor_(factor) {}

 protected:
  void take(Engine& engine, const Step& step) override {
    const Value result = engine.take(step);
    if (name_of(step.op) != "softmax" && step.op != Op::reshape) return;
    update(result.tensor(),
           [&](const Ball& each) { return Ball{each.mid * factor_, each.radius}; });
  }

 private:
  Real factor_;
};

class Depth : public ::testing::Test {
 protected:
  /// Layers of matmul, tanh and layer norm at width 64.
  Depth() {
    hidden = random({2, 64});
    for (int layer = 0; layer < 4; ++layer) {
      hidden = call(Op::layer_norm, {call(Op::tanh, {matmul(hidden, random({64, 64}))}),
                                     random({64}), random({64})});
    }
  }

  Value random(const Shape& shape) {
    return engine.input(
        {DType::float32, shape,
         draw_values(dice, Regime::bounded, Domain::factor, DType::float32, element_count(shape))});
  }

  std::optional<Failure> failure_with(Real factor) {
    Scaled backend(factor);
    return Examiner(backend).examine_case(recorder.program, &verdict);
  }

  Dice dice{rc::Random(5)};
  Recorder recorder;
  Engine engine{Engine::default_conventions(), {.recorder = &recorder}};
  Value hidden;
  Verdict verdict;
};

TEST_F(Depth, ALateStepIsJudgedFromItsObservedOperands) {
  const Value result = call({.op = Op::softmax, .axis = 1}, {hidden});
  ASSERT_TRUE((*result.tensor().begin()).is_undecided());
  EXPECT_FALSE(failure_with(1));
  EXPECT_EQ(verdict.undecided, 0);

  const Failure failure = failure_with(1.001L).value();
  EXPECT_EQ(failure.signature.op, "softmax");
  EXPECT_EQ(program_of(failure).steps.size(), 1U);
}

TEST_F(Depth, SoIsAViewOfAnUndecidedTensor) {
  reshape(call({.op = Op::permute_dims, .axes = Axes{1, 0}}, {hidden}), {128});
  EXPECT_FALSE(failure_with(1));
  EXPECT_EQ(verdict.undecided, 0);
  EXPECT_EQ(failure_with(2).value().signature.op, "reshape");
}

TEST_F(Depth, IfTheOperandIsWrittenLaterOnlyTheTypicalErrorJudges) {
  call({.op = Op::softmax, .axis = 1}, {hidden});
  assign(hidden, 0);
  EXPECT_FALSE(failure_with(1));
  EXPECT_EQ(verdict.undecided, 0);
  failure_with(1.001L);
  EXPECT_TRUE(verdict.difference.value().inaccuracy);
}

Index undecided_among(const std::vector<Ball>& balls, Op op, Real operand) {
  const Tensor result = Tensor::of(DType::float32, {std::ssize(balls)}, balls);
  const Step step{.op = op, .args = {Arg::of(0)}};
  return count_undecided(result, &step, {Tensor::from({DType::float32, {}, {operand}})});
}

TEST(Undecided, IsMeasuredAgainstTheTensorAndItsOperands) {
  EXPECT_EQ(undecided_among({{0.0003L, 0.4L}, {0.9L, 1e-6L}}, Op::softmax, 1000), 1);
  EXPECT_EQ(undecided_among({{1e-9L, 1e-7L}, {0.9L, 1e-6L}}, Op::softmax, 1000), 0);
  EXPECT_EQ(undecided_among({{0, 600}}, Op::sum, 1e9L), 0);
  EXPECT_EQ(undecided_among({{0, 0.001L}}, Op::sum, 0.001L), 1);
}

}  // namespace
}  // namespace tensorcheck
