#include "properties/suites/suites.hpp"

namespace tensorcheck {
namespace {

Value base_tensor(Draft& draft, Op op) {
  return draft.operand(draft.pick_dtype(op), draft.shapes().roomy());
}

void slices(Draft& draft) {
  draft.odds.view = 0.15;
  step_on(draft, Op::index, base_tensor(draft, Op::index));
}

void chains(Draft& draft) {
  Value x = base_tensor(draft, draft.pick_op(every::selection));
  for (Index steps = draft.dice().between(1, 4); steps > 0; --steps)
    x = grow(draft, every::view, x);
  if (x.tensor().size() <= 1 && draft.dice().chance(0.3)) throw Unspecified("too little is left");
  if (draft.dice().chance(0.3)) grow(draft, {Op::copy, Op::add, Op::sum}, x);
}

/// Views, copies and results of one tensor, and then a write to one of them.
void sharing(Draft& draft) {
  draft.odds = {.view = 0.1, .scalar = 0.3, .reuse = 0};
  draft.regime = Regime::exact;
  std::vector family{base_tensor(draft, draft.pick_op(write_ops | every::keyed_write))};
  for (Index steps = draft.dice().between(1, 4); steps > 0; --steps) {
    const OpSet ops = draft.dice().chance(0.7)
                          ? every::view
                          : OpSet{Op::copy, Op::astype} |
                                (draft.dice().chance(0.5) ? every::computation : OpSet());
    family.push_back(grow(draft, ops, draft.dice().pick(family)));
  }
  std::erase_if(family, [](const Value& x) { return x.tensor().is_broadcast; });
  if (family.empty()) throw Unspecified("there is nothing to write to");
  write_into(draft, draft.dice().pick(family));
}

/// The steps whose result a library is tempted to make of the operand itself.
void fresh_results(Draft& draft) {
  draft.odds.view = 0.2;
  draft.odds.scalar = 0.5;
  draft.regime = Regime::exact;
  const Op op =
      draft.pick_op({Op::copy, Op::astype, Op::add, Op::subtract, Op::multiply, Op::divide, Op::pow,
                     Op::sum, Op::mean, Op::prod, Op::max, Op::min, Op::abs, Op::maximum});
  const DType dtype = draft.pick_dtype(op);
  Shape shape = draft.shapes().small(1);
  Step step{.op = op, .dtype = dtype};
  if (every::reduction.contains(op) && !shape.empty()) {
    step.axes = {draft.dice().below(std::ssize(shape))};
    step.keepdims = draft.dice().chance(0.5);
    shape.insert(shape.begin() + step.axes->front(), 1);
  }
  std::vector args{draft.operand(dtype, shape, Domain::positive, true)};
  if (schema_of(op).arity() == 2)
    args.push_back(op == Op::maximum || !draft.can().host_scalars
                       ? args[0]
                       : Value(op == Op::add || op == Op::subtract ? 0 : 1));
  const Value result = draft.take(step, args);
  write_into(draft, draft.dice().chance(0.5) ? result : args[0]);
}

/// The same for the ops along an axis, where the axis is 1 long, and those that rearrange nothing.
void idle_steps(Draft& draft) {
  draft.odds.view = 0.2;
  draft.odds.scalar = 0.5;
  draft.regime = Regime::exact;
  Step step{.op =
                draft.pick_op(every::rearrangement | every::join | every::lanewise | every::unary)};
  Shape shape = draft.shapes().small(2);
  if (every::lanewise.contains(step.op) && !shape.empty()) shape.front() = 1;
  const Value x = draft.operand(draft.pick_dtype(step.op), shape, Domain::positive, true);
  step.dtype = x.dtype();
  for (const Attribute& each : schema_of(step.op).attributes) {
    if (each.role == Role::repetitions) each.set(step, List{1});
    if (each.role == Role::diagonal) each.set(step, Index{draft.dice().pick({-100, 100})});
    if (each.role == Role::none) each.set(step, each.plainest(std::ssize(shape)));
  }
  const Value result = draft.take(step, {x});
  write_into(draft, draft.dice().chance(0.5) ? result : x);
}

void refusals(Draft& draft) {
  Step step{.op = draft.pick_op(
                {Op::index, Op::reshape, Op::permute_dims, Op::expand_dims, Op::squeeze})};
  const Value x = draft.operand(draft.pick_dtype(step.op), draft.shapes().small(1));
  if (x.rank() == 0) expect_refusal();
  const Index axis = draft.dice().below(x.rank());
  const auto past = [&](Index extent) {
    return draft.dice().pick({extent, extent + 1, -extent - 1});
  };
  if (step.op == Op::index) {
    const bool too_many = draft.dice().chance(0.25);
    step.at.resize(too_many ? x.rank() : axis);
    step.at.push_back(Subscript::at(too_many ? 0 : past(x.shape()[axis])));
  } else if (step.op == Op::reshape) {
    step.shape = draft.shapes().near_miss(x.shape());
  } else if (step.op == Op::permute_dims) {
    Axes& axes = step.axes.emplace(draft.shapes().permutation(x.rank()));
    axes[axis] = draft.dice().chance(0.5) ? past(x.rank()) : axes[0];
  } else {
    step.axis = past(x.rank() + (step.op == Op::expand_dims ? 1 : 0));
  }
  draft.take(step, {x});
  expect_refusal();
}

void large(Draft& draft) {
  Value x = draft.input(draft.pick_dtype(draft.pick_op(every::selection)), draft.shapes().large());
  for (Index steps = draft.dice().between(1, 2); steps > 0; --steps)
    x = grow(draft, {Op::index, Op::permute_dims, Op::reshape}, x);
  grow(draft, {Op::copy}, x);
}

constexpr auto properties = std::to_array<Property>({
    {"views/slices", "integers, slices out of range, new axes and ellipses", small_cases, slices},
    {"views/chains", "views of views", small_cases, chains},
    {"views/sharing", "a write shows in every view, and in no copy", small_cases, sharing},
    {"views/fresh-results", "x + 0, x * 1, a cast to the same dtype and the like do not alias x",
     longer_cases, fresh_results},
    {"views/idle-steps", "nor do a roll by 0, a tile by 1, a scan of one element and the like",
     longer_cases / 2, idle_steps},
    {"views/refusals", "indices, axes and shapes that do not fit", longer_cases / 4, refusals},
    {"views/large", "views and copies of large tensors", large_cases, large},
});

}  // namespace

std::span<const Property> views_suite() { return properties; }

}  // namespace tensorcheck
