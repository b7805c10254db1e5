#include "properties/judge/formula_program.hpp"

#include <tensorcheck/core/map.hpp>
#include <tensorcheck/error.hpp>

#include "program/json/forms.hpp"

namespace tensorcheck {

Conventions kernel_conventions(const FunctionCase& asked, DType precision) {
  Conventions conventions;
  // A function of a half type is computed in float32, and then rounded once.
  for (const std::string function : {"exp", "log", "tanh", "pow", "sqrt", "math"})
    set_convention(conventions, function + "_ulps", is_half(precision) ? "1" : "4");
  set_convention(conventions, "promotion", "torch");
  set_convention(conventions, "half_accumulator", "float32");
  // Fast kernels flush them, and in float16 another order of the steps underflows elsewhere.
  set_convention(conventions, "subnormals", "flushed");
  // The user states this of their own kernel, so the limit on a library's budgets does not apply.
  conventions.exp_ulps += static_cast<double>(asked.exp_error / 2 / info(precision).unit_roundoff);
  return conventions;
}

DType coarser_float(DType a, DType b) {
  return info(a).unit_roundoff >= info(b).unit_roundoff ? a : b;
}

Json narrowed_program(Json program, DType widest, const std::map<std::string, DType>& by_name) {
  const auto narrow = [&](Json& owner, const std::string& name) {
    const DType dtype = Field(owner["dtype"]).dtype();
    const DType own = by_name.contains(name) ? by_name.at(name) : dtype;
    if (is_float(dtype)) owner["dtype"] = name_of(coarser_float(coarser_float(dtype, own), widest));
  };
  for (const auto& input : program["inputs"].items()) narrow(input.value(), input.key());
  for (Json& function : program["functions"]) {
    for (Json& step : function["steps"]) {
      if (step.contains("dtype")) narrow(step, step.value("out", ""));
    }
  }
  return program;
}

Program program_with_values(const FunctionCase& asked, const Json& json) {
  Program program = program_from(Field(json));
  for (Input& input : program.inputs) {
    input.data.values = asked.inputs.at(program.name(input.id)).values;
    if (std::ssize(input.data.values) != element_count(input.data.shape))
      throw InputError("the values of an input do not fill its shape");
  }
  return program;
}

TensorId tensor_named(const Program& program, const std::string& name) {
  const auto found = std::ranges::find(program.names, name);
  if (found == program.names.end()) throw InputError("the case has no tensor " + name);
  return static_cast<TensorId>(found - program.names.begin());
}

bool is_exact_constant(const FunctionInput& input) {
  const auto is_small_integer = [](Real x) { return std::abs(x) <= 256 && x == std::rint(x); };
  return input.role == FunctionInput::Role::constant &&
         std::ranges::all_of(input.values, is_small_integer);
}

void widen_input(const Tensor& tensor, const FunctionInput& input, Real further) {
  const Real accumulated =
      info(is_half(tensor.dtype) ? DType::float32 : tensor.dtype).unit_roundoff;
  const Real error = further + input.error + (input.roundoffs * accumulated);
  if (!is_float(tensor.dtype) || error == 0) return;
  update(tensor, [&]<class B>(const B& exact) {
    return B{exact.mid, num::select(exact.is_finite(), error * exact.magnitude(), 0)};
  });
}

Real finite_mask_for(const Json& program) {
  Real highest = infinity;
  for (const Json& input : program["inputs"]) {
    const DType dtype = Field(input["dtype"]).dtype();
    if (is_float(dtype)) highest = std::min(highest, info(dtype).highest);
  }
  return -highest / 8;
}

bool replace_masks(FunctionCase& asked, Json& program, Real low) {
  bool has_mask = false;
  const auto is_mask = [&](Real value) {
    has_mask = has_mask || value < 4 * low;
    return value < 4 * low;
  };
  for (auto& [name, input] : asked.inputs) std::ranges::replace_if(input.values, is_mask, low);
  for (Json& step : program["functions"]["formula"]["steps"]) {
    for (Json& arg : step["args"]) {
      if ((arg.is_number_float() || arg == "-inf") && is_mask(*number_in(arg)))
        arg = static_cast<double>(low);
    }
  }
  return has_mask;
}

Real smallest_input_scale(const FunctionCase& asked) {
  Real smallest = 1;
  for (const auto& [name, input] : asked.inputs) {
    Real largest = 0;
    for (const Real value : input.values) largest = std::max(largest, std::abs(value));
    if (largest > 0) smallest = std::min(smallest, largest);
  }
  return smallest;
}

}  // namespace tensorcheck
