#include "properties/judge/function_case.hpp"

#include <tensorcheck/core/map.hpp>
#include <tensorcheck/engine.hpp>

#include "program/json/forms.hpp"
#include "properties/judge/expected_text.hpp"
#include "properties/judge/undecided.hpp"

namespace tensorcheck {
namespace {

/// Each is in row-major storage of its own, so tensors of one name line up element by element.
using NamedTensors = std::map<std::string, Tensor>;

Elements& balls_in(const Tensor& tensor) { return tensor.storage->elements; }

/// A NaN means that the operands have left the formula's domain, where any value is right.
auto allows_anything(const auto& ball) { return ball.is_undecided() || ball.is_nan(); }

DType coarser_float(DType a, DType b) {
  return info(a).unit_roundoff >= info(b).unit_roundoff ? a : b;
}

/// The size of the smallest input that is not all zeros, and at most 1. A formula may multiply its
/// inputs, so a result can be as small as any of them.
Real smallest_input_scale(const FunctionCase& asked) {
  Real smallest = 1;
  for (const auto& [name, input] : asked.inputs) {
    Real largest = 0;
    for (const Real value : input.values) largest = std::max(largest, std::abs(value));
    if (largest > 0) smallest = std::min(smallest, largest);
  }
  return smallest;
}

// One evaluation of the formula.

Conventions kernel_conventions(const FunctionCase& asked) {
  const DType precision = coarser_float(asked.dtype, asked.widest);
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

/// The program with no float dtype wider than `widest`.
Json narrowed_program(Json program, DType widest) {
  const auto narrow = [&](Json& owner) {
    if (!owner.contains("dtype")) return;
    const DType dtype = Field(owner["dtype"]).dtype();
    if (is_float(dtype)) owner["dtype"] = name_of(coarser_float(dtype, widest));
  };
  std::ranges::for_each(program["inputs"], narrow);
  for (Json& function : program["functions"]) std::ranges::for_each(function["steps"], narrow);
  return program;
}

/// A stable algorithm gives the formula's result for operands that have this relative error.
Real operand_error(const FunctionInput& input, DType dtype) {
  if (!is_float(dtype)) return 0;
  // A small whole constant may be an exponent, and is the same in every kernel.
  const auto is_small_integer = [](Real x) { return std::abs(x) <= 256 && x == std::rint(x); };
  const bool is_exact = input.role == FunctionInput::Role::constant &&
                        std::ranges::all_of(input.values, is_small_integer);
  const Real own = info(dtype).unit_roundoff * (is_half(dtype) ? 2 : 4);
  const Real accumulated = info(is_half(dtype) ? DType::float32 : dtype).unit_roundoff;
  return (is_exact ? 0 : own) + input.error + (input.roundoffs * accumulated);
}

void load_operand(const Tensor& tensor, const FunctionInput& input) {
  if (std::ssize(input.values) != tensor.size())
    throw InputError("the values of an input do not fill its shape");
  const Real error = operand_error(input, tensor.dtype);
  balls_in(tensor).assign(input.values);
  update(tensor, [&]<class B>(const B& exact) {
    return B{exact.mid, num::select(exact.is_finite(), error * exact.magnitude(), 0)};
  });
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
  const Program program = program_from(Field(json));
  const Conventions conventions = kernel_conventions(asked);
  Engine engine(conventions);
  engine.load_inputs(program);
  for (const Input& input : program.inputs)
    load_operand(engine.tensor(input.id), asked.inputs.at(program.name(input.id)));
  for (const Step& step : program.steps) engine.take(step);

  NamedTensors found;
  for (const auto* wanted : {&asked.results, &asked.gradients}) {
    for (const std::string& name : *wanted) {
      const auto id = std::ranges::find(program.names, name) - program.names.begin();
      if (id == std::ssize(program.names)) throw InputError("the case has no tensor " + name);
      found[name] = as_python_sees(engine.tensor(static_cast<TensorId>(id)));
    }
  }
  return found;
}

// Masks of -inf. The reference leaves a gradient through an infinity undecided, and also what comes
// of the lowest float. A masked score has no weight, and neither has one that is merely very low.
// So the case is evaluated again with a very low number for each mask.

Real finite_mask_for(const Json& program) {
  Real highest = infinity;
  for (const Json& input : program["inputs"]) {
    const DType dtype = Field(input["dtype"]).dtype();
    if (is_float(dtype)) highest = std::min(highest, info(dtype).highest);
  }
  return -highest / 8;
}

/// Puts `low` in the place of each mask, in the inputs and the formula. False if there is none.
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

/// However wide the formula computes, a backward may start from values saved in the half type.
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

// A NaN in an argument. An element that depends on the NaN's place must follow the formula. Right
// kernels differ on the others: one skips a masked block, and another multiplies it by zero.

/// The case evaluated with each of a few numbers in the NaN's place. Empty if there is no NaN.
std::vector<NamedTensors> evaluate_without_nan(const FunctionCase& asked) {
  const auto is_nan = [](Real value) { return std::isnan(value); };
  std::vector<std::string> holders;
  for (const auto& [name, input] : asked.inputs) {
    if (input.role == FunctionInput::Role::argument && std::ranges::any_of(input.values, is_nan))
      holders.push_back(name);
  }
  if (holders.empty()) return {};
  std::vector<NamedTensors> evaluations;
  for (const Real stand_in : {-8.0L, 0.5L, 8.0L}) {
    FunctionCase finite = asked;
    for (const std::string& name : holders)
      std::ranges::replace_if(finite.inputs[name].values, is_nan, stand_in);
    evaluations.push_back(evaluate_kernel(finite));
  }
  return evaluations;
}

/// Whether two of the versions certainly differ in this element.
bool varies_among(const std::vector<Tensor>& versions, Index position) {
  for (const Tensor& first : versions) {
    for (const Tensor& second : versions) {
      const Ball &a = balls_in(first)[position], &b = balls_in(second)[position];
      if (std::abs(a.mid - b.mid) > a.radius + b.radius) return true;
    }
  }
  return false;
}

/// Decides where a NaN is required, and where it is allowed. `without_nan` may be empty.
void settle_nans(Allowed& allowed, const std::vector<Tensor>& without_nan, bool may_drop) {
  if (!allowed.has_nan && without_nan.empty()) return;
  Elements& balls = balls_in(allowed.tensor);
  for (Index i = 0; i < balls.size(); ++i) {
    const bool depends = varies_among(without_nan, i);
    if (balls[i].is_nan() && (!depends || may_drop)) balls.set(i, Ball::undecided());
    if (!without_nan.empty()) allowed.may_be_nan.push_back(!depends);
  }
}

void weigh_evidence(Allowed& allowed, Real operand_scale) {
  allowed.undecided = undecided_elements(allowed.tensor, operand_scale);
  bool is_zero = true;
  for (const Ball& ball : allowed.tensor) {
    if (allows_anything(ball) || ball.mid == 0) continue;
    allowed.resolution = std::min(allowed.resolution, ball.radius / std::abs(ball.mid));
    // The reference is at least 2,048 times as precise as any dtype.
    is_zero = is_zero && 1000 * std::abs(ball.mid) <= ball.radius;
  }
  if (2 * std::ranges::count(allowed.undecided, true) > allowed.tensor.size()) return;
  if (is_zero) allowed.evidence = Evidence::zero;
  if (allowed.resolution < 0.5L) allowed.evidence = Evidence::judged;
}

/// The distance between the two in units of `unit`. A lone NaN is infinitely far.
Real distance_in(Real unit, Real a, Real b) {
  if (a == b || identical(a, b)) return 0;
  const Real distance = std::abs(a - b) / unit;
  return std::isnan(distance) ? infinity : distance;
}

}  // namespace

std::map<std::string, Allowed> allowed_values(const FunctionCase& asked) {
  const std::vector<NamedTensors> without_nan = evaluate_without_nan(asked);
  const Real scale = smallest_input_scale(asked);
  std::map<std::string, Allowed> all;
  for (const auto& [name, tensor] : evaluate_kernel(asked)) {
    Allowed& allowed = all[name];
    allowed.tensor = tensor;
    allowed.has_nan = !all_elements(tensor, [](const auto& each) { return !each.is_nan(); });
    std::vector<Tensor> versions;
    versions.reserve(without_nan.size());
    for (const NamedTensors& each : without_nan) versions.push_back(each.at(name));
    settle_nans(allowed, versions, asked.may_drop_nan);
    weigh_evidence(allowed, scale);
  }
  return all;
}

Allowed unchanged_values(std::vector<Real> held) {
  const Tensor balls = Tensor::from({DType::float64, {std::ssize(held)}, std::move(held)});
  update(balls,
         [](const Ball& each) { return each.is_nan() ? Ball::undecided() : unsigned_zero(each); });
  return {balls};
}

std::optional<WrongValues> wrong_values(const Allowed& right, std::span<const Real> observed) {
  const Elements& allowed = balls_in(right.tensor);
  if (std::ssize(observed) != allowed.size())
    throw InputError("the observed values have another shape");
  const auto is_inside = [](const auto& ball, const auto& value) { return ball.contains(value); };
  if (all_pairs(right.tensor, observed, is_inside)) return std::nullopt;
  WrongValues wrong;
  for (Index i = 0; i < allowed.size(); ++i) {
    const bool is_excused =
        std::isnan(observed[i]) && !right.may_be_nan.empty() && right.may_be_nan[i];
    if (!is_excused && !allowed[i].contains(observed[i])) wrong.positions.push_back(i);
  }
  if (wrong.positions.empty()) return std::nullopt;
  std::vector<Real> excess(allowed.size());
  for (Index i = 0; i < allowed.size(); ++i) {
    const Real mid = allowed[i].mid;
    excess[i] = distance_in(allowed[i].radius, observed[i], mid);
    if (!allowed[i].is_undecided())
      wrong.relative_error =
          std::max(wrong.relative_error, distance_in(std::abs(mid), observed[i], mid));
  }
  std::ranges::stable_sort(wrong.positions, std::greater(), [&](Index i) { return excess[i]; });
  return wrong;
}

}  // namespace tensorcheck
