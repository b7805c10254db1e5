// Packing, unpacking and blame, with faults planted in a compiler of the reference's steps.

#include <tensorcheck/case.hpp>
#include <tensorcheck/listing.hpp>

#include "program/history.hpp"
#include "properties/judge/reference_backend.hpp"
#include "properties/packs/join.hpp"
#include "properties/search/investigate.hpp"
#include "tests/unit/support.hpp"

namespace tensorcheck {
namespace {

/// At its last stage it passes each function through `optimise`.
class MockCompiler : public ReferenceBackend {
 public:
  explicit MockCompiler(std::function<void(FunctionDef&)> optimise = [](FunctionDef&) {})
      : optimise_(std::move(optimise)) {
    declaration().capabilities.compiler = {{"eager", "traced", "optimised"}, 20, 1, 0.1};
  }

  Observation run(const Case& content) override {
    if (!is_compiled(content, declaration().capabilities)) return ReferenceBackend::run(content);
    ++compilations;
    if (!cannot_compile.empty() && std::get<Program>(content).uses(cannot_compile))
      return {.outcome = Outcome::unsupported, .message = "graph break"};
    return ReferenceBackend::run(content);
  }

  Index compilations = 0;
  OpSet cannot_compile;
  bool adds_for_eager_subtraction = false;

 protected:
  void take(Engine& engine, const Step& given) override {
    Step step = given;
    if (adds_for_eager_subtraction && step.op == Op::subtract) step.op = Op::add;
    if (calls_plain_function(step) && !has_hint(step.hints, "stage", "traced")) {
      FunctionDef function = *step.function;
      optimise_(function);
      step.function = std::make_shared<const FunctionDef>(std::move(function));
    }
    engine.take(step);
  }

 private:
  std::function<void(FunctionDef&)> optimise_;
};

bool multiplies_by_one(const Step& step) {
  return step.op == Op::multiply && step.args[1].is_scalar() && step.args[1].scalar == 1 &&
         !step.args[1].is_float;
}

void view_for_product(FunctionDef& function) {
  for (Step& step : function.body.steps) {
    if (multiplies_by_one(step)) step = {.op = Op::index, .out = step.out, .args = {step.args[0]}};
  }
}

void copy_for_product(FunctionDef& function) {
  for (Step& step : function.body.steps) {
    if (multiplies_by_one(step)) step = {.op = Op::copy, .out = step.out, .args = {step.args[0]}};
  }
}

void sum_for_difference(FunctionDef& function) {
  for (Step& step : function.body.steps) step.op = step.op == Op::subtract ? Op::add : step.op;
}

/// Copies the earlier result of a repeated step. A careful pass forgets its results at each write.
void merge_repeated_steps(FunctionDef& function, bool is_careful) {
  std::vector<Step> seen;
  for (Step& step : function.body.steps) {
    if (!every::unary.contains(step.op) || step.op == Op::astype) {
      if (is_careful && !every::computation.contains(step.op)) seen.clear();
      continue;
    }
    const auto same = std::ranges::find_if(seen, [&](const Step& earlier) {
      return earlier.op == step.op && earlier.args[0].tensor == step.args[0].tensor;
    });
    if (same == seen.end()) {
      seen.push_back(step);
    } else {
      step = {.op = Op::copy, .out = step.out, .args = {Arg::of(same->out)}};
    }
  }
}

/// Fuses a softmax between two matmuls, and takes it over the last axis.
void fuse_attention(FunctionDef& function, bool looks_at_the_axis) {
  std::vector<Step>& steps = function.body.steps;
  for (auto step = steps.begin(); step != steps.end() && !looks_at_the_axis; ++step) {
    const bool is_between = std::ranges::count(steps.begin(), step, Op::matmul, &Step::op) > 0 &&
                            std::ranges::count(step, steps.end(), Op::matmul, &Step::op) > 0;
    if (step->op == Op::softmax && is_between) step->axis = -1;
  }
}

/// A careless pass takes `x * (k / c)` for `x / c`, though k is not 1.
void fuse_reciprocal(FunctionDef& function, bool is_careful) {
  for (Step& step : function.body.steps) {
    if (step.op != Op::multiply || step.args[1].is_scalar()) continue;
    const Step* factor = function.body.producer(step.args[1].tensor);
    if (factor == nullptr || factor->op != Op::divide || !factor->args[0].is_scalar()) continue;
    if (is_careful || factor->args[0].scalar == 1) continue;
    step.op = Op::divide;
    step.args[1] = factor->args[1];
  }
}

/// Drops an assignment if the next step assigns to the same storage. A careful pass wants the same
/// tensor, and a source that is no tensor.
void drop_dead_write(FunctionDef& function, bool is_careful) {
  std::vector<Step>& steps = function.body.steps;
  const auto dead = std::ranges::adjacent_find(steps, [&](const Step& first, const Step& next) {
    if (first.op != Op::assign || next.op != Op::assign) return false;
    const TensorId one = first.args[0].tensor, other = next.args[0].tensor;
    return is_careful ? one == other && next.args[1].is_scalar()
                      : base_of(function.body, one) == base_of(function.body, other);
  });
  if (dead != steps.end()) steps.erase(dead);
}

struct Compilers : ::testing::Test {
  Tally run(MockCompiler& compiler, const std::string& property, Index cases) {
    Examiner examiner(compiler);
    const SearchResult found =
        search(examiner, {select_properties({property}).front(), 1, 0, cases});
    searching = compiler.compilations;
    faults = investigate(examiner, found);
    return found.tallies.begin()->second;
  }

