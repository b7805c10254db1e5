#include "properties/suites/suites.hpp"

namespace tensorcheck {
namespace {

void pairs(Draft& draft) {
  one_of(draft, draft.dice().chance(0.4) ? arithmetic_ops : every::binary, draft.shapes().small());
}

void triples(Draft& draft) { one_of(draft, every::ternary, draft.shapes().small()); }

void products(Draft& draft) {
  const Shape shape = draft.dice().chance(0.05) ? draft.shapes().empty() : draft.shapes().small(1);
  one_of(draft, every::tensor_product, draft.dice().chance(0.1) ? draft.shapes().vectors() : shape);
}

void unary(Draft& draft) { one_of(draft, every::unary, draft.shapes().small(1)); }

void vectors(Draft& draft) {
  draft.odds.view = 0.15;
  const Op op = draft.pick_op(every::elementwise);
  new_step(draft, op, draft.dice().pick(draft.can().dtypes(op).members()),
           draft.shapes().vectors());
}

void scalars(Draft& draft) {
  // A scalar often has a kernel of its own, which may treat special values otherwise.
  if (draft.dice().chance(0.25)) draft.regime = Regime::special;
  const Op op = draft.pick_op(every::binary);
  const DType dtype = draft.pick_dtype(op);
  const std::size_t position = draft.dice().below(2);
  const Domain domain = domain_of(op, 1 - position);
  std::vector args(2, draft.operand(dtype, draft.shapes().small(1), domain_of(op, position)));
  const bool on_host = draft.can().host_scalars && draft.dice().chance(0.6);
  if (draft.dice().chance(0.5)) draft.regime = Regime::exact;
  args[1 - position] =
      on_host ? draft.scalar(dtype, domain)
              : draft.operand(dtype, Shape(draft.dice().weighted({3, 1, 1}), 1), domain);
  draft.take({.op = op}, args);
}

/// The ends of a dtype's range, and the values at which ops have rules of their own.
std::vector<Real> edges_of(DType dtype) {
  const DTypeInfo& format = info(dtype);
  std::vector<Real> edges{0, 1, format.highest};
  if (format.lowest < 0) edges.insert(edges.end(), {-1, format.lowest});
  if (is_float(dtype)) edges.insert(edges.end(), {-0.0L, infinity, -infinity, not_a_number});
  return edges;
}

/// With a length of 1 on the axes that the backend cannot do without.
Value input_of(Draft& draft, DType dtype, Shape shape, std::vector<Real> values) {
  while (std::ssize(shape) < draft.can().min_rank) shape.insert(shape.begin(), 1);
  draft.value_dice().shuffle(values);
  return draft.input({dtype, std::move(shape), std::move(values)});
}

/// A row of them against a column, so that one case has every pair.
void edges(Draft& draft) {
  const Op op = draft.pick_op((every::unary | every::binary) - OpSet{Op::astype});
  const DType dtype = draft.dice().pick(draft.can().dtypes(op).members());
  const std::vector<Real> values = edges_of(dtype);
  std::vector args{input_of(draft, dtype, {std::ssize(values)}, values)};
  if (every::binary.contains(op))
    args.push_back(input_of(draft, dtype, {std::ssize(values), 1}, values));
  draft.regime = Regime::special;
  draft.take({.op = op}, args);
}

/// For some scalars a library takes a shortcut: a root for a power of 0.5, nothing for a factor of
/// 1. It is right for ordinary values, so each meets all the others.
void shortcuts(Draft& draft) {
  if (!draft.can().host_scalars) throw Unsupported("it takes no host scalars");
  const Op op = draft.pick_op(every::binary);
  const DType dtype = draft.pick_dtype(op, float_dtypes);
  const std::vector<Real> values = edges_of(dtype);
  Value scalar;
  scalar.arg = {.is_float = true,
                .scalar = draft.dice().pick<Real>({0, 0.5, -0.5, 1, -1, 2, -2, 3})};
  std::vector args{input_of(draft, dtype, {std::ssize(values)}, values), scalar};
  if (draft.dice().chance(0.3)) std::swap(args[0], args[1]);
  draft.regime = Regime::special;
  draft.take({.op = op}, args);
}

void promotion(Draft& draft) {
  draft.odds.mixed = 0.9;
  draft.odds.scalar = 0.2;
  const OpSet mixing =
      draft.can().mixed_dtypes & (every::binary | every::ternary | every::contraction);
  const Op op =
      draft.pick_op(draft.dice().chance(0.2) ? OpSet{Op::astype} : mixing | OpSet{Op::astype});
  new_step(draft, op, draft.dice().pick(draft.can().dtypes(op).members()), draft.shapes().small());
}

/// A 0-d operand of a wider dtype, which a library may narrow to the other's before it computes.
void narrowing(Draft& draft) {
  Dice& dice = draft.dice();
  if (draft.can().mixed_dtypes.empty()) throw Unsupported("it has no op that takes mixed dtypes");
  const Op op = draft.pick_op(draft.can().mixed_dtypes & every::binary);
  const DType narrow =
      draft.pick_dtype(op, numeric_dtypes - DTypeSet{DType::int64, DType::float64});
  const DType wide = draft.pick_dtype(op, {is_float(narrow) ? DType::float64 : DType::int64});
  const DTypeInfo& format = info(narrow);
  const Real just_outside =
      is_float(narrow) ? dice.pick({format.smallest_subnormal() / 4, 2 * format.highest,
                                    1 + (format.unit_roundoff / 2)})
                       : std::ldexp(1.0L, 8 * format.bytes) + static_cast<Real>(dice.below(2));
  draft.odds.mixed = 1;
  std::vector args{draft.operand(narrow, draft.shapes().small(1)),
                   draft.input({wide, {}, {just_outside}})};
  dice.shuffle(args);
  draft.take({.op = op}, args);
}

/// Each operand is broadcast on every other axis, so no two neighbouring axes can be merged.
void high_rank(Draft& draft) {
  const Op op = draft.pick_op(every::binary);
  const DType dtype = draft.pick_dtype(op);
  if (draft.can().max_rank < 4) throw Unsupported("it has no tensors of rank 4");
  const Index rank = draft.dice().between(4, std::min<Index>(draft.can().max_rank, 8));
  std::array<Shape, 2> shapes{Shape(rank, 1), Shape(rank, 1)};
  for (Index axis = 0; axis < rank; ++axis) {
    const Index side = draft.dice().chance(0.8) ? axis % 2 : draft.dice().below(3);
    const Index extent = rank < 6 ? draft.dice().between(2, 3) : 2;
    if (side != 0) shapes[0][axis] = extent;
    if (side != 1) shapes[1][axis] = extent;
  }
  const Value left = draft.operand(dtype, shapes[0], domain_of(op, 0));
  draft.take({.op = op}, {left, draft.operand(dtype, shapes[1], domain_of(op, 1))});
}

void matrix_products(Draft& draft) {
  one_of(draft, {Op::matmul}, draft.shapes().small(1), numeric_dtypes);
}

void chains(Draft& draft) {
  draft.odds.reuse = 0.5;
  draft.regime = std::min(draft.regime, Regime::bounded);
  one_of(draft, arithmetic_ops, draft.shapes().small(1));
  const OpSet mostly = OpSet::range(Op::add, Op::divide) | OpSet{Op::broadcast_to};
  for (Index steps = draft.dice().between(1, 4); steps > 0; --steps) {
    if_specified([&] {
      grow(draft, draft.dice().chance(0.5) ? mostly : every::elementwise | every::selection,
           recent_tensor(draft));
    });
  }
}

void special_values(Draft& draft) {
  draft.regime = Regime::special;
  draft.odds.view = 0.15;
  draft.odds.scalar = 0.15;
  const DTypeSet dtypes = draft.dice().chance(0.75) ? float_dtypes : numeric_dtypes;
  one_of(draft, every::elementwise | OpSet{Op::matmul},
         draft.dice().chance(0.6) ? draft.shapes().vectors() : draft.shapes().small(1), dtypes);
}

void empty(Draft& draft) {
  one_of(draft, every::elementwise | OpSet{Op::matmul, Op::broadcast_to}, draft.shapes().empty());
}

void refusals(Draft& draft) {
  const OpSet others = every::ternary | every::contraction | OpSet{Op::broadcast_to};
  const Op op = draft.pick_op(draft.dice().chance(0.3) ? others : every::binary | others);
  const DType dtype = draft.pick_dtype(op);
  const Shape shape = draft.shapes().small(1);
  const Shape other = draft.shapes().near_miss(shape);
  if (op == Op::broadcast_to) {
    draft.take({.op = op, .shape = other}, {draft.operand(dtype, shape)});
    expect_refusal();
  }
  std::vector<Shape> shapes{shape, other};
  if (schema_of(op).arity() == 3) shapes.push_back(draft.shapes().within(shape));
  draft.dice().shuffle(shapes);
  std::vector<Value> args;
  args.reserve(shapes.size());
  for (const Shape& each : shapes) {
    args.push_back(
        draft.operand(operand_dtype(op, args.size(), dtype), each, domain_of(op, args.size())));
  }
  draft.take({.op = op}, args);
  expect_refusal();
}

void large(Draft& draft) {
  const OpSet ops = draft.dice().chance(0.5) ? OpSet::range(Op::add, Op::divide) | OpSet{Op::matmul}
                                             : every::elementwise;
  one_of(draft, ops, draft.shapes().large());
}

constexpr auto properties = std::to_array<Property>({
    {"broadcast/pairs", "a binary op on two shapes that broadcast", 2 * small_cases, pairs},
    {"broadcast/triples", "where and clip on three shapes", small_cases, triples},
    {"broadcast/unary", "a unary op or a cast, on any layout", 2 * small_cases, unary},
    {"broadcast/vectors", "lengths around a vector register's, in every dtype", small_cases,
     vectors},
    {"broadcast/scalars", "a host scalar, 0-d or one-element tensor on either side",
     2 * small_cases, scalars},
    {"broadcast/edges", "every pair of a dtype's zeros, ends, infinities and NaN", longer_cases,
     edges},
    {"broadcast/shortcuts", "zeros, infinities and NaN beside 0, 0.5, 1, 2 and the like",
     longer_cases / 2, shortcuts},
    {"broadcast/promotion", "operands of different dtypes", small_cases, promotion},
    {"broadcast/narrowing", "a 0-d operand that the other's dtype cannot hold", longer_cases / 4,
     narrowing},
    {"broadcast/high-rank", "up to 8 axes, broadcast in turn", longer_cases / 2, high_rank},
    {"broadcast/matmul", "vectors, matrices and broadcast batches", longer_cases, matrix_products},
    {"broadcast/products", "vecdot, tensordot and einsum", longer_cases, products},
    {"broadcast/chains", "several steps that share their operands", longer_cases, chains},
    {"broadcast/special", "NaN, infinities, signed zeros, subnormals and extremes", 2 * small_cases,
     special_values},
    {"broadcast/empty", "extents of 0", longer_cases, empty},
    {"broadcast/refusals", "shapes that nearly broadcast", longer_cases, refusals},
    {"broadcast/large", "up to 100,000 elements", 2 * large_cases, large},
});

}  // namespace

std::span<const Property> broadcast_suite() { return properties; }

}  // namespace tensorcheck
