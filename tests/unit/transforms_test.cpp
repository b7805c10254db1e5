// vjp, jvp, vmap and gradients through writes: what cases of them mean, and how they are judged.

#include <fmt/format.h>

#include <tensorcheck/library.hpp>
#include <tensorcheck/listing.hpp>

#include "adapters/protocol/binary.hpp"
#include "properties/search/investigate.hpp"
#include "tests/planted/hunt.hpp"
#include "tests/unit/support.hpp"

namespace tensorcheck {
namespace {

/// With a leaf `a`, plain tensors `m`, `v` and `i`, and a few functions.
Program case_of(std::string_view steps, int format = 2) {
  return std::get<Program>(
      parse_case(fmt::format(R"({{"format": {}, "steps": [{}], {}}})", format, steps, R"(
    "inputs": {"a": {"dtype": "float64", "shape": [2], "values": [2, 3], "requires_grad": true},
               "m": {"dtype": "float64", "shape": [2, 3], "values": [1, 2, 3, 4, 5, 6]},
               "v": {"dtype": "float64", "shape": [2], "values": [1, 10]},
               "i": {"dtype": "int64", "shape": [3], "values": [1, 0, 1]}},
    "functions": {
      "times": {"params": ["x", "y"], "returns": ["z"], "steps": [{"out": "z", "op": "multiply", "args": ["x", "y"]}]},
      "called": {"params": ["x"], "returns": ["z"], "steps": [{"out": "z", "op": "call", "args": ["x", "x"], "function": "times"}]},
      "pick": {"params": ["x", "k"], "returns": ["z"], "steps": [{"out": "z", "op": "take", "args": ["x", "k"], "axis": 0}]},
      "clear": {"params": ["x"], "returns": ["x"], "steps": [{"op": "assign", "args": ["x", 0]}]},
      "both": {"params": ["x"], "returns": ["x", "x"], "steps": []},
      "d1": {"params": ["x"], "returns": ["z"], "steps": [{"out": "z", "op": "jvp", "args": ["x", "x"], "function": "called"}]},
      "d2": {"params": ["x"], "returns": ["z"], "steps": [{"out": "z", "op": "vjp", "args": ["x", "x"], "function": "d1"}]},
      "d3": {"params": ["x"], "returns": ["z"], "steps": [{"out": "z", "op": "jvp", "args": ["x", "x"], "function": "d2"}]}})"))
          .content);
}

Array last_result(const Program& program) {
  Array result = evaluate(program, {}).tensors[program.steps.back().out].to_array();
  for (Real& value : result.values) value = std::round(value * 1e9L) / 1e9L;
  return result;
}

Values values_after(std::string_view steps) { return last_result(case_of(steps)).values; }

std::string why_unspecified(const Program& program) {
  try {
    evaluate(program, {});
  } catch (const Unspecified& cause) {
    return cause.what();
  }
  return "it is specified";
}

TEST(Transform, F2ParametersAreIndependentThoughOneTensorIsPassedTwice) {
  EXPECT_EQ(
      values_after(
          R"({"out": "d", "op": "vjp", "args": ["a", "a", "v"], "function": "times", "wrt": 1})"),
      (Values{2, 30}));
  EXPECT_EQ(values_after(R"({"out": "d", "op": "jvp", "args": ["a", "v"], "function": "called"})"),
            (Values{4, 60}));
}

TEST(Transform, F3TheyNestThreeDeep) {
  // d1 is 2x^2, d2 is 4x^2, and d3 is 8x^2.
  EXPECT_EQ(values_after(R"({"out": "d", "op": "call", "args": ["a"], "function": "d3"})"),
            (Values{32, 72}));
}

TEST(Transform, F4VmapTakesAnyAxisAndIndices) {
  const Array columns = last_result(case_of(
      R"({"out": "d", "op": "vmap", "args": ["m", "v"], "function": "times", "in_axes": [-1, null]})"));
  EXPECT_EQ(columns.shape, (Shape{3, 2}));
  EXPECT_EQ(columns.values, (Values{1, 40, 2, 50, 3, 60}));
  EXPECT_EQ(
      values_after(
          R"({"out": "d", "op": "vmap", "args": ["m", "i"], "function": "pick", "in_axes": [null, 0], "out_axis": 1})"),
      (Values{4, 1, 4, 5, 2, 5, 6, 3, 6}));
  const Program unequal = case_of(
      R"({"out": "d", "op": "vmap", "args": ["m", "v"], "function": "times", "in_axes": [1, 0]})");
  EXPECT_EQ(evaluate(unequal, {}).refusal.value().rule.number, "F4");
}

TEST(Transform, BackwardFlowsThroughEach) {
  const auto gradient = [](std::string_view step) {
    return values_after(fmt::format(R"({}, {{"out": "l", "op": "sum", "args": ["d"]}},
        {{"op": "backward", "args": ["l"]}}, {{"out": "g", "op": "grad", "args": ["a"]}})",
                                    step));
  };
  EXPECT_EQ(gradient(R"({"out": "d", "op": "vjp", "args": ["a", "v"], "function": "called"})"),
            (Values{2, 20}));
  EXPECT_EQ(gradient(R"({"out": "d", "op": "jvp", "args": ["v", "a"], "function": "called"})"),
            (Values{2, 20}));
  EXPECT_EQ(
      gradient(
          R"({"out": "d", "op": "vmap", "args": ["m", "a"], "function": "times", "in_axes": [1, null]})"),
      (Values{6, 15}));
}

TEST(Transform, WhatLibrariesDifferOnIsUnspecified) {
  for (
      const auto& [steps, cause] : std::initializer_list<std::pair<const char*, const char*>>{
          {R"({"out": "d", "op": "vjp", "args": ["v", "m"], "function": "called"})",
           "the cotangent is float64[2, 3], and not float64[2]"},
          {R"({"out": "d", "op": "jvp", "args": ["i", "i"], "function": "called"})", "no float"},
          {R"({"out": "d", "op": "vjp", "args": ["v", "v"], "function": "clear"})",
           "writes to a parameter"},
          {R"({"out": "d", "op": "vmap", "args": ["m"], "function": "clear", "in_axes": [0]})",
           "writes to a parameter"},
          {R"({"out": "d", "op": "vjp", "args": ["v", "v"], "function": "called"}, {"op": "assign", "args": ["d", 1]})",
           "is a view"}})
    EXPECT_TRUE(mentions(why_unspecified(case_of(steps)), cause));
}

TEST(Transform, BadStepsAreNamed) {
  for (const auto& [step, cause] : std::initializer_list<std::pair<const char*, const char*>>{
           {R"("op": "vjp", "args": ["a", "a"], "function": "times")",
            "takes the 2 arguments of 'times' and then a cotangent, and has 2 in all"},
           {R"("op": "jvp", "args": ["a", "a"], "function": "called", "wrt": 1)",
            "'wrt' takes a position from 0 to 0, not 1"},
           {R"("op": "jvp", "args": ["a", 1], "function": "called")",
            "argument 2 must be a tensor"},
           {R"("op": "jvp", "args": ["a", "a"], "function": "both")",
            "'both' must return one tensor"},
           {R"("op": "jvp", "args": ["a", "a"], "function": "d3")", "nested past the limit of 3"},
           {R"("op": "vmap", "args": ["a"], "function": "called")", "in_axes"},
           {R"("op": "vmap", "args": ["a"], "function": "called", "in_axes": [0, 0])",
            "for each of 1 arguments, not 2"},
           {R"("op": "vmap", "args": ["a"], "function": "called", "in_axes": [null])",
            "must map at least one"}}) {
    const std::string text = fmt::format(R"({{"out": "d", {}}})", step);
    EXPECT_TRUE(mentions(error_of([&] { case_of(text); }), cause));
  }
}

TEST(Transform, SurvivesTheFileAndTheBinaryEncoding) {
  const Program program = case_of(
      R"({"out": "d", "op": "vmap", "args": ["m", "v"], "function": "times", "in_axes": [-1, null], "out_axis": 1},
      {"out": "e", "op": "vjp", "args": ["a", "a", "v"], "function": "times", "wrt": 1})");
  const std::vector<std::string> lines = listing(program);
  EXPECT_EQ(lines[4], "d = vmap(times, m, v, in_axes=[-1, null], out_axis=1)");
  EXPECT_EQ(lines[5], "e = vjp(times, a, a, v, wrt=1)");
  EXPECT_EQ(listing(parse_case(format_case({program})).content), lines);
  EXPECT_EQ(listing(protocol::program_from_binary(protocol::to_binary(program))), lines);
}

constexpr std::string_view through_a_view = R"(
    {"out": "b", "op": "multiply", "args": ["a", 3]}, {"out": "w", "op": "index", "args": ["b"], "at": [[1, null]]},
    {"out": "f", "op": "index", "args": ["a"], "at": [[null, 1]]}, {"op": "multiply_assign", "args": ["w", "f"]},
    {"op": "backward", "args": ["b", "v"]}, {"out": "g", "op": "grad", "args": ["a"]})";

constexpr std::string_view after_a_write = R"(
    {"out": "b", "op": "multiply", "args": ["a", "a"]}, {"op": "assign", "args": ["a", 0]},
    {"op": "backward", "args": ["b", "v"]}, {"out": "g", "op": "grad", "args": ["a"]})";

