#include "adapters/libtorch/tensors.hpp"

#include <ATen/Dispatch.h>
#include <ATen/ops/empty.h>

#include <tensorcheck/serve.hpp>

namespace tensorcheck::libtorch {
namespace {

constexpr std::array<at::ScalarType, count_of<DType>> scalar_types{
    at::kBool, at::kByte, at::kChar,     at::kShort, at::kInt,
    at::kLong, at::kHalf, at::kBFloat16, at::kFloat, at::kDouble};

/// The half types convert only from and to float.
template <class T>
using Via = std::conditional_t<std::is_arithmetic_v<T>, T, float>;

template <class Work>
void with_elements(const at::Tensor& contiguous, Work work) {
  AT_DISPATCH_ALL_TYPES_AND3(
      at::kBool, at::kHalf, at::kBFloat16, contiguous.scalar_type(), "elements",
      [&] { work(std::span(contiguous.data_ptr<scalar_t>(), contiguous.numel())); });
}

at::Tensor column_major(const at::Tensor& tensor) {
  Axes reversed;
  for (Index axis = tensor.dim(); axis-- > 0;) reversed.push_back(axis);
  return tensor.permute(reversed).contiguous().permute(reversed).detach();
}

}  // namespace

at::ScalarType scalar_type(DType dtype) { return scalar_types[static_cast<std::size_t>(dtype)]; }

at::Tensor to_tensor(const Array& array) {
  static const at::Device device(requested_device());
  const at::Tensor tensor = at::empty(array.shape, scalar_type(array.dtype));
  with_elements(tensor, [&]<class T>(std::span<T> elements) {
    std::ranges::transform(array.values, elements.begin(),
                           [](Real value) { return T(static_cast<Via<T>>(value)); });
  });
  return device.is_cpu() ? tensor : tensor.to(device);
}

at::Tensor to_tensor(const Input& input) {
  at::Tensor tensor = to_tensor(input.data);
  if (has_hint(input.hints, "layout", "column_major")) tensor = column_major(tensor);
  return input.requires_grad ? tensor.requires_grad_() : tensor;
}

Array to_array(const at::Tensor& tensor) {
  const auto* found = std::ranges::find(scalar_types, tensor.scalar_type());
  if (found == scalar_types.end()) throw Unsupported("a result has a dtype that cases do not have");
  Array array{static_cast<DType>(found - scalar_types.begin()), tensor.sizes().vec(), {}};
  const bool plain = tensor.is_cpu() && tensor.is_contiguous();
  with_elements(plain ? tensor : tensor.detach().cpu().contiguous(),
                [&]<class T>(std::span<T> elements) {
                  if constexpr (std::is_arithmetic_v<T>) {
                    array.values.assign(elements.begin(), elements.end());
                  } else {
                    const std::vector<float> floats(elements.begin(), elements.end());
                    array.values.assign(floats.begin(), floats.end());
                  }
                });
  return array;
}

}  // namespace tensorcheck::libtorch
