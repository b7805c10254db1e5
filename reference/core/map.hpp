// Takes a formula on balls over whole tensors: in blocks of four where the formula and the tensors
// allow it, and otherwise, or where a block diverges, one element at a time.
#pragma once

#include <ranges>

#include <tensorcheck/core/arithmetic.hpp>
#include <tensorcheck/core/broadcast.hpp>

namespace tensorcheck {

/// Evenly spaced elements of one storage.
class ElementRow {
 public:
  ElementRow() = default;
  ElementRow(Elements& elements, Index first, Index stride)
      : elements(&elements),
        first(first),
        stride(stride),
        mids_(elements.mids()),
        radii_(elements.radii()) {}

  [[nodiscard]] ElementRow shifted(Index distance) const {
    ElementRow row = *this;
    row.first += distance;
    return row;
  }

  /// The `count` from this index on. The last of them fills the rest of the block.
  [[nodiscard]] Balls block(Index index, Index count) const {
    const Index position = first + (index * stride);
    const Doubles radius = simd::load(radii_ + position, stride, count);
    return {simd::load(mids_ + position, stride, count), num::max(radius, 0), radius < 0};
  }

  void set_block(Index index, Index count, const Balls& balls) const {
    const Index position = first + (index * stride);
    const Doubles radius = num::select(balls.any_sign && balls.is(0), -1, balls.radius);
    simd::store(mids_ + position, stride, count, balls.mid);
    simd::store(radii_ + position, stride, count, radius);
  }

  Elements* elements = nullptr;
  Index first = 0;
  Index stride = 1;

 private:
  double* mids_ = nullptr;
  double* radii_ = nullptr;
};

/// The rows of a few tensors, side by side, each broadcast to one shape.
class Rows {
 public:
  /// Unless `in_order`, the rows may lie along any axis, and not only along the last. Null stands
  /// for an array of that shape in row-major order.
  Rows(const Shape& shape, std::initializer_list<const Tensor*> tensors, bool in_order = false);

  [[nodiscard]] Index length() const { return length_; }
  [[nodiscard]] const ElementRow& operator[](std::size_t tensor) const { return rows_[tensor]; }
  [[nodiscard]] bool are_left() const { return length_ > 0; }
  void next();

 private:
  static constexpr std::size_t most_tensors = 4;
  struct Axis {
    Index extent, index;
    std::array<Index, most_tensors> strides;
  };

  std::array<ElementRow, most_tensors> rows_;
  std::array<Axis, limits::rank + 1> axes_;  ///< Those across the rows, the innermost last.
  std::size_t rank_ = 0;
  Index length_ = 0;
};

/// A place in a row, at which a formula finds one `Ball`, or `count` of them as `Balls`.
template <class B>
struct At {
  Index index;
  Index count = 1;

  [[nodiscard]] B operator()(const ElementRow& row) const {
    if constexpr (std::same_as<B, Ball>) {
      return (*row.elements)[row.first + (index * row.stride)];
    } else {
      return row.block(index, count);
    }
  }

  /// The same in an array of plain numbers.
  [[nodiscard]] B::Number operator()(const auto* numbers, Index stride = 1) const {
    if constexpr (std::same_as<B, Ball>) {
      return numbers[index * stride];
    } else {
      return simd::load(numbers + (index * stride), stride, count);
    }
  }

