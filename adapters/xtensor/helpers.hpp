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

}  // namespace tensorcheck::xtensor
