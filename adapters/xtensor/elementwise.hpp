#pragma once

#include "adapters/xtensor/forms.hpp"

namespace tensorcheck::xtensor {

template <class T, Forms Wanted = Forms{}, class Function>
Tensor on_pair(X x, std::size_t first, Function function) {
  return with_operand<T, Wanted>(x, first, [&](const auto& a) {
    return with_operand<T, Wanted>(x, first + 1, [&](const auto& b) -> Tensor {
      if constexpr (is_host_scalar<decltype(a)> && is_host_scalar<decltype(b)>) {
        throw Unsupported("two host scalars");
      } else {
        return evaluated(function(a, b));
      }
    });
  });
}

[[noreturn]] inline void not_for_this_dtype(X x) {
  throw Unsupported("it has no " + std::string(name_of(x.step().op)) + " for this dtype");
}

// clang-format off
template <class T>
Tensor arithmetic(X x) {
  switch (x.step().op) {
    case Op::add:      return on_pair<T, every_form_of_float64<T>>(x, 0, [](const auto& a, const auto& b) { return a + b; });
    case Op::subtract: return on_pair<T>(x, 0, [](const auto& a, const auto& b) { return a - b; });
    case Op::multiply: return on_pair<T>(x, 0, [](const auto& a, const auto& b) { return a * b; });
    case Op::divide:   return on_pair<T>(x, 0, [](const auto& a, const auto& b) { return a / b; });
    default: break;
  }
  if constexpr (std::is_floating_point_v<T>) {
    if (x.step().op == Op::pow) return on_pair<T>(x, 0, [](const auto& a, const auto& b) { return xt::pow(a, b); });
    return on_pair<T>(x, 0, [](const auto& a, const auto& b) { return xt::fmod(a, b); });
  } else {
    return on_pair<T>(x, 0, [](const auto& a, const auto& b) { return a % b; });
  }
}

template <class T>
Tensor Typed<T>::binary(X x) {
  switch (x.step().op) {
    case Op::maximum:       return on_pair<T>(x, 0, [](const auto& a, const auto& b) { return xt::maximum(a, b); });
    case Op::minimum:       return on_pair<T>(x, 0, [](const auto& a, const auto& b) { return xt::minimum(a, b); });
    case Op::equal:         return on_pair<T>(x, 0, [](const auto& a, const auto& b) { return xt::equal(a, b); });
    case Op::not_equal:     return on_pair<T>(x, 0, [](const auto& a, const auto& b) { return xt::not_equal(a, b); });
    case Op::less:          return on_pair<T>(x, 0, [](const auto& a, const auto& b) { return a < b; });
    case Op::less_equal:    return on_pair<T>(x, 0, [](const auto& a, const auto& b) { return a <= b; });
    case Op::greater:       return on_pair<T>(x, 0, [](const auto& a, const auto& b) { return a > b; });
    case Op::greater_equal: return on_pair<T>(x, 0, [](const auto& a, const auto& b) { return a >= b; });
    default: break;
  }
  if constexpr (std::is_same_v<T, bool>) {
    if (x.step().op == Op::logical_and) return on_pair<T>(x, 0, [](const auto& a, const auto& b) { return a && b; });
    if (x.step().op == Op::logical_or)  return on_pair<T>(x, 0, [](const auto& a, const auto& b) { return a || b; });
    not_for_this_dtype(x);
  } else {
    return arithmetic<T>(x);
  }
}
// clang-format on

template <class T>
Tensor Typed<T>::ternary(X x) {
  if (x.step().op == Op::where) {
    return with_tensor<bool>(x[0], [&](const auto& condition) {
      return on_pair<T>(x, 1,
                        [&](const auto& a, const auto& b) { return xt::where(condition, a, b); });
    });
  }
  if constexpr (std::is_same_v<T, bool>) {
    not_for_this_dtype(x);
  } else {
    return with_tensor<T>(x[0], [&](const auto& a) {
      return with_operand<T>(x, 1, [&](const auto& low) {
        return with_operand<T>(x, 2,
                               [&](const auto& high) { return evaluated(xt::clip(a, low, high)); });
      });
    });
  }
}

template <class T, class E>
Tensor unary_of(X x, const E& a) {
  const Op op = x.step().op;
  if (op == Op::astype) {
    return with_type(x.step().dtype,
                     [&]<class To>(std::type_identity<To>) { return evaluated(xt::cast<To>(a)); });
  }
  if constexpr (!std::is_same_v<T, bool>) {
    if (op == Op::negative) return evaluated(-a);
  }
  if constexpr (std::is_signed_v<T>) {
    if (op == Op::abs) return evaluated(xt::abs(a));
  }
  if constexpr (std::is_floating_point_v<T>) {
    if (op == Op::exp) return evaluated(xt::exp(a));
    if (op == Op::log) return evaluated(xt::log(a));
    if (op == Op::sqrt) return evaluated(xt::sqrt(a));
    if (op == Op::tanh) return evaluated(xt::tanh(a));
  }
  not_for_this_dtype(x);
}

template <class T>
Tensor Typed<T>::unary(X x) {
  if (x.step().op == Op::copy)
    return with_tensor<T, every_form_of_float64<T>>(x[0],
                                                    [](const auto& a) { return evaluated(a); });
  return with_tensor<T>(x[0], [&](const auto& a) { return unary_of<T>(x, a); });
}

}  // namespace tensorcheck::xtensor
