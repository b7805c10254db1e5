// The elementwise ops of one operand.

#include "reference/ops/entry.hpp"

namespace tensorcheck {
namespace {

using namespace entries;

Value abs_vjp(D d) {
  const Value& x = d.x[0];
  const auto one_at_zero = [&] { return where(x >= 0, d.g, -d.g); };
  const AbsAtZero kink = d.conventions->abs_at_zero;
  if (kink == AbsAtZero::zero) return where(x > 0, d.g, where(x < 0, -d.g, 0));
  if (kink == AbsAtZero::one) return one_at_zero();
  return any_between(one_at_zero, [&] { return where(x > 0, d.g, -d.g); });
}

Value tanh_vjp(D d) {
  const auto by_cosh = [&] {
    const Value decay = exp(-abs(d.x[0]));
    const Value sech = 2 * decay / (1 + decay * decay);
    return d.g * sech * sech;
  };
  return any_of({[&] { return d.g * (1 - d.y * d.y); },
                 [&] { return (d.g + d.g * d.y) * (1 - d.y); }, by_cosh});
}

/// A kernel with a sigmoid in it may take the derivative from its result, as s * (1 - s). That is
/// as if it had got the exponential back from 1 plus it.
Value exp_vjp(D d) {
  if (!d.liberties.contains(Liberty::fused_backward)) return d.g * d.y;
  return any_of({[&] { return d.g * d.y; }, [&] { return d.g * ((1 + d.y) - 1); }});
}

Value sqrt_vjp(D d) {
  return any_of({[&] { return d.g / (2 * d.y); }, [&] { return (0.5 * d.g) * (1 / d.y); },
                 [&] { return 0.5 * (d.g / d.y); }});
}

}  // namespace

// clang-format off
void define_unary(OpTable& ops) {
  ops.define(Op::negative, {.operands = {tensor("x")}, .dtypes = numeric_dtypes}, Elementwise{
      .dtype = promote::arithmetic,
      .value = [](A, auto x) { return negated(x); },
      .integers = [](A in, WideInt a, WideInt) { return in.integer(-a); },
      .vjp = [](D d) { return -d.g; },
      .linear = true},
      {.algebra = Algebra::negation});

  ops.define(Op::abs, {.operands = {tensor("x")}, .dtypes = numeric_dtypes}, Elementwise{
      .dtype = promote::arithmetic,
      .value = [](A, auto x) { return decltype(x){num::abs(x.mid), x.radius}; },
      .integers = [](A in, WideInt a, WideInt) { return in.integer(a < 0 ? -a : a); },
      .vjp = abs_vjp});

  ops.define(Op::exp, {.operands = {tensor("x", Domain::moderate)}}, Elementwise{
      .dtype = promote::to_narrow_float,
      .value = [](A in, auto x) { return in.increasing(ieee::exp, x, in.conventions->exp_ulps); },
      .vjp = exp_vjp},
      {.is_common = true});

  ops.define(Op::log, {.operands = {tensor("x", Domain::positive)}}, Elementwise{
      .dtype = promote::to_narrow_float,
      .value = [](A in, auto x) { return in.increasing(ieee::log, x, in.conventions->log_ulps); },
      .vjp = [](D d) { return d.g / d.x[0]; }});

  ops.define(Op::sqrt, {.operands = {tensor("x", Domain::positive)}}, Elementwise{
      .dtype = promote::to_narrow_float,
      .value = [](A in, auto x) { return in.sqrt(x); },
      .vjp = sqrt_vjp});

  ops.define(Op::tanh, {.operands = {tensor("x", Domain::moderate)}}, Elementwise{
      .dtype = promote::to_narrow_float,
      .value = [](A in, auto x) { return in.increasing(ieee::tanh, x, in.conventions->tanh_ulps); },
      .vjp = tanh_vjp});

  ops.define(Op::copy, {.operands = {tensor("x")}}, Elementwise{
      .value = [](A, auto x) { return x; },
      .vjp = [](D d) { return d.g; },
      .linear = true},
      {.algebra = Algebra::identity, .is_common = true});

  // Of real numbers, these three change nothing.
  const Elementwise unchanged{
      .value = [](A, auto x) { return x; },
      .vjp = [](D d) { return d.g; },
      .linear = true,
      .leaves_unchanged = numeric_dtypes};
  ops.define(Op::positive, {.operands = {tensor("x")}, .dtypes = numeric_dtypes}, unchanged, {.algebra = Algebra::identity});
  ops.define(Op::conj,     {.operands = {tensor("x")}, .dtypes = numeric_dtypes}, unchanged, {.algebra = Algebra::identity});
  ops.define(Op::real,     {.operands = {tensor("x")}, .dtypes = numeric_dtypes}, unchanged, {.algebra = Algebra::identity});

  ops.define(Op::astype, {.operands = {{.name = "x", .use = Operand::Use::cast}}, .attributes = {attribute::of(Role::dtype)}}, Elementwise{
      .dtype = promote::as_asked,
      .value = [](A, auto x) { return x; },
      .vjp = [](D d) { return d.g; },
      .linear = true},
      {.is_common = true});
}
// clang-format on

}  // namespace tensorcheck
