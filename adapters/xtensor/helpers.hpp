// What a spelling needs more than one expression for. A reproducer quotes those that it calls.
#pragma once

#include "adapters/xtensor/headers.hpp"

namespace tensorcheck::xtensor {

// xtensor has no softmax, so this is the usual formula.
template <class E>
inline auto softmax(const E& x, std::size_t axis) {
  using Values = xt::xarray<std::decay_t<typename E::value_type>>;
  const Values top = xt::amax(x, std::vector{axis}, xt::keep_dims);
  const Values e = xt::exp(x - top);
  const Values total = xt::sum(e, std::vector{axis}, xt::keep_dims);
  return Values(e / total);
}

// The slices at these positions of one axis.
template <class E, class Indices>
inline auto keep_along(const E& x, const Indices& indices, std::size_t axis) {
  xt::xdynamic_slice_vector slices(axis, xt::all());
  slices.emplace_back(xt::keep(std::vector<std::ptrdiff_t>(indices.begin(), indices.end())));
  return xt::dynamic_view(x, slices);
}

}  // namespace tensorcheck::xtensor