  std::vector<Fault> faults;
  Index searching = 0;  ///< Compilations, before the faults were shrunk.
};

using Stages = std::vector<std::string>;

TEST_F(Compilers, ARightOnePassesInFewGraphsOnSeveralSetsOfValues) {
  for (const Property* property : select_properties({"compiled"})) {
    MockCompiler compiler(copy_for_product);
    compiler.declaration().capabilities.hints = {{"shapes", "dynamic", OpSet{Op::call}}};
    const bool is_large = property->name == "compiled/large";
    const Tally tally = run(compiler, std::string(property->name), is_large ? 4 : 60);
    EXPECT_EQ(tally.failed, 0) << ::testing::PrintToString(
        listing(faults.at(0).failure.trial.content));
    if (is_large) continue;
    EXPECT_EQ(tally.cases, 60) << property->name;
    EXPECT_GT(tally.compiled_runs, 3 * tally.cases) << property->name;
    if (property->default_cases >= 200) {
      EXPECT_LE(tally.graphs, 12) << property->name;
    }
  }
}

TEST_F(Compilers, ASecondCallOnOtherArgumentsIsNeverPacked) {
  const MockCompiler compiler;
  for (Index index = 0; index < 30; ++index) {
    const Trials trials =
        draw_case(*select_properties({"compiled/again"}).front(), compiler.declaration(), 1, index);
    const auto& program = std::get<Program>(trials->front().content);
    const Step& first = *std::ranges::find_if(program.steps, calls_plain_function);
    const bool is_alike =
        std::ranges::equal(first.args, program.steps.back().args, {}, &Arg::tensor, &Arg::tensor);
    EXPECT_EQ(call_pattern(program).empty(), !is_alike);
  }
}

TEST_F(Compilers, AStepThatIsMergedAcrossAWriteIsFound) {
  for (const bool is_careful : {false, true}) {
    MockCompiler compiler([&](FunctionDef& each) { merge_repeated_steps(each, is_careful); });
    EXPECT_EQ(run(compiler, "compiled/writes", 100).failed == 0, is_careful);
  }
}

TEST_F(Compilers, AFusionThatTakesANearMissForItsPatternIsFound) {
  for (const auto fuse : {fuse_attention, fuse_reciprocal}) {
    for (const bool is_careful : {false, true}) {
      MockCompiler compiler([&](FunctionDef& each) { fuse(each, is_careful); });
      EXPECT_EQ(run(compiler, "compiled/by-hand", 500).failed == 0, is_careful)
          << (faults.empty() ? "" : format_case({faults[0].failure.trial.content}));
    }
  }
}

TEST_F(Compilers, AWriteThatIsDroppedForOneToAnotherViewIsFound) {
  for (const bool is_careful : {false, true}) {
    MockCompiler compiler([&](FunctionDef& each) { drop_dead_write(each, is_careful); });
    EXPECT_EQ(run(compiler, "compiled/write-order", 500).failed == 0, is_careful);
  }
}

TEST_F(Compilers, AWrongRewriteIsUnpackedShrunkAndNamedWithItsStage) {
  MockCompiler compiler(sum_for_difference);
  run(compiler, "compiled/rewrites", 100);
  const Failure& failure = faults.at(0).failure;
  EXPECT_EQ(subject(failure.signature), "compiled subtract");
  EXPECT_EQ(failure.stages, (Stages{"eager", "traced", "optimised"}));
  EXPECT_EQ(listing(failure.trial.content).size(), 5U);
}

TEST_F(Compilers, AFaultThatEagerModeSharesIsNotTheCompilers) {
  MockCompiler compiler(sum_for_difference);
  compiler.adds_for_eager_subtraction = true;
  run(compiler, "compiled/rewrites", 100);
  const Failure& failure = faults.at(0).failure;
  EXPECT_EQ(subject(failure.signature), "subtract");
  EXPECT_EQ(failure.stages, Stages{"eager"});
}

TEST_F(Compilers, WhatIsNotCompiledIsCountedAndAffectsNoOtherProgram) {
  MockCompiler compiler;
  compiler.cannot_compile = {Op::matmul};
  const Tally tally = run(compiler, "compiled/rewrites", 60);
  EXPECT_GT(tally.no_rule.at("graph break"), 0);
  EXPECT_EQ(tally.cases + tally.no_rule.at("graph break"), 60);
  EXPECT_FALSE(tally.ops.contains("matmul"));
}

TEST_F(Compilers, AFaultThatNeedsSeveralProgramsIsReportedWithThem) {
  MockCompiler compiler([](FunctionDef& function) {
    if (function.body.steps.size() > 8) sum_for_difference(function);
  });
  run(compiler, "compiled/rewrites", 20);
  const Failure& failure = faults.at(0).failure;
  EXPECT_TRUE(failure.repeats);
  EXPECT_GT(functions_of(program_of(failure)).at(0)->body.steps.size(), 8U);
}

TEST_F(Compilers, AKnownFaultCostsNoCompilationAndHidesNoOther) {
  const KnownFault known{.id = "same-tensor",
                         .matches = {{.ops = {"multiply"},
                                      .kinds = {Mismatch::value, Mismatch::aliasing},
                                      .tags = {Tag::compiled},
                                      .when = std::string("is_scalar(b) && scalar(b) == 1"),
                                      .gives = std::string("a")}},
                         .example = parse_case(R"({"format": 2,
    "functions": {"f": {"params": ["x"], "returns": ["y"], "steps": [
      {"out": "y", "op": "multiply", "args": ["x", 1]}]}},
    "inputs": {"a": {"dtype": "float64", "shape": [1], "values": [1]}},
    "steps": [{"out": "r", "op": "call", "args": ["a"], "function": "f"},
              {"op": "add_assign", "args": ["r", 10]}]})")};
  MockCompiler right, aliasing(view_for_product), doubling([](FunctionDef& function) {
    for (Step& step : function.body.steps)
      step.args.back().scalar += multiplies_by_one(step) ? 1 : 0;
  });
  run(right, "compiled/results", 400);
  const Index usual = searching;
  aliasing.declaration().known_faults = doubling.declaration().known_faults = {known};
  const Tally tally = run(aliasing, "compiled/results", 400);
  EXPECT_GT(tally.known, 0);
  EXPECT_EQ(tally.failed, 0) << ::testing::PrintToString(
      listing(faults.at(0).failure.trial.content));
  EXPECT_EQ(searching, usual + 1);  // The entry's own case is compiled once.
  EXPECT_FALSE(faults.at(0).needs_shrinking);
  EXPECT_EQ(faults.at(0).failure.stage, Failure::Stage::traced);
  EXPECT_GT(run(doubling, "compiled/results", 400).failed, 0);
  EXPECT_EQ(faults.at(0).failure.stage, Failure::Stage::shrunk);
}

TEST_F(Compilers, AnOverflowProvesNothingIfALaterStepTakesIt) {
  const Case content = parse_case(R"({"format": 2,
    "functions": {"f": {"params": ["x"], "returns": ["z", "last"], "steps": [
      {"out": "y", "op": "exp", "args": ["x"]},
      {"out": "z", "op": "log", "args": ["y"]},
      {"out": "last", "op": "exp", "args": ["x"]}]}},
    "inputs": {"a": {"dtype": "float64", "shape": [], "values": [1e16]}},
    "steps": [{"out": ["r", "s"], "op": "call", "args": ["a"], "function": "f"}]})")
                           .content;
  const Expectation expected = evaluate(std::get<Program>(content), Engine::default_conventions());
  EXPECT_TRUE((*expected.tensors[1].begin()).contains(1e16));
  EXPECT_TRUE((*expected.tensors[2].begin()).is(infinity));
}

TEST_F(Compilers, AKnownFaultNeedNotExplainWhatACompilerMayDo) {
  // It rounds the divisor, and divides last, so that the second element does not overflow.
  MockCompiler compiler([](FunctionDef& function) {
    std::vector<Step>& steps = function.body.steps;
    steps[0] = {
        .op = Op::multiply, .out = steps[0].out, .args = {steps[0].args[0], steps[1].args[1]}};
    steps[1] = {.op = Op::divide,
                .out = steps[1].out,
                .args = {steps[1].args[0], {.is_float = true, .scalar = 0.6F}}};
  });
  const Case content = parse_case(R"({"format": 2,
    "functions": {"f": {"params": ["x"], "returns": ["z"], "steps": [
      {"out": "y", "op": "divide", "args": ["x", 0.6]},
      {"out": "z", "op": "multiply", "args": ["y", 0.5]}]}},
    "inputs": {"a": {"dtype": "float64", "shape": [2], "values": [1, 1.7e308]}},
    "steps": [{"out": "r", "op": "call", "args": ["a"], "function": "f"}]})")
                           .content;
  compiler.declaration().known_faults = {
      {.id = "rounded-divisor",
       .matches = {{.ops = {"divide"},
                    .kinds = {Mismatch::value},
                    .tags = {Tag::compiled},
                    .gives = std::string("a / scalar_in(b, float32)")}},
       .example = {content}}};
  EXPECT_EQ(Examiner(compiler).examine_case(content).value().signature.known, "rounded-divisor");
}

}  // namespace
}  // namespace tensorcheck
