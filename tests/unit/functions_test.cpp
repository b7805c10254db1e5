// Functions and calls: in files, in the reference, on backends and in the shrinker.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <tensorcheck/listing.hpp>

#include "properties/judge/judge.hpp"
#include "properties/judge/reference_backend.hpp"
#include "properties/judge/stated.hpp"
#include "properties/search/investigate.hpp"
#include "properties/shrink/shrink.hpp"
#include "tests/unit/support.hpp"

namespace tensorcheck {
namespace {

using Lines = std::vector<std::string>;

CaseFile format_2_case(const std::string& name) {
  return read_case(TENSORCHECK_SOURCE "/tests/cases/format-2/" + name + ".json");
}

std::string with_functions(const std::string& functions, const std::string& steps) {
  return fmt::format(R"({{"format": 2, "functions": {{{}}}, "steps": [{}],
      "inputs": {{"a": {{"dtype": "float64", "shape": [2], "values": [1, 2], "requires_grad": true}}}}}})",
                     functions, steps);
}

std::string function_text(const std::string& name, const std::string& steps,
                          const std::string& returns = "") {
  return fmt::format(R"("{}": {{"params": ["a"], "returns": [{}], "steps": [{}]}})", name, returns,
                     steps);
}

std::string call_text(const std::string& name) {
  return fmt::format(R"({{"op": "call", "args": ["a"], "function": "{}"}})", name);
}

/// f0 calls f1 so many times, which calls f2, and so on.
std::string tower(int height, int width) {
  Lines functions{function_text(fmt::format("f{}", height), "")};
  for (int i = 0; i < height; ++i) {
    const Lines calls(width, call_text(fmt::format("f{}", i + 1)));
    functions.push_back(
        function_text(fmt::format("f{}", i), fmt::to_string(fmt::join(calls, ", "))));
  }
  return with_functions(fmt::to_string(fmt::join(functions, ", ")), call_text("f0"));
}

Declaration without_calls() {
  Declaration backend;
  backend.capabilities.allow(OpSet::all() - OpSet{Op::call}, DTypeSet::all());
  backend.capabilities.mixed_dtypes = OpSet::all();
  backend.capabilities.max_rank = limits::rank;
  return backend;
}

TEST(Functions, GiveWhatTheirCasesState) {
  for (const std::string name : {"functions", "kernel", "softmax", "concat"}) {
    const CaseFile file = format_2_case(name);
    EXPECT_EQ(disagreement(file, {}), std::nullopt) << name;
    const std::string text = format_case(file);
    EXPECT_TRUE(mentions(text, "\"format\": 2"));
    EXPECT_EQ(format_case(parse_case(text)), text);
  }
}

TEST(Functions, AreListedAfterTheSteps) {
  EXPECT_EQ(
      listing(format_2_case("functions").content),
      (Lines{"a = float64[3] {1, 2, 3}", "tail = a[1:]", "doubled, same = bump(tail)", "bump(same)",
             "where double(x) is:", "  half = x * 0.5", "  y = half * 4", "  return y",
             "where bump(x) is:", "  before = double(x)", "  x += 10", "  return before, x"}));
}

TEST(Functions, AreInlinedForABackendWithoutCall) {
  const Case sent = trials_for(format_2_case("functions").content, without_calls()).front().content;
  EXPECT_EQ(listing(sent),
            (Lines{"a = float64[3] {1, 2, 3}", "tail = a[1:]", "double_half = tail * 0.5",
                   "doubled = double_half * 4", "tail += 10", "double_half_2 = tail * 0.5",
                   "bump_before = double_half_2 * 4", "tail += 10"}));
}

TEST(Functions, ShowOnlyWhatTheyReturnOrWrite) {
  const Trial trial =
      trials_for(format_2_case("functions").content, ReferenceBackend().declaration()).front();
  EXPECT_EQ(observed_tensors(trial).size(), 4U);
}

TEST(Functions, MeanTheSameAsTheirStepsInlined) {
  const Declaration whole = ReferenceBackend().declaration();
  // But for what fusion leaves open: an overflow, and the sign of a zero.
  const auto same = [](const Ball& a, const Ball& b) {
    return a.is_undecided() || (a.any_sign && b.is(0)) ||
           (identical(a.mid, b.mid) && a.radius == b.radius);
  };
  for (Index i = 0; i < 500; ++i) {
    const Trial called =
        draw_case(*select_properties({"functions/calls"}).front(), whole, 1, i)->front();
    const Trial inlined = trials_for(called.content, without_calls()).front();
    ASSERT_TRUE(std::get<Program>(called.content).uses(OpSet{Op::call}));
    ASSERT_EQ(called.expected.refusal.has_value(), inlined.expected.refusal.has_value());
    // These would show that sign.
    if (std::get<Program>(called.content).uses({Op::copysign, Op::signbit, Op::atan2})) continue;
    for (const TensorId id : observed_tensors(called)) {
      ASSERT_TRUE(std::ranges::equal(called.expected.tensors[id].balls(),
                                     inlined.expected.tensors[id].balls(), same))
          << format_case({called.content});
    }
  }
}

