// Gathers the entries. The ops are numbered in this order, and shrinking prefers an earlier one.

#include "reference/ops/entry.hpp"

namespace tensorcheck {

const OpEntry& entry_of(Op op) {
  static const OpTable table = [] {
    OpTable all;
    for (Entries* add :
         {define_arithmetic, define_comparisons,     define_matmul,         define_unary,
          define_reductions, define_views,           define_writes,         define_joins,
          define_lanewise,   define_control,         define_functions,      define_activations,
          define_statistics, define_scans,           define_rearrangements, define_gathers,
          define_norms,      define_layers,          define_trigonometry,   define_bits,
          define_sorting,    define_tensor_products, define_convolutions,   define_pooling})
      add(all);
    return all;
  }();
  return table.entries[static_cast<std::size_t>(op)];
}

const Schema& schema_of(Op op) { return entry_of(op).schema; }
Family family_of(Op op) { return entry_of(op).family; }

OpSet ops_of(Family family) {
  OpSet ops;
  for (const Op op : OpSet::all().members()) ops.insert_if(family_of(op) == family, op);
  return ops;
}

std::optional<Op> keyed_form(Op op) {
  for (const Op each : OpSet::all().members()) {
    if (schema_of(each).written_as == op) return each;
  }
  return std::nullopt;
}

}  // namespace tensorcheck
