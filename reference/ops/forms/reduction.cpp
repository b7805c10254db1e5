// How a reduction is taken. Rules R1 to R3.

#include "reference/ops/entry.hpp"

namespace tensorcheck {
namespace {

void check_empty_lanes(const Reduction& op, const Invocation& call, Index lanes) {
  if (op.empty == Reduction::Empty::identity) return;
  const EmptyLane convention = call.conventions().empty_max;
  if (convention == EmptyLane::open) throw Refusal(rule::open_step, "the lanes are empty");
  if (convention != EmptyLane::refuses && op.empty == Reduction::Empty::as_empty_max) return;
  if (lanes == 0) throw Unspecified("the lanes are empty, and there are none");
  throw Refusal(rule::bad_axes, "an empty lane has no " + std::string(name_of(call.step->op)));
}

Tensor fold_lanes(const Reduction& op, const Invocation& call) {
  const Tensor& x = call.operand();
  const Arithmetic in = call.promoted(op.dtype);
  const Axes axes = reduced_axes(*call.step, x.rank(), call.conventions());
  Tensor result =
      Tensor::zeros(op.gives.value_or(in.dtype), reduced_shape(x.shape, axes, call.step->keepdims));

  std::vector<Ball> lane(lane_length(x.shape, axes));
  if (lane.empty()) check_empty_lanes(op, call, result.size());
  const Tensor lanes = with_axes_last(x, axes);
  auto next = lanes.begin();
  for (Ball& out : result.storage->elements) {
    for (Ball& element : lane) {
      element = in.operand(*next, x.dtype);
      ++next;
    }
    out = op.value(in, lane);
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

Primitive as_primitive(const Reduction& form, const Schema& /*unused*/) {
  Primitive primitive{.family = Family::reduction,
                      .kernel = std::bind_front(fold_lanes, form),
                      .linear = form.linear};
  if (form.vjp != nullptr) primitive.vjp = std::bind_front(spread_over_lanes, form);
  return primitive;
}

}  // namespace tensorcheck
