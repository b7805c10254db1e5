#include "properties/judge/reproduction.hpp"

#include "properties/judge/plainest_error.hpp"

namespace tensorcheck {
namespace {

/// The least and the greatest float64, or int64, in the ball.
std::pair<Real, Real> bounds(const Ball& ball, DType dtype) {
  if (!is_float(dtype)) {
    return {std::ceil(std::max(ball.low(), info(dtype).lowest)) + 0,
            std::floor(std::min(ball.high(), info(dtype).highest)) + 0};
  }
  if (ball.is_undecided()) return {-infinity, infinity};
  if (ball.is_exact() && !ball.any_sign) return {ball.mid, ball.mid};
  constexpr double far = std::numeric_limits<double>::infinity();
  auto low = static_cast<double>(ball.low());
  auto high = static_cast<double>(ball.high());
  if (low < ball.low()) low = std::nextafter(low, far);
  if (high > ball.high()) high = std::nextafter(high, -far);
  return {low == 0 ? -0.0 : low, high == 0 ? 0.0 : high};
}

Check check_of(TensorId id, const Tensor& tensor, const Observation& observed) {
  const Array* seen =
      id < std::ssize(observed.tensors) && observed.tensors[id] ? &*observed.tensors[id] : nullptr;
  const Array empty{is_float(tensor.dtype) ? DType::float64 : DType::int64, tensor.shape, {}};
  Check check{id, tensor.dtype, empty, empty};
  for (const Ball& ball : tensor) {
    const bool gave_nan = ball.or_nan && seen != nullptr && seen->shape == tensor.shape &&
                          std::isnan(seen->values[check.low.values.size()]);
    const auto [low, high] = bounds(gave_nan ? Ball::undecided() : ball, tensor.dtype);
    check.low.values.push_back(low);
    check.high.values.push_back(high);
  }
  return check;
}

/// With no wrong tensor, the last result is read all the same: a lazy library computes only then.
const Check* last_result(const Reproduction& reproduction, const Trial& trial) {
  const auto* program = std::get_if<Program>(&trial.content);
  if (reproduction.checks.empty() || trial.expected.refusal) return nullptr;
  const TensorId target =
      program == nullptr || program->steps.empty() ? 0 : target_of(program->steps.back());
  const auto own = std::ranges::find(reproduction.checks, target, &Check::tensor);
  return own == reproduction.checks.end() ? &reproduction.checks.back() : &*own;
}

}  // namespace

Reproduction reproduction_of(const Trial& trial, std::string_view title,
                             const Observation& observed, const Difference& difference) {
  Reproduction result{.content = trial.content, .must_refuse = trial.expected.must_refuse()};
  // The title goes into a comment, which a backslash could continue and a quote or star could end.
  for (const char letter : title) {
    const bool plain = letter >= ' ' && letter <= '~' &&
                       std::string_view("\\*\"?").find(letter) == std::string_view::npos;
    result.title += plain ? letter : ' ';
  }
  for (const TensorId id : observed_tensors(trial))
    result.checks.push_back(check_of(id, trial.expected.tensors[id], observed));
  if (difference.tensor != no_tensor) {
    result.shown = difference.tensor;
    if (!difference.elements.empty())
      result.position = plainest_error(trial, observed, difference).position;
  } else if (const Check* last = last_result(result, trial);
             last != nullptr && observed.outcome != Outcome::completed) {
    result.shown = last->tensor;
    if (observed.outcome != Outcome::unreadable) result.position = std::ssize(last->low.values) - 1;
  }
  return result;
}

}  // namespace tensorcheck
