// The reference's vjp and jvp, and theirs, against differences of the function's own values.

#include "properties/generate/nest.hpp"
#include "properties/judge/reference_backend.hpp"
#include "properties/suites/suites.hpp"
#include "tests/unit/support.hpp"

namespace tensorcheck {
namespace {

/// A function of the square of one op, as a number: its result, weighted.
class Weighed {
 public:
  Weighed(Op op, std::uint64_t seed) : dice_(rc::Random(rc::Random::Key{seed, 1, 2, 3})) {
    const Declaration backend = ReferenceBackend().declaration();
    Draft draft(dice_, dice_, backend);
    draft.regime = seed % 2 == 0 ? Regime::exact : Regime::bounded;
    draft.odds = {.view = 0, .reuse = 0.2, .leaf = 1, .tied = seed % 4 == 0 ? 1.0 : 0.0};
    const Value y = new_step(draft, op, DType::float64, {dice_.between(1, 3), dice_.between(2, 3)});
    const Value square = draft.take({.op = Op::multiply}, {y, y});
    nest_ = {draft.program(), square.arg.tensor};
    result_ = square.tensor();
    first_ = dice_.pick(draft.leaves()).arg.tensor;
    second_ = dice_.chance(0.6) ? first_ : dice_.pick(draft.leaves()).arg.tensor;
    weights_ = direction(result_.shape, result_.dtype);
    along_first_ = direction(nest_.body.input(first_)->data.shape);
    along_second_ = direction(nest_.body.input(second_)->data.shape);
    for (Input& input : nest_.body.inputs) input.requires_grad = false;
  }

  [[nodiscard]] bool is_tame() const {
    const auto is_wild = [](Real x) { return std::abs(x) > 50 || (x != 0 && std::abs(x) < 0.05); };
    return result_.dtype == DType::float64 &&
           std::ranges::none_of(nest_.body.inputs, [&](const Input& input) {
             return std::ranges::any_of(input.data.values, is_wild) && is_float(input.data.dtype);
           });
  }

  /// Along the first direction, and then along the second, by five-point stencils of this width.
  [[nodiscard]] Real difference(int order, Real h) const {
    const auto stencil = [&](const auto& f) {
      return (f(-2 * h) - (8 * f(-h)) + (8 * f(h)) - f(2 * h)) / (12 * h);
    };
    const auto slope = [&](Real s) { return stencil([&](Real t) { return value_at(t, s); }); };
    return order == 1 ? slope(0) : stencil(slope);
  }

  /// The same by these transforms, of which the innermost comes first.
  [[nodiscard]] Ball derivative(const std::vector<std::string>& transforms) const {
    Nest nest = nest_;
    Program program{.names = nest.body.names, .inputs = nest.body.inputs};
    Array left = weights_;  // What the result so far is still to be weighted by.
    for (const std::string& name : transforms) {
      Array seed = nest.levels.empty() ? along_first_ : along_second_;
      if (name == "vjp") std::swap(seed, left);
      program.inputs.push_back({program.new_tensor(), seed});
      nest.levels.push_back(
          {op_named(name), nest.levels.empty() ? first_ : second_, nest.body.new_tensor()});
    }
    NestedStep nested = nested_step(nest, result_, program);
    for (const NestOperand& operand : nested.operands)
      nested.step.args.push_back(Arg::of(operand.id));
    nested.step.out = program.new_tensor();
    program.steps.push_back(nested.step);
    return weighted(evaluate(program, {}).tensors[nested.step.out], left);
  }

  [[nodiscard]] std::string text() const { return format_case({nest_.body}); }

 private:
  Array direction(const Shape& shape, DType dtype = DType::float64) {
    Array array{dtype, shape, std::vector<Real>(element_count(shape))};
    for (Real& value : array.values) value = static_cast<Real>(dice_.between(-8, 8)) / 8;
    return array;
  }

