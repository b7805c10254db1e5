// Where a compiled function begins and ends.
#pragma once

#include "program/dice.hpp"
#include "program/functions.hpp"

namespace tensorcheck {

/// Makes a function of most steps before the first gradient, and gives the position of its call.
/// With `views_outside`, views of inputs are often made before the call, and passed in. A last
/// write often comes after it. Throws Unspecified if there is no step.
std::size_t draw_boundary(Dice& dice, Program& program, bool views_outside);

}  // namespace tensorcheck
