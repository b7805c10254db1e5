// Edit the four numbered places. Call your library as its users do: an adapter that checks shapes,
// broadcasts or copies for it would hide its faults.

#include "adapter.hpp"

#include <tensorcheck/library.hpp>

#include "stand_in.hpp"

namespace {

using tensorcheck::Array;
using tensorcheck::DType;
using tensorcheck::Op;

// 1. Your tensor type.
using Tensor = stand_in::Tensor;

// 2. An input as your tensor. The values are in row-major order.
Tensor to_tensor(const tensorcheck::Input& input) {
  return {input.data.shape, input.data.values_as<double>()};
}

// 3. Your tensor as an array, also in row-major order.
Array to_array(const Tensor& tensor) {
  return Array::from(DType::float64, tensor.shape, tensor.values);
}

}  // namespace

std::unique_ptr<tensorcheck::Adapter> make_adapter() {
  auto library = std::make_unique<tensorcheck::Library<Tensor>>(
      "mylib", "0.1.0", tensorcheck::DTypeSet{DType::float64}, to_tensor, to_array);

  // 4. A kernel for each op. x[i] is an operand, and x.step() has the axes, shape and so on.
  //    An exception is the library's refusal of the step.
  using X = const tensorcheck::Operands<Tensor>&;
  library->on(Op::add, [](X x) { return x[0] + x[1]; });
  library->on(Op::multiply, [](X x) { return x[0] * x[1]; });

  // If your library has limits, or differs from NumPy on purpose, say so here:
  //   library->capabilities().max_rank = 4;
  //   library->convention("bad_shape", "aborts", "README: shapes are checked by assert");
  return library;
}
