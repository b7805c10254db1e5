// What a fused kernel may do otherwise than its formula, beyond rounding twice as much.
#pragma once

#include <map>

#include <tensorcheck/engine.hpp>

namespace tensorcheck {

/// The call, on views of its operands. A fused backward adds up an operand's uses in its own way,
/// and if it is elementwise, sums over the stretched axes last. So does the VJP through these.
Step with_own_operands(Engine& engine, Step call);

/// What is added to a sum or a matmul may be that sum's first term, as the bias of a linear layer
/// is.
class RunningSums {
 public:
  /// Widens the result of such an addition by the roundings of the whole sum.
  void note(const Step& step, const Value& result);

 private:
  std::map<TensorId, Index> terms_;
};

}  // namespace tensorcheck
