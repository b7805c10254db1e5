// Steps that an optimiser is tempted to remove, to reorder or to fuse.
#pragma once

#include "properties/generate/draft.hpp"

namespace tensorcheck {

/// One step or two that leave the values of `x` as they are.
Value idle_steps_on(Draft& draft, const Value& x);

/// A few steps on `x`, in one of the patterns that optimisers look for.
Value rewritable_steps_on(Draft& draft, const Value& x);

/// Of a view of `x` and the like view of a new tensor. Their gradients are views of one tensor.
Value sum_of_views(Draft& draft, const Value& x);

/// A write to `x`, or to a part of it, whose source is made of its own elements in other places.
void write_rearranged(Draft& draft, const Value& x);

}  // namespace tensorcheck
