// How a scan is taken. Rule L1.

#include "reference/ops/entry.hpp"

namespace tensorcheck {
namespace {

Tensor scan_lanes(const Scan& op, const Invocation& call) {
  const Tensor& x = call.operand();
  const Arithmetic in = call.promoted(op.dtype);
  const Index axis = resolve_axis(call.step->axis, x.rank(), rule::bad_axes);
  const Tensor result = Tensor::empty(in.dtype, x.shape);
  const Tensor from = with_axes_last(as_operand(x, in), {axis}),
               to = with_axes_last(result, {axis});
  std::vector<Ball> lane(x.shape[axis]);
  for (auto next = from.begin(), out = to.begin(); next != Tensor::end();) {
    for (auto each = lane.begin(); each != lane.end(); ++next) *each++ = *next;
    op.in_place(in, lane);
    for (auto each = lane.begin(); each != lane.end(); ++out) out.set(*each++);
  }
  return result;
}

}  // namespace

Primitive as_primitive(const Scan& form, const Schema& /*unused*/) {
  return {Family::lanewise, std::bind_front(scan_lanes, form), form.vjp, form.linear};
}

}  // namespace tensorcheck
