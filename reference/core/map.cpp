#include <tensorcheck/core/map.hpp>

namespace tensorcheck {

Rows::Rows(const Shape& shape, std::initializer_list<const Tensor*> tensors, bool in_order) {
  const Index rank = std::ssize(shape);
  Index row_major_stride = element_count(shape);
  if (row_major_stride == 0) return;
  for (Index axis = 0; axis < rank; ++axis) {
    if (shape[axis] == 1) continue;
    row_major_stride /= shape[axis];
    Axis next{shape[axis]};
    bool continues = rank_ > 0;  // Then the two axes are taken as one.
    for (std::size_t i = 0; const Tensor* x : tensors) {
      if (x == nullptr) {
        next.strides[i] = row_major_stride;
      } else if (aligned_extent(x->shape, axis, rank) != 1) {
        next.strides[i] = x->strides[axis - rank + x->rank()];
      }
      continues = continues && axes_[rank_ - 1].strides[i] == next.strides[i] * next.extent;
      ++i;
    }
    if (continues) next.extent *= axes_[--rank_].extent;
    axes_[rank_++] = next;
  }
  if (rank_ == 0) axes_[rank_++] = {1};

  constexpr Index short_row = 2 * simd::width;
  if (Axis& last = axes_[rank_ - 1]; !in_order && last.extent < short_row)
    std::swap(last, *std::ranges::max_element(std::span(axes_).first(rank_), {}, &Axis::extent));
  const Axis& along = axes_[--rank_];
  length_ = along.extent;
  for (std::size_t i = 0; const Tensor* x : tensors) {
    if (x != nullptr) rows_[i] = {x->storage->elements, x->offset, 0};
    rows_[i].stride = along.strides[i];
    ++i;
  }
}

void Rows::next() {
  for (Axis& axis : std::span(axes_).first(rank_) | std::views::reverse) {
    const bool wraps = ++axis.index == axis.extent;
    const Index steps = wraps ? 1 - axis.extent : 1;
    for (std::size_t i = 0; i < most_tensors; ++i) rows_[i].first += steps * axis.strides[i];
    if (!wraps) return;
    axis.index = 0;
  }
  length_ = 0;
}

bool all_finite(const Tensor& x) {
  return all_elements(x, [](const auto& each) { return each.is_finite(); });
}

bool all_exact(const Tensor& x) {
  return all_elements(x, [](const auto& each) { return each.is_exact(); });
}

void drop_signs_of_zeros(const Tensor& x) {
  if (!is_float(x.dtype) || all_elements(x, [](const auto& each) { return !each.is(0); })) return;
  update(x, [](const auto& each) { return unsigned_zero(each); });
}

void copy_into(const Tensor& destination, const Tensor& source) {
  for (Rows rows(destination.shape, {&destination, &source}); rows.are_left(); rows.next()) {
    const ElementRow &to = rows[0], &from = rows[1];
    to.elements->copy(to.first, to.stride, *from.elements, from.first, from.stride, rows.length());
  }
}

void convert_into(const Tensor& destination, const Tensor& source, const Arithmetic& in) {
  if (source.dtype == in.dtype) {
    copy_into(destination, source);
  } else {
    map_into(destination, [&](const auto& each) { return in.convert(each, source.dtype); }, source);
  }
}

Tensor converted(const Tensor& x, const Arithmetic& in) {
  Tensor result = Tensor::empty(in.dtype, x.shape);
  convert_into(result, x, in);
  return result;
}

std::optional<Tensor> changed_as_operand(const Tensor& x, const Arithmetic& in) {
  const auto is_no_subnormal = [least = limits_of(x.dtype).smallest_normal](const auto& each) {
    return each.may_be_zero() || !(each.least_magnitude() < least);
  };
  if (x.dtype == in.dtype && !x.storage->elements.may_hold_or_nan() &&
      (!in.flushes() || all_elements(x, is_no_subnormal)))
    return std::nullopt;
  return mapped(in.dtype, [&](const auto& each) { return in.operand(each, x.dtype); }, x);
}

Tensor as_operand(const Tensor& x, const Arithmetic& in) {
  return changed_as_operand(x, in).value_or(x);
}

}  // namespace tensorcheck
