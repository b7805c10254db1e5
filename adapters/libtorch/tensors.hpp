// Conversions between our arrays and libtorch's tensors.
#pragma once

#include <ATen/core/Tensor.h>

#include <tensorcheck/program.hpp>

namespace tensorcheck::libtorch {

at::ScalarType scalar_type(DType dtype);
at::Tensor to_tensor(const Array& array);
at::Tensor to_tensor(const Input& input);
Array to_array(const at::Tensor& tensor);

}  // namespace tensorcheck::libtorch
