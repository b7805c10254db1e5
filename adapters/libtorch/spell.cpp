#include "adapters/libtorch/spell.hpp"

#include <ATen/core/Reduction.h>

namespace tensorcheck::libtorch {
namespace {

at::indexing::TensorIndex tensor_index(const Subscript& subscript) {
  const auto bound = [](std::optional<Index> value) {
    // NOLINTNEXTLINE(bugprone-optional-value-conversion): in 1.x it is another type.
    return value ? c10::optional<Index>(*value) : c10::nullopt;
  };
  switch (subscript.type) {
    case Subscript::Type::integer: return {subscript.position};
    case Subscript::Type::new_axis: return {at::indexing::None};
    case Subscript::Type::ellipsis: return {at::indexing::Ellipsis};
    case Subscript::Type::tensor:
    case Subscript::Type::slice: break;
  }
  return {
      at::indexing::Slice(bound(subscript.start), bound(subscript.stop), bound(subscript.step))};
}

}  // namespace

Attributes::Attributes(X x, at::Tensor destination)
    : step(x.step()),
      axes(x.step().axes ? at::IntArrayRef(*x.step().axes) : at::IntArrayRef()),
      axis(axes.empty() ? x.step().axis : axes.front()),
      keepdims(x.step().keepdims),
      shape(x.step().shape),
      dtype(scalar_type(x.step().dtype)),
      shift(x.step().shift),
      k(x.step().k),
      repetitions(x.step().repetitions),
      widths(last_axis_first(x.step().widths)),
      correction(x.step().correction),
      epsilon(x.step().epsilon),
      reduction(reduction_code(x.step().reduction)),
      ignore_index(x.step().ignore_index),
      causal(x.step().causal),
      d(tensor_at(x, 3)),
      e(tensor_at(x, 4)),
      out(std::move(destination)) {
  std::size_t next = x.step().args.size() - index_tensors(x.step()).size();
  for (const Subscript& each : x.step().at)
    subscripts.push_back(each.type == Subscript::Type::tensor ? x[next++] : tensor_index(each));
  if (!x.function()) return;
  std::vector<at::Tensor> arguments = x.all();
  const Index wrt = x.step().wrt;
  primal = arguments[wrt];
  vector = arguments.back();
  partial = [arguments, wrt, function = x.function()](const at::Tensor& parameter) {
    std::vector<at::Tensor> own = arguments;
    own[wrt] = parameter;
    return function(std::move(own));
  };
}

std::vector<Index> last_axis_first(std::vector<Index> widths) {
  std::ranges::reverse(widths);
  for (std::size_t i = 0; i < widths.size(); i += 2) std::swap(widths[i], widths[i + 1]);
  return widths;
}

Index reduction_code(Reduce reduction) {
  if (reduction == Reduce::none) return at::Reduction::None;
  return reduction == Reduce::sum ? at::Reduction::Sum : at::Reduction::Mean;
}

at::Scalar scalar_at(X x, std::size_t i) {
  const Arg& arg = x.arg(i);
  return arg.is_float ? at::Scalar(static_cast<double>(arg.scalar))
                      : at::Scalar(static_cast<std::int64_t>(arg.scalar));
}

at::Tensor tensor_at(X x, std::size_t i) {
  if (i >= x.step().args.size()) return {};
  return x.is_scalar(i) ? at::native::wrapped_scalar_tensor(scalar_at(x, i)) : x[i];
}

}  // namespace tensorcheck::libtorch
