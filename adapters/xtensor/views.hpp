#pragma once

#include "adapters/xtensor/forms.hpp"

namespace tensorcheck::xtensor {

inline xt::xstrided_slice<std::ptrdiff_t> range_of(const Subscript& slice) {
  const auto with_bound = [](std::optional<Index> bound,
                             auto work) -> xt::xstrided_slice<std::ptrdiff_t> {
    if (bound) return work(static_cast<std::ptrdiff_t>(*bound));
    return work(xt::placeholders::_);
  };
  if (!slice.start && !slice.stop && !slice.step) return xt::all();
  return with_bound(slice.start, [&](auto start) {
    return with_bound(slice.stop, [&](auto stop) {
      return with_bound(slice.step, [&](auto step) { return xt::range(start, stop, step); });
    });
  });
}

inline xt::xstrided_slice_vector slices_of(const std::vector<Subscript>& at) {
  xt::xstrided_slice_vector slices;
  for (const Subscript& each : at) {
    switch (each.type) {
      case Subscript::Type::integer:
        slices.emplace_back(static_cast<std::ptrdiff_t>(each.position));
        break;
      case Subscript::Type::slice: slices.push_back(range_of(each)); break;
      case Subscript::Type::tensor: throw Unsupported("a view takes no index tensor");
      case Subscript::Type::new_axis: slices.emplace_back(xt::newaxis()); break;
      case Subscript::Type::ellipsis: slices.emplace_back(xt::ellipsis());
    }
  }
  return slices;
}

/// For an expression that has no strides: those at which it finds its elements, if they are even.
template <class T, class E>
std::optional<Geometry> observed_geometry(const E& expression, const T* buffer) {
  Geometry geometry{.shape = {expression.shape().begin(), expression.shape().end()}};
  std::vector<std::ptrdiff_t> places;
  // This throws at once if an earlier fault has left an absurd extent.
  places.reserve(expression.size());
  for (const T& element : expression) places.push_back(&element - buffer);
  geometry.strides.resize(geometry.shape.size());
  geometry.offset = places.empty() ? 0 : places.front();
  bool dense = true;
  std::size_t block = 1;  // The elements under one index of this axis.
  for (std::size_t axis = geometry.shape.size(); axis-- > 0 && !places.empty();
       block *= geometry.shape[axis]) {
    if (geometry.shape[axis] == 1) continue;
    const std::ptrdiff_t stride = geometry.strides[axis] = places[block] - places.front();
    dense = dense && std::cmp_equal(stride, block);
    for (std::size_t i = block; i < block * geometry.shape[axis]; ++i) {
      if (places[i] != places[i - block] + stride) return std::nullopt;
    }
  }
  geometry.layout = static_cast<int>(dense ? xt::layout_type::row_major : xt::layout_type::dynamic);
  return geometry;
}

using Extents = std::vector<std::size_t>;

inline Shape with_extent_inferred(Shape shape, std::size_t size) {
  if (const auto inferred = std::ranges::find(shape, -1); inferred != shape.end())
    *inferred = static_cast<Index>(size) / -element_count(shape);
  return shape;
}

/// The range of `xt::view`, if the step asks for one and it is compiled.
inline std::optional<std::pair<std::ptrdiff_t, std::ptrdiff_t>> static_range(X x) {
  const std::vector<Subscript>& at = x.step().at;
  const bool on_rows = !x[0].view && container_of<RowMajor<double>>(x[0]) != nullptr;
  if (!on_rows || at.size() != 1 || !has_hint(x.step().hints, "view", "static"))
    return std::nullopt;
  if (!at[0].start || !at[0].stop || at[0].step) return std::nullopt;
  return std::pair(*at[0].start, *at[0].stop);
}

enum class Made : std::uint8_t { with_strides, without_strides, by_broadcast };

template <class T, Made How, class E, class Body>
Tensor view_of(X x, E& a, Body body) {
  const Step& step = x.step();
  Shape shape = infers_extents ? step.shape : with_extent_inferred(step.shape, a.size());
  Extents axes;
  for (const Index axis : x.axes(0)) axes.push_back(from_front(axis, a.dimension()));
  const auto made = body(a, shape, axes, from_front(step.axis, axis_count(step, a.dimension())),
                         slices_of(step.at), step);
  Tensor result{.dtype = x[0].dtype, .container = x[0].container, .range = static_range(x)};
  if constexpr (How == Made::by_broadcast) result.broadcast_of = geometry_of(a);
  if constexpr (How == Made::with_strides) {
    result.view = geometry_of(made);
  } else {
    result.view = observed_geometry(made, buffer_of<T>(result).data());
    if (!result.view) return evaluated(made);
  }
  return result;
}

}  // namespace tensorcheck::xtensor
