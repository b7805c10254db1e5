// The ops that read or add at tensors of indices. Rule P1.

#include <numeric>

#include <tensorcheck/core/any_order.hpp>

#include "reference/ops/places.hpp"

namespace tensorcheck {
namespace {

using namespace entries;

/// PyTorch takes a 0-d index tensor for an integer, and so gives a view.
Places indexed_places(const Invocation& call) {
  Places places = keyed_places(call);
  const auto is_number = [](const Tensor* index) { return index->rank() == 0; };
  if (call.operand().storage && std::ranges::all_of(call.operands.subspan(1), is_number))
    view_or_copy(call.operand());
  return places;
}

/// The operand, with each value added at its place. What meets at one place is summed in any order.
template <Places (*Select)(const Invocation&)>
Tensor added_at(const Invocation& call) {
  const Arithmetic in = call.promoted(promote::common);
  Tensor result = as_operand(call.operand(), in).copy();
  const std::array operands{&result, call.operands[1]};
  const Places places = Select({call.engine, call.step, operands, call.arithmetic});
  const Tensor values = as_operand(call.operand(2), in).contiguous();
  // NumPy broadcasts them, and PyTorch refuses them or takes a part.
  if (values.shape != places.shape)
    throw Unspecified("the values have another shape than the indices select");

  std::vector<Index> order(places.positions.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](Index i) { return places.positions[i]; });
  drop_signs_of_zeros(result);  // As a sum of one term does.
  Elements& sums = result.storage->elements;
  std::vector<Ball> terms;
  for (auto next = order.begin(); next != order.end();) {
    const Index position = places.positions[*next];
    terms.assign(1, sums[position]);
    for (; next != order.end() && places.positions[*next] == position; ++next)
      terms.push_back(values.storage->elements[values.offset + *next]);
    sums.set(position, sum_in_any_order(in, terms));
  }
  return result;
}

Places scattered_places(const Invocation& call) {
  Places places = paired_places(call);
  Shape others = places.shape;
  const Index axis = resolve_axis(call.step->axis, call.operand().rank(), rule::bad_axes);
  others[axis] = call.operand().shape[axis];
  if (others != call.operand().shape)
    throw Unspecified("the indices are larger than the operand that is added to");
  return places;
}

Value gathered_back(Op gather, D d) {
  return d.wrt == 0 ? d.g : call({.op = gather, .axis = d.step->axis}, {d.g, d.x[1]});
}

Schema reading(Role axis) {
  return {.operands = {tensor("x"), indices("indices")},
          .attributes = {attribute::of(axis)},
          .least_rank = 1};
}

Schema adding(Role axis) {
  Schema schema = reading(axis);
  schema.operands.push_back(tensor("values"));
  schema.dtypes = numeric_dtypes;
  return schema;
}

}  // namespace

// clang-format off
void define_gathers(OpTable& ops) {
  ops.define(Op::take,            reading(Role::taken_axis),  Gather{Family::gather, taken_places});
  ops.define(Op::take_along_axis, reading(Role::paired_axis), Gather{Family::gather, paired_places});

  ops.define(Op::index_add, adding(Role::taken_axis), Primitive{
      .family = Family::gather,
      .kernel = added_at<taken_places>,
      .vjp = [](D d) { return gathered_back(Op::take, d); },
      .linear = true});

  ops.define(Op::scatter_add, adding(Role::paired_axis), Primitive{
      .family = Family::gather,
      .kernel = added_at<scattered_places>,
      .vjp = [](D d) { return gathered_back(Op::take_along_axis, d); },
      .linear = true});

  ops.define(Op::index_tensors, {.operands = {tensor("x"), indices("indices", Operand::Count::list)},
              .attributes = {attribute::of(Role::key)},
              .least_rank = 1,
              .written_as = Op::index}, Gather{Family::gather, indexed_places});
}
// clang-format on

}  // namespace tensorcheck
