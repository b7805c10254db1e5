// Finds the behaviours that give what a loop gives.
#pragma once

#include <tensorcheck/adapter.hpp>

#include "training/behaviour.hpp"

namespace tensorcheck::training {

struct Identification {
  /// Those with the fewest mistakes that fit every run, and that no case tells apart. None, if
  /// nothing fits even without options.
  std::vector<Behaviour> behaviours;
  TagSet unexplained;  ///< The options with which nothing fits. The runs are without them.
  Index runs = 0;
  bool explains_failure = false;
};

/// Runs the loop on cases of its own, first without options and then with one more at a time.
Identification identify(Adapter& loop, const Training& failing, const Observation& observed);

/// The final weights, if the loop returned them.
std::optional<std::vector<double>> final_weights(const Training& training,
                                                 const Observation& observed);

}  // namespace tensorcheck::training
