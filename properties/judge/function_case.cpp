#include "properties/judge/function_case.hpp"

#include <tensorcheck/core/map.hpp>
#include <tensorcheck/error.hpp>

#include "properties/judge/formula_bounds.hpp"
#include "properties/judge/formula_program.hpp"
#include "properties/judge/undecided.hpp"

namespace tensorcheck {
namespace {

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

bool is_mostly_decided(const Allowed& allowed) {
  return 2 * std::ranges::count(allowed.undecided, true) <= allowed.tensor.size();
}

void weigh_evidence(Allowed& allowed, Real operand_scale) {
  allowed.undecided = undecided_elements(allowed.tensor, operand_scale);
  bool is_zero = true;
  for (const Ball& ball : allowed.tensor) {
    if (allows_anything(ball) || ball.mid == 0) continue;
    // An infinity is exact, but stays what it is under any relative error.
    if (ball.is_finite())
      allowed.resolution = std::min(allowed.resolution, ball.radius / std::abs(ball.mid));
    // The reference is at least 2,048 times as precise as any dtype.
    is_zero = is_zero && 1000 * std::abs(ball.mid) <= ball.radius;
  }
  if (is_zero && is_mostly_decided(allowed)) allowed.evidence = Evidence::zero;
  allowed.note_resolution(allowed.resolution);
}

Real largest_finite_input(const FunctionCase& asked, FunctionInput::Role role) {
  Real largest = 0;
  for (const auto& [name, input] : asked.inputs) {
    if (input.role != role || !is_float(Field(asked.program["inputs"][name]["dtype"]).dtype()))
      continue;
    for (const Real x : input.values)
      largest = std::max(largest, std::isfinite(x) ? std::abs(x) : 0);
  }
  return largest;
}

/// The terms that cancel are taken to be as large as the largest argument or result. In a gradient
/// they are the upstream gradient times that, or times 1 for a linear step. A running sum of them
/// may span an axis.
Real slack_for_cancellation(const FunctionCase& asked, const NamedTensors& bounds,
                            const std::string& name) {
  const auto largest_in = [&](const std::string& each) {
    return largest_of(bounds.at(each), [](const auto& ball) {
      return num::select(ball.is_finite(), num::abs(ball.mid), 0);
    });
  };
  Real term = largest_finite_input(asked, FunctionInput::Role::argument);
  for (const std::string& result : asked.results) term = std::max(term, largest_in(result));
  if (std::ranges::count(asked.gradients, name) > 0)
    term = std::max<Real>(term, 1) * largest_finite_input(asked, FunctionInput::Role::upstream);
  const Tensor& own = bounds.at(name);
  const Index terms = own.shape.empty() ? 1 : std::ranges::max(own.shape);
  const Real roundoff = info(coarser_float(asked.dtype, asked.widest)).unit_roundoff;
  return 4 * roundoff * std::sqrt(terms) * std::max(term, largest_in(name));
}

/// The distance between the two in units of `unit`. A lone NaN is infinitely far.
Real distance_in(Real unit, Real a, Real b) {
  if (a == b || identical(a, b)) return 0;
  const Real distance = std::abs(a - b) / unit;
  return std::isnan(distance) ? infinity : distance;
}

}  // namespace

void Allowed::note_resolution(Real relative_error) {
  if (relative_error < 0.5L && is_mostly_decided(*this)) evidence = Evidence::judged;
}

std::map<std::string, Allowed> allowed_values(const FunctionCase& asked) {
  const std::vector<NamedTensors> without_nan = evaluate_without_nan(asked);
  const Real scale = smallest_input_scale(asked);
  std::map<std::string, Allowed> all;
  const NamedTensors bounds = evaluate_kernel(asked);
  for (const auto& [name, tensor] : bounds) {
    Allowed& allowed = all[name];
    allowed.tensor = tensor;
    if (asked.cancelling.contains(name)) {
      allowed.slack = slack_for_cancellation(asked, bounds, name);
      update(tensor, [&](const Ball& each) {
        return each.is_finite() ? Ball{each.mid, each.radius + allowed.slack} : each;
      });
    }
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
