#pragma once

#include "adapters/xtensor/forms.hpp"

namespace tensorcheck::xtensor {

template <class T, Forms Wanted = Forms{}, class Reducer>
Tensor reduced(X x, Reducer reducer) {
  return with_tensor<T, Wanted>(x[0], [&](const auto& a) {
    const auto run = [&](const Axes& axes, auto options) {
      return evaluated(reducer(a, axes, options));
    };
    // The immediate strategy is a loop over a container's buffer; it evaluates a view into one
    // first.
    if constexpr (std::is_base_of_v<xt::xcontainer<std::decay_t<decltype(a)>>,
                                    std::decay_t<decltype(a)>>) {
      if (has_hint(x.step().hints, "evaluation", "immediate")) {
        const Axes axes = x.axes(a.dimension());
        constexpr auto immediate = xt::evaluation_strategy::immediate;
        return x.step().keepdims ? run(axes, xt::keep_dims | immediate) : run(axes, immediate);
      }
    }
    return with_lazy_options(x, a.dimension(), run);
  });
}

// clang-format off
template <class T>
Tensor Typed<T>::reduce(X x) {
  // Left unnamed, the type would be T for the sum and double for the result.
  using Mean = std::conditional_t<std::is_floating_point_v<T>, T, double>;
  switch (x.step().op) {
    case Op::sum:  return reduced<T, every_form_of_float64<T>>(x, [](const auto& a, Axes axes, auto how) { return xt::sum(a, std::move(axes), how); });
    case Op::mean: return reduced<T>(x, [](const auto& a, Axes axes, auto how) { return xt::mean<Mean>(a, std::move(axes), how); });
    case Op::prod: return reduced<T>(x, [](const auto& a, Axes axes, auto how) { return xt::prod(a, std::move(axes), how); });
    case Op::max:  return reduced<T, Forms{.columns = is_float64<T>}>(x, [](const auto& a, Axes axes, auto how) { return xt::amax(a, std::move(axes), how); });
    default:       return reduced<T>(x, [](const auto& a, Axes axes, auto how) { return xt::amin(a, std::move(axes), how); });
  }
}
// clang-format on

}  // namespace tensorcheck::xtensor
