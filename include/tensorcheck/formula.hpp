// Formulas: C++ functions of Values, from which a user's op or a program is made. The operators are
// in value.hpp, and `call` takes any op that has no function of its own.
#pragma once

#include <functional>

#include <tensorcheck/declaration.hpp>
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

/// A function of any number of Values, which returns one or nothing.
class Formula {
 public:
  template <class Body>
  Formula(Body body) : Formula(std::function(std::move(body))) {}

  template <class Result, class... Values>
  Formula(std::function<Result(Values...)> body)
      : arity_(sizeof...(Values)), apply_([body](std::span<const Value> x) {
          return [&]<std::size_t... I>(std::index_sequence<I...>) -> Value {
            if constexpr (std::is_void_v<Result>) {
              body(x[I]...);
              return {};
            } else {
              return body(x[I]...);
            }
          }(std::index_sequence_for<Values...>());
        }) {}

  /// The steps that it takes. Throws an InputError.
  [[nodiscard]] FunctionDef traced() const;

 private:
  std::size_t arity_;
  std::function<Value(std::span<const Value>)> apply_;
};

/// An op of your own, for `Library::on`. `terms` says which operands its kernel takes.
UserOp define_op(std::string name, const Formula& formula, UserOp terms = {});

/// A step of your own op, as in `program_of`.
Value call_op(const UserOp& op, std::initializer_list<Value> operands);

/// An input of `program_of`.
struct Given {
  Given(Array data, bool requires_grad = false)
      : data(std::move(data)), requires_grad(requires_grad) {}

  Array data;
  bool requires_grad;
};

/// The program that takes the formula's steps on these inputs. Throws an InputError.
Program program_of(const std::vector<Given>& inputs, const Formula& formula);

}  // namespace tensorcheck
