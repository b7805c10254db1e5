#pragma once

#include <tensorcheck/formula.hpp>
#include <tensorcheck/library.hpp>

#include "fused.hpp"

inline fused::Tensor to_tensor(const tensorcheck::Array& array) {
  return {array.shape, array.values_as<float>()};
}

inline std::unique_ptr<tensorcheck::Adapter> make_adapter() {
  using namespace tensorcheck;
  auto library = std::make_unique<Library<fused::Tensor>>(
      "fused", "1.0", DTypeSet{DType::float32}, [](const Input& x) { return to_tensor(x.data); },
      [](const fused::Tensor& x) { return Array::from(DType::float32, x.shape, x.data); });

  library->on("add", TENSORCHECK_SPELL(fused::add(a, b)));

  const auto swiglu = [](Value gate, Value up) { return gate / (1 + exp(-gate)) * up; };
  library->on(define_op("swiglu", swiglu, {.broadcasts = false}),
              TENSORCHECK_SPELL(fused::swiglu(a, b)));

  library->write_reproducers({.headers = {"fused.hpp"},
                              .tensor = "fused::Tensor{shape, values}",
                              .shape = "a.shape",
                              .values = "a.data",
                              .build_line = "c++ -std=c++20 -I. repro.cpp -o repro"});
  return library;
}