TEST(RecordedWrite, G3AWriteToAViewChangesTheHistoryOfItsBase) {
  EXPECT_EQ(values_after(through_a_view), (Values{93, 60}));
}

TEST(RecordedWrite, G4BackwardTakesTheValuesThatWereUsedOrIsRefused) {
  EXPECT_EQ(values_after(after_a_write), (Values{4, 60}));
  const Declaration backend = ReferenceBackend().declaration();
  const Trial trial = trial_as_is(case_of(after_a_write), backend);
  const auto refused_at = [&](Index step) {
    return judge(trial, {Outcome::refused, step}, backend);
  };
  EXPECT_TRUE(refused_at(2).refused_after_write);
  EXPECT_FALSE(refused_at(2).difference);
  EXPECT_TRUE(refused_at(1).difference);
}

TEST(RecordedWrite, NeedsFormat2AndADeclaredCapability) {
  Declaration undeclared;
  undeclared.capabilities.allow(OpSet::all(), DTypeSet::all());
  for (const std::string_view steps : {through_a_view, after_a_write}) {
    EXPECT_TRUE(mentions(why_unspecified(case_of(steps, 1)), "format 1"));
    EXPECT_TRUE(mentions(format_case({case_of(steps)}), R"("format": 2)"));
    EXPECT_THROW(trials_for(case_of(steps), undeclared), Unsupported);
  }
}

