#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <tensorcheck/gtest.hpp>
#include <tensorcheck/rapidcheck.hpp>

#include "adapter.hpp"

using namespace tensorcheck;

RC_GTEST_PROP(Fused, AddIsCommutative, ()) {
  const std::vector<Shape> shapes = *gen::broadcastable(2);
  const fused::Tensor a = to_tensor(*gen::array(DType::float32, shapes[0]));
  const fused::Tensor b = to_tensor(*gen::array(DType::float32, shapes[1]));
  RC_ASSERT(fused::add(a, b).data == fused::add(b, a).data);
}

RC_GTEST_PROP(Fused, AResidualConforms, ()) {
  static const auto adapter = make_adapter();
  const std::vector<Shape> shapes = *gen::broadcastable(2);
  const Array x = *gen::array(DType::float32, shapes[0]);
  const Array bias = *gen::array(DType::float32, shapes[1]);
  const Program program = program_of({x, bias}, [](Value a, Value b) { return a + (a + b); });
  TENSORCHECK_ASSERT_CONFORMS(*adapter, program);
}

TENSORCHECK_SUITES(fused, make_adapter, .divisor = 10, .worker = true);
