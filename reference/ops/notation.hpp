// Short ways to take an op inside a formula.
#pragma once

#include <utility>

#include <tensorcheck/engine.hpp>

#include "reference/ops/entry.hpp"

namespace tensorcheck::entries {

inline Value of(Op op, const Value& x) { return call(op, {x}); }
inline Value along(Op op, const Value& x, Index axis) {
  return call({.op = op, .axis = axis}, {x});
}
inline Value filled_like(const Value& x, Real value) {
  return x.engine->filled(x.dtype(), x.shape(), value);
}

/// `x` with each ball changed, for a formula that knows more than ball arithmetic does. Where the
/// steps are composed or differentiated, it is `x` itself.
Value adjusted(const Value& x, const auto& change) {
  return keeps_its_steps(x) ? x : x.engine->hold(mapped(x.dtype(), change, x.tensor()));
}
inline Value left_undecided(const Value& x) {
  return adjusted(x, [](const Ball&) { return Ball::undecided(); });
}

/// In any grouping, since that decides what overflows and what underflows.
inline Value product(const Value& a, const Value& b, const Value& c) {
  return any_of(
      {[&] { return a * (b * c); }, [&] { return (a * b) * c; }, [&] { return (a * c) * b; }});
}

inline Value stacked(std::span<const Value> parts, Index axis) {
  return call({.op = Op::stack, .axis = axis}, parts);
}

/// A scalar that depends on `x` with a slope of zero.
inline Value flat_in(const Value& x, DType dtype) { return astype(sum(of(Op::sign, x)), dtype); }

/// The VJP of what is constant between its jumps. A library may carry that zero along, to where it
/// meets an infinite slope.
inline Value no_slope(D d) { return is_differentiated(d.g) ? d.g * 0 : filled_like(d.g, 0); }

/// A sample that rounds does not keep track of which zeros may have either sign.
auto has_sure_sign(A in, const auto& x) {
  return in.sample && in.sample->amount > 0 ? !x.may_be_zero() : x.has_known_sign();
}

/// A sum of squares may be as small as 0, but no formula makes it negative.
inline Value not_negative(const Value& x) {
  return adjusted(x, []<class B>(const B& each) {
    return select(each.low() < 0 && each.is_finite(), B{each.high() / 2, each.high() / 2}, each);
  });
}

/// The sum over the first axis, as a library takes it that adds each part to a stored total,
/// whatever its `sum` does.
inline Value stored_total(const Value& parts) {
  Shape shape = parts.shape();
  const Value first = parts.engine->filled(DType::int64, {std::exchange(shape[0], 1)}, 0);
  const Value total =
      call(Op::index_add, {parts.engine->filled(parts.dtype(), shape, 0), first, parts});
  return reshape(total, {shape.begin() + 1, shape.end()});
}

inline Schema of_floats(Domain domain) {
  return {.operands = {tensor("x", domain)}, .dtypes = float_dtypes};
}

/// With its last two axes swapped.
Value transposed(const Value& x);

/// 1, within the error of an online sum of `count` exponentials: at each, it may scale its running
/// sum by another. It does so in float32 at least.
Value rescalings(const Value& x, Index count);

/// The variance over these axes, which are kept, with `count` as the divisor.
Value variance(const Value& x, const Axes& axes, double count);

/// The gradient of the scores of a softmax, from its result and from the gradient of that.
Value back_through_softmax(const Value& y, const Value& g, Index axis);

}  // namespace tensorcheck::entries
