// The reference's derivatives and accumulation, checked without any backend.

#include <tensorcheck/accumulation.hpp>

#include "properties/suites/property.hpp"
#include "runner/exact_training.hpp"
#include "tests/unit/support.hpp"

namespace tensorcheck {
namespace {

Declaration float64_backend() {
  Declaration backend;
  backend.capabilities.allow(OpSet::all(), {DType::float64, DType::int64, DType::boolean});
  backend.capabilities.recorded_writes = true;
  return backend;
}

const Property& property_named(const std::string& name) {
  return *select_properties({name}).front();
}

/// The upstream gradient times the output, from midpoints, which have 64 bits and are never
/// rounded.
Real loss_of(const Program& program) {
  const auto call = std::ranges::find(program.steps, Op::backward, &Step::op);
  const Expectation state = evaluate(program.prefix(call - program.steps.begin()), {});
  const Tensor& output = state.tensors[call->args[0].tensor];
  const Values seed =
      call->args.size() == 2 ? state.tensors[call->args[1].tensor].to_array().values : Values{1};
  Real total = 0;
  for (Index i = 0; const Ball& element : output)
    total += element.is_finite() ? seed[i++] * element.mid : not_a_number;
  return total;
}

/// By a five-point stencil. Nothing at a kink, a jump or a pole, where the two sides disagree.
std::optional<Ball> finite_difference(Program& program, Real& element) {
  const Real at = element;
  const Real h = 0x1p-16L * std::clamp<Real>(std::abs(at), 0x1p-4L, 1);
  std::array<Real, 5> f{};
  for (int k = 0; k < 5; ++k) {
    element = at + ((k - 2) * h);
    f[k] = loss_of(program);
  }
  element = at;
  const Real slope = (f[0] - (8 * f[1]) + (8 * f[3]) - f[4]) / (12 * h);
  const Real left = (f[0] - (4 * f[1]) + (3 * f[2])) / (2 * h),
             right = ((-3 * f[2]) + (4 * f[3]) - f[4]) / (2 * h);
  const bool smooth =
      std::abs(left - slope) + std::abs(right - slope) < 1e-7L * (1 + std::abs(slope)) &&
      std::abs(f[2]) < 1e5;
  return smooth
             ? std::optional(Ball{slope, 1e-9L * (1 + std::abs(slope)) + (1e-12L * std::abs(f[2]))})
             : std::nullopt;
}

bool suits_differences(const Program& program) {
  const auto wild = [](const Input& input) {
    return std::ranges::any_of(input.data.values, [](Real x) {
      return !(std::abs(x) < 1e4) || (x != 0 && std::abs(x) < 1e-3);
    });
  };
  return std::ranges::count(program.steps, Op::backward, &Step::op) == 1 &&
         !program.uses({Op::detach}) && std::ranges::none_of(program.inputs, wild);
}

/// Compares one element of each gradient, and adds the ops that this has checked.
void compare_with_differences(const Trial& trial, Index number, OpSet& checked) {
  Program program = std::get<Program>(trial.content);
  if (trial.expected.refusal || !suits_differences(program)) return;
  for (const Step& step : std::get<Program>(trial.content).steps) {
    if (step.op != Op::grad) continue;
    Values& leaf = std::ranges::find(program.inputs, step.args[0].tensor, &Input::id)->data.values;
    if (leaf.empty()) continue;
    const Index at = number % std::ssize(leaf);
    const Ball derivative = trial.expected.tensors[step.out].storage->elements[at];
    const auto slope = finite_difference(program, leaf[at]);
    // On a steep sawtooth, the points of the stencil may lie in a line by chance.
    const bool is_sawtooth = program.uses({Op::remainder}) && std::abs(derivative.mid) > 100;
    if (!slope || derivative.radius > 1e-8 || is_sawtooth) continue;
    ASSERT_TRUE(slope->contains(derivative.mid))
        << derivative.mid << " is not " << slope->mid << " in\n"
        << format_case({program});
    for (const Step& each : program.steps) checked.insert_if(derivative.mid != 0, each.op);
  }
}

TEST(Derivatives, MatchFiniteDifferences) {
  const Declaration backend = float64_backend();
  OpSet checked;
  for (const std::string name :
       {"gradient/steps", "gradient/views", "gradient/programs", "gradient/writes",
        "index/gradients", "layers/gradients", "windows/gradients"}) {
    for (Index i = 0; i < (name == "gradient/steps" ? 1500 : 200); ++i)
      compare_with_differences(draw_case(property_named(name), backend, 3, i)->front(), i, checked);
  }
  const OpSet stepwise{Op::floor_divide, Op::nextafter, Op::sign, Op::floor,
                       Op::ceil,         Op::trunc,     Op::round};
  for (const Op op : (OpSet::all() - stepwise).members())
    EXPECT_TRUE(!is_differentiable(op) || checked.contains(op)) << name_of(op);
  EXPECT_TRUE(checked.includes(write_ops | every::keyed_write));
}

TEST(Derivatives, ComposedStepsGiveTheSameGradient) {
  const Declaration backend = float64_backend();
  for (const std::string name : {"gradient/steps", "gradient/repeated", "gradient/ties"}) {
    for (Index i = 0; i < 200; ++i) {
      const Trials trials = draw_case(property_named(name), backend, 4, i);
      const auto& program = std::get<Program>(trials->front().content);
      if (trials->front().expected.refusal) continue;
      const Program composed = compose(program, {});
      ASSERT_FALSE(composed.uses(autograd_ops));
      const Expectation result = evaluate(composed, {});
      for (const Step& step : program.steps) {
        if (step.op != Op::grad) continue;
        auto other = result.tensors[step.out].begin();
        for (const Ball& ball : trials->front().expected.tensors[step.out]) {
          ASSERT_TRUE(!ball.is_finite() || !is_equal(ball, *other).is(0)) << format_case({program});
          ++other;
        }
      }
    }
  }
}

std::vector<Training> training_cases() {
  Declaration backend = float64_backend();
  backend.capabilities.training = {{DType::float64}, training_options};
  std::vector<Training> cases;
  for (const Property* property : select_properties({"accumulation"})) {
    if (property->name == "accumulation/half" || property->name == "accumulation/tokens" ||
        property->name == "accumulation/per-example")
      continue;
    for (Index i = 0; i < std::min<Index>(25, property->default_cases / 2); ++i) {
      cases.push_back(std::get<Training>(draw_case(*property, backend, 5, i)->back().content));
    }
  }
  return cases;
}

TEST(Accumulation, A1MicroBatchesGiveTheStepOfTheJoinedBatch) {
  for (const Training& training : training_cases()) {
    const LoweredTraining lowered =
        lower(training, {}, {.matmul = training.window % 2 == 0, .in_place = training.window != 3});
    const Expectation accumulated = evaluate(lowered.program, {});
    const Expectation joined = evaluate(training, {});
    ASSERT_EQ(joined.tensors.size(), 1 + lowered.gradients.size());
    auto right = joined.tensors[0].begin();
    for (const TensorId id : lowered.parameters) {
      for (const Ball& weight : accumulated.tensors[id]) {
        ASSERT_TRUE(weight.is_undecided() || (*right).contains(weight.mid))
            << format_case({training});
        ++right;
      }
    }
  }
}

TEST(Accumulation, A1IsAnIdentityInRationals) {
  Index compared = 0, unlike_mean_of_means = 0;
  for (const Training& training : training_cases()) {
    if (exact::obstacle(training)) continue;
    const exact::Vector weights = exact::train(training, exact::Method::accumulated).back().after;
    ASSERT_EQ(weights, exact::train(training, exact::Method::joined).back().after);
    const Ball first = *evaluate(training, {}).tensors[0].begin();
    ASSERT_LE(std::abs(first.mid - weights[0].get_d()),
              first.radius + (0x1p-52 * std::abs(first.mid)));
    ++compared;
    unlike_mean_of_means +=
        weights != exact::train(training, exact::Method::mean_of_means).back().after ? 1 : 0;
  }
  EXPECT_GT(compared, 50);
  EXPECT_GT(unlike_mean_of_means, 20);
}

TEST(Accumulation, ADecimalIsReadAsItIsWritten) {
  EXPECT_EQ(exact::rational(0.1), mpq_class(1, 10));
  EXPECT_EQ(exact::rational(-0.0625), mpq_class(-1, 16));
  EXPECT_EQ(exact::rational(1e-8), mpq_class(1, 100000000));
}

}  // namespace
}  // namespace tensorcheck
