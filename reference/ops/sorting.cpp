// sort, argsort, topk and searchsorted. Rule S1.

#include <numeric>

#include "reference/autograd/gradients.hpp"
#include "reference/ops/notation.hpp"

namespace tensorcheck {
namespace {

using namespace entries;

/// What a step asks for: the first `count` places of each lane, in order.
struct Ordering {
  Ordering(S step, const Tensor& x) {
    if (x.rank() == 0) throw Unspecified("a 0-d tensor is sorted");
    axis = resolve_axis(step.axis, x.rank(), rule::bad_axes);
    const bool is_partial = schema_of(step.op).has(Role::count);
    count = is_partial ? step.k : x.shape[axis];
    if (count < 0 || count > x.shape[axis])
      throw Refusal(rule::bad_view, "the lane has no " + std::to_string(count) + " elements");
    descends = step.flag(is_partial ? "largest" : "descending");
    is_stable = !is_partial && step.flag("stable");
  }

  Index axis;
  Index count;
  bool descends;
  bool is_stable;
};

/// Where a ball may lie in the order. Beyond the numbers comes infinity, and then NaN.
struct Interval {
  static constexpr Real beyond = 0x1p2000L;

  Interval(const Ball& x, bool descends) : low(x.low()), high(x.high()) {
    if (x.is_nan()) low = high = 2 * beyond;
    if (std::isinf(x.mid)) low = high = std::copysign(beyond, x.mid);
    if (descends) low = -std::exchange(high, -low);
  }

  Real low, high;
};

/// The lane, or nothing but undecided elements if a NaN leaves its order open.
std::vector<Interval> intervals_of(std::span<const Ball> lane, bool descends,
                                   const Conventions& conventions) {
  const bool is_open =
      conventions.sort_nan == SortedNan::open &&
      std::ranges::any_of(lane, [](const Ball& x) { return x.is_nan() || x.is_undecided(); });
  std::vector<Interval> intervals;
  intervals.reserve(lane.size());
  for (const Ball& x : lane) intervals.emplace_back(is_open ? Ball::undecided() : x, descends);
  return intervals;
}

/// One lane, and what can be said of its order.
class SortedLane {
 public:
  SortedLane(std::span<const Ball> lane, const Ordering& how, const Conventions& conventions)
      : order(lane.size()),
        lane_(lane),
        own_(intervals_of(lane, how.descends, conventions)),
        descends_(how.descends),
        has_several_zeros_(std::ranges::count_if(lane, &Ball::may_be_zero) > 1) {
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [&](Index i) { return own_[i].low; });
    for (const Index i : order) {
      lows_.push_back(own_[i].low);
      highs_.push_back(own_[i].high);
    }
    const bool is_exact = lows_ == highs_;
    if (!is_exact) std::ranges::sort(highs_);
    has_one_order_ = is_exact && how.is_stable;
  }

  /// Whether element `i` may come at this place: not too many are surely before it, or after it.
  [[nodiscard]] bool may_come_at(Index i, Index place) const {
    if (has_one_order_) return order[place] == i;
    return own_[i].low <= highs_[place] && lows_[place] <= own_[i].high;
  }

  /// Whether the element that `order` has at this place can come at no other.
  [[nodiscard]] bool is_settled(Index place) const {
    const auto may_move = [&](Index other) {
      return other >= 0 && other < std::ssize(order) && may_come_at(order[place], other);
    };
    return !may_move(place - 1) && !may_move(place + 1);
  }

  [[nodiscard]] Ball value_at(Index place) const {
    const Ball& x = lane_[order[place]];
    if (lows_[place] == highs_[place] && x.is_exact())
      return has_several_zeros_ ? unsigned_zero(x) : x;
    if (std::max(-lows_[place], highs_[place]) >= Interval::beyond) return Ball::undecided();
    const Ball value = Ball::between(lows_[place], highs_[place]);
    return descends_ ? negated(value) : value;
  }

  [[nodiscard]] Ball one_index_at(Index place) const { return {static_cast<Real>(order[place])}; }

  [[nodiscard]] Ball index_at(Index place) const {
    if (is_settled(place)) return one_index_at(place);
    return Ball::between(0, static_cast<Real>(order.size() - 1));
  }

  std::vector<Index> order;  ///< One that is right, and stable.

