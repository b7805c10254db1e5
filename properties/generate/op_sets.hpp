// Sets of ops, read from their entries, so that a new op joins those that it belongs to.
#pragma once

#include "program/functions.hpp"
#include "reference/ops/entry.hpp"

namespace tensorcheck::every {

template <class Predicate>
OpSet op_where(Predicate holds) {
  OpSet set;
  for (const Op op : every_op().members()) set.insert_if(holds(entry_of(op)), op);
  return set;
}

inline OpSet op_of(Family family) {
  return op_where([&](const OpEntry& op) { return op.family == family; });
}

inline const OpSet elementwise = op_of(Family::elementwise);
inline const OpSet contraction = op_of(Family::matmul);
inline const OpSet reduction = op_of(Family::reduction);
inline const OpSet lanewise = op_of(Family::lanewise);
inline const OpSet join = op_of(Family::join);
inline const OpSet rearrangement = op_of(Family::rearrangement);
inline const OpSet gather = op_of(Family::gather);
inline const OpSet normalisation = op_of(Family::normalisation);
inline const OpSet loss = op_of(Family::loss);
inline const OpSet attention = op_of(Family::attention);
inline const OpSet layer = normalisation | loss | attention;
inline const OpSet call = op_of(Family::call);
inline const OpSet transform = op_of(Family::transform);
inline const OpSet view = op_of(Family::view);
inline const OpSet write = op_of(Family::write);
inline const OpSet autograd = op_of(Family::autograd);

inline OpSet op_with(Attribute attribute) {
  return op_where([&](const OpEntry& op) { return op.schema.has(attribute); });
}

inline const OpSet keyed_write = write & op_with(Attribute::key);

inline OpSet elementwise_of(std::size_t operands) {
  return elementwise &
         op_where([&](const OpEntry& op) { return op.schema.operands.size() == operands; });
}

inline const OpSet unary = elementwise_of(1);
inline const OpSet binary = elementwise_of(2);
inline const OpSet ternary = elementwise_of(3);

inline const OpSet differentiable = op_where([](const OpEntry& op) { return op.vjp != nullptr; });
/// The views that select or rearrange elements.
inline const OpSet selection = view & differentiable;
/// The ops whose result has storage of its own.
inline const OpSet computation =
    elementwise | contraction | reduction | lanewise | join | rearrangement | gather | layer;

}  // namespace tensorcheck::every
