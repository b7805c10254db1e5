// What the hooks in a training script record: one window of one optimizer, on one rank.
#pragma once

#include <array>
#include <string>
#include <vector>

#include <tensorcheck/dtype.hpp>
#include <tensorcheck/shape.hpp>

namespace tensorcheck::training::watch {

struct Line {
  std::string file;
  Index line = 0;
  std::string text;

  auto operator<=>(const Line&) const = default;
};

struct Site {
  Line inner;        ///< The innermost outside PyTorch, which may be a library's.
  Line script;       ///< The innermost outside any library.
  Index caller = 0;  ///< The same for two calls that come by the same lines.
};

/// The least and the greatest.
using Range = std::array<double, 2>;

/// A tensor on the way from a loss to the model, whose elements may be the items.
struct Level {
  double positions = 0;  ///< With those that are ignored or masked.
  double count = 0;      ///< Without them.
  double items = 0;      ///< The same, each times its class's weight.
  Range gradient{};      ///< Of an item.
  double sequences = 0;  ///< That the positions are in. 0 if that is not known.
  double rows = 0;       ///< The sequences that have items,
  Range row_gradient{};  ///< and the sums of their gradients.
  bool is_mean = false;  ///< PyTorch's own loss has divided by `items`.
  bool is_bare = false;  ///< Nothing below it can hide a division.
  bool ignores_targets = false;
};

/// How the items of a term depend on each other.
enum class Coupling : std::uint8_t { none, pairs, statistic, balance, unknown };

struct Origin {
  std::string function;
  Site site;
};

/// One term of one backward call.
struct Loss {
  Origin origin;
  std::string form;  ///< Of its graph. Those of one form have equally many levels.
  Index head = -1;   ///< The parameter nearest to it, which tells tasks apart.
  DType dtype = DType::float32;
  std::string gap;            ///< Why it has no levels, if so.
  std::vector<Level> levels;  ///< The outermost first.
  bool is_negated = false;
  bool is_by_class = false;
  bool is_of_one_row = false;       ///< The script has picked that row from its batch.
  std::vector<double> multipliers;  ///< The numbers between it and the backward call.
  std::vector<double> divisors;
  std::vector<double> targets;  ///< The least and the greatest, of a loss that goes by element.
  double unused = 0;            ///< Forward passes since the last backward call that get none.
  Coupling coupling = Coupling::none;
  double share = 1;                 ///< Of the rows that it pairs, those that are not cached.
  std::vector<std::string> shared;  ///< The parameters that the cached ones reach too.
};

/// Equally many elements of each parameter, in one row.
using Samples = std::vector<double>;

struct Event {
  enum class Kind : std::uint8_t { backward, clip, step, zero, schedule, other_step, idle_clip };

  Kind kind = Kind::backward;
  Site site;
  bool is_finite = true;
  // The first three kinds have the rest.
  Samples before;  ///< The gradients.
  Samples after;
  Samples added;  ///< By a backward call on this rank.
  Samples parameters;
  Samples updated;             ///< The parameters after a step.
  std::vector<Index> reached;  ///< The parameters that get a gradient, or are clipped.
  std::vector<double> rates;   ///< Of learning.
  double scale = 1;            ///< That GradScaler put on the loss, or that the step takes off.
  std::vector<Loss> losses;
};

struct Record {
  /// `skipped` is by GradScaler. With `exit` the script ended before the window's step.
  enum class Ending : std::uint8_t { step, skipped, exit };
  /// Whose rows a batch norm in training mode takes its statistics from.
  enum class BatchNorm : std::uint8_t { none, rank, all };

  Ending ending = Ending::step;
  std::string unfollowed;  ///< Why it has no events, if so.
  Index optimizer = 0;
  std::string name;
  Index step = 0;
  Index rank = 0;
  Index ranks = 1;
  bool is_sharded = false;  ///< Then all samples but `added` are this rank's part of a sum.
  BatchNorm batch_norm = BatchNorm::none;
  std::vector<DType> dtypes;  ///< Of each parameter.
  std::vector<Event> events;
};

constexpr auto names(Coupling /*unused*/) {
  return name_list("none", "pairs", "statistic", "balance", "unknown");
}
constexpr auto names(Event::Kind /*unused*/) {
  return name_list("backward", "clip", "step", "zero", "schedule", "other_step", "idle_clip");
}
constexpr auto names(Record::Ending /*unused*/) { return name_list("step", "skipped", "exit"); }
constexpr auto names(Record::BatchNorm /*unused*/) { return name_list("none", "rank", "all"); }

}  // namespace tensorcheck::training::watch
