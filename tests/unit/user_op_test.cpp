// A user's own op, on a library that has nothing but that kernel and its backward.

#include "program/user_op.hpp"

#include <tensorcheck/conformance.hpp>
#include <tensorcheck/formula.hpp>
#include <tensorcheck/library.hpp>
#include <tensorcheck/worker.hpp>

#include "program/json/forms.hpp"
#include "tests/unit/support.hpp"

namespace tensorcheck {
namespace {

struct Node {
  Array data;
  Values gradient = Values(data.values.size());
  std::shared_ptr<Node> operand;
};
using NodeRef = std::shared_ptr<Node>;

struct Silu {
  float (*value)(float);
  float (*slope)(float);
};

float sigmoid(float x) { return 1 / (1 + std::exp(-x)); }

/// Other formulas than the definition's: a product, and the derivative from the sigmoid itself.
constexpr Silu right_silu{[](float x) { return x * sigmoid(x); },
                          [](float x) { return sigmoid(x) * (1 + (x * (1 - sigmoid(x)))); }};

Value silu_formula(const Value& x) { return x / (1 + exp(-x)); }

std::unique_ptr<Library<NodeRef>> library_with(Silu silu, const UserOp& terms = {}) {
  auto library = std::make_unique<Library<NodeRef>>(
      "fused", "1", DTypeSet{DType::float32},
      [](const Input& input) { return std::make_shared<Node>(Node{input.data}); },
      [](const NodeRef& node) { return node->data; });
  using X = const Operands<NodeRef>&;
  library->on(define_op("silu", silu_formula, terms), [silu](X x) {
    Node result{.data = x[0]->data, .operand = x[0]};
    for (Real& value : result.data.values) value = silu.value(static_cast<float>(value));
    return std::make_shared<Node>(std::move(result));
  });
  library->on(Op::backward, [silu](X x) {
    const bool is_leaf = !x[0]->operand;
    Node& leaf = is_leaf ? *x[0] : *x[0]->operand;
    for (std::size_t i = 0; i < leaf.gradient.size(); ++i) {
      const float share = static_cast<float>(x[1]->data.values[i]) *
                          (is_leaf ? 1 : silu.slope(static_cast<float>(leaf.data.values[i])));
      leaf.gradient[i] = static_cast<float>(leaf.gradient[i]) + share;
    }
  });
  library->on(Op::grad, [](X x) {
    return std::make_shared<Node>(Node{{DType::float32, x[0]->data.shape, x[0]->gradient}});
  });
  return library;
}

std::string faults_of(Adapter& adapter, const std::string& property) {
  const PropertyResult result = check_property(adapter, property, {.seed = 1, .divisor = 4});
  EXPECT_GT(result.cases, 0) << result.unsupported;
  return result.faults.empty() ? "" : result.faults.front();
}

TEST(UserOps, ARightKernelPassesThoughItsFormulasDiffer) {
  const auto library = library_with(right_silu);
  for (const std::string name : {"kernels", "kernel-special", "kernel-backward", "kernel-large"})
    EXPECT_EQ(faults_of(*library, "functions/" + name), "");
}

TEST(UserOps, ASubtlyWrongValueIsNamedShrunkAndSavedWithItsDefinition) {
  constexpr Silu with_epsilon{[](float x) { return x / (1.00001F + std::exp(-x)); },
                              right_silu.slope};
  const auto worker = in_worker([&] { return library_with(with_epsilon); });
  const std::string fault = faults_of(*worker, "functions/kernels");
  EXPECT_TRUE(
      mentions(fault, "silu: the result b is wrong\n    a = float32[] {1}\n  > b = silu(a)\n"));
  const Case saved = parse_case(fault.substr(fault.find("\n{\n"))).content;
  EXPECT_EQ(check_case(*worker, saved).verdict, CaseResult::Verdict::fault);
  EXPECT_EQ(check_case(*library_with(right_silu), saved).verdict, CaseResult::Verdict::conforms);
}

TEST(UserOps, AWrongBackwardIsBlamedOnTheOp) {
  EXPECT_TRUE(
      mentions(faults_of(*library_with({right_silu.value, sigmoid}), "functions/kernel-backward"),
               "silu: the gradient of a is wrong"));
}

TEST(UserOps, AKnownFaultCanNameOne) {
  const auto library = library_with({sigmoid, right_silu.slope});
  const std::string fault = faults_of(*library, "functions/kernels");
  const Json entry{{"id", "no-factor"},
                   {"match", Json::parse(R"({"ops": ["silu"], "kinds": ["value"]})")},
                   {"case", parse_json(fault.substr(fault.find("\n{\n")))}};
  library->known_faults() = {known_fault_from(Field(entry), {})};
  EXPECT_EQ(check_property(*library, "functions/kernels", {.cases = 50}).known,
            std::vector<std::string>{"no-factor"});
}

TEST(UserOps, GetOnlyWhatTheirTermsAllow) {
  const auto library = library_with({sigmoid, sigmoid}, {.shapes = "n 3", .differentiable = false});
  EXPECT_TRUE(mentions(faults_of(*library, "functions/kernels"), "a = float32[1, 3] {"));
  EXPECT_EQ(check_property(*library, "functions/kernel-backward").cases, 0);
}

TEST(UserOps, OneThatTakesNoSpecialValuesGetsNone) {
  EXPECT_EQ(check_property(*library_with(right_silu, {.special_values = false}),
                           "functions/kernel-special")
                .cases,
            0);
}

TEST(UserOps, OneThatCanBeGivenNoOperandsIsAnErrorAndNoPass) {
  const auto error_beside_silu = [](const UserOp& op) {
    const auto library = library_with(right_silu);
    library->on(op, [](const auto& x) { return x[0]; });
    return error_of([&] { check_property(*library, "functions/kernels", {.cases = 5}); });
  };
  const auto add = [](const Value& a, const Value& b) { return a + b; };
  EXPECT_EQ(error_beside_silu(define_op("clash", add, {.shapes = "3, 4"})),
            "no operands can be drawn for the op 'clash': the formula refuses the shapes that its "
            "terms allow");
  EXPECT_TRUE(
      mentions(error_beside_silu(define_op("deep", add, {.shapes = "1 1 1 1 1 1 1 1 n, n"})),
               "'deep': it has no tensors of rank 9"));
}

TEST(UserOps, ShapesNameSharedExtentsAndLeadingAxes) {
  const auto add = [](const Value& a, const Value& b) { return a + b; };
  const UserOp norm = define_op("norm", add, {.shapes = "... d, d"});
  EXPECT_TRUE(takes_shapes(norm, {{4, 5, 3}, {3}}) && takes_shapes(norm, {{3}, {3}}));
  EXPECT_FALSE(takes_shapes(norm, {{3}, {1}}) || takes_shapes(norm, {{3}, {1, 3}}) ||
               takes_shapes(norm, {{}, {3}}));
  const UserOp same = define_op("same", add, {.broadcasts = false});
  EXPECT_TRUE(takes_shapes(same, {{2, 3}, {2, 3}}));
  EXPECT_FALSE(takes_shapes(same, {{2, 3}, {3}}));
}

TEST(UserOps, ABadDefinitionIsRefusedWithItsCause) {
  EXPECT_EQ(error_of([] { library_with(right_silu, {.shapes = "d, d"}); }),
            "the op 'silu': its formula takes 1 operands, and its shapes 'd, d' are for 2");
  EXPECT_TRUE(
      mentions(error_of([] { library_with(right_silu, {.shapes = "d ..."}); }), "a first '...'"));
  EXPECT_TRUE(
      mentions(error_of([] { define_op("f", [](const Value& x) { return x / x.rank(); }); }),
               "cannot read a shape"));
  EXPECT_TRUE(mentions(error_of([] { library_with(right_silu)->on("call", [](const auto&) {}); }),
                       "gets a call as its steps"));
}

}  // namespace
}  // namespace tensorcheck
