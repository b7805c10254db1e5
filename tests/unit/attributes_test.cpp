// Attributes that no member of Step holds, as those of a new op are.

#include "program/json/forms.hpp"
#include "program/json/text.hpp"
#include "tests/unit/support.hpp"

namespace tensorcheck {
namespace {

/// A step with the attribute read from this JSON.
Step step_with(const Attribute& attribute, std::string_view text) {
  const Json json = parse_json(text);
  Step step;
  attribute.set(step, attribute_from(Field(json), attribute));
  attribute.check(step);
  return step;
}

TEST(Attributes, AreReadPrintedAndWrittenByTheirType) {
  const std::vector<std::tuple<Attribute, std::string, std::string>> rows{
      {attribute::flag("inclusive"), "true", "inclusive"},
      {attribute::flag("stable", 0.5, true), "false", "stable=false"},
      {attribute::number("ord", 2, {HUGE_VAL}), R"("inf")", "ord=inf"},
      {attribute::integer("groups", 1, {1, 2}), "3", "groups=3"},
      {attribute::number("alpha", 1, {0.5, -2}), "-0.25", "alpha=-0.25"},
      {attribute::choice("mode", {"edge", "wrap"}), R"("wrap")", "mode=wrap"},
      {attribute::list("steps", {.length = 2}), "[2,0]", "steps=[2, 0]"},
      {attribute::list("crops", {.per_axis = 2}), "[[1,0],[0,2]]", "crops=[[1, 0], [0, 2]]"},
  };
  for (const auto& [attribute, json, printed] : rows) {
    const Step step = step_with(attribute, json);
    EXPECT_EQ(attribute.print(step), printed);
    EXPECT_EQ(json_of(attribute.get(step), attribute).dump(), json);
  }
}

TEST(Attributes, AreWrittenEvenWithTheirUsualValueSoThatNoAdapterNeedsToKnowIt) {
  const Attribute groups = attribute::integer("groups", 1, {1, 2});
  EXPECT_EQ(groups.get(Step()), AttributeValue(Index{1}));
  EXPECT_FALSE(groups.is_implied(Index{1}));
  EXPECT_TRUE(attribute::flag("keepdims").is_implied(false));
}

TEST(Attributes, NameWhatIsWrongWithAValue) {
  const auto error = [](const Attribute& attribute, std::string_view text) {
    return error_of([&] { step_with(attribute, text); });
  };
  const Attribute steps = attribute::list("steps", {.length = 2, .least = 1});
  EXPECT_TRUE(mentions(error(steps, "[1]"), "'steps' takes 2 numbers, not 1"));
  EXPECT_TRUE(mentions(error(steps, "[1, 0]"), "'steps' takes numbers from 1 to"));
  EXPECT_TRUE(mentions(error(attribute::list("crops", {.per_axis = 2}), "[[1]]"),
                       "a list of 2 numbers for each axis"));
  EXPECT_TRUE(mentions(error(attribute::number("alpha", 1, {0.5}), "-1"), "not negative"));
  EXPECT_TRUE(mentions(error(attribute::choice("mode", {"edge", "wrap"}), R"("warp")"), "'wrap'"));
  EXPECT_TRUE(mentions(error_of([&] { steps.check(Step()); }), "needs 'steps'"));
}

TEST(Attributes, AreReadFromAStepByKeyAndType) {
  const Step step{.op = Op::pad, .widths = {1, 2}};
  EXPECT_EQ(step.list("widths"), (List{1, 2}));
  EXPECT_TRUE(mentions(error_of([&] { static_cast<void>(step.integer("widths")); }),
                       "pad has no attribute 'widths' of that type"));
}

}  // namespace
}  // namespace tensorcheck
