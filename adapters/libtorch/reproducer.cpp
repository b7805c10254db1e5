// A case as source: the spellings of steps.cpp, and the calls of tensors.cpp.

#include "adapters/libtorch/reproducer.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <utility>

#include <tensorcheck/serve.hpp>

#include "adapters/cpp_source/frame.hpp"
#include "adapters/cpp_source/text.hpp"
#include "adapters/libtorch/steps.hpp"
#include "build_line.hpp"
#include "helpers_text.hpp"
#include "program/functions.hpp"
#include "program/history.hpp"

namespace tensorcheck::libtorch {
namespace {

using namespace cpp_source;

/// No kernel splits fewer elements among threads.
constexpr Index few_elements = 100;

std::string dtype_text(DType dtype) {
  constexpr auto constants = name_list("Bool", "UInt8", "Int8", "Int16", "Int32", "Int64",
                                       "Float16", "BFloat16", "Float32", "Float64");
  return fmt::format("torch::k{}", constants[static_cast<std::size_t>(dtype)]);
}

/// Forward mode may give a tensor with no storage, of which `item` makes a zero.
Reading reading_of(bool has_transforms, const std::string& name, const Check& check,
                   Index position) {
  const bool needs_storage = has_transforms && is_float(check.dtype);
  const std::string element = fmt::format("{}.flatten()[{}].item<{}>()", name, position,
                                          is_float(check.dtype) ? "double" : "std::int64_t");
  return {fmt::format("{0}.dtype() == {1} && {0}.sizes().equals({2})", name,
                      dtype_text(check.dtype), braced(check.low.shape)),
          needs_storage ? fmt::format("{}.data_ptr() ? {} : NAN", name, element) : element};
}

std::string tensor_text(const Array& array) {
  const std::string shape = braced(array.shape);
  const std::string dtype = dtype_text(array.dtype);
  if (array.values.empty()) return fmt::format("torch::empty({}, {})", shape, dtype);
  if (is_uniform(array)) {
    const DType wide = is_float(array.dtype) ? DType::float64 : array.dtype;
    return fmt::format("torch::full({}, {}, {})", shape, literal(wide, array.values[0]), dtype);
  }
  const std::string flat =
      fmt::format("torch::tensor({}, {})",
                  values_source(array, is_float(array.dtype) ? "double" : "std::int64_t"), dtype);
  return array.shape.size() == 1 ? flat : fmt::format("{}.reshape({}).clone()", flat, shape);
}

std::string input_text(const Input& input) {
  std::string text = tensor_text(input.data);
  if (requested_device() != "cpu") text += ".cuda()";
  if (has_hint(input.hints, "layout", "column_major")) {
    Axes reversed;
    for (Index axis = std::ssize(input.data.shape); axis-- > 0;) reversed.push_back(axis);
    text += fmt::format(".permute({0}).contiguous().permute({0}).detach()", braced(reversed));
  }
  return input.requires_grad ? text + ".requires_grad_()" : text;
}

std::string subscript_text(const Subscript& subscript) {
  const auto bound = [](std::optional<Index> value) {
    return value ? literal(DType::int64, *value) : "None";
  };
  switch (subscript.type) {
    case Subscript::Type::integer: return bound(subscript.position);
    case Subscript::Type::new_axis: return "None";
    case Subscript::Type::ellipsis: return "Ellipsis";
    case Subscript::Type::tensor:
    case Subscript::Type::slice: break;
  }
  return fmt::format("Slice({}, {}{})", bound(subscript.start), bound(subscript.stop),
                     subscript.step ? ", " + bound(subscript.step) : "");
}

Holes holes_of(const Step& step, const Spelling& spelling, const std::vector<std::string>& names) {
  std::vector<std::string> operands;
  for (const Arg& arg : step.args) {
    std::string text =
        arg.is_scalar() ? typed_literal(arg.scalar_dtype(), arg.scalar) : names[arg.tensor];
    const bool wraps = arg.is_scalar() && !spelling.takes_scalars;
    operands.push_back(wraps ? fmt::format("at::native::wrapped_scalar_tensor({})", text) : text);
  }
  std::vector<std::string> subscripts;
  subscripts.reserve(step.at.size());
  for (auto next = operands.end() - std::ssize(index_tensors(step));
       const Subscript& each : step.at)
    subscripts.push_back(each.type == Subscript::Type::tensor ? *next++ : subscript_text(each));
  const Axes axes = step.axes.value_or(Axes{});
  Holes holes = operand_holes(operands);
  if (spelling.takes_list) holes["a"] = braced(operands);
  // {0, 2} also reads as a null pointer and a length, for the overloads that take names.
  const bool is_ambiguous = axes.empty() || (axes.size() == 2 && axes[0] == 0);
  holes.insert({{"axes", (is_ambiguous ? "torch::IntArrayRef" : "") + braced(axes)},
                {"axis", literal(DType::int64, axes.empty() ? step.axis : axes.front())},
                {"keepdims", fmt::format("/*keepdim=*/{}", step.keepdims)},
                {"shape", braced(step.shape)},
                {"dtype", dtype_text(step.dtype)},
                {"subscripts", braced(subscripts)},
                {"widths", braced(last_axis_first(step.widths))},
                {"reduction", fmt::format("/*reduction=*/{}", reduction_code(step.reduction))},
                {"out", step.out == no_tensor ? "" : names[step.out]}});
  holes.merge(attribute_holes(step));
  return holes;
}

/// The statements of one program or function.
class Statements {
 public:
  /// A function goes by its place in the list.
  Statements(const Program& program, const std::vector<FunctionRef>& functions)
      : program_(&program), functions_(&functions) {
    std::string taken(helpers_text);
    for (const FunctionRef& each : functions) taken += fmt::format(" {}()", name_of(each));
    names = identifiers(program, taken);
  }

