// Explains the weights of one term in one window by its counts.
#pragma once

#include "training/watch/intent.hpp"
#include "training/watch/weights/loss_terms.hpp"

namespace tensorcheck::training::watch {

/// What each item of the part should weigh.
double expected_weight(const Part& part, const Counts& counts, const Intent& intent);

/// The weights are `factor` times those of a script with these mistakes.
struct Fit {
  Symptoms mistakes;
  double factor = 1;
  bool is_uniform = false;   ///< All items weigh the same.
  bool is_of_means = false;  ///< All micro-batches weigh the same.
};

std::optional<Fit> fit_of(const Reading& reading, const Intent& intent);

/// What the term's other windows are like.
struct Usual {
  double length = 0;
  double items = 0;
  double factor = 1;
};

/// Each set of mistakes that gives the window's factor, the likeliest first. A factor of 1 needs
/// none.
std::vector<Symptoms> explanations_of(const LossTerm& term, const Reading& reading, const Fit& fit,
                                      const Usual& usual, const Intent& intent);

/// Whether each item weighs 1/M, for an integer M that is above the number of items and at most
/// `most`.
bool divides_by_more(const Reading& reading, const Fit& fit, double most);

}  // namespace tensorcheck::training::watch
