// Reductions: for each, its value on a lane with its bound, and its derivative. Rules R1 to R3.

#include <numeric>

#include "reference/ops.hpp"
#include "reference/rules.hpp"

namespace tensorcheck {
namespace {

using Lane = std::span<const Ball>;

/// A reduction on the way back, with its result and gradient given the operand's rank again.
struct Spread {
  const Conventions* conventions;
  Axes axes;
  Index lane_length;
  Value x;
  Value y;
  Value g;
};

Ball sum_of(const Arithmetic& in, Lane lane) {
  const Arithmetic accumulator = in.accumulator();
  return in.convert(accumulator.sum(lane), accumulator.dtype);
}

Value sum_derivative(const Spread& d) { return broadcast_to(d.g, d.x.shape()); }

/// The sum divided by the count, or the sum of the elements each divided by it.
Ball mean_of(const Arithmetic& in, Lane lane) {
  const Ball count = in.operand({static_cast<Real>(lane.size())}, DType::int64);
  std::vector<Ball> shares;
  shares.reserve(lane.size());
  for (const Ball& element : lane) shares.push_back(in.divide(element, count));
  const Ball divided_last = unsigned_zero(in.divide(sum_of(in.loosely(), lane), count));
  return lane.empty() ? Ball{not_a_number} : hull(divided_last, sum_of(in, shares));
}

Value mean_derivative(const Spread& d) {
  return broadcast_to(d.g / std::max<Index>(d.lane_length, 1), d.x.shape());
}

Ball prod_of(const Arithmetic& in, Lane lane) { return in.product(lane); }

/// The product of the lane's other elements, without dividing by zero.
Value prod_derivative(const Spread& d) {
  const Value is_zero = equal(d.x, 0);
  const Value nonzero = where(is_zero, 1, d.x);
  const Value product = reduce(Op::prod, nonzero, d.axes, true);
  const Value own_zero = astype(is_zero, d.x.dtype());
  const Value no_other_zero = equal(sum(own_zero, d.axes, true), own_zero);
  return where(no_other_zero,
               any_of({[&] { return d.g * (product / nonzero); },
                       [&] { return (d.g * product) / nonzero; }}),
               0);
}

Ball of_empty_lane(const Arithmetic& in, bool is_max) {
  if (is_float(in.dtype) && in.conventions->empty_max == EmptyLane::infinite)
    return {is_max ? -infinity : infinity};
  return {is_max ? info(in.dtype).lowest : info(in.dtype).highest};
}

Ball max_of(const Arithmetic& in, Lane lane) {
  if (lane.empty()) return of_empty_lane(in, true);
  return std::accumulate(lane.begin() + 1, lane.end(), lane[0],
                         std::bind_front(&Arithmetic::maximum, in));
}

Ball min_of(const Arithmetic& in, Lane lane) {
  if (lane.empty()) return of_empty_lane(in, false);
  return std::accumulate(lane.begin() + 1, lane.end(), lane[0],
                         std::bind_front(&Arithmetic::minimum, in));
}

/// All to the element that attains the result; a tie shares it.
Value lane_extremum_derivative(const Spread& d) {
  const Value attains = equal(d.x, d.y);
  const auto count = [&](const Value& flags) {
    return sum(astype(flags, d.x.dtype()), d.axes, true);
  };
  const Value all = where(possibly(attains), d.g, 0);
  const auto split = [&] { return where(attains, d.g / count(attains), 0); };
  const Value tied = d.conventions->max_tie == LaneTie::split
                         ? split()
                         : any_of({split, [&] { return Value(all); }, [&] { return all * 0; }});
  return where(equal(count(possibly(attains)), 1), all, tied);
}

struct Reducer {
  Op op;
  Ball (*value)(const Arithmetic&, Lane);
  Value (*derivative)(const Spread&);
};

constexpr auto reducers = std::to_array<Reducer>({
    {Op::sum, sum_of, sum_derivative},
    {Op::mean, mean_of, mean_derivative},
    {Op::prod, prod_of, prod_derivative},
    {Op::max, max_of, lane_extremum_derivative},
    {Op::min, min_of, lane_extremum_derivative},
});

const Reducer& reducer_of(Op op) { return *std::ranges::find(reducers, op, &Reducer::op); }

Index lane_length(const Shape& shape, const Axes& axes) {
  Index length = 1;
  for (const Index axis : axes) length *= shape[axis];
  return length;
}

/// The view in which each lane's elements follow one another.
Tensor with_axes_last(Tensor x, const Axes& axes) {
  for (Index moved = 0; const Index axis : axes) {
    const Index at = axis - moved++;
    std::rotate(x.shape.begin() + at, x.shape.begin() + at + 1, x.shape.end());
    std::rotate(x.strides.begin() + at, x.strides.begin() + at + 1, x.strides.end());
  }
  return x;
}

Shape reduced_shape(Shape shape, const Axes& axes, bool keepdims) {
  for (const Index axis : axes) shape[axis] = keepdims ? 1 : -1;
  std::erase(shape, -1);
  return shape;
}

}  // namespace

Index resolve_axis(Index axis, Index rank, const Rule& rule) {
  if (axis < -rank || axis >= rank) {
    // PyTorch and NumPy let some ops name an axis of a 0-d tensor.
    if (rank == 0) throw Unspecified("an axis of a 0-d tensor is named");
    throw Refusal(rule,
                  "there is no axis " + std::to_string(axis) + " at rank " + std::to_string(rank));
  }
  return axis < 0 ? axis + rank : axis;
}

Axes reduced_axes(const Step& step, Index rank, const Conventions& conventions) {
  if (!step.axes || (step.axes->empty() && conventions.empty_axes == EmptyAxes::all)) {
    Axes all(rank);
    std::iota(all.begin(), all.end(), 0);
    return all;
  }
  Axes axes = *step.axes;
  for (Index& axis : axes) axis = resolve_axis(axis, rank, rule::bad_axes);
  if (conventions.unsorted_axes == Acceptance::refused && !std::ranges::is_sorted(axes)) {
    throw Unspecified("the backend takes sorted axes only");
  }
  std::ranges::sort(axes);
  if (std::ranges::adjacent_find(axes) != axes.end())
    throw Refusal(rule::bad_axes, "an axis is repeated");
  return axes;
}

Tensor reduction(const Call& call) {
  const Op op = call.step->op;
  const Tensor& x = call.operand();
  const Arithmetic in = call.promoted(op);
  const Axes axes = reduced_axes(*call.step, x.rank(), call.conventions());
  Tensor result = Tensor::zeros(in.dtype, reduced_shape(x.shape, axes, call.step->keepdims));

  std::vector<Ball> lane(lane_length(x.shape, axes));
  if (lane.empty() && (op == Op::max || op == Op::min) &&
      call.conventions().empty_max == EmptyLane::refuses) {
    if (result.size() == 0) throw Unspecified("the lanes are empty, and there are none");
    throw Refusal(rule::bad_axes, "an empty lane has no " + std::string(name_of(op)));
  }
  const Tensor lanes = with_axes_last(x, axes);
  auto next = lanes.begin();
  for (Ball& out : result.storage->elements) {
    for (Ball& element : lane) {
      element = in.operand(*next, x.dtype);
      ++next;
    }
    out = reducer_of(op).value(in, lane);
  }
  return result;
}

Value reduction_derivative(const Derivation& d) {
  const Value& x = d.x[0];
  const Axes axes = reduced_axes(*d.step, x.rank(), *d.conventions);
  if (axes.empty()) return d.g;
  const Shape kept = reduced_shape(x.shape(), axes, true);
  const bool needs_result = d.step->op == Op::max || d.step->op == Op::min;
  return reducer_of(d.step->op)
      .derivative({d.conventions, axes, lane_length(x.shape(), axes), x,
                   needs_result ? reshape(d.y, kept) : Value(), reshape(d.g, kept)});
}

}  // namespace tensorcheck
