// Conditions on a step, and what a library can declare with them.

#include <tensorcheck/conformance.hpp>
#include <tensorcheck/library.hpp>

#include "properties/judge/facts.hpp"
#include "properties/judge/reference_backend.hpp"
#include "properties/suites/property.hpp"
#include "tests/unit/support.hpp"

namespace tensorcheck {
namespace {

/// Of the last step: the sum of a transposed matrix that has a gradient.
bool holds_of_a_sum(const Expression& condition) {
  Recorder recorder;
  Engine engine(Engine::default_conventions(), {.recorder = &recorder});
  sum(permute_dims(engine.leaf(array_of({2, 3}, Values(6, 1), DType::float32)), {1, 0}), Axes{-1},
      true);
  const Program& program = recorder.program;
  return Facts{program, program.steps.back(), engine.tensors()}.satisfy(condition);
}

TEST(Conditions, KnowTheStep) {
  for (const char* condition :
       {"rank(a) == 2 && size(a) == 6 && extent(a, 0) == 3 && stride(a, -1) == 3 && offset(a) == 0",
        "is_view(a) && !is_contiguous(a) && is_contiguous(result) && !is_scalar(a) && !is_lazy(a)",
        "dtype(a) == float32 && is_float(a) && has_gradient(result) && roundoff(a) == pow(2, -24)",
        "axes == 1 && reduces(1) && !reduces(0) && keepdims && !every_axis && sorted_axes",
        "fits(result, a) && !fits(a, result) && !same_shape(a, result) && elements == 6",
        "has(non-contiguous) && !has(zero-size) && operands == 1 && leaves == 1 && calls == 0",
        "1 + 2 * 3 - 4 - 1 == 2 && -2 < -1 && 7 % 4 == 3 && (0 && 0 || 1)",
        "operands < 2 || rank(b) == 9"}) {
    EXPECT_TRUE(holds_of_a_sum(condition)) << condition;
    EXPECT_FALSE(holds_of_a_sum("!(" + std::string(condition) + ")")) << condition;
  }
}

TEST(Conditions, FollowAReshapeThroughFirstOperands) {
  Recorder recorder;
  Engine engine(Engine::default_conventions(), {.recorder = &recorder});
  const Value plain = engine.input(array_of({2}, {1, 2})), reshaped = reshape(plain, {2, 1});
  static_cast<void>((reshaped + plain) * (plain + reshaped));
  const Program& program = recorder.program;
  const auto last = std::ranges::find(program.steps, Op::multiply, &Step::op);
  EXPECT_TRUE(
      (Facts{program, *last, engine.tensors()}.satisfy("is_reshaped(a) && !is_reshaped(b)")));
}

TEST(Conditions, FollowTheDataToEarlierAndOps) {
  Recorder recorder;
  Engine engine(Engine::default_conventions(), {.recorder = &recorder});
  const Value x = engine.input(array_of({2}, {1, 2}));
  const Value product = reshape(x + x, {2, 1}) * x;
  static_cast<void>(x / 2);
  static_cast<void>(-(product - x));
  const Program& program = recorder.program;
  const Facts facts{program, *std::ranges::find(program.steps, Op::multiply, &Step::op),
                    engine.tensors()};
  EXPECT_TRUE(facts.satisfy("follows(add) && follows(reshape) && precedes(negative)"));
  EXPECT_FALSE(facts.satisfy("follows(multiply) || follows(subtract) || precedes(add)"));
  EXPECT_FALSE(facts.satisfy("follows(divide) || precedes(divide)"));
}

TEST(Conditions, AreFalseOfAStepThatLacksWhatTheyName) {
  for (const char* condition : {"rank(b) >= 0", "extent(a, 2) >= 0", "extent(a, nan) >= 0"})
    EXPECT_FALSE(holds_of_a_sum(condition)) << condition;
}

TEST(Conditions, NameAMistake) {
  for (const auto& [text, cause] : std::vector<std::pair<std::string, std::string>>{
           {"", "expected a name or a number at the end"},
           {"rank(a) = 2", "expected an operator at '= 2'"},
           {"(1", "expected ')'"},
           {"rank(a, b)", "rank takes 1 argument, not 2"},
           {"rank(a + 1)", "must be a, b, c, d, e or result"},
           {"has(zero-sise)", "did you mean 'zero-size'?"},
           {"a > 0", "cannot depend on values"},
           {"!has(nan)", "cannot depend on values"},
           {std::string(100, '('), "nesting is past the limit"},
           {std::string(3000, '1'), "past the limit of 2000 bytes"}}) {
    const std::string& condition = text;
    const auto check = [&condition] { validate(Restriction{{Op::add}, condition}); };
    EXPECT_TRUE(mentions(error_of(check), cause));
  }
}

TEST(Domain, HoldsInEveryDrawnCaseAndLongProgramsStillCome) {
  Declaration backend = ReferenceBackend().declaration();
  backend.capabilities.domain = {{arithmetic_ops, "fits(b, a)"},
                                 {{Op::tanh}, "!has_gradient(result)"}};
  std::size_t longest = 0;
  for (const Property* property : select_properties({"broadcast/chains", "gradient/programs"})) {
    for (Index i = 0; i < 200; ++i) {
      const Trials trials = draw_case(*property, backend, 1, i);
      const auto& program = std::get<Program>(trials->front().content);
      validate(program);
      const Expectation expected = evaluate(program, backend.conventions);
      for (const Step& step : program.steps) {
        ASSERT_FALSE(step.op == Op::tanh && expected.tensors[step.out].has_gradient);
        if (!arithmetic_ops.contains(step.op) || step.args[0].is_scalar()) continue;
        ASSERT_EQ(expected.tensors[step.out].shape, expected.tensors[step.args[0].tensor].shape);
      }
      longest = std::max(longest, program.steps.size());
    }
  }
  EXPECT_GT(longest, 10U);
}

Library<Array> array_library() {
  return {"arrays",
          "1",
          {DType::float64},
          [](const Input& input) { return input.data; },
          std::identity()};
}

TEST(Library, CallsItsHookBeforeEachCase) {
  Library<Array> library = array_library();
  int steps_since_hook = 0;
  library.before_each_case([&] { steps_since_hook = 0; });
  library.on(Op::copy, [&](const Operands<Array>& x) {
    if (++steps_since_hook > 1) throw std::runtime_error("the arena is full");
    return x[0];
  });
  const PropertyResult result = check_property(library, "broadcast/unary", {.cases = 20});
  EXPECT_EQ(result.cases, 20);
  EXPECT_TRUE(result.faults.empty());
}

TEST(Library, ReportsAResultThatItsValuesDoNotFill) {
  Library<Array> library = array_library();
  library.on(Op::copy, [](const Operands<Array>& x) { return Array{x[0].dtype, x[0].shape, {}}; });
  const PropertyResult result = check_property(library, "broadcast/unary", {.cases = 20});
  ASSERT_EQ(result.faults.size(), 1U);
  EXPECT_TRUE(mentions(result.faults[0], "copy: its result cannot be read"));
}

TEST(Library, APropertyThatJudgesNothingIsUnchecked) {
  Library<Array> library = array_library();
  library.on(Op::copy, [](const Operands<Array>& x) { return x[0]; });
  EXPECT_NE(check_property(library, "broadcast/empty", {.cases = 5}).unchecked, "");
  EXPECT_EQ(check_property(library, "broadcast/unary", {.cases = 5}).unchecked, "");
}

}  // namespace
}  // namespace tensorcheck
