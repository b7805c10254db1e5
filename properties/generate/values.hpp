// Values in the three regimes.
#pragma once

#include "program/dice.hpp"
#include "properties/judge/tags.hpp"

namespace tensorcheck {

inline Domain domain_of(Op op, std::size_t position) {
  return schema_of(op).operand(position).domain;
}

inline bool is_bound(Domain domain) {
  return domain == Domain::lower_bound || domain == Domain::upper_bound;
}

/// Whether the values that a tensor already has suit the domain.
bool suits(Domain domain, const Tensor& tensor);

std::vector<Real> draw_values(Dice& dice, Regime regime, Domain domain, DType dtype, Index count);

/// `count` values from `draw`. Many repeat after a prime number of them, which is quick, and short
/// in a case file.
std::vector<Real> in_cycles(Dice& dice, Index count,
                            const std::function<std::vector<Real>(Index)>& draw);

}  // namespace tensorcheck
