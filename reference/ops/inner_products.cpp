// `inner_product` is the definition. The rest gets the same from a few products of real matrices:
// the sum of the midpoints' products, that of their sizes, and that of the balls' magnitudes.

#include "reference/ops/inner_products.hpp"

#include <tensorcheck/core/any_order.hpp>
#include <tensorcheck/core/indexing.hpp>
#include <tensorcheck/core/real_product.hpp>

#include "reference/ops/factors.hpp"
#include "reference/ops/overflow.hpp"
#include "reference/ops/sampled_products.hpp"

namespace tensorcheck {
namespace {

/// Up to this many terms in all, the definition is the quicker way.
constexpr Index few_terms = 64;
/// From this many terms on, taking an exact one as rounded widens a sum by less than 1%.
constexpr double many_terms = 128;
/// So many rows of each side are taken at a time, which bounds the memory.
constexpr Index block_rows = 512;

template <class B>
B term(const Arithmetic& in, const B& a, const B& b) {
  if (is_float(in.dtype)) return in.unrounded().multiply(a, b);
  if (!a.is_exact() || !b.is_exact()) return B::undecided();
  return one_at_a_time<B>(
      [&](const Ball& x, const Ball& y) { return in.integer(wide(x) * wide(y)); }, a, b);
}

/// The same before it is rounded, and so whatever its size.
template <class B>
B unrounded_term(const B& a, const B& b) {
  if (a.is_exact() && b.is_exact()) return {a.mid * b.mid};
  if (!a.is_finite() || !b.is_finite()) return B::undecided();
  return {a.mid * b.mid, (num::abs(a.mid) * b.radius) + (b.magnitude() * a.radius)};
}

ElementRow row_of(const Tensor& matrix, Index i) {
  return {matrix.storage->elements, matrix.offset + (i * matrix.strides[0]), matrix.strides[1]};
}

/// Row `i` of `a`, and the row of `b` at a place.
template <class B>
struct Pairing {
  const Tensor* a;
  Index i;
  const Tensor* b;
  At<B> at;

  [[nodiscard]] auto each(auto product) const {
    const ElementRow left{a->storage->elements, row_of(*a, i).first, 0};
    const ElementRow right{b->storage->elements, b->offset, b->strides[0]};
    return std::views::iota(Index{0}, a->shape[1]) |
           std::views::transform([=, at = at, p = a->strides[1], q = b->strides[1]](Index k) {
             return product(at(left.shifted(k * p)), at(right.shifted(k * q)));
           });
  }

  [[nodiscard]] B inner_product(const Arithmetic& in) const {
    const Arithmetic accumulator = in.accumulator();
    const auto terms = each([=](const B& x, const B& y) { return term(accumulator, x, y); });
    const B total = in.convert(sum_in_any_order(accumulator, terms), accumulator.dtype);
    return total.is_undecided() ? certain_overflow(in, each(unrounded_term<B>)) : total;
  }
};

/// Sets each element of `out` to what `work` gives for its pairing.
void fill_pairings(const Tensor& out, const Tensor& a, const Tensor& b, const auto& work) {
  for (Index i = 0; i < out.shape[0]; ++i) {
    fill_row(row_of(out, i), out.shape[1], is_float(out.dtype) && suit_blocks(out, a, b),
             [&]<class B>(const At<B>& at) { return work(Pairing<B>{&a, i, &b, at}); });
  }
}

/// Sums over the terms of each element.
template <class T>
struct Sums {
  Sums(const Factors& a, const Factors& b)
      : mids(sum(a, b, [](auto mid, auto) { return mid; })),
        sizes(sum(a, b, [](auto mid, auto) { return std::abs(mid); })) {
    if (!a.is_exact || !b.is_exact)
      magnitudes = sum(a, b, [](auto mid, auto radius) { return std::abs(mid) + radius; });
    if (a.has_zero || b.has_zero)
      counts = sum<double>(a, b, [](auto mid, auto radius) { return mid != 0 || radius != 0; });
  }

  template <class U = T>
  static RealProduct<U> sum(const Factors& a, const Factors& b, const auto& of) {
    return {a.numbers<U>(of), b.numbers<U>(of), a.dense.shape[1]};
  }

  RealProduct<T> mids;
  RealProduct<T> sizes;
  std::optional<RealProduct<T>> magnitudes;   ///< Otherwise the sizes.
  std::optional<RealProduct<double>> counts;  ///< Of the terms other than zero. Otherwise all.
};

/// Two sides, and what may still be spent on the definition.
struct Product {
  Arithmetic in;
  const Factors* a;
  const Factors* b;
  Index* terms_left;

  [[nodiscard]] bool affords(const auto& pairing) const {
    return (*terms_left -= pairing.at.count * a->dense.shape[1]) >= 0;
  }

  template <class B>
  [[nodiscard]] B by_definition(const Pairing<B>& pairing) const {
    if (!affords(pairing)) limits::refuse_terms_one_by_one();
    return pairing.inner_product(in);
  }

  /// Where no partial sum can be rounded, or overflow unseen, the plain sum is the result.
  [[nodiscard]] Ball integer_at(const Sums<double>& sums, const Pairing<Ball>& pairing) const {
    const bool wraps = in.conventions->integer_overflow == IntegerOverflow::wraps;
    const Real size = pairing.at(sums.sizes[pairing.i]);
    if (sums.magnitudes || size >= 0x1p53 || (!wraps && size > limits_of(in.dtype).highest))
      return by_definition(pairing);
    return in.integer(static_cast<std::int64_t>(pairing.at(sums.mids[pairing.i])));
  }

