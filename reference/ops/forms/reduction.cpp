// How a reduction is taken. Rules R1 to R3.

#include "reference/ops/entry.hpp"

namespace tensorcheck {
namespace {

void check_empty_lanes(const Reduction& op, const Invocation& call, Index lanes) {
  if (op.empty == Reduction::Empty::identity) return;
  const EmptyLane convention = call.conventions().empty_max;
  if (convention == EmptyLane::open) throw Refusal(rule::open_step, "it reduces no elements");
  if (convention != EmptyLane::refuses && op.empty == Reduction::Empty::as_empty_max) return;
  if (lanes == 0) throw Unspecified("it reduces an empty axis into an empty result");
  throw Refusal(rule::bad_axes, "an empty axis has no " + std::string(name_of(call.step->op)));
}

/// The distance between the elements of the last `count` axes, if it is always the same.
std::optional<Index> spacing_of_last(const Tensor& x, Index count) {
  Index spacing = 0, length = 1;
  for (Index axis = x.rank() - 1; axis >= x.rank() - count; length *= x.shape[axis--]) {
    if (length == 1) spacing = x.strides[axis];
    if (x.shape[axis] > 1 && x.strides[axis] != spacing * length) return std::nullopt;
  }
  return spacing;
}

Tensor fold_lanes(const Reduction& op, const Invocation& call) {
  const Tensor& x = call.operand();
  const Arithmetic in = call.promoted(op.dtype);
  const Axes axes = reduced_axes(*call.step, x.rank(), call.conventions());
  Tensor result =
      Tensor::empty(op.gives.value_or(in.dtype), reduced_shape(x.shape, axes, call.step->keepdims));

  const Index length = lane_length(x.shape, axes);
  if (length == 0) check_empty_lanes(op, call, result.size());

  Tensor starts = with_axes_last(as_operand(x, in), axes);
  if (!spacing_of_last(starts, std::ssize(axes))) starts = starts.copy();
  const Index spacing = spacing_of_last(starts, std::ssize(axes)).value_or(0);
  starts.shape.resize(x.rank() - std::ssize(axes));
  starts.strides.resize(starts.shape.size());
  for (Rows rows(starts.shape, {nullptr, &starts}); rows.are_left(); rows.next()) {
    const ElementRow out{result.storage->elements, rows[0].first, rows[0].stride};
    op.value.fold(in, out, rows.length(), {rows[1], spacing, length});
  }
  return result;
}

Value spread_over_lanes(const Reduction& op, const Vjp& d) {
  const Value& x = d.x[0];
  const Axes axes = reduced_axes(*d.step, x.rank(), *d.conventions);
  if (axes.empty()) return d.g;
  return op.vjp({&d, axes, lane_length(x.shape(), axes), x,
                 reshape(d.g, reduced_shape(x.shape(), axes, true))});
}

}  // namespace

LaneFormula::LaneFormula(Ball (*formula)(const Arithmetic&, std::span<const Ball>))
    : fold([formula](const Arithmetic& in, const ElementRow& out, Index count, const Lanes& lanes) {
        std::vector<Ball> lane(lanes.length);
        fill_one_by_one(out, 0, count, [&](const At<Ball>& at) {
          std::ranges::copy(at.across(lanes.starts, lanes.spacing, lanes.length), lane.begin());
          return formula(in, lane);
        });
      }) {}

Primitive as_primitive(const Reduction& form, const Schema& /*unused*/) {
  Primitive primitive{.family = Family::reduction,
                      .kernel = std::bind_front(fold_lanes, form),
                      .linear = form.linear};
  if (form.vjp != nullptr) primitive.vjp = std::bind_front(spread_over_lanes, form);
  return primitive;
}

}  // namespace tensorcheck
