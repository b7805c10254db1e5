#include <tensorcheck/core/promotion.hpp>
#include <tensorcheck/core/rules.hpp>

namespace tensorcheck {
namespace {

using enum DType;

DType default_float(Promotion rules) {
  return rules == Promotion::torch || rules == Promotion::mlx ? float32 : float64;
}

/// The narrowest float that holds every value of the dtype, or else float64.
DType float_holding(DType dtype) {
  if (info(dtype).bytes == 1) return float16;
  return dtype == int16 ? float32 : float64;
}

/// C++ does arithmetic on nothing narrower than int.
DType at_least_int(DType dtype) { return std::max(dtype, int32); }

/// JAX's table ("Type promotion semantics") and MLX's (mlx/dtype.cpp) agree with PyTorch's: an
/// integer never widens a float.
DType join(DType a, DType b, Promotion rules) {
  if (a > b) std::swap(a, b);
  if (a == b) return a;
  if (rules == Promotion::cpp) return at_least_int(b);
  if (a == uint8 && b == int8) return int16;
  if (a == float16 && b == bfloat16) return float32;
  const bool widens = rules == Promotion::numpy && !is_float(a) && is_float(b) && info(a).bytes > 1;
  return widens ? std::max(float_holding(a), b) : b;
}

/// Widest first, as in NumPy: float16 holds uint8 and int8, though not the int16 that they join to.
DType join_all(DTypeSet dtypes, Promotion rules) {
  std::optional<DType> joined;
  for (auto i = count_of<DType>; i-- > 0;) {
    const auto dtype = static_cast<DType>(i);
    if (dtypes.contains(dtype)) joined = join(joined.value_or(dtype), dtype, rules);
  }
  return joined.value_or(boolean);
}

}  // namespace

void OperandTypes::add_tensor(DType dtype, Index rank) {
  by_weakness_[rank == 0 && rules == Promotion::torch ? 1 : 0].insert(dtype);
  ends_with_scalar = false;
}

void OperandTypes::add_scalar(bool is_float) {
  const DType integer = rules == Promotion::mlx ? int32 : int64;
  by_weakness_[2].insert(is_float ? default_float(rules) : integer);
  ends_with_scalar = true;
}

DType OperandTypes::common() const {
  DType result = boolean;
  for (const DTypeSet dtypes : by_weakness_) {
    const DType joined = dtypes.empty() ? boolean : join_all(dtypes, rules);
    if (kind_of(joined) > kind_of(result)) result = joined;
  }
  return result;
}

DType promote::common(const OperandTypes& x) { return x.common(); }
DType promote::as_asked(const OperandTypes& x) { return x.asked; }

DType promote::arithmetic(const OperandTypes& x) {
  return x.rules == Promotion::cpp ? at_least_int(x.common()) : x.common();
}

DType promote::difference(const OperandTypes& x) {
  if (x.of_tensors().contains(boolean)) throw Unspecified("the Array API has no subtract of bool");
  return arithmetic(x);
}

DType promote::quotient(const OperandTypes& x) {
  return x.rules == Promotion::cpp ? arithmetic(x) : to_float(x);
}

DType promote::power(const OperandTypes& x) {
  // jax.numpy.power keeps a Python integer exponent out of promotion, and takes bool as int32.
  const bool bool_to_integer =
      x.of_tensors().contains(boolean) && x.ends_with_scalar && x.common() == int64;
  if (x.rules == Promotion::jax && bool_to_integer) return int32;
  return x.rules == Promotion::cpp ? to_float(x) : x.common();
}

DType promote::accumulated(const OperandTypes& x) {
  const bool to_32_bits = x.rules == Promotion::cpp || x.rules == Promotion::mlx;
  return std::max(x.common(), to_32_bits ? int32 : int64);
}

DType promote::to_float(const OperandTypes& x) {
  const DType dtype = x.common();
  if (is_float(dtype)) return dtype;
  if (x.rules == Promotion::jax) return dtype == int64 ? float64 : float32;
  return default_float(x.rules);
}

DType promote::to_narrow_float(const OperandTypes& x) {
  const DType dtype = x.common();
  return x.rules == Promotion::numpy && !is_float(dtype) ? float_holding(dtype) : to_float(x);
}

}  // namespace tensorcheck