  [[nodiscard]] std::string name_of(const FunctionRef& function) const {
    return fmt::format("f{}", std::ranges::find(*functions_, function) - functions_->begin() + 1);
  }

  [[nodiscard]] std::string of(const Step& step) const {
    const Spelling& spelling = spelling_of(step);
    Holes holes = holes_of(without_into(step), spelling, names);
    if (step.function) holes.merge(derivative_holes(step));
    const std::string expression = filled(spelling.source, holes);
    if (!step.more_outs.empty())
      return fmt::format("auto [{}, {}] = {};", names[step.out], names[step.more_outs[0]],
                         expression);
    if (step.out != no_tensor) return fmt::format("auto {} = {};", names[step.out], expression);
    if (!is_write(step) || !is_on_a_leaf(step.args[0].tensor)) return expression + ";";
    return fmt::format("{{ c10::NoGradGuard no_grad; {}; }}", expression);
  }

  std::vector<std::string> names;

 private:
  [[nodiscard]] bool is_on_a_leaf(TensorId id) const {
    const Input* base = program_->input(base_of(*program_, id, OpSet{Op::flip}));
    return base != nullptr && base->requires_grad;
  }

  [[nodiscard]] Holes derivative_holes(const Step& step) const {
    std::vector<std::string> arguments;
    arguments.reserve(step.args.size());
    for (const Arg& arg : step.args) arguments.push_back(names[arg.tensor]);
    Holes holes{{"primal", std::exchange(arguments[step.wrt], "X")}, {"vector", arguments.back()}};
    arguments.pop_back();
    holes["partial"] = arguments.size() == 1
                           ? name_of(step.function)
                           : fmt::format("[&](const torch::Tensor& X) {{ return {}({}); }}",
                                         name_of(step.function), fmt::join(arguments, ", "));
    return holes;
  }

  const Program* program_;
  const std::vector<FunctionRef>* functions_;
};

std::string definition_of(const FunctionRef& function, const std::vector<FunctionRef>& all) {
  const Statements body(function->body, all);
  std::vector<std::string> params;
  params.reserve(function->params.size());
  for (const TensorId id : function->params) params.push_back("torch::Tensor " + body.names[id]);
  std::string text = wrapped(
      fmt::format("torch::Tensor {}({}) {{", body.name_of(function), fmt::join(params, ", ")), 0);
  for (const Step& step : function->body.steps) text += wrapped(body.of(step), 2);
  return fmt::format("{}  return {};\n}}\n", text, body.names[function->returns.at(0)]);
}

bool has_subscripts(const Program& program) {
  return std::ranges::any_of(program.steps, [](const Step& step) {
    return !step.at.empty() || (step.function && has_subscripts(step.function->body));
  });
}

}  // namespace

std::string reproducer(const Reproduction& reproduction) {
  const Program& program = program_of(reproduction);
  const std::vector<FunctionRef> functions = functions_of(program);
  const Statements statements(program, functions);
  const std::vector<std::string>& names = statements.names;
  Parts parts{.build_line = build_line,
              .reading = std::bind_front(reading_of, !functions.empty()),
              .names = names};
  const auto is_large = [](const Check& each) {
    return std::ssize(each.low.values) > few_elements;
  };
  if (std::ranges::any_of(reproduction.checks, is_large))
    parts.inputs.emplace_back("at::set_num_threads(2);");
  if (has_subscripts(program)) parts.helpers.emplace_back("using namespace torch::indexing;\n");
  for (const FunctionRef& function : functions)
    parts.functions.push_back(definition_of(function, functions));
  for (const Input& input : program.inputs)
    parts.inputs.push_back(fmt::format("auto {} = {};", names[input.id], input_text(input)));
  for (const Step& step : program.steps) parts.steps.push_back(statements.of(step));
  add_called_helpers(parts, helpers_text);
  for (const auto& [header, name] : {std::pair{"ATen/Parallel.h", "set_num_threads"},
                                     {"ATen/ScalarOps.h", "wrapped_scalar_tensor"},
                                     {"c10/util/ScopeExit.h", "scope_exit"},
                                     {"torch/csrc/autograd/autograd.h", "autograd::"},
                                     {"torch/types.h", "torch::"},
                                     {"torch/version.h", "TORCH_VERSION"}}) {
    if (parts.uses(name)) parts.headers.emplace_back(header);
  }
  return assemble(reproduction, parts);
}

}  // namespace tensorcheck::libtorch
