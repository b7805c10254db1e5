// The ops that are defined by formulas, against their textbook meaning in 256 bits of MPFR.

#include "properties/generate/values.hpp"
#include "tests/unit/mpfr.hpp"
#include "tests/unit/support.hpp"

namespace tensorcheck {
namespace {

class Precise {
 public:
  Precise(Real value = 0) : number_(std::make_shared<Number>(value, 256)) {}

  [[nodiscard]] Precise through(Function function, const Precise& other = {}) const {
    Precise result;
    function(result.number_->get(), number_->get(), other.number_->get(), MPFR_RNDN);
    return result;
  }
  [[nodiscard]] Real value() const { return mpfr_get_ld(number_->get(), MPFR_RNDN); }

  friend Precise operator+(const Precise& a, const Precise& b) { return a.through(mpfr_add, b); }
  friend Precise operator-(const Precise& a, const Precise& b) { return a.through(mpfr_sub, b); }
  friend Precise operator*(const Precise& a, const Precise& b) { return a.through(mpfr_mul, b); }
  friend Precise operator/(const Precise& a, const Precise& b) { return a.through(mpfr_div, b); }

 private:
  std::shared_ptr<Number> number_;
};

Precise exponential(const Precise& x) { return x.through(of_first<mpfr_exp>); }
Precise logarithm(const Precise& x) { return x.through(of_first<mpfr_log>); }
Precise root(const Precise& x) { return x.through(of_first<mpfr_sqrt>); }
Precise logistic(const Precise& x) { return 1 / (1 + exponential(0 - x)); }

Precise total_of(const Values& x, const std::function<Precise(const Precise&)>& term) {
  Precise total;
  for (const Real each : x) total = total + term(each);
  return total;
}

Precise mean_of(const Values& x,
                const std::function<Precise(const Precise&)>& term = std::identity()) {
  return total_of(x, term) / static_cast<Real>(x.size());
}

Precise variance_of(const Values& x) {
  return mean_of(
      x, [mean = mean_of(x)](const Precise& each) { return (each - mean) * (each - mean); });
}

Precise logsumexp_of(const Values& x) { return logarithm(total_of(x, exponential)); }

/// Each operand is one vector, and it is the last element of the result that is compared.
struct Textbook {
  std::string op;
  std::function<Precise(const Values&)> last;
  /// The most that the radius may be: in unit roundoffs, for each element of the vector, of a
  /// result as large as 1 or as its largest operand.
  Real roundings;
};

// clang-format off
const std::vector<Textbook> textbook{
    {"reciprocal", [](const Values& x) { return 1 / Precise(x.back()); }, 3},
    {"erf", [](const Values& x) { return Precise(x.back()).through(of_first<mpfr_erf>); }, 12},
    {"sigmoid", [](const Values& x) { return logistic(x.back()); }, 6},
    {"silu", [](const Values& x) { return x.back() * logistic(x.back()); }, 8},
    {"gelu", [](const Values& x) { return x.back() * (1 + (x.back() / root(2)).through(of_first<mpfr_erf>)) / 2; }, 12},
    {"logaddexp", [](const Values& x) { return logsumexp_of({x.back(), x.back()}); }, 12},
    {"logsumexp", logsumexp_of, 24},
    {"log_softmax", [](const Values& x) { return x.back() - logsumexp_of(x); }, 24},
    {"cumulative_sum", [](const Values& x) { return total_of(x, std::identity()); }, 4},
    {"cumulative_prod", [](const Values& x) { return std::accumulate(x.begin(), x.end(), Precise(1), [](const Precise& a, const Precise& b) { return Precise(a * b); }); }, 2},
    {"softplus", [](const Values& x) { return logarithm(1 + exponential(x.back())); }, 24},
    {"logcumsumexp", logsumexp_of, 32},
    {"vector_norm", [](const Values& x) { return root(total_of(x, [](const Precise& each) { return each * each; })); }, 8},
    {"var", variance_of, 24},
    {"std", [](const Values& x) { return root(variance_of(x)); }, 24},
    {"rms_norm", [](const Values& x) { return x.back() * Precise(x.back()) / root(mean_of(x, [](const Precise& each) { return each * each; }) + 1e-5); }, 24},
    {"layer_norm", [](const Values& x) { return ((x.back() - mean_of(x)) / root(variance_of(x) + 1e-5) * x.back()) + x.back(); }, 200},
    {"cross_entropy", [](const Values& x) { return logsumexp_of(x) - x.front(); }, 48},
    {"attention", [](const Values& x) {
       const auto weight = [&](const Precise& key) { return exponential(x.back() * key); };
       return total_of(x, [&](const Precise& key) { return weight(key) * key; }) / total_of(x, weight);
     }, 200},
};
// clang-format on

Ball last_of(Op op, const Value& x) {
  const Index length = x.shape()[0];
  std::vector args(schema_of(op).arity(), x);
  if (family_of(op) == Family::attention) args.assign(3, reshape(x, {length, 1}));
  if (family_of(op) == Family::loss)
    args = {reshape(x, {1, length}), x.engine->filled(DType::int64, {1}, 0)};
  return call({.op = op}, args).tensor().balls().back();
}

class Formulas : public ::testing::TestWithParam<DType> {};

TEST_P(Formulas, HoldTheRoundedTextbookValueAndAreTight) {
  Dice dice{rc::Random(11)};
  const DTypeInfo& format = info(GetParam());
  for (std::size_t round = 0; round < 40 * textbook.size(); ++round) {
    const Textbook& each = textbook[round % textbook.size()];
    const Op op = op_named(each.op);
    const Domain domain = domain_of(op, 0) == Domain::any ? Domain::moderate : domain_of(op, 0);
    const Values x = draw_values(dice, Regime::bounded, domain, GetParam(), dice.between(3, 8));
    Engine engine;
    const Ball ball = last_of(op, engine.input(array_of({std::ssize(x)}, x, GetParam())));
    const Real right = each.last(x).value();
    ASSERT_TRUE(ball.contains(round_to(GetParam(), right))) << each.op << ", round " << round;
    if (is_half(GetParam())) continue;
    Real scale = std::max<Real>(1, std::abs(right));
    for (const Real operand : x) scale = std::max(scale, std::abs(operand));
    ASSERT_LE(ball.radius,
              each.roundings * static_cast<Real>(x.size()) * format.unit_roundoff * scale)
        << each.op << ", round " << round;
  }
}

INSTANTIATE_TEST_SUITE_P(Floats, Formulas, ::testing::ValuesIn(float_dtypes.members()),
                         [](const auto& each) { return std::string(name_of(each.param)); });

}  // namespace
}  // namespace tensorcheck
