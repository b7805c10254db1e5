// How an attribute is drawn: by its role if it has one, and otherwise by its type.
#pragma once

#include "properties/generate/draft.hpp"

namespace tensorcheck {

/// Whether the op has valid attributes for the operand.
bool has_attributes_for(Op op, const Value& x);

/// Gives the step attributes that are valid for the operand.
void draw_attributes(Draft& draft, const Value& x, Step& step);

/// Gives the step its plainest attributes, and returns a shape of operands that they are valid for.
Shape set_plain_attributes(Step& step);

}  // namespace tensorcheck
