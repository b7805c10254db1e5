// Sets of ops, read from their entries, so that a new op joins those that it belongs to.
#pragma once

#include "program/functions.hpp"
#include "reference/ops/entry.hpp"

namespace tensorcheck::every {

template <class Predicate>
OpSet op_where(Predicate holds) {
  OpSet set;
  for (const Op op : OpSet::all().members()) set.insert_if(holds(entry_of(op)), op);
  return set;
}

inline const OpSet elementwise = ops_of(Family::elementwise);
inline const OpSet contraction = ops_of(Family::matmul);
inline const OpSet reduction = ops_of(Family::reduction);
inline const OpSet lanewise = ops_of(Family::lanewise);
inline const OpSet join = ops_of(Family::join);
inline const OpSet rearrangement = ops_of(Family::rearrangement);
inline const OpSet gather = ops_of(Family::gather);
inline const OpSet normalisation = ops_of(Family::normalisation);
inline const OpSet loss = ops_of(Family::loss);
inline const OpSet attention = ops_of(Family::attention);
inline const OpSet tensor_product = ops_of(Family::tensor_product);
inline const OpSet search = ops_of(Family::search);
inline const OpSet convolution = ops_of(Family::convolution);
inline const OpSet pooling = ops_of(Family::pooling);
inline const OpSet channel_norm = ops_of(Family::channel_norm);
inline const OpSet window = convolution | pooling;
/// Their operand is a batch of channels.
inline const OpSet on_channels = window | channel_norm;
inline const OpSet layer = normalisation | loss | attention;
inline const OpSet transform = ops_of(Family::transform);
inline const OpSet derivative{Op::vjp, Op::jvp};
inline const OpSet view = ops_of(Family::view);
inline const OpSet write = ops_of(Family::write);

/// With an attribute of this role, or of this key.
OpSet op_with(const auto& attribute) {
  return op_where([&](const OpEntry& op) { return op.schema.has(attribute); });
}

inline const OpSet keyed_write = write & op_with(Role::key);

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
inline const OpSet computation = op_where([](const OpEntry& op) { return computes(op.family); });
inline const OpSet written_out =
    op_where([](const OpEntry& op) { return op.traits.written_out != nullptr; });

}  // namespace tensorcheck::every