TEST(Functions, BadOnesAreRefusedWithThePlaceAndTheCause) {
  const std::string identity = function_text("same", "", R"("a")");
  const std::vector<std::pair<std::string, std::string>> mistakes{
      {with_functions(function_text("f", call_text("g")) + "," + function_text("g", call_text("f")),
                      ""),
       "functions.g.steps[0].function: a function cannot be recursive: f calls g calls f"},
      {with_functions(identity, call_text("sane")),
       "steps[0].function: unknown function 'sane'; did you mean 'same'?"},
      {with_functions(identity, R"({"op": "call", "args": ["a", "a"], "function": "same"})"),
       "steps[0] (call): 'same' takes 1 argument, not 2"},
      {with_functions(identity,
                      R"({"out": ["b", "c"], "op": "call", "args": ["a"], "function": "same"})"),
       "'same' returns 1 tensor, and 'out' names 2"},
      {with_functions(identity, R"({"op": "call", "args": [2], "function": "same"})"),
       "argument 1 must be a tensor"},
      {with_functions("", R"({"op": "call", "args": ["a"]})"), "the key 'function' is missing"},
      {with_functions("", R"({"out": ["b", "c"], "op": "copy", "args": ["a"]})"),
       "takes one name as its 'out'"},
      {with_functions(function_text("f", "", R"("b")"), ""),
       "functions.f.returns[0]: unknown tensor 'b'"},
      {with_functions(function_text("f", R"({"out": "b", "op": "add", "args": ["a"]})"), ""),
       "functions.f.steps[0] (add): takes 2 arguments, not 1"},
      {tower(200, 1), "calls are nested past the limit of 64"},
      {tower(60, 2), "the steps, with those that calls take, are past the limit of 10000"},
  };
  for (const auto& each : mistakes)
    EXPECT_TRUE(mentions(error_of([&] { parse_case(each.first); }), each.second));
  EXPECT_EQ(error_of([] { parse_case(tower(63, 1)); }), "no error");
}

TEST(Functions, BackwardInsideOneIsUnspecifiedOnEveryBackend) {
  const std::string body =
      R"({"out": "b", "op": "sum", "args": ["a"]}, {"op": "backward", "args": ["b"]})";
  const Case content = parse_case(with_functions(function_text("f", body), call_text("f"))).content;
  EXPECT_THROW(evaluate(std::get<Program>(content), {}), Unspecified);
  EXPECT_THROW(trials_for(content, without_calls()), Unspecified);
}

/// Takes calls whole. It computes a + b for a - b: inside functions, or else everywhere.
class Miscompiles : public ReferenceBackend {
 public:
  explicit Miscompiles(bool everywhere) : everywhere_(everywhere) {}

 protected:
  void take(Engine& engine, const Step& step) override {
    engine.take(rewritten(step, everywhere_));
  }

 private:
  static Step rewritten(Step step, bool wrongly) {
    if (wrongly && step.op == Op::subtract) step.op = Op::add;
    if (!step.function) return step;
    FunctionDef function = *step.function;
    for (Step& each : function.body.steps) each = rewritten(each, true);
    step.function = std::make_shared<const FunctionDef>(std::move(function));
    return step;
  }

  bool everywhere_;
};

Failure smallest_failure_of_calls(Adapter& backend) {
  Examiner examiner(backend);
  SearchResult found =
      search(examiner, {select_properties({"functions/calls"}).front(), 1, 0, 300});
  return investigate(examiner, found).at(0).failure;
}

TEST(Functions, AFaultOfCallsIsFoundAndShrunkInsideTheFunction) {
  Miscompiles backend(false);
  const Failure failure = smallest_failure_of_calls(backend);
  EXPECT_EQ(failure.signature.op, "call");
  EXPECT_EQ(
      listing(failure.trial.content),
      (Lines{"a = float64[] {1}", "b = f(a)", "where f(x0) is:", "  x1 = x0 - x0", "  return x1"}));
}

TEST(Functions, AFaultOfAnOpIsBlamedOnItAndNotOnTheCall) {
  Miscompiles backend(true);
  const Failure failure = smallest_failure_of_calls(backend);
  EXPECT_EQ(failure.signature.op, "subtract");
  EXPECT_FALSE(std::get<Program>(failure.trial.content).uses(OpSet{Op::call}));
}

TEST(Functions, NestedOnesAreShrunkToOne) {
  const std::string inner = function_text("g", R"({"out": "b", "op": "exp", "args": ["a"]},
      {"out": "c", "op": "subtract", "args": ["b", 3]}, {"out": "d", "op": "abs", "args": ["c"]})",
                                          R"("d")");
  const std::string outer = function_text("f", R"({"out": "b", "op": "negative", "args": ["a"]},
      {"out": "c", "op": "call", "args": ["b"], "function": "g"})",
                                          R"("c", "b")");
  const std::string steps = R"({"out": ["b", "c"], "op": "call", "args": ["a"], "function": "f"})";
  Miscompiles backend(false);
  Examiner examiner(backend);
  const Failure failure =
      examiner.examine_case(parse_case(with_functions(inner + "," + outer, steps)).content).value();
  EXPECT_EQ(listing(shrink(examiner, failure).trial.content).size(), 5U);
}

TEST(Clip, BetweenZerosOfTwoSignsGivesEither) {
  Engine engine;
  const auto clipped = [&](Real low, Real high) {
    const Value x = engine.input(array_of({}, {1}));
    return *call(Op::clip,
                 {x, engine.input(array_of({}, {low})), engine.input(array_of({}, {high}))})
                .tensor()
                .begin();
  };
  EXPECT_TRUE(clipped(0.0, -0.0).contains(0.0) && clipped(0.0, -0.0).contains(-0.0));
  EXPECT_FALSE(clipped(-1, -0.0).contains(0.0));
}

}  // namespace
}  // namespace tensorcheck
