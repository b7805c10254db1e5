#include "reference/ops/overflow.hpp"

namespace tensorcheck {

Ball overflow_of(const Arithmetic& in, std::span<const Ball> terms) {
  const auto is_up = [](const Ball& term) { return term.low() >= 0; };
  const auto is_down = [](const Ball& term) { return term.high() <= 0; };
  const bool up = std::ranges::all_of(terms, is_up);
  if (!up && !std::ranges::all_of(terms, is_down)) return Ball::undecided();

  // Rounding is monotonic, so the whole is at least what its largest terms come to alone, after
  // each has been rounded as often as there are of them.
  std::vector<Real> sizes;
  for (const Ball& term : terms) sizes.push_back(std::abs(term.mid) - term.radius);
  std::ranges::sort(sizes, std::greater());
  Real total = 0;
  Real kept = 1;
  for (const Real size : sizes) {
    total += size;
    kept *= 1 - info(in.dtype).unit_roundoff;
    if (total * kept > info(in.dtype).highest)
      return {.mid = up ? infinity : -infinity, .or_nan = terms.size() >= 3};
  }
  return Ball::undecided();
}

}  // namespace tensorcheck
