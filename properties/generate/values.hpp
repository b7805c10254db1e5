// Values in the three regimes.
#pragma once

#include "properties/generate/dice.hpp"
#include "properties/tags.hpp"

namespace tensorcheck {

/// What an operand is for. Outside the special regime, its values keep the op away from its poles.
enum class Role : std::uint8_t {
  any,
  divisor,
  positive,
  exponent,
  moderate,
  factor,
  tied,
  lower_bound,
  upper_bound
};

Role role_of(Op op, std::size_t position);

/// Whether the values that a tensor already has suit the role.
bool suits(Role role, const Tensor& tensor);

std::vector<Real> draw_values(Dice& dice, Regime regime, Role role, DType dtype, Index count);

}  // namespace tensorcheck
