// In xtensor every expression has a C++ type of its own, and a program needs a closed set of them.
// So a tensor here is a recipe, from which the container or view is made again at each use.
#pragma once

#include <any>

#include <tensorcheck/library.hpp>

#include "program/schema.hpp"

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

/// The C++ types that an op is compiled for, beside a row-major container and a strided view, which
/// stands in for any that is left out. Each further one multiplies the op's build time.
struct Forms {
  bool columns = false;    ///< A column-major container.
  bool broadcast = false;  ///< `xt::broadcast`.
  bool range = false;      ///< `xt::view`.
};

/// An op on one element type: one C++ expression, compiled and as text.
struct Kernel {
  Op op;
  std::string_view source;
  Tensor (*run)(X);  ///< The result of a write means nothing.
  Forms first;       ///< Of the first operand.
  Forms others;
  std::string_view hint;  ///< If it is only for a step with this value of the hint `type`.
  bool (*applies)(const Step&) = nullptr;  ///< If it is only for some steps.
};

/// Each element type is compiled apart, in typed.cpp.
template <class T>
struct Typed {
  static Tensor from(const Input& input);
  static Array read(const Tensor& tensor);
  static std::vector<Kernel> kernels();
};

std::vector<Kernel> function_kernels(DType dtype);
template <class T>
std::vector<Kernel> matmul_kernels();
/// Leaves out of the library's domain the steps for which those have no parameters.
void restrict_functions(Library<Tensor>& library);

inline constexpr DTypeSet dtypes = DTypeSet::all() - half_dtypes;

/// Null, if the op is not compiled for the dtype.
const Kernel* find_kernel(const Step& step, DType dtype);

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

/// Whether `reshape_view` takes an extent of -1. Before, its extents are unsigned.
inline constexpr bool infers_extents = TENSORCHECK_INFERS_EXTENTS == 1;

/// These functions take an unsigned axis, so -1 is spelled as rank - 1.
inline std::size_t from_front(Index position, std::size_t extent) {
  return position < 0 ? position + extent : position;
}

/// The axes among which the step's `axis` counts.
inline std::size_t axis_count(const Step& step, std::size_t rank) {
  return schema_of(step.op).has(Role::new_axis) ? rank + 1 : rank;
}

/// The step's one axis as it was given, for the functions that count from the end themselves.
inline std::ptrdiff_t signed_axis_of(const Step& step) {
  return step.axes && !step.axes->empty() ? step.axes->front() : step.axis;
}

/// The operands of a join are a tuple, whose length is part of its type. More than this many are
/// joined in several calls.
inline constexpr std::size_t most_joined = 3;

/// The ops that take containers of different dtypes.
inline constexpr OpSet mixed_ops{Op::add, Op::divide, Op::less};
Tensor mixed_binary(X x);

// The ops that may stay unevaluated, in float64.
inline constexpr OpSet lazy_reducers{Op::sum, Op::mean};
inline constexpr OpSet lazy_expressions{Op::add, Op::multiply};

/// Makes those steps, and their users, a part of the library's domain.
void restrict_lazy_steps(Library<Tensor>& library);

/// Takes the step with its pending operand unevaluated, if the two are a fused pair: a reducer into
/// `add` or `subtract`; `add` or `multiply` into `sum`, `assign` or `add_assign`.
bool take_fused(X x, std::optional<Tensor>& result);

}  // namespace tensorcheck::xtensor
