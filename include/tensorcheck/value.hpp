// Tensor expressions in ordinary notation. Each call is one step of its operands' engine.
#pragma once

#include <concepts>

#include <tensorcheck/core/tensor.hpp>
#include <tensorcheck/program.hpp>

namespace tensorcheck {

class Engine;

/// A tensor of an engine, or a host scalar.
struct Value {
  Engine* engine = nullptr;
  Arg arg;

  Value() = default;
  Value(Engine& owner, TensorId id) : engine(&owner), arg(Arg::of(id)) {}
  template <std::integral T>
  Value(T scalar) : arg(Arg::integer(static_cast<Real>(scalar))) {}
  Value(double scalar) : arg(Arg::floating(scalar)) {}

  /// Whether it stands for any tensor, as in a formula. Then the rest throw an InputError.
  [[nodiscard]] bool is_traced() const;
  [[nodiscard]] const Tensor& tensor() const;
  [[nodiscard]] const Shape& shape() const { return tensor().shape; }
  [[nodiscard]] DType dtype() const { return tensor().dtype; }
  [[nodiscard]] Index rank() const { return tensor().rank(); }
};

/// Takes the step, with these arguments.
Value call(Step step, std::span<const Value> args);
inline Value call(Step step, std::initializer_list<Value> args) {
  return call(std::move(step), std::span(args.begin(), args.size()));
}
inline Value call(Op op, std::initializer_list<Value> args) { return call(Step{.op = op}, args); }

inline Value operator+(const Value& a, const Value& b) { return call(Op::add, {a, b}); }
inline Value operator-(const Value& a, const Value& b) { return call(Op::subtract, {a, b}); }
inline Value operator*(const Value& a, const Value& b) { return call(Op::multiply, {a, b}); }
inline Value operator/(const Value& a, const Value& b) { return call(Op::divide, {a, b}); }
inline Value operator<(const Value& a, const Value& b) { return call(Op::less, {a, b}); }
inline Value operator>(const Value& a, const Value& b) { return call(Op::greater, {a, b}); }
inline Value operator<=(const Value& a, const Value& b) { return call(Op::less_equal, {a, b}); }
inline Value operator>=(const Value& a, const Value& b) { return call(Op::greater_equal, {a, b}); }
inline Value operator-(const Value& x) { return call(Op::negative, {x}); }
inline void operator+=(const Value& to, const Value& from) { call(Op::add_assign, {to, from}); }
inline void operator-=(const Value& to, const Value& from) {
  call(Op::subtract_assign, {to, from});
}
inline void assign(const Value& to, const Value& from) { call(Op::assign, {to, from}); }

inline Value equal(const Value& a, const Value& b) { return call(Op::equal, {a, b}); }
inline Value matmul(const Value& a, const Value& b) { return call(Op::matmul, {a, b}); }
inline Value where(const Value& c, const Value& a, const Value& b) {
  return call(Op::where, {c, a, b});
}

inline Value reduce(Op op, const Value& x, std::optional<Axes> axes = {}, bool keepdims = false) {
  return call({.op = op, .axes = std::move(axes), .keepdims = keepdims}, {x});
}
inline Value sum(const Value& x, std::optional<Axes> axes = {}, bool keepdims = false) {
  return reduce(Op::sum, x, std::move(axes), keepdims);
}

inline Value astype(const Value& x, DType dtype) {
  return !x.is_traced() && x.dtype() == dtype ? x : call({.op = Op::astype, .dtype = dtype}, {x});
}
inline Value broadcast_to(const Value& x, Shape shape) {
  return !x.is_traced() && x.shape() == shape
             ? x
             : call({.op = Op::broadcast_to, .shape = std::move(shape)}, {x});
}
inline Value reshape(const Value& x, Shape shape) {
  return !x.is_traced() && x.shape() == shape
             ? x
             : call({.op = Op::reshape, .shape = std::move(shape)}, {x});
}
inline Value expand_dims(const Value& x, Index axis) {
  return call({.op = Op::expand_dims, .axis = axis}, {x});
}
inline Value permute_dims(const Value& x, Axes axes) {
  return call({.op = Op::permute_dims, .axes = std::move(axes)}, {x});
}
inline Value subscript(const Value& x, std::vector<Subscript> at) {
  return call({.op = Op::index, .at = std::move(at)}, {x});
}

/// Undoes a broadcast: sums over the axes that were broadcast.
Value sum_to_shape(const Value& gradient, const Shape& shape);

inline Value copy(const Value& x) { return call(Op::copy, {x}); }
inline Value detach(const Value& x) { return call(Op::detach, {x}); }
inline void backward(const Value& loss) { call(Op::backward, {loss}); }
inline void backward(const Value& output, const Value& upstream) {
  call(Op::backward, {output, upstream});
}
inline Value grad(const Value& leaf) { return call(Op::grad, {leaf}); }
inline void zero_grad(const Value& leaf) { call(Op::zero_grad, {leaf}); }

}  // namespace tensorcheck
