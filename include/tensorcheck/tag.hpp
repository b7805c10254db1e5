// Tags describe a step or a training case. They narrow known faults, group failures and fill the
// coverage table. docs/reference/tags.md defines each one.
#pragma once

#include <tensorcheck/names.hpp>

namespace tensorcheck {

// clang-format off
enum class Tag : std::uint8_t {
  // Shapes
  zero_size, single_element, zero_dim, host_scalar, scalar_first, broadcast, missing_axes, alternating,
  high_rank, vector_length, large, must_refuse,
  // Operands
  view_operand, offset, non_contiguous, negative_stride, stretched_operand, column_major,
  lazy_operand, lazy_reducer, lazy_keepdims, kept_axis_stretched,
  // Dtypes
  boolean, integer, float16, bfloat16, float32, float64, mixed_dtypes,
  // Attributes
  keepdims, no_axes, several_axes, negative_axis, immediate, causal, ignored_target,
  // Indices
  negative_step, stepped_slice, clamped_slice, empty_slice, crossed_slice, lone_step, new_axis, ellipsis,
  integer_index, negative_index, keyed, index_tensor, bool_mask, repeated_index,
  // Writes
  view_destination, view_source, larger_source, overlap, into,
  // Values
  nan, infinity, zero, negative_zero, subnormal, extreme, huge_quotient,
  // Gradients
  backward, seeded, repeated_backward, zeroed, viewed_leaf, reused_operand, many_terms, unused_leaf,
  recorded_write,
  // Transforms
  vjp, jvp, vmap, higher_order, inner_axis, out_axis,
  // Compiled calls
  compiled, dynamic_shapes, called_again, shared_arguments, written_argument, written_after,
  // Training: partitions
  unequal, single_row, short_window, several_windows, fully_masked, skipped_window,
  // Training: options
  bias, two_layer, cross_entropy, sum_reduction, masks, epochs, ranks, momentum, weight_decay,
  adam, schedule, clipping, loss_scale, batch_norm, dropout,
};

constexpr auto names(Tag /*unused*/) {
  return name_list(
      "zero-size", "single-element", "zero-dim", "host-scalar", "scalar-first", "broadcast",
      "missing-axes", "alternating", "high-rank", "vector-length", "large", "must-refuse",
      "view-operand", "offset", "non-contiguous", "negative-stride", "stretched-operand",
      "column-major", "lazy-operand", "lazy-reducer", "lazy-keepdims", "kept-axis-stretched",
      "bool", "integer", "float16", "bfloat16", "float32", "float64", "mixed-dtypes",
      "keepdims", "no-axes", "several-axes", "negative-axis", "immediate", "causal", "ignored-target",
      "negative-step", "stepped-slice", "clamped-slice", "empty-slice", "crossed-slice", "lone-step",
      "new-axis", "ellipsis",
      "integer-index", "negative-index", "keyed", "index-tensor", "bool-mask", "repeated-index",
      "view-destination", "view-source", "larger-source", "overlap", "into",
      "nan", "infinity", "zero", "negative-zero", "subnormal", "extreme", "huge-quotient",
      "backward", "seeded", "repeated-backward", "zeroed", "viewed-leaf", "reused-operand",
      "many-terms", "unused-leaf", "recorded-write",
      "vjp", "jvp", "vmap", "higher-order", "inner-axis", "out-axis",
      "compiled", "dynamic-shapes", "called-again", "shared-arguments", "written-argument",
      "written-after",
      "unequal", "single-row", "short-window", "several-windows", "fully-masked", "skipped-window",
      "bias", "two-layer", "cross-entropy", "sum-reduction", "masks", "epochs", "ranks", "momentum",
      "weight-decay", "adam", "schedule", "clipping", "loss-scale", "batch-norm", "dropout");
}
// clang-format on
static_assert(name_of(Tag::dropout) == "dropout", "the two lists must be in step");

using TagSet = EnumSet<Tag>;

/// These hold for single elements, and not for a step as a whole.
inline constexpr auto value_tags = TagSet::range(Tag::nan, Tag::huge_quotient);

/// A step inside a function has those of the transforms around it.
inline constexpr auto transform_tags = TagSet::range(Tag::vjp, Tag::out_axis);

/// A step inside a compiled function has those of its calls.
inline constexpr auto call_tags = TagSet::range(Tag::compiled, Tag::written_after);

/// What a training loop may or may not offer.
inline constexpr auto training_options = TagSet::range(Tag::bias, Tag::dropout);

}  // namespace tensorcheck