class WithoutRule : public ReferenceBackend {
 public:
  Observation run(const Case& content) override {
    Observation observed{Outcome::refused, 0, "multiply has no rule at rank 2\nin some file"};
    note_missing_rule(std::get<Program>(content), std::array<std::string, 1>{"has no rule"},
                      observed);
    return observed;
  }
};

TEST(Transform, AMissingRuleIsCountedAndIsNeitherAFaultNorAPass) {
  WithoutRule backend;
  Examiner examiner(backend);
  const Tally tally = search(examiner, {select_properties({"transforms/jvp"}).front(), 1, 0, 20})
                          .tallies.begin()
                          ->second;
  EXPECT_EQ(tally.cases + tally.failed, 0);
  EXPECT_EQ(tally.no_rule, (std::map<std::string, Index>{{"multiply has no rule at rank #", 20}}));
  EXPECT_TRUE(
      examiner.examine_case(case_of(R"({"out": "b", "op": "multiply", "args": ["m", "m"]})")));
}

struct Blamed {
  std::string plant;
  std::string property;
  std::string subject;
  std::uint64_t seeds = 1;  ///< One of so many must name it so.
};

class PlantedInTransform : public ::testing::TestWithParam<Blamed> {};

TEST_P(PlantedInTransform, IsNamedWithNoMoreTransformsThanItNeeds) {
  const auto plant =
      *std::ranges::find(planted::transform_faults(), GetParam().plant, &planted::Plant::name);
  const auto found_from = [&](std::uint64_t seed) {
    return planted::hunt(plant, seed, {GetParam().property}).smallest.value();
  };
  Failure failure = found_from(1);
  for (std::uint64_t seed = 2; seed <= GetParam().seeds; ++seed) {
    if (subject(failure.signature) != GetParam().subject) failure = found_from(seed);
  }
  SCOPED_TRACE(format_case({failure.trial.content}));
  EXPECT_EQ(subject(failure.signature), GetParam().subject);
  EXPECT_LE(program_of(failure).input_elements(), 8);
  if (failure.inside) {
    EXPECT_LE(failure.inside->function->body.steps.size(), 2);
  }
}

