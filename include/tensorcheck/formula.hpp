// The ops as functions of Values, for writing formulas. `call` takes any op that is not here.
#pragma once

#include <tensorcheck/value.hpp>

namespace tensorcheck {

inline Value abs(const Value& x) { return call(Op::abs, {x}); }
inline Value exp(const Value& x) { return call(Op::exp, {x}); }
inline Value log(const Value& x) { return call(Op::log, {x}); }
inline Value sqrt(const Value& x) { return call(Op::sqrt, {x}); }
inline Value tanh(const Value& x) { return call(Op::tanh, {x}); }

inline Value pow(const Value& a, const Value& b) { return call(Op::pow, {a, b}); }
inline Value floor_divide(const Value& a, const Value& b) { return call(Op::floor_divide, {a, b}); }
inline Value maximum(const Value& a, const Value& b) { return call(Op::maximum, {a, b}); }
inline Value minimum(const Value& a, const Value& b) { return call(Op::minimum, {a, b}); }
inline Value logical_and(const Value& a, const Value& b) { return call(Op::logical_and, {a, b}); }
inline Value logical_or(const Value& a, const Value& b) { return call(Op::logical_or, {a, b}); }

inline Value mean(const Value& x, std::optional<Axes> axes = {}, bool keepdims = false) {
  return reduce(Op::mean, x, std::move(axes), keepdims);
}
inline Value max(const Value& x, std::optional<Axes> axes = {}, bool keepdims = false) {
  return reduce(Op::max, x, std::move(axes), keepdims);
}

}  // namespace tensorcheck
