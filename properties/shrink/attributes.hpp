// How attributes are shrunk, by their type, and how those with a role follow the shapes.
#pragma once

#include "properties/shrink/links.hpp"

namespace tensorcheck {

/// Proposes the step at `position` with each attribute simpler.
void propose_simpler_attributes(Proposals& p, std::size_t position);

/// Less for attributes that are simpler to read.
Index cost_of_attributes(const Step& step);

/// Links the axes of the step's operands and result. False if no attribute says how.
bool link_by_attributes(Links& links, const Step& step, const Conventions& conventions);

void remove_from_attributes(const Removal& removal, Step& step);

/// Adapts the attributes to a first operand whose shape has changed.
void refit_attributes(Step& step, const Shape& operand);

/// `own`, with the extents of `other` wherever the two would not broadcast.
Shape fitted(Shape own, const Shape& other);

}  // namespace tensorcheck
