#include <tensorcheck/core/map.hpp>

namespace tensorcheck {

std::vector<Index> row_major_strides(const Shape& shape) {
  std::vector<Index> strides(shape.size(), 1);
  for (std::size_t axis = shape.size(); axis-- > 1;)
    strides[axis - 1] = strides[axis] * shape[axis];
  return strides;
}

Tensor Tensor::empty(DType dtype, Shape shape) {
  check_shape(shape);
  Tensor tensor{.dtype = dtype, .shape = std::move(shape)};
  tensor.strides = row_major_strides(tensor.shape);
  tensor.storage = std::make_shared<Storage>(Storage{Elements(dtype, tensor.size())});
  return tensor;
}

Tensor Tensor::full(DType dtype, Shape shape, Real value) {
  Tensor tensor = empty(dtype, std::move(shape));
  tensor.storage->elements.fill(value);
  return tensor;
}

Tensor Tensor::from(const Array& array) {
  Tensor tensor = empty(array.dtype, array.shape);
  tensor.storage->elements.assign(array.values);
  return tensor;
}

Tensor Tensor::of(DType dtype, Shape shape, std::span<const Ball> balls) {
  Tensor tensor = empty(dtype, std::move(shape));
  for (Index i = 0; i < tensor.size(); ++i) tensor.storage->elements.set(i, balls[i]);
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
  Tensor result = empty(dtype, shape);
  copy_into(result, *this);
  return result;
}

Tensor Tensor::whole_storage() const {
  return {.dtype = dtype, .shape = {storage->elements.size()}, .strides = {1}, .storage = storage};
}

std::vector<Ball> Tensor::balls() const {
  std::vector<Ball> all;
  all.reserve(size());
  for (const Ball& element : *this) all.push_back(element);
  return all;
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
