#include "adapters/libtorch/spell.hpp"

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
    case Subscript::Type::slice: break;
  }
  return {
      at::indexing::Slice(bound(subscript.start), bound(subscript.stop), bound(subscript.step))};
}

}  // namespace

Attributes::Attributes(const Step& step)
    : axes(step.axes ? at::IntArrayRef(*step.axes) : at::IntArrayRef()),
      axis(axes.empty() ? step.axis : axes.front()),
      keepdims(step.keepdims),
      shape(step.shape),
      dtype(scalar_type(step.dtype)) {
  std::ranges::transform(step.at, std::back_inserter(subscripts), tensor_index);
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
