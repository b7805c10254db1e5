// The weights and the attributes with which windows fit their operand.
#pragma once

#include "properties/generate/draft.hpp"

namespace tensorcheck {

/// `x`, a weight, and perhaps a bias. It changes the step's attributes as far as they do not fit.
std::vector<Value> convolution_operands(Draft& draft, const Value& x, Step& step);

/// The same for a pooling, which has no further operand.
void fit_pooling(const Value& x, Step& step);

}  // namespace tensorcheck
