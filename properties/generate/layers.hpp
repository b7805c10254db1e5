// The further operands of norms, losses and attention. Each list has `x` first.
#pragma once

#include "properties/generate/draft.hpp"

namespace tensorcheck {

std::vector<Value> norm_operands(Draft& draft, const Value& x, const Step& step);
std::vector<Value> channel_norm_operands(Draft& draft, const Value& x, const Step& step);
std::vector<Value> loss_operands(Draft& draft, const Value& x, const Step& step);
std::vector<Value> attention_operands(Draft& draft, const Value& x, const Step& step);

}  // namespace tensorcheck
