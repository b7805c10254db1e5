#include "properties/generate/indices.hpp"
#include "properties/suites/suites.hpp"

namespace tensorcheck {
namespace {

const OpSet keyed_reads = every::gather & every::op_with(Role::key);

Shape shape_to_index(Draft& draft) {
  return draft.dice().chance(0.2) ? draft.shapes().vectors() : draft.shapes().roomy();
}

void along_axis(Draft& draft) { one_of(draft, every::gather - keyed_reads, shape_to_index(draft)); }

void tensors(Draft& draft) { one_of(draft, keyed_reads, shape_to_index(draft)); }

void write_at(Draft& draft, const Shape& shape) {
  draft.odds.scalar = 0.25;
  const Op op = draft.pick_op(draft.dice().chance(0.4) ? OpSet{Op::assign_at} : every::keyed_write);
  write_into(draft, draft.operand(draft.pick_dtype(op), shape, Domain::any, true), {op});
}

void writes(Draft& draft) { write_at(draft, shape_to_index(draft)); }

void gradients(Draft& draft) {
  draft.odds.leaf = 0.9;
  draft.regime = std::min(draft.regime, Regime::bounded);
  differentiate(draft, one_of(draft, every::gather, shape_to_index(draft), float_dtypes));
}

void any_on(Draft& draft, const Shape& shape) {
  if (draft.dice().chance(0.3)) {
    write_at(draft, shape);
  } else {
    one_of(draft, every::gather, shape);
  }
}

void empty(Draft& draft) { any_on(draft, draft.shapes().empty()); }

void large(Draft& draft) { any_on(draft, draft.shapes().large()); }

/// One index is just outside its axis, or a mask is of another length than its axis.
void refusals(Draft& draft) {
  Dice& dice = draft.dice();
  Step step{.op = draft.pick_op(every::gather)};
  const Value x = draft.operand(draft.pick_dtype(step.op), draft.shapes().roomy());
  if (x.rank() == 0) expect_refusal();
  const Index axis = dice.below(x.rank()), extent = x.shape()[axis];
  Shape shape = x.shape();
  shape[axis] = dice.between(1, 3);
  Array indices{
      DType::int64, schema_of(step.op).has(Role::paired_axis) ? shape : Shape{shape[axis]}, {}};
  indices.values.resize(element_count(indices.shape));
  if (indices.values.empty()) expect_refusal();
  indices.values[dice.below(std::ssize(indices.values))] =
      static_cast<Real>(dice.pick({extent, extent + 1, -extent - 1}));
  if (has_key(step)) {
    step.at.resize(axis);
    step.at.push_back(Subscript::tensor());
    if (dice.chance(0.3))
      indices = {DType::boolean, {extent + 1}, std::vector<Real>(extent + 1, 1)};
  } else {
    step.axis = axis;
  }
  std::vector args{x, draft.input(std::move(indices))};
  if (schema_of(step.op).operands.size() > 2) args.push_back(draft.input(x.dtype(), shape));
  draft.take(step, args);
  expect_refusal();
}

constexpr auto properties = std::to_array<Property>({
    {"index/along-axis", "take, take_along_axis, index_add and scatter_add", small_cases,
     along_axis},
    {"index/tensors", "index tensors that broadcast, and masks", longer_cases, tensors},
    {"index/writes", "x[key] = y and x[key] += y, with any key", small_cases, writes},
    {"index/gradients", "repeated indices add up in a gradient", longer_cases, gradients},
    {"index/empty", "empty operands, and no indices", longer_cases / 4, empty},
    {"index/refusals", "indices outside their axis, and masks that do not fit", longer_cases / 4,
     refusals},
    {"index/large", "large operands, and many indices", large_cases, large},
});

}  // namespace

std::span<const Property> index_suite() { return properties; }

}  // namespace tensorcheck