  /// The balls at this place of `length` rows, of which each lies `distance` after the last.
  [[nodiscard]] auto across(const ElementRow& row, Index distance, Index length) const {
    return std::views::iota(Index{0}, length) |
           std::views::transform(
               [*this, row, distance](Index i) { return (*this)(row.shifted(i * distance)); });
  }
};

template <class Work>
[[gnu::noinline, gnu::flatten]] void fill_one_by_one(const ElementRow& out, Index first, Index end,
                                                     const Work& work) {
  for (Index i = first; i < end; ++i)
    out.elements->set(out.first + (i * out.stride), work(At<Ball>{i}));
}

/// Goes on from `index` to the end, or to a block that diverges, and says where it has stopped. It
/// has copies of its own, so that the compiler keeps what does not change in registers.
Index fill_blocks(const ElementRow out, Index index, Index length, const auto work) {
  simd::diverged = false;
  for (; index < length; index += simd::width) {
    const At<Balls> at{index, std::min<Index>(simd::width, length - index)};
    const Balls balls = work(at);
    if (simd::diverged) break;
    out.set_block(index, at.count, balls);
  }
  return index;
}

/// Sets the first `length` elements of `out` to what `work` gives at each place.
template <class Work>
void fill_row(const ElementRow& out, Index length, bool in_blocks, const Work& work) {
  if constexpr (std::invocable<Work, At<Balls>>) {
    for (Index i = 0; in_blocks && i < length; i += simd::width) {
      i = simd::vectorised([&] { return fill_blocks(out, i, length, work); });
      if (i < length) fill_one_by_one(out, i, std::min(i + simd::width, length), work);
    }
    if (in_blocks) return;
  }
  fill_one_by_one(out, 0, length, work);
}

bool suit_blocks(const std::same_as<Tensor> auto&... tensors) {
  return (tensors.storage->elements.suit_blocks() && ...);
}

/// The formula, on the balls at a place of each of the rows.
template <class Formula, std::same_as<ElementRow>... Each>
auto on_rows(const Formula& formula, const Each&... rows) {
  return [formula, rows...](const auto& at) -> decltype(formula(at(rows)...)) {
    return formula(at(rows)...);
  };
}

/// Sets each element of `result` to the formula of those of the broadcast operands. A formula that
/// takes only a `Ball` is called in row-major order.
template <class Formula, std::same_as<Tensor>... Operands>
void map_into(const Tensor& result, const Formula& formula, const Operands&... operands) {
  constexpr bool takes_blocks =
      std::invocable<Formula, std::conditional_t<true, Balls, Operands>...>;
  const bool in_blocks = takes_blocks && suit_blocks(result, operands...);
  Rows rows(result.shape, {&result, &operands...}, !takes_blocks);
  [&]<std::size_t... I>(std::index_sequence<I...>) {
    for (; rows.are_left(); rows.next())
      fill_row(rows[0], rows.length(), in_blocks, on_rows(formula, rows[I + 1]...));
  }(std::index_sequence_for<Operands...>());
}

/// The same in a new tensor.
Tensor mapped(DType dtype, const auto& formula, const Tensor& first, const auto&... others) {
  Shape shape = first.shape;
  ((shape = others.shape == shape ? std::move(shape) : broadcast_shapes(shape, others.shape)), ...);
  Tensor result = Tensor::empty(dtype, std::move(shape));
  map_into(result, formula, first, others...);
  return result;
}

/// Changes each element in place.
void update(const Tensor& x, const auto& formula) { map_into(x, formula, x); }

/// Calls `visit` with each place of the rows, for as long as it gives true. It must not diverge.
template <class Visit>
bool visit_rows(Rows& rows, bool in_blocks, const Visit& visit) {
  const auto visit_all = [&]<class B>(Index step) {
    for (; rows.are_left(); rows.next()) {
      for (Index i = 0; i < rows.length(); i += step) {
        if (!num::all(visit(At<B>{i, std::min(step, rows.length() - i)}))) return false;
      }
    }
    return true;
  };
  if (!in_blocks) return visit_all.template operator()<Ball>(1);
  return simd::vectorised([&] { return visit_all.template operator()<Balls>(simd::width); });
}

/// Whether the condition, which must not diverge, holds for each element.
bool all_elements(const Tensor& x, const auto& condition) {
  Rows rows(x.shape, {&x});
  return visit_rows(rows, suit_blocks(x), [&](const auto& at) { return condition(at(rows[0])); });
}

/// The same for a condition on each element and on one of `values`, which are in row-major order.
bool all_pairs(const Tensor& x, std::span<const Real> values, const auto& condition) {
  Rows rows(x.shape, {&x, nullptr});
  return visit_rows(rows, suit_blocks(x), [&](const auto& at) {
    return condition(at(rows[0]), at(&values[rows[1].first], rows[1].stride));
  });
}

/// The largest of 0 and of what `measure`, which must not diverge, gives for each element.
Real largest_of(const Tensor& x, const auto& measure) {
  std::tuple<Real, Doubles> largest;
  all_elements(x, [&]<class B>(const B& each) {
    auto& so_far = std::get<typename B::Number>(largest);
    so_far = num::max(so_far, measure(each));
    return true;
  });
  const auto [single, block] = largest;
  return std::max<Real>({single, block.each[0], block.each[1], block.each[2], block.each[3]});
}

bool all_finite(const Tensor& x);
bool all_exact(const Tensor& x);

/// Makes each exact zero of the tensor one of either sign.
void drop_signs_of_zeros(const Tensor& x);

/// Copies the source, broadcast to the destination's shape. The two must not overlap.
void copy_into(const Tensor& destination, const Tensor& source);

/// The same, with each element converted to the dtype of `in`.
void convert_into(const Tensor& destination, const Tensor& source, const Arithmetic& in);

/// The same in a new tensor.
Tensor converted(const Tensor& x, const Arithmetic& in);

/// `x` with each element taken as an operand of `in`. It is `x` itself if that changes none.
Tensor as_operand(const Tensor& x, const Arithmetic& in);
/// The same, but nothing if that changes none.
std::optional<Tensor> changed_as_operand(const Tensor& x, const Arithmetic& in);

}  // namespace tensorcheck
