// In xtensor every expression has a C++ type of its own, and a program needs a closed set of them.
// So a tensor here is a recipe, from which the container or view is made again at each use.
#pragma once

#include <any>

#include <tensorcheck/library.hpp>

namespace tensorcheck::xtensor {

/// The shape, strides, offset and layout that xtensor itself gave a view.
struct Geometry {
  std::vector<std::size_t> shape;
  std::vector<std::ptrdiff_t> strides;
  std::size_t offset = 0;
  int layout = 0;
};

struct Tensor {
  DType dtype = DType::float64;
  std::any container;            ///< A shared pointer to a row-major or a column-major xarray.
  std::optional<Geometry> view;  ///< Absent for the container itself.

  // Some ops take a view as the very type that made it.
  std::optional<Geometry> broadcast_of;  ///< `xt::broadcast` of this.
  std::optional<std::pair<std::ptrdiff_t, std::ptrdiff_t>>
      range;  ///< `xt::view(container, xt::range(...))`.

  /// A lazy step that waits for its user. Then nothing else is set.
  std::optional<Operands<Tensor>> pending;
};

using X = const Operands<Tensor>&;

/// The ops on one element type. Each type is compiled apart, in typed.cpp.
template <class T>
struct Typed {
  static Tensor from(const Input& input);
  static Array read(const Tensor& tensor);
  static Tensor binary(X x);
  static Tensor ternary(X x);
  static Tensor unary(X x);
  static Tensor reduce(X x);
  static Tensor view(X x);
  static void write(X x);
};

/// Calls `work` with `std::type_identity` of the dtype's element type.
template <class Work>
decltype(auto) with_type(DType dtype, Work work) {
  switch (dtype) {
    case DType::boolean: return work(std::type_identity<bool>());
    case DType::uint8: return work(std::type_identity<std::uint8_t>());
    case DType::int8: return work(std::type_identity<std::int8_t>());
    case DType::int16: return work(std::type_identity<std::int16_t>());
    case DType::int32: return work(std::type_identity<std::int32_t>());
    case DType::int64: return work(std::type_identity<std::int64_t>());
    case DType::float32: return work(std::type_identity<float>());
    case DType::float64: return work(std::type_identity<double>());
    default: throw Unsupported("it has no " + std::string(name_of(dtype)));
  }
}

/// The ops that take containers of different dtypes.
inline constexpr OpSet mixed_ops{Op::add, Op::divide, Op::less};
Tensor mixed_binary(X x);

/// Whether the step is one that may stay unevaluated: float64 `sum`, `mean`, `add` or `multiply`.
bool can_wait(X x);

/// Takes the step with its pending operand unevaluated, if the two are a fused pair: a reducer into
/// `add` or `subtract`; `add` or `multiply` into `sum`, `assign` or `add_assign`.
bool take_fused(X x, std::optional<Tensor>& result);

}  // namespace tensorcheck::xtensor
