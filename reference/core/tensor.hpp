#pragma once

#include <span>

#include <tensorcheck/core/elements.hpp>
#include <tensorcheck/limits.hpp>

namespace tensorcheck {

/// The elements that a tensor and its views share.
struct Storage {
  Elements elements;
  Index writes = 0;  ///< How often it has been written to, like PyTorch's version counter.
  /// False where a library may have chosen another layout, which decides what `reshape` shares.
  bool surely_row_major = true;
  /// Elements that some libraries share with another tensor and some copy. Empty if none are.
  std::vector<bool> maybe_shared;
  bool is_on_a_tape = false;  ///< A derivative may need what it holds now.
  bool is_past = false;  ///< It holds what a write has replaced, for the derivatives that need it.
};

/// Element (i, j, ...) is `storage->elements[offset + i * strides[0] + j * strides[1] + ...]`.
struct Tensor {
  DType dtype = DType::float64;
  Shape shape;
  std::vector<Index> strides;
  Index offset = 0;
  std::shared_ptr<Storage> storage;
  bool is_view = false;
  bool is_broadcast = false;  ///< It may be read-only, as what comes from `broadcast_to` is.
  bool is_lazy = false;       ///< The library may leave it unevaluated until a later step uses it.
  bool has_gradient = false;  ///< A gradient can flow through it, as with `requires_grad`.
  bool is_detached = false;   ///< A view that shares its storage, but not its gradient history.
  /// The `vmap` steps between whose examples it differs: a bit for each, by its depth.
  std::uint64_t mapped_by = 0;

  // Each has row-major storage of its own.
  static Tensor empty(DType dtype, Shape shape);  ///< Each element must be set before it is read.
  static Tensor full(DType dtype, Shape shape, Real value);
  static Tensor zeros(DType dtype, Shape shape) { return full(dtype, std::move(shape), 0); }
  static Tensor from(const Array& array);
  static Tensor of(DType dtype, Shape shape, std::span<const Ball> balls);
  static Tensor scalar(DType dtype, const Ball& ball) { return of(dtype, {}, {&ball, 1}); }

  [[nodiscard]] Index rank() const { return std::ssize(shape); }
  [[nodiscard]] Index size() const { return element_count(shape); }
  [[nodiscard]] bool is_contiguous() const;
  [[nodiscard]] Tensor copy() const;
  /// Itself if it is contiguous, and otherwise a copy.
  [[nodiscard]] Tensor contiguous() const { return is_contiguous() ? *this : copy(); }
  /// All the elements of its storage, as a vector.
  [[nodiscard]] Tensor whole_storage() const;
  /// In row-major order.
  [[nodiscard]] std::vector<Ball> balls() const;
  /// The midpoints, rounded to the dtype.
  [[nodiscard]] Array to_array() const;

  /// Visits the elements in row-major order.
  class Cursor {
   public:
    explicit Cursor(const Tensor& tensor)
        : tensor_(&tensor),
          position_(tensor.offset),
          left_(tensor.size()),
          columns_(tensor.shape.empty() ? 1 : tensor.shape.back()),
          stride_(tensor.strides.empty() ? 0 : tensor.strides.back()) {}

    [[nodiscard]] Index position() const { return position_; }
    // NOLINTNEXTLINE(readability-const-return-type): assigning to a copy must not compile.
    const Ball operator*() const { return tensor_->storage->elements[position_]; }
    void set(const Ball& ball) const { tensor_->storage->elements.set(position_, ball); }
    bool operator==(std::default_sentinel_t /*unused*/) const { return left_ == 0; }

    Cursor& operator++() {
      --left_;
      position_ += stride_;
      if (++column_ == columns_) begin_next_row();
      return *this;
    }

   private:
    void begin_next_row() {
      position_ -= stride_ * columns_;
      column_ = 0;
      for (Index axis = tensor_->rank() - 1; axis-- > 0;) {
        position_ += tensor_->strides[axis];
        if (++index_[axis] < tensor_->shape[axis]) break;
        position_ -= tensor_->strides[axis] * tensor_->shape[axis];
        index_[axis] = 0;
      }
    }

    const Tensor* tensor_;
    Index position_;
    Index left_;
    Index columns_, stride_, column_ = 0;  ///< Of the last axis.
    std::array<std::int32_t, limits::rank> index_{};
  };

  [[nodiscard]] Cursor begin() const { return Cursor(*this); }
  [[nodiscard]] static std::default_sentinel_t end() { return {}; }
};

std::vector<Index> row_major_strides(const Shape& shape);

/// Whether the two have an element of one storage in common.
bool overlaps(const Tensor& a, const Tensor& b);

}  // namespace tensorcheck
