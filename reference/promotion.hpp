// Which dtype an op computes in, and which it gives: rule T1.
#pragma once

#include <span>

#include "program/conventions.hpp"
#include "program/op.hpp"

namespace tensorcheck {

struct OperandType {
  DType dtype;
  bool host_scalar = false;
  bool zero_dim = false;
};

/// The dtype to which the operands are converted. Throws Unspecified for arithmetic on bool.
DType computation_dtype(Op op, std::span<const OperandType> operands, Promotion rules);

DType result_dtype(Op op, DType computation);

}  // namespace tensorcheck
