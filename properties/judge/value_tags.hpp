// The tags of single values and elements.
#pragma once

#include "properties/judge/trial.hpp"

namespace tensorcheck {

TagSet tags_of_value(DType dtype, Real value);

/// Of all the values of the step's tensor operands.
TagSet tags_of_operands(const Step& step, const Tensors& tensors);

/// For each element of the step's result, the value tags of the operand elements behind it.
/// `before` holds the operands as they stand before the step.
std::vector<TagSet> element_tags(const Step& step, const Expectation& before,
                                 const Conventions& conventions);

}  // namespace tensorcheck
