#include "properties/judge/formula_bounds.hpp"

#include <tensorcheck/core/map.hpp>
#include <tensorcheck/engine.hpp>

#include "properties/judge/expected_text.hpp"
#include "properties/judge/formula_program.hpp"
#include "properties/judge/undecided.hpp"

namespace tensorcheck {
namespace {

/// A stable algorithm gives the formula's result for operands that have this relative error.
Real operand_error(const FunctionInput& input, DType dtype) {
  return is_exact_constant(input) ? 0 : info(dtype).unit_roundoff * (is_half(dtype) ? 2 : 4);
}

/// Python holds every value as a double, and a kernel may give a zero of either sign.
Tensor as_python_sees(const Tensor& exact) {
  Tensor seen = exact.copy();
  if (!suit_blocks(seen)) {
    update(seen, [&](const Ball& own) {
      Ball ball = own.or_nan ? Ball::undecided() : in_doubles(own, seen.dtype);
      ball.mid = static_cast<double>(ball.mid);
      return ball;
    });
  }
  update(seen, [](const auto& ball) { return unsigned_zero(ball); });
  return seen;
}

NamedTensors evaluate_formula(const FunctionCase& asked, const Json& json) {
  const Program program = program_with_values(asked, json);
  const Conventions conventions =
      kernel_conventions(asked, coarser_float(asked.dtype, asked.widest));
  Engine engine(conventions);
  engine.load_inputs(program);
  for (const Input& input : program.inputs) {
    const FunctionInput& given = asked.inputs.at(program.name(input.id));
    widen_input(engine.tensor(input.id), given, operand_error(given, input.data.dtype));
  }
  for (const Step& step : program.steps) engine.take(step);

  NamedTensors found;
  for (const auto* wanted : {&asked.results, &asked.gradients}) {
    for (const std::string& name : *wanted)
      found[name] = as_python_sees(engine.tensor(tensor_named(program, name)));
  }
  return found;
}

bool agree_where_known(const Tensor& masked, const Tensor& finite) {
  return std::ranges::equal(masked.balls(), finite.balls(), [](const Ball& a, const Ball& b) {
    return !a.is_finite() || allows_anything(b) || b.contains(a.mid);
  });
}

/// What the masks leave open is taken from the case with finite masks, if the results agree.
NamedTensors evaluate_with_masks(const FunctionCase& asked, DType widest) {
  Json program = narrowed_program(asked.program, widest);
  NamedTensors masked = evaluate_formula(asked, program);
  const auto has_open_element = [](const auto& named) {
    return !all_elements(named.second, [](const auto& each) { return !allows_anything(each); });
  };
  if (asked.gave_nan || std::ranges::none_of(masked, has_open_element)) return masked;

  FunctionCase unmasked = asked;
  const Real low = finite_mask_for(program);
  if (!replace_masks(unmasked, program, low)) return masked;
  const NamedTensors finite = evaluate_formula(unmasked, program);
  for (const std::string& name : asked.results) {
    if (!agree_where_known(masked.at(name), finite.at(name))) return masked;
  }
  const Real scale = smallest_input_scale(unmasked);
  for (const auto& [name, tensor] : masked) {
    const Elements& other = balls_in(finite.at(name));
    // A weight may be off by a flushed subnormal. So a product with the mask itself is too wide.
    const std::vector<bool> too_wide = undecided_elements(finite.at(name), scale);
    Elements& own = balls_in(tensor);
    for (Index i = 0; i < other.size(); ++i) {
      if (allows_anything(own[i]) && !too_wide[i] && std::abs(other[i].mid) < -low / 64)
        own.set(i, other[i]);
    }
  }
  return masked;
}

}  // namespace

// However wide the formula computes, a backward from values saved in the half type is not wrong by
// proof. It may well be inaccurate.
NamedTensors evaluate_kernel(const FunctionCase& asked) {
  NamedTensors found = evaluate_with_masks(asked, asked.widest);
  const auto widens = [](const Json& step) {
    const std::string dtype = step.value("dtype", "");
    return dtype == "float32" || dtype == "float64";
  };
  if (is_half(asked.dtype) && !asked.gradients.empty() &&
      std::ranges::any_of(asked.program["functions"]["formula"]["steps"], widens)) {
    const NamedTensors in_half = evaluate_with_masks(asked, asked.dtype);
    for (const std::string& name : asked.gradients) found[name] = in_half.at(name);
  }
  return found;
}

}  // namespace tensorcheck
