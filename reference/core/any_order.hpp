// Sums and products whose bounds hold for every order and grouping of the operations.
#pragma once

#include <ranges>
#include <span>

#include <tensorcheck/core/arithmetic.hpp>

namespace tensorcheck {

/// The relative error of `count` roundings in a row: nu / (1 - nu).
template <class N>
N error_of_roundings(const Arithmetic& in, const N& count) {
  const double each = limits_of(in.dtype).unit_roundoff * (in.may(Liberty::own_formula) ? 2 : 1);
  const N total = count * (each + BallOf<N>::own_roundoff);
  return num::select(total < 1, total / (1 - total), HUGE_VAL);
}

/// All that the bound of a sum of floats needs to know of its terms.
template <class B>
struct Totals {
  using N = B::Number;

  N mid = 0;
  N radius = 0;
  N magnitudes = 0;  ///< Of the finite terms.
  N count = 0;       ///< Of those that are not zero, since adding zero rounds nothing.

  void add(const B& term) {
    mid = mid + term.mid;
    radius = radius + num::select(term.or_nan, HUGE_VAL, term.radius);
    magnitudes = magnitudes + num::select(term.is_finite(), term.magnitude(), 0);
    count = count + num::select(term.is(0), 0, 1);
  }

  /// Whether the terms are all exact multiples of the dtype's spacing at the sum of their
  /// magnitudes. Then every partial sum is one of the dtype's values. It looks only where `asked`.
  [[nodiscard]] B::Truth are_on_grid(const Arithmetic& in, const auto& terms,
                                     B::Truth asked) const {
    const N shift = num::grid_shift(magnitudes, info(in.dtype).precision);
    for (auto next = terms.begin(); num::any(asked) && next != terms.end(); ++next) {
      const B term = *next;
      asked = asked && term.is_exact() && (term.mid + shift) - shift == term.mid;
    }
    return asked;
  }

  [[nodiscard]] B sum(const Arithmetic& in, const B::Truth& on_grid) const {
    if (radius == HUGE_VAL) return B::undecided();
    const DTypeLimits& format = limits_of(in.dtype);
    const auto is_normal =
        !in.flushes() || magnitudes * format.unit_roundoff > format.smallest_normal;
    const auto exact = count <= 1 || (on_grid && is_normal);
    const N error = num::select(exact, 0, error_of_roundings(in, count - 1) * magnitudes);
    const auto may_overflow = count > 1 && magnitudes + error > format.highest;
    if (may_overflow && !num::is_nan(mid)) return B::undecided();
    if (!num::is_finite(mid)) return {mid};
    const N underflow = num::select(in.flushes() && !exact, count * format.smallest_normal, 0);
    return unsigned_zero(B{mid, radius + error + underflow});
  }
};

/// For `in`, which is that of a sample. A block is an eighth of the length at which a sum of ones
/// stalls, and at most 65,536.
template <class N>
SampledSum<N> sampled_sum(const Arithmetic& in) {
  const bool is_running = in.conventions->long_sums == LongSums::running;
  const Index block = Index{1} << std::min(info(in.dtype).precision - 3, 16);
  return {in.sample.value_or(RandomRounding()), in.dtype, is_running ? INT64_MAX : block};
}

template <class Combine>
Ball fold_integers(const Arithmetic& in, const auto& values, std::int64_t total, Combine combine) {
  for (const Ball& value : values) {
    if (!value.is_exact()) return Ball::undecided();
    const WideInt next = combine(total, wide(value));
    total = wrapped(in.dtype, next);
    if (total != next && in.integer(next).is_undecided()) return Ball::undecided();
  }
  return in.integer(total);
}

/// If some terms are sums themselves, `folded` counts the further terms in them, so that their
/// roundings count too.
template <std::ranges::range Terms, class B = std::ranges::range_value_t<Terms>>
B sum_in_any_order(const Arithmetic& in, const Terms& terms, Index folded = 0) {
  if (!is_float(in.dtype)) {
    return one_at_a_time<B>(
        [&](const auto& each) { return fold_integers(in, each, 0, std::plus()); }, terms);
  }
  Totals<B> totals{.count = static_cast<double>(folded)};
  for (const B& term : terms) totals.add(term);
  if (in.sample && num::is_finite(totals.mid) && totals.magnitudes < limits_of(in.dtype).highest) {
    auto sum = sampled_sum<typename B::Number>(in);
    for (const B& term : terms) sum.add(term.mid);
    return {sum.total(), totals.radius};
  }
  const auto may_be_exact = !in.may(Liberty::own_formula) && folded == 0 && totals.radius == 0 &&
                            num::is_finite(totals.mid);
  return totals.sum(in, totals.are_on_grid(in, terms, may_be_exact));
}

Ball product_in_any_order(const Arithmetic& in, std::span<const Ball> factors);

}  // namespace tensorcheck
