// Elementwise ops: for each, its value with its bound, and its derivative. Rule B3.

#include "reference/broadcast.hpp"
#include "reference/ops.hpp"
#include "reference/rules.hpp"

namespace tensorcheck {
namespace {

using A = const Arithmetic&;
using X = const std::array<Ball, 3>&;
using D = const Derivation&;

struct Entry {
  Op op;
  Ball (*value)(A, X);
  Ball (*integers)(A, WideInt, WideInt) = nullptr;  ///< Where `value` is for floats only.
  Value (*derivative)(D) = nullptr;
};

Ball divided_by_zero(A in) {
  const ZeroDivisor convention = in.conventions->integer_zero_divisor;
  if (convention == ZeroDivisor::refuses)
    throw Refusal(rule::zero_divisor, "an integer divisor is zero");
  if (convention == ZeroDivisor::undefined) throw Unspecified("an integer divisor is zero");
  return {0};
}

struct Division {
  Ball quotient;
  Ball remainder;
};

Division divide_integers(A in, WideInt a, WideInt b, bool floored) {
  if (b == 0) return {divided_by_zero(in), {0}};
  const WideInt quotient = (a / b) - (floored && a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
  if (in.integer(quotient).is_undecided()) throw Unspecified("an integer quotient overflows");
  return {in.integer(quotient), in.integer(a - (quotient * b))};
}

Ball integer_power(A in, WideInt base, WideInt exponent) {
  if (exponent < 0) throw Unspecified("an integer has a negative exponent");
  if (exponent == 0) return {1};
  const Ball root = integer_power(in, base, exponent / 2);
  const Ball square = root.is_exact() ? in.integer(wide(root) * wide(root)) : root;
  return exponent % 2 == 1 && square.is_exact() ? in.integer(wide(square) * base) : square;
}

Value divide_derivative(D d) {
  const Value &a = d.x[0], &b = d.x[1];
  if (d.wrt == 0) return d.g / b;
  return any_of({[&] { return -d.g * (d.y / b); }, [&] { return -(d.g / b) * d.y; },
                 [&] { return -(d.g * a) / (b * b); }, [&] { return -d.g * (a / (b * b)); }});
}

Value pow_derivative(D d) {
  const Value &base = d.x[0], &exponent = d.x[1];
  if (d.wrt == 0) {
    const Value lower = call(Op::pow, {base, exponent - 1});
    return any_of(
        {[&] { return d.g * (exponent * lower); }, [&] { return (d.g * exponent) * lower; }});
  }
  const Value logarithm = call(Op::log, {base});
  return any_of({[&] { return d.g * (d.y * logarithm); }, [&] { return (d.g * d.y) * logarithm; }});
}

Value remainder_derivative(D d) {
  const Value &a = d.x[0], &b = d.x[1];
  if (d.wrt == 0) return d.g;
  const auto by_result = [&] { return d.g * ((d.y - a) / b); };
  if (d.conventions->remainder_sign != RemainderSign::divisor) return by_result();
  return any_of({by_result, [&] { return -d.g * call(Op::floor_divide, {a, b}); }});
}

Value tanh_derivative(D d) {
  const auto by_cosh = [&] {
    const Value decay = call(Op::exp, {-call(Op::abs, {d.x[0]})});
    const Value sech = 2 * decay / (1 + decay * decay);
    return d.g * sech * sech;
  };
  return any_of({[&] { return d.g * (1 - d.y * d.y); },
                 [&] { return (d.g + d.g * d.y) * (1 - d.y); }, by_cosh});
}

/// All of the gradient where `strictly` holds, and any part of it where only `weakly` does.
Value subgradient(D d, const Value& strictly, const Value& weakly) {
  return any_of({[&] { return where(d.wrt == 0 ? weakly : strictly, d.g, 0); },
                 [&] { return where(d.wrt == 0 ? strictly : weakly, d.g, 0); }});
}

Value extremum_derivative(D d) {
  const Value &own = d.x[d.wrt], &other = d.x[1 - d.wrt];
  const Value wins = d.step->op == Op::maximum ? own > other : own < other;
  const Value ties_or_wins = d.step->op == Op::maximum ? own >= other : own <= other;
  const Tie tie = d.conventions->maximum_tie;
  if (tie == Tie::any) return subgradient(d, wins, ties_or_wins);
  if (tie == Tie::split) return where(wins, d.g, where(ties_or_wins, d.g * 0.5, 0));
  return where((tie == Tie::first) == (d.wrt == 0) ? ties_or_wins : wins, d.g, 0);
}

Value clip_derivative(D d) {
  const Value &x = d.x[0], &low = d.x[1], &high = d.x[2];
  const auto also = [](const Value& p, const Value& q) { return call(Op::logical_and, {p, q}); };
  if (d.wrt == 1)
    return subgradient(d, also(x < low, low < high), call(Op::logical_or, {x <= low, low >= high}));
  if (d.wrt == 2)
    return subgradient(d, also(x > high, low < high),
                       call(Op::logical_or, {x >= high, low >= high}));
  return subgradient(d, also(x > low, x < high), also(x >= low, x <= high));
}

Value abs_derivative(D d) {
  const Value& x = d.x[0];
  const auto one_at_zero = [&] { return where(x >= 0, d.g, -d.g); };
  const AbsAtZero kink = d.conventions->abs_at_zero;
  if (kink == AbsAtZero::zero) return where(x > 0, d.g, where(x < 0, -d.g, 0));
  if (kink == AbsAtZero::one) return one_at_zero();
  return any_of({one_at_zero, [&] { return where(x > 0, d.g, -d.g); }});
}

Ball clip(A in, X x) {
  // The Array API leaves crossed bounds open.
  if (!is_less(x[2], x[1]).is(0)) return Ball::undecided();
  return in.minimum(in.maximum(x[0], x[1]), x[2]);
}

// clang-format off
constexpr auto entries = std::to_array<Entry>({
    {Op::add,
     [](A in, X x) { return in.add(x[0], x[1]); },
     [](A in, WideInt a, WideInt b) { return in.integer(a + b); },
     [](D d) { return d.g; }},
    {Op::subtract,
     [](A in, X x) { return in.add(x[0], negated(x[1])); },
     [](A in, WideInt a, WideInt b) { return in.integer(a - b); },
     [](D d) { return d.wrt == 0 ? d.g : -d.g; }},
    {Op::multiply,
     [](A in, X x) { return in.multiply(x[0], x[1]); },
     [](A in, WideInt a, WideInt b) { return in.integer(a * b); },
     [](D d) { return d.g * d.x[1 - d.wrt]; }},
    {Op::divide,
     [](A in, X x) { return in.divide(x[0], x[1]); },
     [](A in, WideInt a, WideInt b) { return divide_integers(in, a, b, false).quotient; },
     divide_derivative},
    {Op::pow,
     [](A in, X x) { return in.pow(x[0], x[1]); },
     integer_power,
     pow_derivative},
    {Op::remainder,
     [](A in, X x) { return in.remainder(x[0], x[1]); },
     [](A in, WideInt a, WideInt b) {
       return divide_integers(in, a, b, in.conventions->remainder_sign == RemainderSign::divisor).remainder; },
     remainder_derivative},
    {Op::floor_divide,
     [](A in, X x) { return in.floor_divide(x[0], x[1]); },
     [](A in, WideInt a, WideInt b) { return divide_integers(in, a, b, true).quotient; },
     [](D) -> Value { throw Unspecified("the gradient of floor_divide is zero or an error"); }},
    {Op::maximum, [](A in, X x) { return in.maximum(x[0], x[1]); }, nullptr, extremum_derivative},
    {Op::minimum, [](A in, X x) { return in.minimum(x[0], x[1]); }, nullptr, extremum_derivative},

    {Op::equal,         [](A, X x) { return is_equal(x[0], x[1]); }},
    {Op::not_equal,     [](A, X x) { return opposite(is_equal(x[0], x[1])); }},
    {Op::less,          [](A, X x) { return is_less(x[0], x[1]); }},
    {Op::less_equal,    [](A, X x) { return is_less(x[0], x[1], true); }},
    {Op::greater,       [](A, X x) { return is_less(x[1], x[0]); }},
    {Op::greater_equal, [](A, X x) { return is_less(x[1], x[0], true); }},
    {Op::logical_and,   [](A, X x) { return both(is_nonzero(x[0]), is_nonzero(x[1])); }},
    {Op::logical_or,    [](A, X x) { return opposite(both(is_equal(x[0], {0}), is_equal(x[1], {0}))); }},

    {Op::where,
     [](A, X x) { return choose(x[0], x[1], x[2]); },
     nullptr,
     [](D d) { return d.wrt == 1 ? where(d.x[0], d.g, 0) : where(d.x[0], 0, d.g); }},
    {Op::clip, clip, nullptr, clip_derivative},

    {Op::negative,
     [](A, X x) { return negated(x[0]); },
     [](A in, WideInt a, WideInt) { return in.integer(-a); },
     [](D d) { return -d.g; }},
    {Op::abs,
     [](A, X x) { return Ball{std::abs(x[0].mid), x[0].radius}; },
     [](A in, WideInt a, WideInt) { return in.integer(a < 0 ? -a : a); },
     abs_derivative},
    {Op::exp,
     [](A in, X x) { return in.increasing([](Real v) { return std::exp(v); }, x[0], in.conventions->exp_ulps); },
     nullptr,
     [](D d) { return d.g * d.y; }},
    {Op::log,
     [](A in, X x) { return in.increasing([](Real v) { return std::log(v); }, x[0], in.conventions->log_ulps); },
     nullptr,
     [](D d) { return d.g / d.x[0]; }},
    {Op::sqrt,
     [](A in, X x) { return in.sqrt(x[0]); },
     nullptr,
     [](D d) { return any_of({[&] { return d.g / (2 * d.y); }, [&] { return (0.5 * d.g) * (1 / d.y); }}); }},
    {Op::tanh,
     [](A in, X x) { return in.increasing([](Real v) { return std::tanh(v); }, x[0], in.conventions->tanh_ulps); },
     nullptr,
     tanh_derivative},
    {Op::copy,   [](A, X x) { return x[0]; }, nullptr, [](D d) { return d.g; }},
    {Op::astype, [](A, X x) { return x[0]; }, nullptr, [](D d) { return d.g; }},
});
// clang-format on

const Entry& entry_of(Op op) { return *std::ranges::find(entries, op, &Entry::op); }

Ball value_of(const Entry& entry, A in, X x) {
  if (is_float(in.dtype) || entry.integers == nullptr) return entry.value(in, x);
  if (x[0].is_exact() && x[1].is_exact()) return entry.integers(in, wide(x[0]), wide(x[1]));
  if (OpSet::range(Op::divide, Op::floor_divide).contains(entry.op)) {
    throw Unspecified("an integer operand that is undecided may be out of the op's domain");
  }
  return Ball::undecided();
}

/// A library may check a divisor or an exponent even though no element of the result uses it.
void check_unused_integers(Op op, const Tensor& second) {
  if (!OpSet::range(Op::divide, Op::floor_divide).contains(op)) return;
  for (const Ball& x : second) {
    if (op == Op::pow ? x.low() < 0 : x.may_be_zero())
      throw Unspecified("an integer operand of an empty result is out of the op's domain");
  }
}

Ball load(Op op, A in, std::size_t position, const Ball& x, DType from) {
  if (op == Op::astype) return in.convert(x, from);
  if (op == Op::where && position == 0) return x;
  return logical_ops.contains(op) ? in.in(DType::boolean).convert(x, from) : in.operand(x, from);
}

}  // namespace

Tensor elementwise(Op op, const Call& call) {
  if (op == Op::where && call.operand().dtype != DType::boolean)
    throw Unspecified("a condition is not bool");
  const Entry& entry = entry_of(op);
  const Arithmetic in = op == Op::astype ? call.arithmetic.in(call.step->dtype) : call.promoted(op);
  Shape shape = call.operand().shape;
  for (const Tensor* operand : call.operands.subspan(1))
    shape = broadcast_shapes(shape, operand->shape);

  Tensor result = Tensor::zeros(result_dtype(op, in.dtype), shape);
  if (result.size() == 0 && !is_float(in.dtype)) check_unused_integers(op, *call.operands.back());
  std::array<Tensor, 3> stretched;
  for (std::size_t i = 0; i < call.operands.size(); ++i)
    stretched[i] = stretch(call.operand(i), shape);
  std::array cursors{stretched[0].begin(), stretched[1].begin(), stretched[2].begin()};
  std::array<Ball, 3> x;
  for (Ball& out : result.storage->elements) {
    for (std::size_t i = 0; i < call.operands.size(); ++i) {
      x[i] = load(op, in, i, *cursors[i], stretched[i].dtype);
      ++cursors[i];
    }
    out = value_of(entry, in, x);
  }
  return result;
}

Value elementwise_derivative(const Derivation& d) { return entry_of(d.step->op).derivative(d); }

bool is_differentiable(Op op) {
  if (family_of(op) == Family::elementwise) return entry_of(op).derivative != nullptr;
  return has_output(op) && op != Op::detach && op != Op::grad;
}

}  // namespace tensorcheck
