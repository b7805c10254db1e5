// The calls of steps.cpp and tensors.cpp, as source.

#include "adapters/libtorch/reproducer.hpp"

#include <fmt/format.h>

#include <tensorcheck/serve.hpp>

#include "adapters/cpp_source/frame.hpp"
#include "adapters/cpp_source/text.hpp"
#include "build_line.hpp"

namespace tensorcheck::libtorch {
namespace {

using namespace cpp_source;

constexpr std::string_view check_opening =
    R"(bool check(const char* name, const torch::Tensor& tensor, torch::Dtype dtype,
           std::vector<std::int64_t> shape, std::vector<Expected> expected) {
  if (tensor.scalar_type() != dtype || tensor.sizes().vec() != shape) {
    std::printf("%s\n", c10::str(name, " is ", tensor.scalar_type(), tensor.sizes(), ", not ",
                                 dtype, torch::IntArrayRef(shape)).c_str());
    return false;
  }
  std::vector<long double> values;
  const auto flat = tensor.detach().cpu().contiguous().flatten();
  for (std::int64_t i = 0; i < flat.numel(); ++i) {
    if (flat.is_floating_point()) values.push_back(flat[i].item<double>());
    else values.push_back(flat[i].item<std::int64_t>());
  }
)";

constexpr std::string_view prod_helper =
    R"(// torch::prod takes one axis or all, so several are first joined into one.
torch::Tensor prod(const torch::Tensor& x, std::vector<std::int64_t> axes, bool keepdim) {
  std::vector<std::int64_t> last, kept = x.sizes().vec();
  for (auto i = -std::ssize(axes); i < 0; ++i) last.push_back(i);
  const auto product = x.movedim(axes, last).flatten(last.front()).prod(-1);
  for (const auto axis : axes) kept[at::maybe_wrap_dim(axis, x.dim())] = 1;
  return keepdim ? product.reshape(kept) : product;
}
)";

std::string dtype_text(DType dtype) {
  constexpr auto constants = name_list("Bool", "UInt8", "Int8", "Int16", "Int32", "Int64",
                                       "Float16", "BFloat16", "Float32", "Float64");
  return fmt::format("torch::k{}", constants[static_cast<std::size_t>(dtype)]);
}

std::string check_call(const std::string& name, const Check& check) {
  return fmt::format("check(\"{0}\", {0}, {1}, {2}", name, dtype_text(check.dtype),
                     braced(check.low.shape));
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
      fmt::format("torch::tensor(std::vector<{}>{}, {})",
                  is_float(array.dtype) ? "double" : "std::int64_t", braced_values(array), dtype);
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
    case Subscript::Type::slice: break;
  }
  return fmt::format("Slice({}, {}{})", bound(subscript.start), bound(subscript.stop),
                     subscript.step ? ", " + bound(subscript.step) : "");
}

bool joins_axes(const Step& step) {
  return step.op == Op::prod && step.axes && step.axes->size() > 1;
}

class StepText {
 public:
  StepText(const Step& step, const std::vector<std::string>& names) : step_(step), names_(names) {}

  [[nodiscard]] std::string statement(bool with_leaves) const {
    if (step_.out != no_tensor) return fmt::format("auto {} = {};", names_[step_.out], result());
    if (step_.op == Op::backward) {
      return fmt::format("{}.backward({}, /*retain_graph=*/true);", arg(0),
                         step_.args.size() == 2 ? arg(1) : "{}");
    }
    if (step_.op == Op::zero_grad) {
      return has_hint(step_.hints, "set_to_none", "false")
                 ? fmt::format("if ({0}.grad().defined()) {0}.mutable_grad().zero_();", arg(0))
                 : fmt::format("{}.mutable_grad().reset();", arg(0));
    }
    return with_leaves ? fmt::format("{{ c10::NoGradGuard no_grad; {} }}", write()) : write();
  }

 private:
  [[nodiscard]] bool is_scalar(std::size_t i) const { return step_.args[i].is_scalar(); }

  [[nodiscard]] std::string arg(std::size_t i) const {
    const Arg& given = step_.args[i];
    return is_scalar(i) ? typed_literal(given.scalar_dtype(), given.scalar) : names_[given.tensor];
  }

  [[nodiscard]] std::string tensor(std::size_t i) const {
    return is_scalar(i) ? fmt::format("at::native::wrapped_scalar_tensor({})", arg(i)) : arg(i);
  }

