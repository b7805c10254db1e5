#include "properties/judge/capabilities.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <utility>

#include "program/user_op.hpp"

namespace tensorcheck {
namespace {

void check_tensor(const Tensor& tensor, DTypeSet dtypes, const Capabilities& can) {
  if (!dtypes.contains(tensor.dtype))
    throw Unsupported(fmt::format("it has no {}", name_of(tensor.dtype)));
  if (tensor.rank() < can.min_rank || tensor.rank() > can.max_rank) {
    throw Unsupported(fmt::format("it has no tensors of rank {}", tensor.rank()));
  }
  if (!can.empty_tensors && tensor.size() == 0) throw Unsupported("it has no empty tensors");
}

bool is_plain_container(const Program& program, const Arg& arg, const Tensors& tensors) {
  if (arg.is_scalar()) return true;
  const Input* input = program.input(arg.tensor);
  return !tensors[arg.tensor].is_view && (input == nullptr || !input->hints.contains("layout"));
}

void check_step(const Program& program, const Step& step, const Tensors& tensors,
                const Capabilities& can) {
  const std::string_view op = name_of(step.op);
  if (is_into(step)) {
    if (!can.into.contains(step.inner))
      throw Unsupported(fmt::format("its {} takes no destination", name_of(step.inner)));
    check_step(program, without_into(step), tensors, can);
    return;
  }
  if (!can.has(step.op)) throw Unsupported(fmt::format("it has no {}", op));
  for (std::size_t i = 0; const Arg& arg : step.args) {
    if (!is_value(step, i++)) continue;
    if (is_transform(step) && !is_float(tensors[arg.tensor].dtype)) continue;
    if (arg.is_scalar()) {
      if (!can.host_scalars) throw Unsupported("it takes no host scalars");
    } else if (const DType dtype = tensors[arg.tensor].dtype;
               !can.dtypes(step.op).contains(dtype)) {
      throw Unsupported(fmt::format("it has no {} for {}", op, name_of(dtype)));
    }
  }
  if (step.function || !mixes_dtypes(step, tensors)) return;
  if (!can.mixed_dtypes.contains(step.op))
    throw Unsupported(fmt::format("it has no {} for mixed dtypes", op));
  const auto plain = [&](const Arg& arg) { return is_plain_container(program, arg, tensors); };
  if (!can.mixed_dtypes_on_views && !std::ranges::all_of(step.args, plain)) {
    throw Unsupported("it mixes no dtypes on views");
  }
}

void check_kernel(const Program& program, const Step& step, const Tensors& tensors,
                  const Capabilities& can) {
  const std::string& name = step.function->name;
  const UserOp* op = can.kernel_for(*step.function);
  if (op == nullptr) throw Unsupported(fmt::format("it has no {}", name));
  std::vector<Shape> shapes;
  for (const Arg& arg : step.args) {
    const Tensor& operand = tensors[arg.tensor];
    if (!op->dtypes.contains(operand.dtype))
      throw Unsupported(fmt::format("it has no {} for {}", name, name_of(operand.dtype)));
    shapes.push_back(operand.shape);
  }
  if (mixes_dtypes(step, tensors))
    throw Unsupported(fmt::format("it has no {} for mixed dtypes", name));
  if (!takes_shapes(*op, shapes))
    throw Unsupported(
        fmt::format("its {} does not take the shapes {}", name, fmt::join(shapes, ", ")));
  if (step.function->returns.size() != 1)
    throw Unsupported(fmt::format("its {} returns one tensor", name));
  if (!op->differentiable && std::ranges::any_of(program.inputs, &Input::requires_grad))
    throw Unsupported(fmt::format("its {} has no gradient", name));
}

bool names_result(const ExpressionNode& node) {
  return node.word == Word::result || std::ranges::any_of(node.args, names_result);
}

/// Whether the condition can have this truth, if what it says of the result may be either.
bool can_be(bool truth, const Facts& facts, const ExpressionNode& node) {
  if (!names_result(node)) return (facts.number(node) != 0) == truth;
  if (node.is_negation()) return can_be(!truth, facts, node.args[0]);
  const auto can = [&](const ExpressionNode& part) { return can_be(truth, facts, part); };
  if (node.is_settled_by(truth)) return std::ranges::any_of(node.args, can);
  if (node.is_settled_by(!truth)) return std::ranges::all_of(node.args, can);
  return true;
}

/// A step that must be refused has no result, so no condition on its result leaves it out.
bool is_inside(const Facts& facts, const Expression& condition) {
  if (!facts.must_refuse || is_write(facts.step)) return facts.satisfy(condition);
  try {
    return can_be(true, facts, condition.root());
  } catch (const NoSuchFact&) {
    return false;
  }
}

void check_any_step(const Facts& facts, const Capabilities& can) {
  (calls_kernel(facts.step) ? check_kernel : check_step)(facts.program, facts.step, facts.tensors,
                                                         can);
  check_domain(facts, can);
}

}  // namespace

void check_domain(const Facts& step, const Capabilities& can) {
  for (std::size_t i = 0; i < can.domain.size(); ++i) {
    const Restriction& part = can.domain[i];
    const bool applies = part.ops.contains(step.step.op) ||
                         (is_into(step.step) && part.ops.contains(step.step.inner));
    if (!applies || is_inside(step, part.condition)) continue;
    throw OutsideDomain(
        fmt::format("this {} is outside its domain: {}", op_name(step.step),
                    part.source.empty() ? "it needs " + part.condition.text() : part.source),
        i);
  }
}

void check_capabilities(const Program& program, const Expectation& expected,
                        const Capabilities& can) {
  if (expected.needs_recorded_writes && !can.recorded_writes)
    throw Unsupported("its backward does not go through writes");
  for (const Step& step : program.steps)
    check_any_step({program, step, expected.tensors, must_refuse(program, step, expected)}, can);
  const DTypeSet dtypes = can.dtypes();
  for (const Tensor& tensor : expected.tensors) {
    if (tensor.storage) check_tensor(tensor, dtypes, can);
  }
}

void check_inside_transforms(const Program& program, const Declaration& backend) {
  const Capabilities& can = backend.capabilities;
  const DTypeSet dtypes = can.dtypes();
  evaluate(program, backend.conventions, [&](Engine& engine, const Step& step) {
    if (is_write(step) && !can.writes_in_transforms)
      throw Unsupported("it transforms no function that writes");
    if (!is_write(step)) engine.take(step);
    check_any_step({program, step, engine.tensors()}, can);
    if (is_write(step)) engine.take(step);
    for (const TensorId id : step.outs()) check_tensor(engine.tensor(id), dtypes, can);
  });
}

bool mixes_dtypes(const Step& step, const Tensors& tensors) {
  std::optional<DType> dtype;
  Kind scalars = Kind::boolean;
  for (std::size_t i = 0; const Arg& arg : step.args) {
    if (!is_value(step, i++)) continue;
    if (arg.is_scalar()) {
      scalars = std::max(scalars, kind_of(arg.scalar_dtype()));
    } else if (const DType own = tensors[arg.tensor].dtype;
               std::exchange(dtype, own).value_or(own) != own) {
      return true;
    }
  }
  return dtype && scalars > kind_of(*dtype);
}

}  // namespace tensorcheck
