// The way in, the way out, and the writes.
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

template <class T, Forms To, Forms From, class Write>
void written(X x, Write write) {
  with_tensor<T, To>(
      x[0], [&](auto& to) { with_operand<T, From>(x, 1, [&](auto& from) { write(to, from); }); });
}

template <class T>
void Typed<T>::write(X x) {
  // A write depends on the very types of its two sides, so here a container is always one.
  constexpr Forms containers{.columns = true};
  constexpr Forms to_any{.columns = true, .range = is_float64<T>};
  constexpr Forms from_any{.columns = true, .broadcast = true, .range = is_float64<T>};
  const Op op = x.step().op;
  if (op == Op::assign)
    written<T, to_any, from_any>(x, [](auto& to, auto& from) { assign_elements(to, from); });
  if constexpr (!std::is_same_v<T, bool>) {
    if (op == Op::add_assign)
      written<T, to_any, to_any>(x, [](auto& to, auto& from) { to += from; });
    if (op == Op::subtract_assign)
      written<T, containers, containers>(x, [](auto& to, auto& from) { to -= from; });
    if (op == Op::multiply_assign)
      written<T, containers, containers>(x, [](auto& to, auto& from) { to *= from; });
    if (op == Op::divide_assign)
      written<T, containers, containers>(x, [](auto& to, auto& from) { to /= from; });
  }
}

}  // namespace tensorcheck::xtensor
