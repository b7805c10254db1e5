// How a scan is taken. Rule L1.

#include "reference/ops/entry.hpp"

namespace tensorcheck {
namespace {

Tensor scan_lanes(const Scan& op, const Invocation& call) {
  const Tensor& x = call.operand();
  const Arithmetic in = call.promoted(op.dtype);
  const Index axis = resolve_axis(call.step->axis, x.rank(), rule::bad_axes);
  std::vector<Ball> lanes = std::move(with_axes_last(x, {axis}).copy().storage->elements);
  for (Ball& each : lanes) each = in.operand(each, x.dtype);
  for (std::size_t first = 0; first < lanes.size(); first += x.shape[axis])
    op.in_place(in, std::span(lanes).subspan(first, x.shape[axis]));

  const Tensor result = Tensor::zeros(in.dtype, x.shape);
  for (auto next = lanes.begin(); Ball& out : with_axes_last(result, {axis})) out = *next++;
  return result;
}

}  // namespace

Primitive as_primitive(const Scan& form, const Schema& /*unused*/) {
  return {Family::lanewise, std::bind_front(scan_lanes, form), form.vjp, form.linear};
}

}  // namespace tensorcheck
