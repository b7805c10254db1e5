#include "properties/generate/steps.hpp"

#include <utility>

#include "properties/generate/attributes.hpp"
#include "properties/generate/indices.hpp"
#include "properties/generate/layers.hpp"
#include "properties/generate/tensor_products.hpp"
#include "properties/generate/windows.hpp"

namespace tensorcheck {
namespace {

constexpr Index most_elements_when_reusing = 512;
/// To get inside the backend's domain.
constexpr int tries_at_a_step = 6;

/// A tensor that the program has, of this dtype, whose shape and values suit.
template <class Fits>
std::optional<Value> reusable(Draft& draft, DType dtype, Domain domain, Fits fits) {
  if (!draft.dice().chance(draft.odds.reuse)) return std::nullopt;
  for (int tries = 0; tries < 4; ++tries) {
    const Value each = draft.dice().pick(draft.tensors());
    if (each.dtype() == dtype && fits(each.shape()) && suits(domain, each.tensor())) return each;
  }
  return std::nullopt;
}

bool draws_alike(Draft& draft) {
  return draft.odds.alike > 0 && draft.dice().chance(draft.odds.alike);
}

DType partner_dtype(Draft& draft, Op op, DType like) {
  const bool mixes = draft.can().mixed_dtypes.contains(op) && draft.dice().chance(draft.odds.mixed);
  return mixes ? draft.dice().pick(draft.can().dtypes(op).members()) : like;
}

bool draws_scalar(Draft& draft, Op op, std::size_t position, DType like) {
  const bool fits = like != DType::boolean || draft.can().mixed_dtypes.contains(op);
  const Operand& operand = schema_of(op).operand(position);
  return draft.can().host_scalars && fits && operand.may_be_scalar &&
         draft.dice().chance(is_bound(operand.domain) ? 0.3 : draft.odds.scalar);
}

/// For a backend that cannot sum a gradient: an operand of the whole shape, or a smaller constant.
Value unsummed_operand(Draft& draft, DType dtype, const Shape& shape, Domain domain) {
  if (draft.dice().chance(0.7)) return draft.operand(dtype, shape, domain);
  const double usual = std::exchange(draft.odds.leaf, 0);
  const Value constant = draft.operand(dtype, draft.shapes().within(shape), domain);
  draft.odds.leaf = usual;
  return constant;
}

/// An operand that broadcasts with `shape`.
Value further_operand(Draft& draft, Op op, std::size_t position, DType like, const Shape& shape) {
  const Domain domain = domain_of(op, position);
  if (draws_scalar(draft, op, position, like)) return draft.scalar(like, domain);
  const DType dtype = operand_dtype(op, position, partner_dtype(draft, op, like));
  const auto fits = [&](const Shape& other) {
    const auto joined = try_broadcast(shape, other);
    return joined &&
           element_count(*joined) <= std::max(most_elements_when_reusing, element_count(shape));
  };
  if (const auto existing = reusable(draft, dtype, domain, fits)) return *existing;
  if (draft.odds.leaf > 0 && !draft.composes_with(Op::sum))
    return unsummed_operand(draft, dtype, shape, domain);
  return draft.operand(dtype, draws_alike(draft) ? shape : draft.shapes().partner(shape), domain);
}

std::vector<Value> broadcasting_operands(Draft& draft, Op op, const Value& x,
                                         std::size_t position) {
  std::vector<Value> args(schema_of(op).operands.size(), x);
  Shape shape = x.shape();
  for (std::size_t i = 0; i < args.size(); ++i) {
    if (i == position) continue;
    args[i] = further_operand(draft, op, i, x.dtype(), shape);
    if (!args[i].arg.is_scalar()) shape = broadcast_shapes(shape, args[i].shape());
  }
  return args;
}

std::vector<Value> matmul_operands(Draft& draft, Op op, const Value& x, std::size_t position) {
  if (x.rank() == 0) return {x, x};
  const bool on_left = position == 0;
  Shape shape{x.shape()[on_left || x.rank() == 1 ? x.rank() - 1 : x.rank() - 2]};
  if (draft.can().min_rank > 1 || draft.dice().chance(0.85)) {
    const bool wide = x.tensor().size() <= 64 && draft.dice().chance(0.1);
    shape.insert(on_left ? shape.end() : shape.begin(), draft.dice().between(1, wide ? 20 : 4));
    Shape batch(x.shape().begin(), x.shape().end() - std::min<Index>(x.rank(), 2));
    for (Index& extent : batch)
      extent = draft.dice().chance(0.35) ? draft.dice().between(1, extent == 1 ? 3 : 1) : extent;
    if (draft.dice().chance(0.25))
      batch.erase(batch.begin(), batch.begin() + draft.dice().between(0, std::ssize(batch)));
    if (std::ssize(batch) >= x.rank() - 2 && draft.dice().chance(0.25))
      batch.insert(batch.begin(), draft.dice().between(1, 3));
    shape.insert(shape.begin(), batch.begin(), batch.end());
  }
  const Value other = draft.operand(partner_dtype(draft, op, x.dtype()), shape);
  return on_left ? std::vector{x, other} : std::vector{other, x};
}

/// Mostly a few, which differ from `x` on the joined axis alone. One may be `x` again.
std::vector<Value> joined_operands(Draft& draft, const Step& step, const Value& x) {
  std::vector<Value> parts{x};
  const bool may_differ = schema_of(step.op).has(Role::joined_axis);
  if (may_differ && x.rank() == 0) return parts;
  Dice& dice = draft.dice();
  const bool many = x.tensor().size() <= 16 && dice.chance(0.05);
  const Index usual = x.tensor().size() > 10'000 ? 1 : dice.weighted({1, 10, 5, 2});
  for (Index more = many ? dice.between(4, 20) : usual; more > 0; --more) {
    Shape shape = x.shape();
    if (may_differ && dice.chance(0.7)) {
      shape[step.axis < 0 ? step.axis + x.rank() : step.axis] =
          dice.weighted({draft.can().empty_tensors ? 1 : 0, 6, 5, 3, 1});
    }
    parts.push_back(
        dice.chance(0.1) ? x : draft.operand(partner_dtype(draft, step.op, x.dtype()), shape));
  }
  dice.shuffle(parts);
  return parts;
}

/// Where a sequence is searched, `x` is what is sought. The sequence has many of those values, and
/// some of them several times.
std::vector<Value> search_operands(Draft& draft, const Value& x, const Step& step) {
  if (schema_of(step.op).arity() == 1) return {x};
  const Index length = draft.aimed_axis ? x.shape()[*draft.aimed_axis]
                                        : draft.dice().between(draft.can().empty_tensors ? 0 : 1,
                                                               draft.dice().chance(0.2) ? 40 : 7);
  Dice& dice = draft.value_dice();
  const std::vector<Real> sought = x.tensor().to_array().values;
  std::vector<Real> values = draw_values(dice, draft.regime, Domain::any, x.dtype(), length + 1);
  for (Real& each : values) {
    if (!sought.empty() && dice.chance(0.5)) each = dice.pick(sought);
    if (std::isnan(each)) each = 0;
  }
  std::ranges::sort(values);
  const auto in_order = [&, next = Index{0}]() mutable { return values[std::min(next++, length)]; };
  return {draft.operand_with(x.dtype(), {length}, in_order), x};
}

std::vector<Value> operands_around(Draft& draft, Step& step, const Value& x, std::size_t position) {
  const Op op = step.op;
  switch (family_of(op)) {
    case Family::elementwise: return broadcasting_operands(draft, op, x, position);
    case Family::matmul: return matmul_operands(draft, op, x, position);
    case Family::join: return joined_operands(draft, step, x);
    case Family::gather: return gathering_operands(draft, x, step);
    case Family::normalisation: return norm_operands(draft, x, step);
    case Family::loss: return loss_operands(draft, x, step);
    case Family::attention: return attention_operands(draft, x, step);
    case Family::tensor_product: return tensor_product_operands(draft, x, step);
    case Family::search: return search_operands(draft, x, step);
    case Family::convolution: return convolution_operands(draft, x, step);
    case Family::pooling: fit_pooling(x, step); break;
    case Family::channel_norm: return channel_norm_operands(draft, x, step);
    case Family::rearrangement:
    case Family::reduction:
    case Family::lanewise:
    case Family::call:
    case Family::transform:
    case Family::view:
    case Family::write:
    case Family::autograd: break;
  }
  return {x};
}

/// Any but that of a condition or a bound, which are drawn to fit, as are the further operands of
/// the ops that do not broadcast.
std::size_t draw_position(Draft& draft, Op op) {
  if (family_of(op) != Family::elementwise && family_of(op) != Family::matmul) return 0;
  const std::vector<Operand>& operands = schema_of(op).operands;
  for (;;) {
    const std::size_t position = draft.dice().below(std::ssize(operands));
    if (operands[position].use != Operand::Use::condition && !is_bound(operands[position].domain))
      return position;
  }
}

bool can_take(Op op, const Value& x, std::size_t position) {
  if (family_of(op) == Family::matmul && x.rank() == 0) return false;
  return has_attributes_for(op, x) && schema_of(op).dtypes.contains(x.dtype()) &&
         suits(domain_of(op, position), x.tensor());
}

OpSet writes_for(DType dtype, OpSet ops, const Conventions& conventions) {
  OpSet result;
  for (const Op op : ops.members()) {
    // A quotient of integers is a float, but in C++.
    const bool changes_kind = domain_of(op, 1) == Domain::divisor && !is_float(dtype) &&
                              conventions.promotion != Promotion::cpp;
    result.insert_if(schema_of(op).dtypes.contains(dtype) && !changes_kind, op);
  }
  return result;
}

Value source_for(Draft& draft, Op op, DType dtype, const Shape& shape) {
  const Domain domain = domain_of(op, 1);
  const auto fits = [&](const Shape& other) { return try_broadcast(shape, other) == shape; };
  const std::optional<Value> existing = reusable(draft, dtype, domain, fits);
  if (draws_scalar(draft, op, 1, dtype)) return draft.scalar(dtype, domain);
  if (existing) return *existing;
  const Shape own = draws_alike(draft) ? shape : draft.shapes().within(shape);
  return draft.operand(partner_dtype(draft, op, dtype), own, domain);
}

}  // namespace

DType operand_dtype(Op op, std::size_t position, DType of_values) {
  return schema_of(op).operand(position).use == Operand::Use::condition ? DType::boolean
                                                                        : of_values;
}

Value step_on(Draft& draft, Op op, const Value& x, std::size_t position, bool lazy) {
  if (x.rank() < schema_of(op).least_rank) throw Unspecified("the operand has too few axes");
  const auto draw = [&] {
    Step step{.op = op, .lazy = lazy && schema_of(op).results == 1};
    draw_attributes(draft, x, step);
    const std::vector<Value> args = operands_around(draft, step, x, position);
    return draft.take(step, args);
  };
  for (int tries = 1; tries < tries_at_a_step; ++tries) {
    if (const auto result = draft.within_domain(draw)) return *result;
    lazy = lazy && tries < 2;
  }
  return draw();
}

Value new_step(Draft& draft, Op op, DType dtype, Shape shape) {
  while (std::ssize(shape) < schema_of(op).least_rank)
    shape.insert(shape.begin() + draft.dice().between(0, std::ssize(shape)),
                 draft.dice().between(2, 4));
  if (std::ssize(shape) > schema_of(op).most_rank) shape.resize(schema_of(op).most_rank);
  const std::size_t position = draw_position(draft, op);
  // Now and then out of the op's domain, or a negative base for a whole exponent.
  const Domain domain = is_float(dtype) && draft.odds.leaf == 0 && draft.dice().chance(0.05)
                            ? Domain::moderate
                            : domain_of(op, position);
  return step_on(draft, op, draft.operand(dtype, shape, domain), position);
}

Value grow(Draft& draft, OpSet ops, const Value& x) {
  const std::vector<Op> choices = draft.ops_for(x.dtype(), ops).members();
  for (int tries = 0; tries < 4 && !choices.empty(); ++tries) {
    const Op op = draft.dice().pick(choices);
    const std::size_t position = draw_position(draft, op);
    if (!can_take(op, x, position)) continue;
    if (const auto result = draft.within_domain([&] { return step_on(draft, op, x, position); }))
      return *result;
  }
  return x;
}

Value recent_tensor(Draft& draft) {
  return draft.dice().chance(0.6) ? draft.tensors().back() : draft.dice().pick(draft.tensors());
}

void write_into(Draft& draft, const Value& destination, OpSet ops) {
  const DType dtype = destination.dtype();
  const OpSet able = draft.ops_for(dtype, writes_for(dtype, ops, draft.conventions()));
  if (able.empty()) throw_needs_one_of(ops, draft.can());
  const OpSet keyed = able & every::keyed_write;
  const bool has_a_key = able == keyed || (!keyed.empty() && draft.dice().chance(0.2));
  Step step{.op = draft.pick_op(has_a_key ? keyed : able - keyed)};
  std::vector args{destination};
  if (has_a_key) std::ranges::copy(draw_key(draft, destination, step), std::back_inserter(args));
  const Shape shape = has_a_key ? selected_shape(draft, step, args) : destination.shape();
  args.insert(args.begin() + 1, source_for(draft, step.op, dtype, shape));
  draft.take(step, args);
}

void put_into_a_tensor(Draft& draft, const Value& result) {
  Step step = draft.take_back(result);
  const Arg own = draft.dice().pick(step.args);
  const bool onto_operand =
      !own.is_scalar() && every::elementwise.contains(step.op) && draft.dice().chance(0.2);
  draft.odds.view = 0.7;
  step.out = onto_operand
                 ? own.tensor
                 : draft.operand(result.dtype(), result.shape(), Domain::any, true).arg.tensor;
  draft.take(into_its_out(std::move(step)), {});
}

}  // namespace tensorcheck
