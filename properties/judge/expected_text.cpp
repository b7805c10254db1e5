#include "properties/judge/expected_text.hpp"

#include <fmt/format.h>

#include <ranges>

#include <tensorcheck/listing.hpp>

namespace tensorcheck {

Ball in_doubles(const Ball& ball, DType dtype) {
  if (ball.is_exact() || ball.is_undecided()) return ball;
  const Real mid = is_float(dtype)
                       ? static_cast<double>(ball.mid)
                       : std::clamp(std::round(ball.mid), info(dtype).lowest, info(dtype).highest);
  const auto radius = static_cast<double>(ball.radius + std::abs(ball.mid - mid));
  if (!std::isfinite(radius)) return Ball::undecided();
  return {mid, std::nextafter(radius, HUGE_VAL)};
}

std::string format_ball(DType dtype, const Ball& ball) {
  if (ball.is_undecided()) return "undecided";
  if (ball.is_exact()) return format_value(dtype, ball.mid) + (ball.or_nan ? " or nan" : "");
  if (!is_float(dtype)) {
    return fmt::format("{} to {}", format_value(dtype, std::ceil(ball.low()) + 0),
                       format_value(dtype, std::floor(ball.high()) + 0));
  }
  if (16 * ball.radius <= std::abs(ball.mid)) return format_value(dtype, round_to(dtype, ball.mid));
  return fmt::format("{:.3g} to {:.3g}", ball.low(), ball.high());
}

std::string format_expected(const Tensor& tensor) {
  const Tensor dense = tensor.contiguous();
  const auto ball = [&](Index i) { return dense.storage->elements[dense.offset + i]; };
  const auto like_first = [&](Index i) {
    return identical(ball(i).mid, ball(0).mid) && ball(i).radius == ball(0).radius;
  };
  return format_array(tensor.dtype, tensor.shape, tensor.size(),
                      std::ranges::all_of(std::views::iota(Index{0}, tensor.size()), like_first),
                      [&](Index i) { return format_ball(tensor.dtype, ball(i)); });
}

}  // namespace tensorcheck
