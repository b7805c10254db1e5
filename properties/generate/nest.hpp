// A function with transforms around it, such as the vmap of the vjp of `f`. In this form its steps
// and its transforms can be drawn or changed apart: the shapes outside follow from them.
#pragma once

#include <tensorcheck/core/tensor.hpp>

#include "program/functions.hpp"

namespace tensorcheck {

struct Nest {
  /// One transform. It names its argument by an id: that of an input, or of an inner level's
  /// cotangent or tangent.
  struct Level {
    Op op;
    TensorId wrt = no_tensor;
    TensorId vector = no_tensor;  ///< An id of the body that is otherwise unused.
    std::map<TensorId, Index> in_axes;
    Index examples = 0;
    Index out_axis = 0;
    Hints hints;
  };

  Program body;  ///< Its inputs are the function's parameters, with the values of one example.
  TensorId result = no_tensor;
  std::vector<Level> levels;  ///< The innermost first.
};

/// What the outermost transform must be passed for an input, a cotangent or a tangent.
struct NestOperand {
  TensorId id;
  DType dtype;
  Shape shape;
  std::vector<std::pair<Index, Index>> mapped;  ///< Level by level: a new axis, and its extent.
};

struct NestedStep {
  Step step;  ///< It still lacks its arguments and its result.
  std::vector<NestOperand> operands;
  NestOperand result;
};

/// `result` is like that of the body. Where a level names what is gone, it takes the first that
/// suits. Throws Unspecified if there is none. No function is named as one of `caller`'s is.
NestedStep nested_step(const Nest& nest, const Tensor& result, const Program& caller);

/// Without the steps and the inputs that its result does not need.
Nest pruned(Nest nest);

}  // namespace tensorcheck
