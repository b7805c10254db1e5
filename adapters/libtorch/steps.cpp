#include "adapters/libtorch/steps.hpp"

#include <ATen/ATen.h>
#include <ATen/ScalarOps.h>
#include <ATen/TensorIndexing.h>
#include <c10/core/GradMode.h>
#include <torch/version.h>

#include <tensorcheck/serve.hpp>

namespace tensorcheck::libtorch {
namespace {

using X = const Operands<at::Tensor>&;
using Torch = Library<at::Tensor>;

constexpr DTypeSet any_dtype = DTypeSet::all();

/// The dtypes for an op that has had float16 kernels on the CPU only since 2.x.
DTypeSet late_float16(DTypeSet dtypes) {
  return TORCH_VERSION_MAJOR >= 2 || requested_device() != "cpu"
             ? dtypes
             : dtypes - DTypeSet{DType::float16};
}

at::Scalar scalar(X x, std::size_t i) {
  const Arg& arg = x.arg(i);
  return arg.is_float ? at::Scalar(static_cast<double>(arg.scalar))
                      : at::Scalar(static_cast<std::int64_t>(arg.scalar));
}

/// For a function with no overload for a scalar: the 0-d tensor that the Python binding makes of
/// one.
at::Tensor as_tensor(X x, std::size_t i) {
  return x.is_scalar(i) ? at::native::wrapped_scalar_tensor(scalar(x, i)) : x[i];
}

/// A line for a function with overloads for a scalar on either side.
template <class Function>
auto overloaded(Function function) {
  return [function](X x) -> at::Tensor {
    if (x.is_scalar(0)) return function(scalar(x, 0), x[1]);
    return x.is_scalar(1) ? function(x[0], scalar(x, 1)) : function(x[0], x[1]);
  };
}

/// A line for an in-place method, as an optimizer calls it.
template <class Method>
auto in_place(Method method) {
  return [method](X x) {
    const c10::NoGradGuard not_recorded;
    if (x.is_scalar(1)) {
      method(x[0], scalar(x, 1));
    } else {
      method(x[0], x[1]);
    }
  };
}

at::Tensor clip(X x) {
  if (x.is_scalar(1) && x.is_scalar(2)) return at::clamp(x[0], scalar(x, 1), scalar(x, 2));
  return at::clamp(x[0], as_tensor(x, 1), as_tensor(x, 2));
}

Axes axes(X x) { return x.step().axes.value_or(Axes{}); }

/// `prod` takes one axis or all, so several are first joined into one.
at::Tensor product_over_axes(X x) {
  const bool keepdims = x.step().keepdims;
  const Axes given = axes(x);
  if (given.size() == 1) return at::prod(x[0], given[0], keepdims);
  if (given.empty())
    return keepdims ? at::prod(x[0]).reshape(Shape(x[0].dim(), 1)) : at::prod(x[0]);
  Axes last(given.size());
  std::iota(last.begin(), last.end(), -std::ssize(given));
  const at::Tensor product = x[0].movedim(given, last).flatten(last.front()).prod(-1);
  Shape kept = x[0].sizes().vec();
  for (const Index axis : given) kept[at::maybe_wrap_dim(axis, x[0].dim())] = 1;
  return keepdims ? product.reshape(kept) : product;
}

at::indexing::TensorIndex tensor_index(const Subscript& subscript) {
  const auto bound = [](std::optional<Index> value) {
    // NOLINTNEXTLINE(bugprone-optional-value-conversion): in 1.x it is another type.
    return value ? c10::optional<Index>(*value) : c10::nullopt;
  };
  switch (subscript.type) {
    case Subscript::Type::integer: return {subscript.position};
    case Subscript::Type::new_axis: return {at::indexing::None};
    case Subscript::Type::ellipsis: return {at::indexing::Ellipsis};
    case Subscript::Type::slice: break;
  }
  return {
      at::indexing::Slice(bound(subscript.start), bound(subscript.stop), bound(subscript.step))};
}

at::Tensor index(X x) {
  std::vector<at::indexing::TensorIndex> indices;
  std::ranges::transform(x.step().at, std::back_inserter(indices), tensor_index);
  if (indices.empty()) indices.emplace_back(at::indexing::Ellipsis);
  return x[0].index(indices);
}

void assign(X x) {
  const c10::NoGradGuard not_recorded;
  if (x.is_scalar(1)) {
    x[0].fill_(scalar(x, 1));
  } else {
    x[0].copy_(x[1]);
  }
}

void zero_grad(X x) {
  at::Tensor& gradient = x[0].mutable_grad();
  if (gradient.defined() && has_hint(x.step().hints, "set_to_none", "false")) {
    gradient.zero_();
  } else {
    gradient.reset();
  }
}

// clang-format off
void add_elementwise(Torch& torch) {
  torch.on(Op::add,           overloaded([](const auto& a, const auto& b) { return a + b; }));
  torch.on(Op::subtract,      overloaded([](const auto& a, const auto& b) { return a - b; }));
  torch.on(Op::multiply,      overloaded([](const auto& a, const auto& b) { return a * b; }));
  torch.on(Op::divide,        overloaded([](const auto& a, const auto& b) { return a / b; }));
  torch.on(Op::equal,         overloaded([](const auto& a, const auto& b) { return a == b; }));
  torch.on(Op::not_equal,     overloaded([](const auto& a, const auto& b) { return a != b; }));
  torch.on(Op::less,          overloaded([](const auto& a, const auto& b) { return a < b; }));
  torch.on(Op::less_equal,    overloaded([](const auto& a, const auto& b) { return a <= b; }));
  torch.on(Op::greater,       overloaded([](const auto& a, const auto& b) { return a > b; }));
  torch.on(Op::greater_equal, overloaded([](const auto& a, const auto& b) { return a >= b; }));
  torch.on(Op::pow,       late_float16(numeric_dtypes), overloaded([](const auto& a, const auto& b) { return at::pow(a, b); }));
  torch.on(Op::remainder, numeric_dtypes, overloaded([](const auto& a, const auto& b) { return at::remainder(a, b); }));
  torch.on(Op::floor_divide, numeric_dtypes, [](X x) { return at::floor_divide(as_tensor(x, 0), as_tensor(x, 1)); });
  torch.on(Op::maximum,     [](X x) { return at::maximum(as_tensor(x, 0), as_tensor(x, 1)); });
  torch.on(Op::minimum,     [](X x) { return at::minimum(as_tensor(x, 0), as_tensor(x, 1)); });
  torch.on(Op::logical_and, [](X x) { return at::logical_and(as_tensor(x, 0), as_tensor(x, 1)); });
  torch.on(Op::logical_or,  [](X x) { return at::logical_or(as_tensor(x, 0), as_tensor(x, 1)); });
  torch.on(Op::where,       [](X x) { return at::where(x[0], as_tensor(x, 1), as_tensor(x, 2)); });
  torch.on(Op::clip,     late_float16(numeric_dtypes), clip);
  torch.on(Op::matmul,   late_float16(numeric_dtypes), [](X x) { return at::matmul(x[0], x[1]); });
  torch.on(Op::negative, numeric_dtypes,               [](X x) { return -x[0]; });
  torch.on(Op::abs,      numeric_dtypes,               [](X x) { return x[0].abs(); });
  torch.on(Op::exp,      late_float16(any_dtype),      [](X x) { return x[0].exp(); });
  torch.on(Op::log,      late_float16(any_dtype),      [](X x) { return x[0].log(); });
  torch.on(Op::sqrt,     late_float16(any_dtype),      [](X x) { return x[0].sqrt(); });
  torch.on(Op::tanh,     late_float16(any_dtype),      [](X x) { return x[0].tanh(); });
  torch.on(Op::copy,   [](X x) { return x[0].clone(); });
  torch.on(Op::astype, [](X x) { return x[0].to(scalar_type(x.step().dtype), false, true); });
}

void add_reductions(Torch& torch) {
  torch.on(Op::sum,                [](X x) { return at::sum(x[0], axes(x), x.step().keepdims); });
  torch.on(Op::mean, float_dtypes, [](X x) { return at::mean(x[0], axes(x), x.step().keepdims); });
  torch.on(Op::prod, TORCH_VERSION_MAJOR >= 2 ? any_dtype : any_dtype - half_dtypes, product_over_axes);
  torch.on(Op::max,                [](X x) { return at::amax(x[0], axes(x), x.step().keepdims); });
  torch.on(Op::min,                [](X x) { return at::amin(x[0], axes(x), x.step().keepdims); });
}

void add_views(Torch& torch) {
  torch.on(Op::broadcast_to, [](X x) { return x[0].broadcast_to(x.step().shape); });
  torch.on(Op::reshape,      [](X x) { return x[0].reshape(x.step().shape); });
  torch.on(Op::permute_dims, [](X x) { return x[0].permute(axes(x)); });
  torch.on(Op::expand_dims,  [](X x) { return x[0].unsqueeze(x.step().axis); });
  torch.on(Op::squeeze,      [](X x) { return x[0].squeeze(x.step().axis); });
  torch.on(Op::index,        index);
  torch.on(Op::detach,       [](X x) { return x[0].detach(); });
}

void add_writes(Torch& torch) {
  torch.on(Op::assign,          assign);
  torch.on(Op::add_assign,      in_place([](at::Tensor& to, const auto& from) { to += from; }));
  torch.on(Op::subtract_assign, in_place([](at::Tensor& to, const auto& from) { to -= from; }));
  torch.on(Op::multiply_assign, in_place([](at::Tensor& to, const auto& from) { to *= from; }));
  torch.on(Op::divide_assign,   in_place([](at::Tensor& to, const auto& from) { to /= from; }));
}
// clang-format on

void add_autograd(Torch& torch) {
  torch.on(Op::backward, float_dtypes, [](X x) {
    x[0].backward(x.step().args.size() == 2 ? x[1] : at::Tensor(), /*retain_graph=*/true);
  });
  torch.on(Op::grad, float_dtypes,
           [](X x) { return x[0].grad().defined() ? x[0].grad().clone() : at::zeros_like(x[0]); });
  torch.on(Op::zero_grad, float_dtypes, zero_grad);
}

}  // namespace

void add_steps(Torch& library) {
  add_elementwise(library);
  add_reductions(library);
  add_views(library);
  add_writes(library);
  add_autograd(library);
}

}  // namespace tensorcheck::libtorch