INSTANTIATE_TEST_SUITE_P(
    Faults, PlantedInTransform,
    ::testing::Values(Blamed{"tangent-unmasked", "transforms/jvp", "the jvp of where"},
                      Blamed{"one-tangent-of-two", "transforms/vmap-mixed", "the jvp of multiply"},
                      // Only half of the seeds name it so: see docs/figures.md.
                      Blamed{"stretched-cotangent", "transforms/vjp", "vjp", 10},
                      Blamed{"mapped-index-alone", "transforms/vmap", "the vmap of take"},
                      Blamed{"per-example-weights-halved", "accumulation/per-example",
                             "the vmap of the vjp of matmul"},
                      Blamed{"view-write-unrecorded", "gradient/writes", "add_assign"}),
    [](const auto& each) { return std::to_string(each.index); });

TEST(Transform, RightVariantsRaiseNoAlarm) {
  for (const planted::Plant& variant : planted::variants_of_transforms()) {
    const planted::Hunt result =
        planted::hunt(variant, 1, {"transforms", "gradient/writes", "gradient/after-write"}, 300);
    EXPECT_FALSE(result.smallest) << variant.name << format_case({result.smallest->trial.content});
  }
}

TEST(Transform, AKnownFaultOfAnOpByItselfHidesNothingUnderATransform) {
  const auto plant =
      *std::ranges::find(planted::transform_faults(), "one-tangent-of-two", &planted::Plant::name);
  const auto known_as = [&](FaultMatch match) {
    planted::PlantedBackend backend(plant);
    if (match.ops.empty()) match.ops = {"multiply"};
    match.kinds = {Mismatch::gradient};
    const Program program =
        case_of(R"({"out": "d", "op": "jvp", "args": ["v", "v"], "function": "called"})");
    backend.declaration().known_faults = {
        {.id = "known", .matches = {match}, .example = {program}}};
    return Examiner(backend).examine_case(program).value().signature.known;
  };
  EXPECT_EQ(known_as({}), "");
  EXPECT_EQ(known_as({.tags = {Tag::jvp}, .gives = "a * detach(b)"}), "known");
  EXPECT_EQ(known_as({.tags = {Tag::jvp}, .gives = "detach(result)"}), "");
  EXPECT_EQ(known_as({.tags = {Tag::jvp}, .when = "a == 7"}), "");
  EXPECT_EQ(known_as({.ops = {"*"}, .tags = {Tag::jvp}}), "known");
  EXPECT_EQ(known_as({.ops = {"*"}, .tags = {Tag::vmap}}), "");
}

}  // namespace
}  // namespace tensorcheck
