#include <tensorcheck/core/tensor.hpp>

namespace tensorcheck {

std::vector<Index> row_major_strides(const Shape& shape) {
  std::vector<Index> strides(shape.size(), 1);
  for (std::size_t axis = shape.size(); axis-- > 1;)
    strides[axis - 1] = strides[axis] * shape[axis];
  return strides;
}

Tensor Tensor::zeros(DType dtype, Shape shape) {
  check_shape(shape);
  Tensor tensor{.dtype = dtype, .shape = std::move(shape), .storage = std::make_shared<Storage>()};
  tensor.strides = row_major_strides(tensor.shape);
  tensor.storage->elements.resize(tensor.size());
  return tensor;
}

Tensor Tensor::from(const Array& array) {
  Tensor tensor = zeros(array.dtype, array.shape);
  std::ranges::transform(array.values, tensor.storage->elements.begin(),
                         [](Real value) { return Ball{value}; });
  return tensor;
}

bool Tensor::is_contiguous() const {
  Index expected = 1;
  for (Index axis = rank(); axis-- > 0; expected *= shape[axis]) {
    if (shape[axis] != 1 && strides[axis] != expected) return size() == 0;
  }
  return true;
}

Tensor Tensor::copy() const {
  Tensor result = zeros(dtype, shape);
  auto out = result.storage->elements.begin();
  for (const Ball& element : *this) *out++ = element;
  return result;
}

Array Tensor::to_array() const {
  Array array{dtype, shape, {}};
  array.values.reserve(size());
  for (const Ball& element : *this) {
    array.values.push_back(is_float(dtype) ? round_to(dtype, element.mid)
                                           : std::trunc(element.mid) + 0);
  }
  return array;
}

bool overlaps(const Tensor& a, const Tensor& b) {
  if (a.storage != b.storage) return false;
  std::vector<bool> in_a(a.storage->elements.size());
  for (auto at = a.begin(); at != Tensor::end(); ++at) in_a[at.position()] = true;
  for (auto at = b.begin(); at != Tensor::end(); ++at) {
    if (in_a[at.position()]) return true;
  }
  return false;
}

}  // namespace tensorcheck
