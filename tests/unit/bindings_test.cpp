// The RapidCheck generators and assertion, and the options of the GoogleTest binding.

#include <csignal>
#include <set>

#include <tensorcheck/core/broadcast.hpp>
#include <tensorcheck/rapidcheck.hpp>
#include <tensorcheck/worker.hpp>

#include "tests/planted/planted.hpp"
#include "tests/unit/support.hpp"

namespace tensorcheck {
namespace {

/// What RapidCheck prints for the property, from a fixed seed.
template <class Property>
std::string outcome_of(Property property) {
  std::ostringstream text;
  rc::detail::TestParams params;
  params.seed = 1;
  params.maxSuccess = 300;
  rc::detail::printResultMessage(
      rc::detail::checkTestable(property, rc::detail::TestMetadata(), params), text);
  return text.str();
}

TEST(RapidCheck, ShapesShrinkAndPrint) {
  EXPECT_TRUE(
      mentions(outcome_of([] { RC_ASSERT(element_count(*gen::shape()) < 3); }), ":\n[3]\n"));
  EXPECT_TRUE(mentions(outcome_of([] {
                         const std::vector<Shape> shapes = *gen::broadcastable(2);
                         RC_ASSERT(element_count(broadcast_shapes(shapes[0], shapes[1])) <=
                                   std::max(element_count(shapes[0]), element_count(shapes[1])));
                       }),
                       "[2, 1]"));
}

TEST(RapidCheck, ShapesStayBroadcastableAsTheyShrink) {
  for (std::uint64_t seed = 0; seed < 300; ++seed) {
    rc::seq::forEach(gen::broadcastable(3)(rc::Random(seed)).shrinks(), [](const auto& shrink) {
      const std::vector<Shape> shapes = shrink.value();
      ASSERT_EQ(shapes.size(), 3U);
      ASSERT_NO_THROW(broadcast_shapes(broadcast_shapes(shapes[0], shapes[1]), shapes[2]));
    });
  }
}

TEST(RapidCheck, ArraysComposeShrinkAndPrint) {
  const auto arrays = rc::gen::mapcat(
      gen::shape(), [](const Shape& shape) { return gen::array(DType::int16, shape); });
  EXPECT_TRUE(mentions(outcome_of([&] {
                         const Array array = *arrays;
                         RC_ASSERT(
                             std::ranges::none_of(array.values, [](Real x) { return x > 4; }));
                       }),
                       "{5}"));
  EXPECT_TRUE(mentions(outcome_of([] {
                         const Array array = *gen::special_array(*gen::dtype(float_dtypes), {2});
                         RC_ASSERT(!std::isnan(array.values[1]));
                       }),
                       "{0, nan}"));
}

TEST(RapidCheck, ProgramsKeepToTheirOpsShrinkAndPrint) {
  const std::string outcome = outcome_of([] {
    const Program program = *gen::program({Op::add, Op::multiply, Op::sum}, {DType::float32});
    if (program.uses(OpSet::all() - OpSet{Op::add, Op::multiply, Op::sum}))
      throw std::logic_error("another op");
    RC_ASSERT(!program.uses({Op::multiply}));
  });
  EXPECT_TRUE(mentions(outcome, "a = float32[] {0}\nb = a * "));
  EXPECT_TRUE(mentions(outcome, "RC_ASSERT"));
}

TEST(RapidCheck, TheAssertionPassesARightBackendAndFailsAWrongOne) {
  ReferenceBackend right;
  EXPECT_TRUE(mentions(outcome_of([&] { TENSORCHECK_ASSERT_CONFORMS(right, *gen::program()); }),
                       "OK, passed 300 tests"));
  planted::PlantedBackend wrong({.name = "wrong", .at_step = [](planted::Site& s) {
                                   if (s.is(Op::max))
                                     s.corrupt([](Index, Real x) { return std::max<Real>(x, 0); });
                                 }});
  const std::string outcome = outcome_of(
      [&] { TENSORCHECK_ASSERT_CONFORMS(wrong, *gen::program(wrong, {"reduce/axes"})); });
  EXPECT_TRUE(mentions(outcome, "bindings_test.cpp:"));
  EXPECT_TRUE(
      mentions(outcome, "max: the result b is wrong\n    a = float64[] {-1}\n  > b = max(a)\n"));
}

TEST(RapidCheck, AProgramWithoutAVerdictIsNoPass) {
  ReferenceBackend backend;
  EXPECT_TRUE(mentions(outcome_of([&] {
                         TENSORCHECK_ASSERT_CONFORMS(backend,
                                                     program_of({*gen::array(DType::boolean, {2})},
                                                                [](const Value& x) { return -x; }));
                       }),
                       "the case is unspecified"));
}

TEST(RapidCheck, AFormulaMayTakeGradients) {
  const Program program = program_of({{array_of({2}, {1, 2}), true}}, [](const Value& x) {
    backward(sum(x * x));
    grad(x);
  });
  EXPECT_EQ(evaluate(program, {}).tensors.back().to_array().values, (Values{2, 4}));
}

TEST(GoogleTestBinding, TakesItsOptionsWhenItRuns) {
  setenv("TENSORCHECK_SEED", "18446744073709551615", 1);
  setenv("TENSORCHECK_CASES", "7", 1);
  const SuiteOptions options = with_environment({.seed = 3, .worker = true});
  EXPECT_TRUE(options.seed == UINT64_MAX && options.worker);
  ReferenceBackend backend;
  EXPECT_EQ(check_property(backend, "broadcast/pairs", options).cases, 7);
  setenv("TENSORCHECK_CASES", "many", 1);
  EXPECT_TRUE(
      mentions(error_of([] { with_environment({}); }), "TENSORCHECK_CASES must be a whole number"));
  unsetenv("TENSORCHECK_SEED");
  unsetenv("TENSORCHECK_CASES");
}

TEST(GoogleTestBinding, InAWorkerACrashIsAShrunkFault) {
  const auto worker = in_worker([] {
    return std::make_unique<planted::PlantedBackend>(
        planted::Plant{.name = "crashes", .at_step = [](planted::Site& s) {
                         if (s.is(Op::min)) static_cast<void>(std::raise(SIGKILL));
                       }});
  });
  const PropertyResult result = check_property(*worker, "reduce/axes", {.cases = 30});
  ASSERT_EQ(result.faults.size(), 1U);
  EXPECT_TRUE(
      mentions(result.faults[0], "min: it crashes\n    a = float64[] {0}\n  > b = min(a)\n"));
}

}  // namespace
}  // namespace tensorcheck
