// Finds the behaviours whose simulation gives the same results as a real loop.
#pragma once

#include <tensorcheck/adapter.hpp>

#include "training/behaviour.hpp"

namespace tensorcheck::training {

struct Identification {
  /// The behaviours with the fewest mistakes that fit every run. No case has told them apart. Empty
  /// if nothing fits, even without options.
  std::vector<Behaviour> behaviours;
  TagSet unexplained;  ///< The options under which nothing fits. `runs` leaves them out.
  Index runs = 0;
  bool explains_failure = false;
};

/// Runs the loop on small cases, first with no option and then with one more at a time.
Identification identify(Adapter& loop, const Training& failing, const Observation& observed);

/// The final weights, if the loop returned them.
std::optional<std::vector<double>> final_weights(const Training& training,
                                                 const Observation& observed);

}  // namespace tensorcheck::training
