#include "reference/engine/fusion.hpp"

#include "program/functions.hpp"
#include "reference/ops/entry.hpp"

namespace tensorcheck {
namespace {

/// The shape that all operands stretch to, if the function is elementwise and its result has it
/// too.
std::optional<Shape> elementwise_shape(const Engine& engine, const Step& call) {
  const FunctionDef& function = *call.function;
  std::vector<std::optional<Shape>> shapes(function.body.names.size());
  const auto widen = [](std::optional<Shape>& shape, const std::optional<Shape>& other) {
    shape = shape && other ? try_broadcast(*shape, *other) : std::nullopt;
  };
  std::optional<Shape> common = Shape();
  for (std::size_t i = 0; i < call.args.size(); ++i) {
    const Tensor& operand = engine.tensor(call.args[i].tensor);
    // Beside another dtype, the rank of an operand may decide the promotion.
    if (operand.dtype != engine.tensor(call.args[0].tensor).dtype) return std::nullopt;
    widen(common, shapes[function.params[i]] = operand.shape);
  }
  for (const Step& step : function.body.steps) {
    if (family_of(step.op) != Family::elementwise) return std::nullopt;
    shapes[step.out] = Shape();
    for (const Arg& arg : step.args)
      widen(shapes[step.out], arg.is_scalar() ? Shape() : shapes[arg.tensor]);
  }
  const auto is_common = [&](TensorId id) { return shapes[id] == common; };
  return std::ranges::all_of(function.returns, is_common) ? common : std::nullopt;
}

void widen_by_roundings(const Value& result, Index count) {
  const DTypeInfo& format = info(result.engine->arithmetic(result.dtype()).accumulator().dtype);
  Tensor elements = result.tensor();  // It shares the storage.
  for (Ball& each : elements) {
    if (each.is_nan()) continue;
    // The radius so far is at least a roundoff of the terms' magnitudes. An infinity hides them.
    const bool may_overflow =
        each.magnitude() + (each.radius / format.unit_roundoff) > format.highest;
    each.radius += 2 * static_cast<Real>(count) * format.unit_roundoff * each.magnitude();
    if (may_overflow) each = Ball::undecided();
  }
}

}  // namespace

Step with_own_operands(Engine& engine, Step call) {
  if (writes(*call.function)) return call;
  const std::optional<Shape> stretched = elementwise_shape(engine, call);
  for (Arg& arg : call.args) {
    if (!engine.requires_grad(arg.tensor)) continue;
    const Shape& shape = engine.tensor(arg.tensor).shape;
    arg = engine.take({.op = Op::broadcast_to, .args = {arg}, .shape = stretched.value_or(shape)})
              .arg;
  }
  return call;
}

void RunningSums::note(const Step& step, const Value& result) {
  const auto operand = [&]() -> const Tensor& {
    return result.engine->tensor(step.args[0].tensor);
  };
  if (step.op == Op::matmul) terms_[result.arg.tensor] = operand().shape.back();
  if (step.op == Op::sum)
    terms_[result.arg.tensor] = operand().size() / std::max<Index>(1, result.tensor().size());
  if ((step.op != Op::add && step.op != Op::subtract) || !is_float(result.dtype())) return;
  Index count = 0;
  for (const Arg& arg : step.args) count += terms_.contains(arg.tensor) ? terms_.at(arg.tensor) : 0;
  if (count == 0) return;
  terms_[result.arg.tensor] = count + 1;
  widen_by_roundings(result, count);
}

}  // namespace tensorcheck
