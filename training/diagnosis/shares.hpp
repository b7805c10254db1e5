// How much each row moves the weights, measured on the loop itself.
#pragma once

#include <tensorcheck/adapter.hpp>

#include "training/behaviour.hpp"

namespace tensorcheck::training {

/// The lines of a table of each row's share, as it is and as it should be. It is measured on a
/// small case that shows the most of the suspect's mistakes. Empty if every share is right.
std::vector<std::string> share_table(Adapter& loop, const Training& failing,
                                     const Behaviour& suspect);

}  // namespace tensorcheck::training