 private:
  std::span<const Ball> lane_;
  std::vector<Interval> own_;
  std::vector<Real> lows_, highs_;  ///< Each in order by itself.
  bool descends_, has_several_zeros_, has_one_order_ = false;
};

/// The result, after `fill(sorted lane of x, elements)` has changed each of its lanes.
Tensor by_lanes(const Tensor& x, const Ordering& how, const Conventions& conventions, Tensor result,
                const auto& fill) {
  const Tensor from = with_axes_last(x, {how.axis}), to = with_axes_last(result, {how.axis});
  std::vector<Ball> lane(from.shape.back()), filled(to.shape.back());
  for (auto next = from.begin(), out = to.begin(); out != Tensor::end();) {
    for (auto each = lane.begin(); each != lane.end(); ++next) *each++ = *next;
    auto old = out;
    for (auto each = filled.begin(); each != filled.end(); ++old) *each++ = *old;
    fill(SortedLane(lane, how, conventions), filled);
    for (auto each = filled.begin(); each != filled.end(); ++out) out.set(*each++);
  }
  return result;
}

/// The same, with `element(sorted lane, place)` at each of the places that are asked for.
Tensor by_places(const Tensor& x, const Ordering& how, const Conventions& conventions, DType dtype,
                 const auto& element) {
  Shape shape = x.shape;
  shape[how.axis] = how.count;
  return by_lanes(x, how, conventions, Tensor::zeros(dtype, shape),
                  [&](const SortedLane& lane, std::vector<Ball>& out) {
                    for (Index place = 0; place < how.count; ++place)
                      out[place] = std::invoke(element, lane, place);
                  });
}

/// Where subnormals are flushed, they tie with each other and with zero, and may keep their values.
Tensor as_compared(const Tensor& operand, const Arithmetic& in) {
  Tensor x = as_operand(operand, in);
  if (!in.flushes() || !is_float(x.dtype)) return x;
  const Real smallest = 2 * info(x.dtype).smallest_normal;
  Real reach = 0;
  for (const Ball& each : x)
    reach = each.magnitude() < smallest ? std::max(reach, each.magnitude()) : reach;
  const auto tied = [&](const Ball& each) {
    return each.may_be_zero() ? hull(each, {0, reach}) : each;
  };
  return reach > 0 ? mapped(x.dtype, tied, x) : x;
}

Tensor sorted(const Invocation& call, bool gives_indices) {
  const Tensor x = as_compared(call.operand(), call.promoted(promote::common));
  const Ordering how(*call.step, x);
  if (!gives_indices) return by_places(x, how, call.conventions(), x.dtype, &SortedLane::value_at);
  return by_places(x, how, call.conventions(), DType::int64,
                   call.arithmetic.sample ? &SortedLane::one_index_at : &SortedLane::index_at);
}

/// Each observed index stays if its element may come there, and has not come before.
Tensor nearest_order(S step, const Tensor& operand, const Array& observed,
                     const Conventions& conventions) {
  const Tensor x = as_compared(operand, {&conventions, operand.dtype});
  const auto correct = [](const SortedLane& lane, std::vector<Ball>& indices) {
    std::vector<bool> is_used(lane.order.size());
    for (Index place = 0; Ball& index : indices) {
      const auto fits = [&](Index i) {
        return i >= 0 && i < std::ssize(is_used) && !is_used[i] && lane.may_come_at(i, place);
      };
      auto i = static_cast<Index>(index.mid);
      if (!fits(i) && i == lane.order[place]) {
        const auto other = std::ranges::find_if(lane.order, fits);
        i = other == lane.order.end() ? lane.order[place == 0 ? 1 : 0] : *other;
      } else if (!fits(i)) {
        i = lane.order[place];
      }
      is_used[i] = true;
      index = {static_cast<Real>(i)};
      ++place;
    }
  };
  return by_lanes(x, Ordering(step, x), conventions, Tensor::from(observed), correct);
}

/// Each element gets the gradient of its place. Equal values have no place of their own, even in a
/// stable sort, so their gradients are undecided.
Value sorted_vjp(D d) {
  Engine& engine = *d.g.engine;
  const Tensor x = as_compared(d.x[0].tensor(), engine.arithmetic(d.g.dtype()));
  Ordering how(*d.step, x);
  how.is_stable = false;
  const Value sources = engine.input(
      by_places(x, how, *d.conventions, DType::int64, &SortedLane::one_index_at).to_array());
  const Value gradient =
      call({.op = Op::scatter_add, .axis = how.axis}, {filled_like(d.x[0], 0), sources, d.g});
  if (engine.composes()) return gradient;
  const auto mark_ties = [&](const SortedLane& lane, std::vector<Ball>& marks) {
    for (Index place = 0; const Index i : lane.order) {
      const bool is_picked =
          place < how.count || (how.count > 0 && lane.may_come_at(i, how.count - 1));
      if (is_picked && !lane.is_settled(place)) marks[i] = Ball::undecided();
      ++place;
    }
  };
  const Tensor ties = by_lanes(x, how, *d.conventions, Tensor::zeros(x.dtype, x.shape), mark_ties);
  return only_where_finite(gradient, engine.hold(ties));
}

/// For each value, how many of the sequence lie before it: those that surely do, and those that
/// may.
Tensor insertion_places(const Invocation& call) {
  const Arithmetic in = call.promoted(promote::common);
  if (call.operand().rank() != 1) throw Unspecified("a sorted sequence has other than one axis");
  const std::vector<Interval> sequence =
      intervals_of(as_operand(call.operand(), in).balls(), false, call.conventions());
  const auto may_descend = [](const Interval& a, const Interval& b) { return a.high > b.low; };
  if (std::ranges::adjacent_find(sequence, may_descend) != sequence.end() ||
      std::ranges::any_of(call.operand().balls(), &Ball::is_nan))
    throw Unspecified("a sequence may not be sorted");
  const bool is_right = call.step->choice("side") == "right";
  const auto before = [&](Real value, Real Interval::* end) {
    const auto place = is_right ? std::ranges::upper_bound(sequence, value, {}, end)
                                : std::ranges::lower_bound(sequence, value, {}, end);
    return static_cast<Real>(place - sequence.begin());
  };
  const auto place_of = [&](const Ball& x) {
    const bool is_open = x.is_nan() && call.conventions().sort_nan == SortedNan::open;
    const Interval value(is_open ? Ball::undecided() : x, false);
    return Ball::between(before(value.low, &Interval::high), before(value.high, &Interval::low));
  };
  return mapped(DType::int64, place_of, as_operand(call.operand(1), in));
}

Labels labels_of_search(S /*unused*/, std::span<const Index> ranks) {
  List all(ranks[1]);
  std::iota(all.begin(), all.end(), 0);
  return {{{ranks[1]}, all}, all};
}

Schema ordered(std::vector<Attribute> attributes, std::size_t results = 1) {
  attributes.insert(attributes.begin(), attribute::of(Role::lane_axis));
  return {.operands = {tensor("x")},
          .attributes = std::move(attributes),
          .dtypes = numeric_dtypes,
          .results = results,
          .least_rank = 1};
}

}  // namespace

