// Conversions between our arrays and xtensor's containers.
#pragma once

#include "adapters/xtensor/forms.hpp"

namespace tensorcheck::xtensor {

template <class Container>
Tensor filled(const Array& array) {
  auto container =
      Container::from_shape(std::vector<std::size_t>(array.shape.begin(), array.shape.end()));
  std::transform(array.values.begin(), array.values.end(),
                 container.template begin<xt::layout_type::row_major>(),
                 [](Real value) { return static_cast<Container::value_type>(value); });
  return hold(std::move(container));
}

template <class T>
Tensor Typed<T>::from(const Input& input) {
  const bool column_major = has_hint(input.hints, "layout", "column_major");
  return column_major ? filled<ColumnMajor<T>>(input.data) : filled<RowMajor<T>>(input.data);
}

template <class T>
Array Typed<T>::read(const Tensor& tensor) {
  return with_tensor<T, every_form_of_float64<T>>(tensor, [&](const auto& a) {
    Array array{tensor.dtype, Shape(a.shape().begin(), a.shape().end()), {}};
    array.values.reserve(a.size());
    std::copy_n(a.template begin<xt::layout_type::row_major>(), a.size(),
                std::back_inserter(array.values));
    return array;
  });
}

}  // namespace tensorcheck::xtensor
