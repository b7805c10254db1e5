// The ops past arithmetic, reductions and views. Each is one template for every element type, so
// a few types show its faults, and the build stays short.

#include "adapters/xtensor/helpers.hpp"
#include "adapters/xtensor/spell.hpp"

namespace tensorcheck::xtensor {
namespace {

bool has_every_axis(const Step& step) { return !step.axes; }

bool is_stable(const Step& step) { return step.flag("stable"); }

Kernel when(bool (*applies)(const Step&), Kernel kernel) {
  kernel.applies = applies;
  return kernel;
}

/// The second operand is of the element type `Selector`.
template <class T, class Selector, class Body>
Kernel selection(std::string_view op, Spelled<Body> spelled) {
  const auto run = [](X x) {
    return with_tensor<T>(x[0], [&](const auto& a) {
      return with_tensor<Selector>(x[1], [&](const auto& b) {
        return evaluated(Body()(a, b, from_front(x.step().axis, a.dimension())));
      });
    });
  };
  return {op_named(op), spelled.source, run};
}

template <class T, class Body>
Kernel searching(std::string_view op, Spelled<Body> spelled) {
  const auto run = [](X x) {
    return with_tensor<T>(x[0], [&](const auto& a) {
      return with_tensor<T>(x[1], [&](const auto& b) { return evaluated(Body()(a, b, x.step())); });
    });
  };
  return {op_named(op), spelled.source, run};
}

// clang-format off
#define SEARCH(...) XTENSOR_SPELLED((const auto& a, const auto& b, const Step& step), __VA_ARGS__)
#define SELECTION(...) XTENSOR_SPELLED((const auto& a, const auto& b, [[maybe_unused]] std::size_t axis), __VA_ARGS__)

template <class T>
std::vector<Kernel> of_numbers() {
  return {
      unary<T>("square", UNARY(xt::square(a))),
      unary<T>("sign",   UNARY(xt::sign(a))),
      when(has_every_axis, unary<T>("argmax", UNARY(xt::argmax(a)))),
      when(has_every_axis, unary<T>("argmin", UNARY(xt::argmin(a)))),
      with_keys<T>("argmax",          KEYS(xt::argmax(a, signed_axis))),
      with_keys<T>("argmin",          KEYS(xt::argmin(a, signed_axis))),
      with_keys<T>("cumulative_sum",  KEYS(xt::cumsum(a, signed_axis))),
      with_keys<T>("cumulative_prod", KEYS(xt::cumprod(a, signed_axis))),
      when(has_every_axis, view<T>("flip", VIEW(xt::flip(a)))),
      view<T>("flip", VIEW(xt::flip(a, axes.front())))};
}

template <class T>
std::vector<Kernel> of_floats() {
  return {
      unary<T>("expm1", UNARY(xt::expm1(a))),
      unary<T>("log1p", UNARY(xt::log1p(a))),
      unary<T>("sin",   UNARY(xt::sin(a))),
      unary<T>("cos",   UNARY(xt::cos(a))),
      unary<T>("erf",   UNARY(xt::erf(a))),
      unary<T>("floor", UNARY(xt::floor(a))),
      unary<T>("isnan", UNARY(xt::isnan(a)))};
}

std::vector<Kernel> of_int32() {
  using T = std::int32_t;
  return {
      binary<T>("bitwise_and",         BINARY(a & b)),
      binary<T>("bitwise_or",          BINARY(a | b)),
      binary<T>("bitwise_xor",         BINARY(a ^ b)),
      binary<T>("bitwise_left_shift",  BINARY(xt::left_shift(a, b))),
      binary<T>("bitwise_right_shift", BINARY(xt::right_shift(a, b))),
      unary<T>("bitwise_invert",       UNARY(~a))};
}

/// Each hands its elements to the C++ library's function of that name.
std::vector<Kernel> of_cmath() {
  using T = double;
  return {
      unary<T>("tan",      UNARY(xt::tan(a))),
      unary<T>("asin",     UNARY(xt::asin(a))),
      unary<T>("acos",     UNARY(xt::acos(a))),
      unary<T>("atan",     UNARY(xt::atan(a))),
      unary<T>("sinh",     UNARY(xt::sinh(a))),
      unary<T>("cosh",     UNARY(xt::cosh(a))),
      unary<T>("asinh",    UNARY(xt::asinh(a))),
      unary<T>("acosh",    UNARY(xt::acosh(a))),
      unary<T>("atanh",    UNARY(xt::atanh(a))),
      unary<T>("log2",     UNARY(xt::log2(a))),
      unary<T>("log10",    UNARY(xt::log10(a))),
      unary<T>("ceil",     UNARY(xt::ceil(a))),
      unary<T>("trunc",    UNARY(xt::trunc(a))),
      unary<T>("round",    UNARY(xt::nearbyint(a))),
      unary<T>("isinf",    UNARY(xt::isinf(a))),
      unary<T>("isfinite", UNARY(xt::isfinite(a))),
      binary<T>("atan2", BINARY(xt::atan2(a, b))),
      binary<T>("hypot", BINARY(xt::hypot(a, b)))};
}

std::vector<Kernel> of_float64() {
  return {
      with_keys<double>("var",      KEYS(xt::variance(a, axes, std::size_t(correction)))),
      with_keys<double>("std",      KEYS(xt::stddev(a, axes))),
      with_keys<double>("roll",     KEYS(xt::roll(a, shift, signed_axis))),
      with_keys<double>("tile",     KEYS(xt::tile(a, repetitions))),
      with_keys<double>("pad",      KEYS(xt::pad(a, widths))),
      with_keys<double>("tril",     KEYS(xt::tril(a, k))),
      with_keys<double>("triu",     KEYS(xt::triu(a, k))),
      with_keys<double>("diagonal", KEYS(xt::diagonal(a, k, a.dimension() - 2, a.dimension() - 1))),
      unary<double>("positive",     UNARY(+a)),
      with_keys<double>("count_nonzero", KEYS(xt::count_nonzero(a, axes))),
      with_keys<double>("sort",     KEYS(xt::sort(a, signed_axis))),
      when(is_stable, with_keys<double>("argsort", KEYS(xt::argsort(a, signed_axis, xt::sorting_method::stable)))),
      with_keys<double>("argsort",  KEYS(xt::argsort(a, signed_axis))),
      with_keys<double>("repeat",   KEYS(xt::repeat(a, std::size_t(step.integer("repeats")), std::size_t(signed_axis)))),
      view<double>("moveaxis",      VIEW(xt::moveaxis(a, step.integer("source"), step.integer("destination")))),
      searching<double>("searchsorted", SEARCH(xt::searchsorted(a, b, step.choice("side") == "right"))),
      join<double>("stack", JOIN(xt::stack(xt::xtuple(operands...), axis))),
      selection<double, std::int64_t>("take",  SELECTION(keep_along(a, b, axis))),
      selection<double, bool>("index_tensors", SELECTION(xt::filter(a, b)))};
}

std::vector<Kernel> of_bools() {
  return {
      unary<bool>("logical_not", UNARY(!a)),
      unary<bool>("any", UNARY(xt::xscalar<bool>(xt::any(a)))),
      unary<bool>("all", UNARY(xt::xscalar<bool>(xt::all(a))))};
}
// clang-format on

}  // namespace

std::vector<Kernel> function_kernels(DType dtype) {
  std::vector<Kernel> all;
  const auto also = [&](DType wanted, std::vector<Kernel> (*more)()) {
    if (dtype == wanted) std::ranges::copy(more(), std::back_inserter(all));
  };
  also(DType::boolean, of_bools);
  also(DType::int32, of_numbers<std::int32_t>);
  also(DType::int32, of_int32);
  also(DType::float32, of_floats<float>);
  also(DType::float32, matmul_kernels<float>);
  also(DType::float64, of_numbers<double>);
  also(DType::float64, of_floats<double>);
  also(DType::float64, of_float64);
  also(DType::float64, of_cmath);
  also(DType::float64, matmul_kernels<double>);
  return all;
}

void restrict_functions(Library<Tensor>& library) {
  library.only_if({Op::argmax, Op::argmin, Op::var, Op::std, Op::any, Op::all, Op::count_nonzero},
                  "!has(keepdims)", "keepdims, for which these have no parameter");
  library.only_if({Op::any, Op::all}, "every_axis",
                  "any and all over some axes, as they take none");
  library.only_if({Op::var, Op::std, Op::count_nonzero}, "sorted_axes",
                  "axes out of order, as for the other reducers");
  library.only_if({Op::var}, "correction % 1 == 0", "a correction that is no integer");
  library.only_if({Op::std}, "correction == 0", "a correction, for which stddev has no parameter");
  library.only_if({Op::sort, Op::argsort}, "!attribute(descending)", "descending, which it lacks");
  library.only_if({Op::repeat}, "attribute(axis) >= 0", "a negative axis, as it takes a size_t");
  library.only_if({Op::searchsorted}, "rank(b) == 1", "values other than a vector");
  library.only_if({Op::flip}, "every_axis || axes == 1",
                  "a flip of several axes, as it takes one or all");
  library.only_if({Op::tril, Op::triu}, "rank(a) == 2", "batches (docs, xbuilder: of a matrix)");
  library.only_if({Op::tile}, "axes == rank(a)",
                  "repetitions that are not one for each axis (docs, xt::tile)");
  library.only_if({Op::matmul}, "rank(a) > 0 && rank(b) > 0",
                  "0-d operands, which linalg::dot multiplies");
  library.only_if({Op::stack}, "operands <= 3",
                  "a stack of more than three, which is not compiled");
  library.only_if({Op::take}, "rank(b) == 1 && dtype(b) == int64",
                  "indices other than a list for xt::keep");
  library.only_if({Op::index_tensors}, "has(bool-mask) && rank(b) == rank(a) && !has(new-axis)",
                  "keys other than a mask of the whole operand, which xt::filter takes");
  library.only_if({Op::matmul}, "rank(a) <= 2 && rank(b) <= 2",
                  "batches, where linalg::dot is another op");
}

}  // namespace tensorcheck::xtensor
