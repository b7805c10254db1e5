// The graph of a term does not say what its items are: tokens, rows, or the elements under a mask.
// Each choice gives one reading of its weights.
#pragma once

#include "training/watch/buffer/trace.hpp"

namespace tensorcheck::training::watch {

/// One micro-batch's part in a term. Its counts are those of `Level`.
struct Part {
  Index rank = 0;
  double items = 0;
  double count = 0;
  double positions = 0;
  double sequences = 0;
  double weight = 0;  ///< What each item weighs in the gradient that the optimizer gets.
};

struct Reading {
  std::vector<Part> parts;  ///< Empty if the items of some micro-batch differ in weight.
  Index ranks = 1;
  double tolerance = 0;  ///< The relative error of a weight.
  bool is_mean = false;
  bool is_bare = false;
  bool ignores_targets = false;
  bool is_divided = false;  ///< The script divides each part by a count of the window.
  /// It takes single rows for the items, although the script does not divide by their number.
  bool is_unlikely = false;

  [[nodiscard]] double total_weight() const;
  [[nodiscard]] bool is_near(double x, double y) const;
  [[nodiscard]] bool is_even(Range range) const { return is_near(range[0], range[1]); }
};

/// Sums over the micro-batches of all ranks.
struct Counts {
  explicit Counts(const Reading& reading);

  double items = 0;
  double count = 0;
  double positions = 0;
  double sequences = 0;
  double parts = 0;
  double filled = 0;            ///< The parts that have items.
  double length = 0;            ///< The most parts on one rank.
  std::vector<double> by_rank;  ///< The items of each rank.
  bool are_equal = true;        ///< Whether all parts have equally many items.
};

/// What one backward call contributes to a term.
struct Contribution {
  const Loss* loss;
  const BackwardCall* call;
  Index rank;
  bool is_first;  ///< It is the first loss of its backward call.
  bool is_last;   ///< Its call is the last of its rank.

  /// Whether each term of the call has this multiplier.
  [[nodiscard]] bool is_common(double multiplier) const;
};
using Contributions = std::vector<Contribution>;

/// Every reading, those of the innermost level first. A position in the list means the same reading
/// in each window.
std::vector<Reading> readings_of(const Contributions& group, Index ranks);

/// Whether a tensor without a gradient, such as the advantages, weighs rows unequally.
bool has_row_weights(const Contributions& group);

}  // namespace tensorcheck::training::watch