// clang-format off
void define_sorting(OpTable& ops) {
  using C = const Invocation&;
  const Schema whole = ordered({attribute::flag("descending"), attribute::flag("stable", 0.65, true)});

  ops.define(Op::sort, whole,
      Primitive{.family = Family::lanewise, .kernel = [](C c) { return sorted(c, false); }, .vjp = sorted_vjp},
      {.rule = rule::order});

  ops.define(Op::argsort, whole,
      Primitive{.family = Family::lanewise, .kernel = [](C c) { return sorted(c, true); }},
      {.rule = rule::order, .resolve_ties = nearest_order});

  ops.define(Op::topk, ordered({attribute::of(Role::count), attribute::flag("largest", 0.7, true)}, 2),
      Primitive{.family = Family::search, .kernel = [](C c) { return sorted(c, c.result == 1); }, .vjp = sorted_vjp},
      {.resolve_ties = nearest_order, .needle = Needle::largest});

  ops.define(Op::searchsorted, {.operands = {tensor("sequence"), tensor("values")},
              .attributes = {attribute::choice("side", {"left", "right"})},
              .dtypes = numeric_dtypes},
      Primitive{.family = Family::search, .kernel = insertion_places},
      {.labels = labels_of_search});
}
// clang-format on

}  // namespace tensorcheck
