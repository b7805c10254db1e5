// Sorts the loss calls of a window into terms, each of which is judged by itself.
#pragma once

#include <map>

#include "properties/watch/trace.hpp"

namespace tensorcheck::watch {

/// One micro-batch's part in a term. Its counts are those of `LossCall`.
struct Part {
  Index rank = 0;
  double items = 0;
  double count = 0;
  double positions = 0;
  double sequences = 0;
  double weight = 0;  ///< Of each item, in what the optimizer gets.
};

/// One term in one window.
struct Term {
  std::string function;
  Site site;
  std::vector<Part> parts;
  Index ranks = 1;
  double tolerance = 0;   ///< On a weight, as a part of it.
  double scale = 1;       ///< GradScaler's.
  double unused = 0;      ///< Its calls that get no backward call.
  bool is_first = false;  ///< Of the window's terms.
  bool is_mean = false;
  bool is_even = true;  ///< The items of each micro-batch weigh the same.
  /// Another term has its full weight, or all have it together. So a factor is this term's own.
  bool has_coefficient = false;
  bool is_in_every_call = true;  ///< Otherwise its parts say nothing of the window's length.
  Index step = 0;
  Index serial = 0;  ///< The window's place among those of all optimizers.

  [[nodiscard]] double total_weight() const;
  [[nodiscard]] bool is_near(double x, double y) const;
};

/// By a key that is the same in each window. `calls` are by rank.
std::map<std::string, Term> terms_of(const std::vector<std::vector<Call>>& calls);

}  // namespace tensorcheck::watch
