// Sorts the losses of a window's backward calls into terms, each of which is judged by itself.
#pragma once

#include <map>

#include "training/watch/weights/reading.hpp"

namespace tensorcheck::training::watch {

/// One term in one window.
struct LossTerm {
  Origin origin;
  std::vector<Reading> readings;
  std::string gap;   ///< Why it has no readings, if it has none.
  Index parts = 0;   ///< Its micro-batches on all ranks.
  Index length = 0;  ///< The most that one rank has.
  bool is_by_class = false;
  bool has_row_weights = false;
  bool is_first = false;         ///< It is the first of the window's terms.
  bool is_alone = true;          ///< It is the only one.
  bool is_in_every_call = true;  ///< If not, its parts do not show the length of the window.

  std::vector<double> multipliers;  ///< Those of its first part.
  bool has_same_multipliers = false;
  bool has_coefficient = false;    ///< The other terms show that its factor is a coefficient.
  bool all_lack_division = false;  ///< The terms together weigh 1 in each micro-batch.
  double scale = 1;                ///< The loss scale of GradScaler.
  double unused = 0;               ///< Its forward passes that get no backward call.
  bool may_be_summed = false;      ///< The optimizer may sum over the ranks. A mean is assumed.

  Coupling coupling = Coupling::none;
  bool is_split = false;              ///< Its coupled rows are split over several micro-batches.
  std::vector<std::string> repeated;  ///< The parameters that get its whole gradient again.

  Index step = 0;
  Index serial = 0;  ///< The window's place among those of all optimizers.

  [[nodiscard]] double coefficient() const;  ///< The product of its multipliers.
  /// Whether its items weigh this much together, under some reading.
  [[nodiscard]] bool weighs(double total) const;
};

/// `calls` has the backward calls of each rank. A term has the same key in every window.
std::map<std::string, LossTerm> loss_terms_of(const std::vector<std::vector<BackwardCall>>& calls);

}  // namespace tensorcheck::training::watch
