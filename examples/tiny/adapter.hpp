#pragma once

#include <memory>

#include <tensorcheck/library.hpp>

#include "tiny.hpp"

inline std::unique_ptr<tensorcheck::Adapter> make_adapter() {
  using namespace tensorcheck;

  const auto to_tensor = [](const Input& input) {
    return tiny::Tensor{input.data.shape, input.data.values_as<float>()};
  };
  const auto to_array = [](const tiny::Tensor& tensor) {
    return Array::from(DType::float32, tensor.shape, tensor.data);
  };
  auto library = std::make_unique<Library<tiny::Tensor>>("tiny", "1.0", DTypeSet{DType::float32},
                                                         to_tensor, to_array);

  using X = const Operands<tiny::Tensor>&;
  library->on(Op::add, [](X x) { return x[0] + x[1]; });
  library->on(Op::subtract, [](X x) { return x[0] - x[1]; });
  library->on(Op::multiply, [](X x) { return x[0] * x[1]; });
  library->on(Op::sum,
              [](X x) { return tiny::sum(x[0], x.axes(x[0].shape.size()), x.step().keepdims); });

  library->convention("bad_shape", "aborts", "tiny.hpp: it asserts on bad shapes");
  library->convention("bad_index", "aborts", "tiny.hpp: and on bad axes");
  return library;
}
