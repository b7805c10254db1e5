// Makes a Kernel of an expression, by compiling it for each C++ type that its operands may have.
#pragma once

#include "adapters/xtensor/views.hpp"

namespace tensorcheck::xtensor {

template <class Body>
struct Spelled {
  std::string_view source;
  Body body;
};

// Each macro gives an expression the names that it may use.
// clang-format off
#define XTENSOR_SPELLED(parameters, ...) Spelled{#__VA_ARGS__, [] parameters -> decltype(auto) { return __VA_ARGS__; }}
#define UNARY(...)   XTENSOR_SPELLED((const auto& a), __VA_ARGS__)
#define BINARY(...)  XTENSOR_SPELLED((const auto& a, const auto& b), __VA_ARGS__)
#define TERNARY(...) XTENSOR_SPELLED((const auto& a, const auto& b, const auto& c), __VA_ARGS__)
#define CAST(...)    XTENSOR_SPELLED(<class To>(const auto& a, std::type_identity<To>), __VA_ARGS__)
#define REDUCER(...) XTENSOR_SPELLED((const auto& a, const Axes& axes, auto options), __VA_ARGS__)
#define ALONG(...)   XTENSOR_SPELLED((const auto& a, std::size_t axis), __VA_ARGS__)
#define JOIN(...)    XTENSOR_SPELLED((std::size_t axis, const auto&... operands), __VA_ARGS__)
#define WRITE(...)   XTENSOR_SPELLED((auto& a, auto& b), __VA_ARGS__)
#define KEYS(...)                                                                                                 \
  XTENSOR_SPELLED((const auto& a, [[maybe_unused]] std::ptrdiff_t signed_axis, [[maybe_unused]] const Axes& axes, \
                   [[maybe_unused]] std::ptrdiff_t shift, [[maybe_unused]] int k, [[maybe_unused]] double correction, \
                   [[maybe_unused]] const Extents& repetitions, [[maybe_unused]] const std::vector<Extents>& widths, \
                   [[maybe_unused]] const Step& step), __VA_ARGS__)
#define VIEW(...)                                                                                   \
  XTENSOR_SPELLED((auto& a, [[maybe_unused]] Shape& shape,   [[maybe_unused]] const Extents& axes,  \
                   [[maybe_unused]] std::size_t axis, [[maybe_unused]] const xt::xstrided_slice_vector& slices, \
                   [[maybe_unused]] const Step& step), __VA_ARGS__)

// The spellings that are also compiled for mixed dtypes, or for a lazy operand.
inline constexpr auto plus = BINARY(a + b);
inline constexpr auto minus = BINARY(a - b);
inline constexpr auto times = BINARY(a * b);
inline constexpr auto over = BINARY(a / b);
inline constexpr auto below = BINARY(a < b);
inline constexpr auto summed = REDUCER(xt::sum(a, axes, options));
inline constexpr auto averaged = REDUCER(xt::mean(a, axes, options));
inline constexpr auto increased = WRITE(a += b);
// clang-format on

template <class T, Forms Wanted = Forms{}, class Function>
Tensor on_pair(X x, std::size_t first, Function function) {
  return with_operand<T, Wanted>(x, first, [&](const auto& a) {
    return with_operand<T, Wanted>(x, first + 1, [&](const auto& b) -> Tensor {
      if constexpr (is_host_scalar<decltype(a)> && is_host_scalar<decltype(b)>) {
        throw Unsupported("two host scalars");
      } else {
        return evaluated(function(a, b));
      }
    });
  });
}

template <class T, Forms Wanted = Forms{}, class Body>
Kernel unary(std::string_view op, Spelled<Body> spelled) {
  const auto run = [](X x) {
    return with_tensor<T, Wanted>(x[0], [](const auto& a) { return evaluated(Body()(a)); });
  };
  return {op_named(op), spelled.source, run, Wanted};
}

template <class T, class Body>
Kernel conversion(std::string_view op, Spelled<Body> spelled) {
  const auto run = [](X x) {
    return with_tensor<T>(x[0], [&](const auto& a) {
      return with_type(x.step().dtype, [&](auto to) { return evaluated(Body()(a, to)); });
    });
  };
  return {op_named(op), spelled.source, run};
}

template <class T, Forms Wanted = Forms{}, class Body>
Kernel binary(std::string_view op, Spelled<Body> spelled) {
  return {op_named(op), spelled.source, [](X x) { return on_pair<T, Wanted>(x, 0, Body()); },
          Wanted, Wanted};
}

/// The first operand is bool.
template <class T, class Body>
Kernel choice(std::string_view op, Spelled<Body> spelled) {
  const auto run = [](X x) {
    return with_tensor<bool>(x[0], [&](const auto& a) {
      return on_pair<T>(x, 1, [&](const auto& b, const auto& c) { return Body()(a, b, c); });
    });
  };
  return {op_named(op), spelled.source, run};
}

template <class T, class Body>
Kernel ternary(std::string_view op, Spelled<Body> spelled) {
  const auto run = [](X x) {
    return with_tensor<T>(x[0], [&](const auto& a) {
      return with_operand<T>(x, 1, [&](const auto& b) {
        return with_operand<T>(x, 2, [&](const auto& c) { return evaluated(Body()(a, b, c)); });
      });
    });
  };
  return {op_named(op), spelled.source, run};
}

template <class Body, class E>
Tensor reduced(X x, const E& a) {
  const auto run = [&](const Axes& axes, auto options) {
    return evaluated(Body()(a, axes, options));
  };
  // The immediate strategy is a loop over a container's buffer, which a view lacks.
  if constexpr (std::is_base_of_v<xt::xcontainer<E>, E>) {
    if (has_hint(x.step().hints, "evaluation", "immediate")) {
      const Axes axes = x.axes(a.dimension());
      constexpr auto immediate = xt::evaluation_strategy::immediate;
      return x.step().keepdims ? run(axes, xt::keep_dims | immediate) : run(axes, immediate);
    }
  }
  return with_lazy_options(x, a.dimension(), run);
}

template <class T, Forms Wanted = Forms{}, class Body>
Kernel reducer(std::string_view op, Spelled<Body> spelled) {
  const auto run = [](X x) {
    return with_tensor<T, Wanted>(x[0], [&](const auto& a) { return reduced<Body>(x, a); });
  };
  return {op_named(op), spelled.source, run, Wanted};
}

inline Kernel under_hint(std::string_view value, Kernel kernel) {
  kernel.hint = value;
  return kernel;
}

template <class T, class Body>
Kernel along_axis(std::string_view op, Spelled<Body> spelled) {
  const auto run = [](X x) {
    return with_tensor<T>(x[0], [&](const auto& a) {
      return evaluated(Body()(a, from_front(x.step().axis, a.dimension())));
    });
  };
  return {op_named(op), spelled.source, run};
}

template <class T, class Body>
Kernel with_keys(std::string_view op, Spelled<Body> spelled) {
  const auto run = [](X x) {
    const Step& step = x.step();
    std::vector<Extents> widths;
    for (auto pair = step.widths.begin(); pair != step.widths.end(); pair += 2)
      widths.emplace_back(pair, pair + 2);
    return with_tensor<T>(x[0], [&](const auto& a) {
      return evaluated(Body()(a, signed_axis_of(step), x.axes(a.dimension()), step.shift,
                              static_cast<int>(step.k), step.correction,
                              Extents(step.repetitions.begin(), step.repetitions.end()), widths,
                              step));
    });
  };
  return {op_named(op), spelled.source, run};
}

/// Joins the expressions in hand, and after them the parts that are left.
template <class T, class Body, class... Es>
Tensor joined(std::size_t axis, std::span<const Tensor> left, const Es&... in_hand) {
  if constexpr (sizeof...(Es) < most_joined) {
    if (!left.empty()) {
      return with_tensor<T>(left.front(), [&](const auto& next) {
        return joined<T, Body>(axis, left.subspan(1), in_hand..., next);
      });
    }
  }
  const auto expression = Body()(axis, in_hand...);
  RowMajor<typename decltype(expression)::value_type> so_far = expression;
  if constexpr (sizeof...(Es) == most_joined) {
    if (!left.empty()) return joined<T, Body>(axis, left, so_far);
  }
  return hold(std::move(so_far));
}

template <class T, class Body>
Kernel join(std::string_view op, Spelled<Body> spelled) {
  const auto run = [](X x) {
    const std::vector<Tensor> parts = x.all();
    return with_tensor<T>(parts[0], [&](const auto& first) {
      return joined<T, Body>(from_front(x.step().axis, axis_count(x.step(), first.dimension())),
                             std::span(parts).subspan(1), first);
    });
  };
  return {op_named(op), spelled.source, run};
}

template <class T, Made How = Made::with_strides, class Body>
Kernel view(std::string_view op, Spelled<Body> spelled) {
  const auto run = [](X x) {
    return with_tensor<T>(x[0], [&](auto& a) { return view_of<T, How>(x, a, Body()); });
  };
  return {op_named(op), spelled.source, run};
}

/// A write depends on the very types of its two sides, so here a container is always one.
template <class T, Forms To = Forms{.columns = true}, Forms From = To, class Body>
Kernel write(std::string_view op, Spelled<Body> spelled) {
  const auto run = [](X x) {
    with_tensor<T, To>(
        x[0], [&](auto& a) { with_operand<T, From>(x, 1, [&](auto& b) { Body()(a, b); }); });
    return Tensor();
  };
  return {op_named(op), spelled.source, run, To, From};
}

}  // namespace tensorcheck::xtensor
