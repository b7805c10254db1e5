#pragma once

#include "adapters/xtensor/forms.hpp"

namespace tensorcheck::xtensor {

/// xtensor counts from the front only, so -1 is spelled as extent - 1.
inline std::size_t from_front(Index position, std::size_t extent) {
  return position < 0 ? position + extent : position;
}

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

inline xt::xstrided_slice_vector slices_of(const std::vector<Subscript>& at,
                                           std::span<const std::size_t> shape) {
  xt::xstrided_slice_vector slices;
  std::size_t axis = 0;
  for (const Subscript& each : at) {
    switch (each.type) {
      case Subscript::Type::integer:
        slices.emplace_back(static_cast<std::ptrdiff_t>(from_front(each.position, shape[axis++])));
        break;
      case Subscript::Type::slice:
        slices.push_back(range_of(each));
        ++axis;
        break;
      case Subscript::Type::new_axis: slices.emplace_back(xt::newaxis()); break;
      case Subscript::Type::ellipsis:
        slices.emplace_back(xt::ellipsis());
        axis += shape.size() - std::ranges::count_if(at, &Subscript::takes_an_axis);
    }
  }
  return slices;
}

/// For an expression that has no strides: those at which it finds its elements, if they are even.
template <class T, class E>
std::optional<Geometry> observed_geometry(const E& expression, const T* buffer) {
  Geometry geometry{.shape = {expression.shape().begin(), expression.shape().end()}};
  std::vector<std::ptrdiff_t> places;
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

template <class T, class E>
Tensor view_of(X x, E& a) {
  const Step& step = x.step();
  Tensor result{.dtype = x[0].dtype, .container = x[0].container};
  const auto keep_as_view = [&](const auto& expression) {
    result.view = observed_geometry(expression, buffer_of<T>(result).data());
    if (!result.view) result = evaluated(expression);
  };
  if (step.op == Op::broadcast_to) {
    result.broadcast_of = geometry_of(a);
    keep_as_view(xt::broadcast(a, std::vector<std::size_t>(step.shape.begin(), step.shape.end())));
  } else if (step.op == Op::reshape) {
    std::vector<std::size_t> shape(step.shape.begin(), step.shape.end());
    // 0.24 infers no extent in a view.
    if (const auto inferred = std::ranges::find(step.shape, -1); inferred != step.shape.end()) {
      shape[inferred - step.shape.begin()] = a.size() / -element_count(step.shape);
    }
    keep_as_view(xt::reshape_view(a, std::move(shape)));
  } else if (step.op == Op::permute_dims) {
    std::vector<std::size_t> axes;
    for (const Index axis : x.axes(0)) axes.push_back(from_front(axis, a.dimension()));
    result.view = geometry_of(xt::transpose(a, axes));
  } else if (step.op == Op::expand_dims) {
    result.view = geometry_of(xt::expand_dims(a, from_front(step.axis, a.dimension() + 1)));
  } else if (step.op == Op::squeeze) {
    result.view = geometry_of(xt::squeeze(a, std::array{from_front(step.axis, a.dimension())}));
  } else {
    result.view =
        geometry_of(xt::strided_view(a, slices_of(step.at, {a.shape().data(), a.dimension()})));
  }
  return result;
}

template <class T>
Tensor Typed<T>::view(X x) {
  Tensor result = with_tensor<T>(x[0], [&](auto& a) { return view_of<T>(x, a); });
  const std::vector<Subscript>& at = x.step().at;
  const bool on_rows = !x[0].view && container_of<RowMajor<double>>(x[0]) != nullptr;
  if (on_rows && has_hint(x.step().hints, "view", "static") && at.size() == 1) {
    if (const Subscript& slice = at.front(); slice.start && slice.stop && !slice.step) {
      result.range.emplace(*slice.start, *slice.stop);
    }
  }
  return result;
}

}  // namespace tensorcheck::xtensor
