// Makes a Spelling of an expression. It may name the operands `a`, `b` and `c`, and the fields of
// Attributes.
#pragma once

#include <ATen/ScalarOps.h>
#include <ATen/TensorIndexing.h>

#include "adapters/libtorch/steps.hpp"

namespace tensorcheck::libtorch {

using X = const Operands<at::Tensor>&;

struct Attributes {
  Attributes(X x, at::Tensor destination);

  const Step& step;  ///< For an attribute that has no name below: `step.list("sizes")`.
  at::IntArrayRef axes;
  Index axis;  ///< The step's `axis`, or else the first of its `axes`.
  bool keepdims;
  at::IntArrayRef shape;
  at::ScalarType dtype;
  std::vector<at::indexing::TensorIndex> subscripts;
  Index shift;
  Index k;
  at::IntArrayRef repetitions;
  std::vector<Index> widths;  ///< The last axis first.
  double correction;
  double epsilon;
  Index reduction;
  Index ignore_index;
  bool causal;
  at::Tensor d, e;  ///< A fourth operand, and a fifth.
  at::Tensor out;   ///< The destination of `into`.
  // Of `vjp` and `jvp`: the function of the one parameter, its argument, and the last argument.
  std::function<at::Tensor(const at::Tensor&)> partial;
  at::Tensor primal;
  at::Tensor vector;
};

at::Scalar scalar_at(X x, std::size_t i);
/// Undefined, past the last operand.
at::Tensor tensor_at(X x, std::size_t i);

template <class Body, class... Args>
Results evaluate(Attributes given, Args&&... args) {
  const auto call = [&] { return Body()(given, std::forward<Args>(args)...); };
  if constexpr (std::is_void_v<decltype(call())>) {
    call();
    return {};
  } else if constexpr (std::is_convertible_v<decltype(call()), at::Tensor>) {
    return {call(), at::Tensor()};
  } else {
    return call();
  }
}

template <class Body>
Spelling on_tensors(std::string_view source, Body /*unused*/) {
  return {source, [](X x, const at::Tensor& out) {
            return evaluate<Body>({x, out}, tensor_at(x, 0), tensor_at(x, 1), tensor_at(x, 2));
          }};
}

/// For an op of any number of operands: `a` is the list of them.
template <class Body>
Spelling on_list(std::string_view source, Body /*unused*/) {
  const auto run = [](X x, const at::Tensor& out) {
    return evaluate<Body>({x, out}, x.all(), nullptr, nullptr);
  };
  return {.source = source, .run = run, .takes_list = true};
}

/// For a function with overloads for a scalar on either side.
template <class Body>
Spelling overloaded(std::string_view source, Body /*unused*/) {
  const auto run = [](X x, const at::Tensor& out) {
    if (x.is_scalar(0)) return evaluate<Body>({x, out}, scalar_at(x, 0), x[1], nullptr);
    if (x.is_scalar(1)) return evaluate<Body>({x, out}, x[0], scalar_at(x, 1), nullptr);
    return evaluate<Body>({x, out}, x[0], x[1], nullptr);
  };
  return {source, run, true};
}

/// It applies if every value after the first is a host scalar.
template <class Body>
Spelling on_scalars(std::string_view source, Body /*unused*/) {
  const auto run = [](X x, const at::Tensor& out) {
    return evaluate<Body>({x, out}, x[0], scalar_at(x, 1), scalar_at(x, x.step().args.size() - 1));
  };
  const auto applies = [](const Step& step) {
    return step.args[1].is_scalar() &&
           (step.args.back().is_scalar() || !index_tensors(step).empty());
  };
  return {source, run, true, applies};
}

inline Spelling when(bool (*applies)(const Step&), Spelling spelling) {
  spelling.applies = applies;
  return spelling;
}

}  // namespace tensorcheck::libtorch

// clang-format off
#define TORCH_SPELLING(form, ...)                                                                    \
  form(#__VA_ARGS__, [](Attributes& given, [[maybe_unused]] auto&& a,                          \
                        [[maybe_unused]] auto&& b, [[maybe_unused]] auto&& c) {                      \
    [[maybe_unused]] auto& [step, axes, axis, keepdims, shape, dtype, subscripts, shift, k, repetitions, \
        widths, correction, epsilon, reduction, ignore_index, causal, d, e, out, partial, primal, vector] = given; \
    return __VA_ARGS__;                                                                              \
  })
// clang-format on

#define TENSORS(...) TORCH_SPELLING(on_tensors, __VA_ARGS__)
#define LIST(...) TORCH_SPELLING(on_list, __VA_ARGS__)
#define OVERLOADED(...) TORCH_SPELLING(overloaded, __VA_ARGS__)
#define SCALARS(...) TORCH_SPELLING(on_scalars, __VA_ARGS__)
