// Sorts the losses of a window's backward calls into terms, each of which is judged by itself.
#pragma once

#include <map>

#include "training/watch/weights/reading.hpp"

namespace tensorcheck::training::watch {

/// One term in one window.
struct LossTerm {
  Origin origin;
  std::vector<Reading> readings;
  std::string gap;   ///< Why it has none, if so.
  Index parts = 0;   ///< Its micro-batches on all ranks,
  Index length = 0;  ///< and the most on one.
  bool is_by_class = false;
  bool has_row_weights = false;
  bool is_first = false;         ///< Of the window's terms.
  bool is_alone = true;          ///< Likewise.
  bool is_in_every_call = true;  ///< Otherwise its parts say nothing of the window's length.

  std::vector<double> multipliers;  ///< Of its first part.
  bool has_same_multipliers = false;
  bool has_coefficient = false;    ///< Beside the other terms, its factor is plainly its own.
  bool all_lack_division = false;  ///< The terms together weigh 1 in each micro-batch.
  double scale = 1;                ///< GradScaler's.
  double unused = 0;               ///< Its calls that get no backward call.
  bool may_be_summed = false;      ///< Over the ranks, by the optimizer. Its weights assume a mean.

  Coupling coupling = Coupling::none;
  bool is_split = false;              ///< Its coupled rows are not all those of the window.
  std::vector<std::string> repeated;  ///< The parameters that get its whole gradient again.

  Index step = 0;
  Index serial = 0;  ///< The window's place among those of all optimizers.

  [[nodiscard]] double coefficient() const;  ///< All its multipliers together.
  /// By some reading.
  [[nodiscard]] bool weighs(double total) const;
};

/// By a key that is the same in each window. `calls` are by rank.
std::map<std::string, LossTerm> loss_terms_of(const std::vector<std::vector<BackwardCall>>& calls);

}  // namespace tensorcheck::training::watch
