#pragma once

#include "properties/generate/steps.hpp"
#include "properties/suites/property.hpp"

namespace tensorcheck {

// Default numbers of cases, by the work in each.
inline constexpr Index small_cases = 4000;
inline constexpr Index longer_cases = 2000;
inline constexpr Index large_cases = 120;
inline constexpr Index training_cases = 120;

std::span<const Property> broadcast_suite();
std::span<const Property> reduce_suite();
std::span<const Property> axis_suite();
std::span<const Property> views_suite();
std::span<const Property> inplace_suite();
std::span<const Property> index_suite();
std::span<const Property> layers_suite();
std::span<const Property> windows_suite();
std::span<const Property> gradient_suite();
std::span<const Property> transforms_suite();
std::span<const Property> accumulation_suite();
std::span<const Property> sizes_suite();
std::span<const Property> precision_suite();
std::span<const Property> functions_suite();
std::span<const Property> compiled_suite();

/// One step of one of `ops`, on new operands, the first of which has this shape.
inline Value one_of(Draft& draft, OpSet ops, const Shape& shape,
                    DTypeSet dtypes = DTypeSet::all()) {
  const Op op = draft.pick_op(ops, dtypes);
  return new_step(draft, op, draft.pick_dtype(op, dtypes), shape);
}

inline void require_calls(const Draft& draft) {
  if ((draft.can().ops() & OpSet{Op::call}).empty()) throw Unsupported("it is no compiler");
}

inline const OpSet differentiable_ops =
    every::computation & every::differentiable &
    every::op_where([](const OpEntry& op) { return op.traits.longest_gradient > 0; });
inline constexpr OpSet linear_ops{Op::add, Op::subtract, Op::multiply};

/// Those with ties, kinks, masks or a special case for zeros.
OpSet kinked_ops();

/// Calls backward from the output, and then reads every leaf's gradient.
void differentiate(Draft& draft, const Value& output);
void read_gradients(Draft& draft);

/// A window or two of a small language model, as a program. In tokens.cpp.
void token_model(Draft& draft);

/// The mean of the gradients of single rows, beside that of their batch. In per_example.cpp.
void per_example_gradients(Draft& draft);

// In recorded_writes.cpp.
/// A result that comes by way of writes with a gradient history.
Value through_writes(Draft& draft);
void gradient_through_writes(Draft& draft);
void gradient_after_write(Draft& draft);

/// For a property about refusals: a draft that gets this far was accepted, and is drawn again.
[[noreturn]] inline void expect_refusal() {
  throw Unspecified("it refuses none of the steps that this draws");
}

}  // namespace tensorcheck