  template <class T, class B>
  [[nodiscard]] B float_at(const Sums<T>& sums, const Pairing<B>& pairing) const {
    using N = B::Number;
    const Index i = pairing.i;
    const auto& at = pairing.at;
    const auto of_both = [&](auto member) { return (a->*member)[i] * at((b->*member).data()); };
    if (a->undecided[i] != 0 || at(b->undecided.data()) != 0) return B::undecided();

    const Arithmetic accumulator = in.accumulator();
    const DTypeLimits& format = limits_of(accumulator.dtype);
    const N sizes = at(sums.sizes[i]);
    Totals<B> totals{.mid = at(sums.mids[i]),
                     .magnitudes = sums.magnitudes ? at((*sums.magnitudes)[i]) : sizes,
                     .count = sums.counts ? at((*sums.counts)[i]) : N(a->dense.shape[1])};
    if (!num::all(1.01 * totals.magnitudes < format.highest)) return by_definition(pairing);

    // Whether all terms are exact, or none is, and whether the sum is too.
    const N grain = of_both(&Factors::least_grain);
    const auto is_normal = grain >= format.smallest_normal;
    auto on_grid = is_normal && sizes * format.unit_roundoff < grain;
    const auto all_exact =
        on_grid || (is_normal && of_both(&Factors::largest_odd) * format.unit_roundoff < 1);
    const auto none_exact = of_both(&Factors::least_odd) * format.unit_roundoff >= 1;
    if (num::any(!all_exact && !none_exact && totals.count < many_terms) && affords(pairing))
      return pairing.inner_product(in);
    const auto plain_product = [has_room = !is_wide(in.dtype)](const B& x, const B& y) {
      const bool is_exact = has_room || num::all(product_is_exact(x.mid, y.mid));
      return is_exact ? B{x.mid * y.mid} : B::undecided();
    };
    on_grid = on_grid || totals.are_on_grid(accumulator, pairing.each(plain_product),
                                            !on_grid && !none_exact && is_normal);

    // A ball's own slack covers the roundings of a real product only if that is as precise.
    const N own = is_wide(in.dtype) ? 0 : totals.count * Balls::own_roundoff * totals.magnitudes;
    const N of_terms =
        totals.magnitudes - sizes + accumulator.rounding_error(totals.magnitudes, 1, totals.count);
    totals.radius = num::select(on_grid || (all_exact && totals.count <= 1), 0,
                                num::select(all_exact, 0, of_terms) + own);
    totals.magnitudes = sizes + totals.radius;
    const B total = in.convert(totals.sum(accumulator, on_grid), accumulator.dtype);
    const auto may_overflow = total.is_undecided() && sizes > limits_of(in.dtype).highest;
    return !in.may(Liberty::unrounded) && num::any(may_overflow) ? by_definition(pairing) : total;
  }

  /// Whether doubles hold every product and every partial sum.
  [[nodiscard]] bool is_exact_in_doubles() const {
    const Real grain = Real{std::ranges::min(a->least_grain)} * std::ranges::min(b->least_grain);
    return grain > 0x1p-900 && grain < 0x1p900 &&
           Real{a->largest} * b->largest * a->dense.shape[1] < 0x1p53 * grain;
  }

  template <class T>
  void fill_floats(const Tensor& out) const {
    const Sums<T> sums(*a, *b);
    fill_pairings(out, a->dense, b->dense, [&](const auto& each) { return float_at(sums, each); });
  }

  void fill(const Tensor& out) const {
    if (is_float(in.dtype)) {
      is_wide(in.dtype) && !is_exact_in_doubles() ? fill_floats<Real>(out)
                                                  : fill_floats<double>(out);
      return;
    }
    const Sums<double> sums(*a, *b);
    for (Index i = 0; i < out.shape[0]; ++i) {
      fill_one_by_one(row_of(out, i), 0, out.shape[1], [&](const At<Ball>& at) {
        return integer_at(sums, {&a->dense, i, &b->dense, at});
      });
    }
  }
};

}  // namespace

void inner_products(const Arithmetic& in, const Tensor& out, const Tensor& a, const Tensor& b,
                    Index& terms_left) {
  const bool is_sampled = in.sample && is_float(in.dtype);
  const bool rounds = is_sampled && in.sample->amount > 0;
  if (out.size() * a.shape[1] <= few_terms || (rounds && is_half(in.accumulator().dtype))) {
    fill_pairings(out, a, b, [&](const auto& pairing) { return pairing.inner_product(in); });
    return;
  }
  if (is_sampled) {
    sampled_products(in, out, a, b);
    // The true result has its infinities and NaNs, which the bounds know.
    if (rounds || all_finite(out)) return;
  }
  const bool may_be_exact = is_float(in.dtype) && !in.may(Liberty::own_formula);
  for (Index j = 0; j < out.shape[1]; j += block_rows) {
    const Factors columns(narrowed(b, 0, j, block_rows), may_be_exact);
    for (Index i = 0; i < out.shape[0]; i += block_rows) {
      const Factors rows(narrowed(a, 0, i, block_rows), may_be_exact);
      const Tensor block = narrowed(narrowed(out, 0, i, block_rows), 1, j, block_rows);
      Product{in, &rows, &columns, &terms_left}.fill(block);
    }
  }
}

}  // namespace tensorcheck
