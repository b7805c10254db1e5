// Evaluates the expressions of a known fault as steps of the reference, so each gets a derived
// error bound.
#pragma once

#include <tensorcheck/engine.hpp>

#include "properties/judge/facts.hpp"

namespace tensorcheck {

/// Each function throws a std::runtime_error if the expression does not apply to the step.
class FaultFormula {
 public:
  /// The engine has taken the steps before that of `facts`.
  FaultFormula(Engine& engine, const Facts& facts) : engine_(&engine), facts_(&facts) {}

  /// A tensor, even if the expression is a plain number.
  Value operator()(const Expression& expression) { return as_tensor(value_of(expression.root())); }

 private:
  Value value_of(const ExpressionNode& node);
  Value as_tensor(const Value& x);
  Value unpermuted(const Value& x);
  Value as_float(const Value& x);
  Value operand(const Arg& arg);
  Value apply(Op op, std::vector<Value> args);
  Value apply_op(const ExpressionNode& node);
  Value own_step(const Step& given, std::vector<Value> args);
  Value ball_around(Real mid, const Value& radius, DType dtype);
  Value written_in_order();

  Engine* engine_;
  const Facts* facts_;
};

}  // namespace tensorcheck
