// How each kind of attribute is shrunk, and follows the shapes as they shrink.
#pragma once

#include "properties/shrink/links.hpp"

namespace tensorcheck {

/// Proposes the step at `position` with each attribute simpler.
void propose_simpler_attributes(Proposals& p, std::size_t position);

/// Links the axes of the step's operands and result. False if no attribute says how.
bool link_by_attributes(Links& links, const Step& step, const Conventions& conventions);

void remove_from_attributes(const Removal& removal, Step& step);

/// Adapts the attributes to a first operand whose shape has changed.
void refit_attributes(Step& step, const Shape& operand);

/// `own`, with the extents of `other` wherever the two would not broadcast.
Shape fitted(Shape own, const Shape& other);

}  // namespace tensorcheck
