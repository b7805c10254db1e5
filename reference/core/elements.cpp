#include <cstring>

#include <tensorcheck/core/elements.hpp>

namespace tensorcheck {
namespace {

/// As bytes, since a long double is slow to load and to store.
template <class T>
void copy_numbers(T* to, Index stride, const T* from, Index their_stride, Index count) {
  if (stride == 1 && their_stride == 1 && count > 1) {
    std::memmove(to, from, count * sizeof(T));
    return;
  }
  for (Index i = 0; i < count; ++i)
    std::memmove(to + (i * stride), from + (i * their_stride), sizeof(T));
}

}  // namespace

Elements::Elements(DType dtype, Index count) : size_(count) {
  // NOLINTBEGIN(modernize-avoid-c-arrays)
  if (is_wide(dtype)) {
    wide_ = std::make_unique_for_overwrite<Real[]>(2 * count);
  } else {
    narrow_ = std::make_unique_for_overwrite<double[]>(2 * count);
  }
  // NOLINTEND(modernize-avoid-c-arrays)
}

Elements::Elements(const Elements& other)
    : Elements(other.narrow_ ? DType::float32 : DType::float64, other.size_) {
  if (size_ > 0) copy(0, 1, other, 0, 1, size_);
}

Elements& Elements::operator=(Elements other) noexcept {
  narrow_ = std::move(other.narrow_);
  wide_ = std::move(other.wide_);
  size_ = other.size_;
  has_or_nan_ = other.has_or_nan_;
  return *this;
}

void Elements::copy(Index first, Index stride, const Elements& from, Index their_first,
                    Index their_stride, Index count) {
  has_or_nan_ = has_or_nan_ || from.has_or_nan_;
  const auto copy_arrays = [&](auto* own, const auto* their) {
    copy_numbers(own + first, stride, their + their_first, their_stride, count);
    copy_numbers(own + size_ + first, stride, their + from.size_ + their_first, their_stride,
                 count);
  };
  if (narrow_ && from.narrow_) {
    copy_arrays(narrow_.get(), from.narrow_.get());
  } else if (wide_ && from.wide_) {
    copy_arrays(wide_.get(), from.wide_.get());
  } else {
    for (Index i = 0; i < count; ++i)
      set(first + (i * stride), from[their_first + (i * their_stride)]);
  }
}

void Elements::assign(std::span<const Real> values) {
  const Index count = std::min(size_, std::ssize(values));
  if (narrow_) {
    std::fill_n(std::copy_n(values.data(), count, narrow_.get()), (2 * size_) - count, 0);
  } else {
    Real* rest = std::copy_n(values.data(), count, wide_.get());
    std::memset(rest, 0, ((2 * size_) - count) * sizeof(Real));
  }
}

void Elements::fill(Real value) {
  if (size_ == 0) return;
  set(0, {value});
  for (Index done = 1; done < size_; done *= 2)
    copy(done, 1, *this, 0, 1, std::min(done, size_ - done));
}

}  // namespace tensorcheck
