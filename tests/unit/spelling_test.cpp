// One expression that both runs an op and prints it.

#include <tensorcheck/library.hpp>

#include "properties/judge/reproduction.hpp"
#include "tests/unit/support.hpp"

namespace tensorcheck {
namespace {

/// Gives what it was asked, so that a test can see it.
Array echo(const Array& /*x*/, const Axes& axes) {
  return Array::from(DType::float64, Shape{std::ssize(axes)}, axes);
}

class Spelling : public ::testing::Test {
 protected:
  Spelling() { library.on("sum", TENSORCHECK_SPELL(echo(a, axes))); }

  static Program sum_of(Array x) {
    Program program;
    program.inputs.push_back({program.new_tensor("x"), std::move(x)});
    program.steps.push_back({Op::sum, program.new_tensor("y"), {Arg::of(0)}});
    return program;
  }

  Library<Array> library{"echo", "1", DTypeSet{DType::float64}, &Input::data,
                         [](const Array& x) { return x; }};
};

TEST_F(Spelling, AStepWithoutAxesHasThemAll) {
  EXPECT_EQ(library.run(sum_of(array_of({1, 1, 1}, {7}))).tensors[1].value().values,
            (Values{0, 1, 2}));
}

TEST_F(Spelling, ManyEqualValuesAreWrittenOnce) {
  library.write_reproducers(
      {.tensor = "make(shape, values)", .shape = "a.shape", .values = "a.values"});
  const Trial trial = trial_as_is(sum_of(array_of({4000}, Values(4000, 1))), library.declaration());
  const std::string source = library.reproduce(reproduction_of(trial, "a title"));
  EXPECT_TRUE(mentions(source, "echo(x, {0})"));
  EXPECT_TRUE(mentions(source, "std::vector<long double>(4000, "));
  EXPECT_EQ(source.find("1, 1, 1"), std::string::npos);
}

TEST_F(Spelling, ADomainTakesTheNamesOfOps) {
  library.only_if({"sum", "mean"}, "keepdims", "the manual");
  library.only_if({Op::sum, Op::mean}, "keepdims", "the manual");
  EXPECT_EQ(library.capabilities().domain[0].ops, library.capabilities().domain[1].ops);
  EXPECT_TRUE(mentions(error_of([&] { library.no_gradient("summ", ""); }), "summ"));
}

}  // namespace
}  // namespace tensorcheck