  static Ball weighted(const Tensor& x, const Array& weights) {
    Ball total;
    for (Index i = 0; const Ball& each : x) {
      if (!each.is_finite()) return Ball::undecided();
      total = {total.mid + (each.mid * weights.values[i]),
               total.radius + (each.radius * std::abs(weights.values[i]))};
      ++i;
    }
    return total;
  }

  /// From midpoints, which have 64 bits and are never rounded.
  [[nodiscard]] Real value_at(Real t, Real s) const {
    Program moved = nest_.body;
    for (Input& input : moved.inputs) {
      for (std::size_t i = 0; i < input.data.values.size(); ++i) {
        input.data.values[i] += (input.id == first_ ? t * along_first_.values[i] : 0) +
                                (input.id == second_ ? s * along_second_.values[i] : 0);
      }
    }
    const Ball value = weighted(evaluate(moved, {}).tensors[nest_.result], weights_);
    return value.is_finite() ? value.mid : not_a_number;
  }

  Dice dice_;
  Nest nest_;
  Tensor result_;
  TensorId first_, second_;
  Array weights_, along_first_, along_second_;
};

/// Calls `check` on functions of each differentiable op, and wants it to say of some that it
/// counted.
template <class Check>
void for_every_op(Check check) {
  for (const Op op : (differentiable_ops | every::selection).members()) {
    Index counted = 0;
    for (std::uint64_t seed = 0; seed < 40; ++seed) {
      if_specified([&] {
        const Weighed function(op, seed);
        SCOPED_TRACE(function.text());
        counted += function.is_tame() && check(function, op) ? 1 : 0;
      });
    }
    EXPECT_GE(counted, 3) << name_of(op);
  }
}

/// False at a kink, a jump or a pole, where narrower stencils disagree, or the ball is wide.
bool agrees_with_differences(const Weighed& function, Op op,
                             const std::vector<std::string>& transforms) {
  const int order = static_cast<int>(transforms.size());
  const Real difference = function.difference(order, 0x1p-11L);
  const Real tolerance = 1e-6L * (1 + std::abs(difference));
  const bool is_smooth =
      std::abs(function.difference(order, 0x1.8p-12L) - difference) < tolerance / 2;
  const Ball derivative = function.derivative(transforms);
  if (!is_smooth || derivative.radius > tolerance) return false;
  EXPECT_LE(std::abs(derivative.mid - difference), tolerance)
      << derivative.mid << " is not " << difference;
  return derivative.mid != 0 ||
         OpSet{Op::sign, Op::floor, Op::ceil, Op::trunc, Op::round}.contains(op);
}

class Transforms : public ::testing::TestWithParam<std::vector<std::string>> {};

TEST_P(Transforms, AgreeWithDifferencesForEveryOp) {
  for_every_op([&](const Weighed& function, Op op) {
    return agrees_with_differences(function, op, GetParam());
  });
}

using Names = std::vector<std::string>;
INSTANTIATE_TEST_SUITE_P(Derivatives, Transforms,
                         ::testing::Values(Names{"vjp"}, Names{"jvp"}, Names{"vjp", "vjp"},
                                           Names{"vjp", "jvp"}, Names{"jvp", "vjp"},
                                           Names{"jvp", "jvp"}),
                         [](const auto& each) {
                           return each.param.back() +
                                  (each.param.size() > 1 ? "_of_" + each.param.front() : "");
                         });

TEST(Derivatives, JvpIsTheAdjointOfVjp) {
  for_every_op([](const Weighed& function, Op /*unused*/) {
    const Ball forward = function.derivative({"jvp"}), reverse = function.derivative({"vjp"});
    EXPECT_FALSE(is_equal(forward, reverse).is(0)) << forward.mid << " is not " << reverse.mid;
    return forward.radius + reverse.radius < 1e-9L * (1 + std::abs(forward.mid));
  });
}

}  // namespace
}  // namespace tensorcheck
