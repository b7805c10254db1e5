#include "adapters/protocol/messages.hpp"
#include "properties/judge/reference_backend.hpp"
#include "properties/search/search.hpp"
#include "tests/unit/support.hpp"

namespace tensorcheck {
namespace {

Declaration full_backend() {
  Declaration backend = ReferenceBackend().declaration();
  backend.capabilities.hints = {{"layout", "column_major", {}},
                                {"evaluation", "immediate", ops_of(Family::reduction)},
                                {"shapes", "dynamic", OpSet{Op::call}}};
  backend.capabilities.kernels = {
      define_op("hypot", [](const Value& a, const Value& b) { return sqrt((a * a) + (b * b)); },
                {.dtypes = float_dtypes})};
  return backend;
}

TEST(Generators, ReuseShapesForABackendThatCompilesAndGoOnToOthers) {
  Declaration backend = full_backend();
  backend.capabilities.seconds_per_case = 0.002;
  backend.capabilities.seconds_per_new_shape = 0.07;
  const Property& property = *select_properties({"transforms/vmap"}).front();
  const auto shapes_in = [&](Index cases) {
    std::set<Shape> shapes;
    for (Index index = 0; index < cases; ++index) {
      const Trials trials = draw_case(property, backend, 1, index);
      shapes.insert(std::get<Program>(trials->front().content).inputs.front().data.shape);
    }
    return shapes.size();
  };
  const Index usual = default_cases(property, backend.capabilities);
  EXPECT_GE(usual, 40);
  EXPECT_LE(shapes_in(usual), 4);
  EXPECT_GE(shapes_in(usual + 600), 20);
}

TEST(Generators, BroadcastAConstantForABackendThatCannotSumAGradient) {
  Declaration backend;
  backend.capabilities.allow({Op::add, Op::multiply, Op::add_assign, Op::copy}, float_dtypes);
  const Property& property = *select_properties({"gradient/broadcasts"}).front();
  Index broadcasts = 0;
  for (Index index = 0; index < 100; ++index) {
    const Trials trials = draw_case(property, backend, 1, index);
    const std::vector<Input>& inputs = std::get<Program>(trials->front().content).inputs;
    broadcasts += inputs[0].data.shape != inputs[1].data.shape ? 1 : 0;
  }
  EXPECT_GT(broadcasts, 50);
  // Without astype no gradient gets back to an operand of another dtype.
  EXPECT_THROW(draw_case(*select_properties({"gradient/promotion"}).front(), backend, 1, 0),
               Unsupported);
}

TEST(Generators, SumAGradientForABackendThatCannotReshape) {
  Declaration backend;
  backend.capabilities.allow({Op::add, Op::multiply, Op::add_assign, Op::copy, Op::sum},
                             float_dtypes);
  const Property& property = *select_properties({"gradient/broadcasts"}).front();
  Index summed = 0;
  for (Index index = 0; index < 100; ++index) {
    const Trials trials = draw_case(property, backend, 1, index);
    const auto& steps = std::get<Program>(trials->front().content).steps;
    summed += std::ranges::any_of(steps, [](const Step& step) { return step.keepdims; }) ? 1 : 0;
  }
  EXPECT_GT(summed, 10);
}

TEST(Generators, ReachEveryTagAndAreSeldomTrivial) {
  ReferenceBackend backend;
  backend.declaration() = full_backend();
  Examiner examiner(backend);
  Tally total;
  for (const Property& property : all_properties()) {
    Index count = property.default_cases >= 150 ? 500 : std::min<Index>(30, property.default_cases);
    if (property.cells != nullptr)
      count = cases_when_asked(property, backend.declaration().capabilities, 100);
    const Tally tally = search(examiner, {&property, 1, 0, count}).tallies.begin()->second;
    EXPECT_EQ(tally.cases, count) << property.name;
    EXPECT_EQ(tally.failed, 0) << property.name;
    EXPECT_TRUE(property.name.ends_with("/empty") || 100 * tally.trivial <= 15 * count)
        << property.name << ": " << tally.trivial << " of " << count;
    total += tally;
  }
  // A huge quotient and `compiled` are tags of failures, and are not counted.
  for (const Tag tag : (TagSet::all() - TagSet{Tag::huge_quotient, Tag::compiled}).members())
    EXPECT_GT(total.coverage[static_cast<std::size_t>(tag)], 0) << name_of(tag);
  const auto bounded = static_cast<std::size_t>(Regime::bounded);
  EXPECT_LT(100 * total.undecided[bounded], 2 * total.elements[bounded]);
}

TEST(Generators, DependOnlyOnSeedPropertyAndIndex) {
  const Declaration backend = full_backend();
  const auto text = [&](std::uint64_t seed, Index index) {
    return protocol::encode_run(
        draw_case(all_properties().front(), backend, seed, index)->front().content, false);
  };
  const std::string first = text(1, 5);
  EXPECT_NE(first, text(1, 6));
  EXPECT_NE(first, text(2, 5));
  EXPECT_EQ(first, text(1, 5));
}

TEST(Generators, ExpectWhatTheSavedCaseExpects) {
  const Declaration backend = full_backend();
  for (const Property& property : all_properties()) {
    for (Index i = 0; i < (property.default_cases >= 500 ? 60 : 2); ++i) {
      const Trials trials = draw_case(property, backend, 2, i);
      const Expectation& drawn = trials->front().expected;
      const Expectation replayed = trial_as_is(trials->front().content, backend).expected;
      ASSERT_EQ(drawn.refusal.has_value(), replayed.refusal.has_value());
      for (std::size_t id = 0; id < replayed.tensors.size(); ++id) {
        if (!replayed.tensors[id].storage) continue;
        const auto same = [](const Ball& a, const Ball& b) {
          return identical(a.mid, b.mid) && a.radius == b.radius;
        };
        ASSERT_TRUE(
            std::ranges::equal(drawn.tensors[id].balls(), replayed.tensors[id].balls(), same))
            << property.name;
      }
    }
  }
}

TEST(Generators, StayWithinASmallLibrary) {
  Declaration tiny;
  tiny.capabilities.allow({Op::add, Op::multiply, Op::sum}, {DType::float32});
  tiny.capabilities.host_scalars = tiny.capabilities.empty_tensors = false;
  tiny.capabilities.min_rank = 1;
  tiny.capabilities.max_rank = 2;
  const auto fits = [](const Tensor& x) {
    return x.dtype == DType::float32 && x.rank() >= 1 && x.rank() <= 2 && x.size() > 0;
  };
  for (const Property* property :
       select_properties({"broadcast/pairs", "broadcast/chains", "reduce/axes"})) {
    for (Index i = 0; i < 100; ++i) {
      const Trials trials = draw_case(*property, tiny, 1, i);
      ASSERT_FALSE(
          std::get<Program>(trials->front().content).uses(OpSet::all() - tiny.capabilities.ops()));
      ASSERT_TRUE(std::ranges::all_of(trials->front().expected.tensors, fits));
    }
  }
  EXPECT_THROW(draw_case(*select_properties({"inplace/writes"}).front(), tiny, 1, 0), Unsupported);
}

}  // namespace
}  // namespace tensorcheck
