// Cases that tell behaviours apart.
#pragma once

#include <tensorcheck/training.hpp>

#include "program/dice.hpp"

namespace tensorcheck::training {

/// A case with each of these options. `fully-masked` and `skipped-window` count as options here.
/// Its steps are small, so that rounding errors stay small even under a wrong scale.
Training draw_probe(Dice& dice, DType dtype, TagSet options);

}  // namespace tensorcheck::training