  [[nodiscard]] std::string write() const {
    if (step_.op == Op::assign)
      return fmt::format("{}.{}({});", arg(0), is_scalar(1) ? "fill_" : "copy_", arg(1));
    return fmt::format("{} {} {};", arg(0), info(step_.op).symbol, arg(1));
  }

  [[nodiscard]] std::string result() const {
    const OpInfo& op = info(step_.op);
    if (!op.symbol.empty()) return fmt::format("{} {} {}", arg(0), op.symbol, arg(1));
    if (op.family == Family::reduction) return reduction();
    if (op.arity == 1) return unary();
    if (step_.op == Op::where)
      return fmt::format("torch::where({}, {}, {})", arg(0), tensor(1), tensor(2));
    if (step_.op == Op::clip) {
      return is_scalar(1) && is_scalar(2)
                 ? fmt::format("torch::clamp({}, {}, {})", arg(0), arg(1), arg(2))
                 : fmt::format("torch::clamp({}, {}, {})", arg(0), tensor(1), tensor(2));
    }
    return step_.op == Op::pow || step_.op == Op::remainder
               ? fmt::format("torch::{}({}, {})", op.name, arg(0), arg(1))
               : fmt::format("torch::{}({}, {})", op.name, tensor(0), tensor(1));
  }

  [[nodiscard]] std::string reduction() const {
    const Axes axes = step_.axes.value_or(Axes{});
    if (joins_axes(step_))
      return fmt::format("prod({}, {}, {})", arg(0), braced(axes), step_.keepdims);
    if (step_.op == Op::prod && axes.empty()) {
      constexpr std::string_view kept =
          "{0}.prod().reshape(std::vector<std::int64_t>({0}.dim(), 1))";
      return step_.keepdims ? fmt::format(kept, arg(0)) : arg(0) + ".prod()";
    }
    std::string given = axes.empty() ? "torch::IntArrayRef{}" : braced(axes);
    if (step_.op == Op::prod) given = std::to_string(axes.front());
    return fmt::format("torch::{}{}({}, {}{})", step_.op >= Op::max ? "a" : "", name_of(step_.op),
                       arg(0), given, step_.keepdims ? ", /*keepdim=*/true" : "");
  }

  [[nodiscard]] std::string unary() const {
    const std::string x = arg(0);
    switch (step_.op) {
      case Op::negative: return "-" + x;
      case Op::copy: return x + ".clone()";
      case Op::astype:
        return fmt::format("{}.to({}, false, /*copy=*/true)", x, dtype_text(step_.dtype));
      case Op::broadcast_to:
      case Op::reshape: return fmt::format("{}.{}({})", x, name_of(step_.op), braced(step_.shape));
      case Op::permute_dims: return fmt::format("{}.permute({})", x, braced(*step_.axes));
      case Op::expand_dims: return fmt::format("{}.unsqueeze({})", x, step_.axis);
      case Op::squeeze: return fmt::format("{}.squeeze({})", x, step_.axis);
      case Op::index: return fmt::format("{}.index({})", x, subscripts());
      case Op::grad:
        return fmt::format("{0}.grad().defined() ? {0}.grad().clone() : torch::zeros_like({0})", x);
      default: return fmt::format("{}.{}()", x, name_of(step_.op));
    }
  }

  [[nodiscard]] std::string subscripts() const {
    std::vector<std::string> items;
    std::ranges::transform(step_.at, std::back_inserter(items), subscript_text);
    if (items.empty()) items.emplace_back("Ellipsis");
    return braced(items);
  }

  const Step& step_;
  const std::vector<std::string>& names_;
};

}  // namespace

std::string reproducer(const Reproduction& reproduction) {
  const Program& program = program_of(reproduction);
  const std::vector<std::string> names = identifiers(program);
  Parts parts{.build_line = build_line,
              .headers = {"ATen/Parallel.h", "ATen/ScalarOps.h", "torch/types.h"},
              .check_opening = std::string(check_opening),
              .check_call = check_call,
              .inputs = {"at::set_num_threads(2);"}};
  if (program.uses({Op::index})) parts.helpers.emplace_back("using namespace torch::indexing;\n");
  if (std::ranges::any_of(program.steps, joins_axes)) parts.helpers.emplace_back(prod_helper);
  for (const Input& input : program.inputs)
    parts.inputs.push_back(fmt::format("auto {} = {};", names[input.id], input_text(input)));
  const bool with_leaves = std::ranges::any_of(program.inputs, &Input::requires_grad);
  for (const Step& step : program.steps)
    parts.steps.push_back(StepText(step, names).statement(with_leaves));
  return assemble(reproduction, parts);
}

}  // namespace tensorcheck::libtorch
