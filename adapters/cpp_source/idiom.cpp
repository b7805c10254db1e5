// The reproducer of a user's library.

#include <fmt/format.h>

#include <numeric>

#include <tensorcheck/spelling.hpp>

#include "adapters/cpp_source/frame.hpp"
#include "adapters/cpp_source/text.hpp"

namespace tensorcheck {
namespace {

using namespace cpp_source;

/// Stands where a list in braces would, and so must become a vector of any element type.
constexpr std::string_view long_values = R"(struct Values {
  std::vector<long double> all;
  template <class T>
  operator std::vector<T>() const { return std::vector<T>(all.begin(), all.end()); }
};
)";

std::string dtype_source(const Idiom& idiom, DType dtype) {
  const auto found = idiom.dtypes.find(dtype);
  return found == idiom.dtypes.end() ? std::string(name_of(dtype)) : found->second;
}

std::string input_source(const Idiom& idiom, const Input& input) {
  const std::string values =
      has_long_runs(input.data)
          ? fmt::format("Values{{{}}}", values_source(input.data, "long double"))
          : braced_values(input.data);
  return filled(idiom.tensor, {{"shape", braced(input.data.shape)},
                               {"values", values},
                               {"dtype", dtype_source(idiom, input.data.dtype)},
                               {"requires_grad", fmt::format("{}", input.requires_grad)}});
}

Reading reading_in(const Idiom& idiom, const std::string& name, const Check& check,
                   Index position) {
  const Holes tensor{{"a", name}};
  const std::string right_dtype = idiom.dtype.empty()
                                      ? ""
                                      : fmt::format("{} == {} && ", filled(idiom.dtype, tensor),
                                                    dtype_source(idiom, check.dtype));
  return {fmt::format("{}std::ranges::equal({}, std::vector<long>{})", right_dtype,
                      filled(idiom.shape, tensor), braced(check.low.shape)),
          fmt::format("*std::next(std::begin({}), {})", filled(idiom.values, tensor), position)};
}

/// As `Operands::axes` gives them.
Axes axes_in_full(const Step& step, const Reproduction& reproduction) {
  const auto operand = std::ranges::find(reproduction.checks, step.args[0].tensor, &Check::tensor);
  Axes all(operand == reproduction.checks.end() ? 0 : operand->low.shape.size());
  std::iota(all.begin(), all.end(), 0);
  return step.axes.value_or(all);
}

std::string step_source(const Step& step, const std::string& source,
                        const Reproduction& reproduction, const Idiom& idiom,
                        const std::vector<std::string>& names) {
  std::vector<std::string> operands;
  operands.reserve(step.args.size());
  for (const Arg& arg : step.args)
    operands.push_back(arg.is_scalar() ? typed_literal(arg.scalar_dtype(), arg.scalar)
                                       : names[arg.tensor]);
  Holes holes = operand_holes(operands);
  holes.insert({{"axes", braced(axes_in_full(step, reproduction))},
                {"axis", literal(DType::int64, step.axis)},
                {"keepdims", fmt::format("{}", step.keepdims)},
                {"shape", braced(step.shape)},
                {"reduction", fmt::format("\"{}\"", name_of(step.reduction))},
                {"dtype", dtype_source(idiom, step.dtype)}});
  holes.merge(attribute_holes(step));
  std::string outs;
  for (const TensorId id : step.outs()) outs += (outs.empty() ? "" : ", ") + names[id];
  if (!step.more_outs.empty()) outs = "[" + outs + "]";
  return fmt::format("{}{};", outs.empty() ? "" : "auto " + outs + " = ", filled(source, holes));
}

}  // namespace

bool names_attribute(std::string_view source, std::string_view key) {
  return filled(source, {{std::string(key), ""}}) != source;
}

std::string reproducer_from(const Reproduction& reproduction, const Idiom& idiom,
                            const KernelSources& sources) {
  const Program& program = program_of(reproduction);
  std::string all_source = fmt::format("{} {} {}", idiom.tensor, idiom.shape, idiom.values);
  for (const auto& each : sources) all_source += " " + each.second;
  Parts parts{.build_line = idiom.build_line,
              .headers = idiom.headers,
              .reading = std::bind_front(reading_in, idiom),
              .names = identifiers(program, all_source)};
  for (const Input& input : program.inputs)
    parts.inputs.push_back(
        fmt::format("auto {} = {};", parts.names[input.id], input_source(idiom, input)));
  for (const Step& step : program.steps) {
    if (family_of(step.op) == Family::transform)
      throw Unsupported("it writes no reproducers of transforms");
    const auto source = sources.find(step.function ? op_name(step) : name_of(step.op));
    if (source == sources.end())
      throw Unsupported(fmt::format("its kernel for {} has no spelling to print", op_name(step)));
    parts.steps.push_back(step_source(step, source->second, reproduction, idiom, parts.names));
  }
  if (parts.uses("Values{")) parts.helpers.emplace_back(long_values);
  return assemble(reproduction, parts);
}

}  // namespace tensorcheck
