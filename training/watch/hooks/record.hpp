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
  Line inner;        ///< The innermost line outside PyTorch. It may be in another library.
  Line script;       ///< The innermost line outside any library.
  Index caller = 0;  ///< Identifies the call stack: it is equal for calls from the same lines.
};

/// The least and the greatest.
using Range = std::array<double, 2>;

/// A tensor on the way from a loss to the model, whose elements may be the items.
struct Level {
  double positions = 0;  ///< Its elements, with those that are ignored or masked.
  double count = 0;      ///< The elements that count.
  double items = 0;      ///< The same, each multiplied by the weight of its class.
  Range gradient{};      ///< The gradient that an item gets.
  double sequences = 0;  ///< How many sequences hold the positions. 0 if that is not known.
  double rows = 0;       ///< The sequences that have items.
  Range row_gradient{};  ///< The summed gradient of such a sequence.
  bool is_mean = false;  ///< PyTorch's own loss has divided by `items`.
  bool is_bare = false;  ///< No operation below it can hide a division.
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
  std::string form;  ///< Describes its graph. Losses of one form have equally many levels.
  Index head = -1;   ///< The parameter nearest to it, which tells tasks apart.
  DType dtype = DType::float32;
  std::string gap;            ///< Why it has no levels, if so.
  std::vector<Level> levels;  ///< The outermost first.
  bool is_negated = false;
  bool is_by_class = false;
  bool is_of_one_row = false;       ///< It is the loss of one row, which the script has indexed.
  std::vector<double> multipliers;  ///< The numbers between it and the backward call.
  std::vector<double> divisors;
  std::vector<double> targets;  ///< The least and greatest target of an elementwise loss.
  /// The forward passes since the last backward call that get no backward call.
  double unused = 0;
  Coupling coupling = Coupling::none;
  double share = 1;                 ///< The fraction of its paired rows that are not cached.
  std::vector<std::string> shared;  ///< The parameters that the cached rows reach too.
};

/// A few elements of each parameter or of its gradient, equally many of each, concatenated.
using Samples = std::vector<double>;

struct Event {
  enum class Kind : std::uint8_t { backward, clip, step, zero, schedule, other_step, idle_clip };

  Kind kind = Kind::backward;
  Site site;
  bool is_finite = true;
  // Only `backward`, `clip` and `step` have the fields below.
  Samples before;  ///< The gradients before the event, and after it.
  Samples after;
  Samples added;  ///< What a backward call has added on this rank.
  Samples parameters;
  Samples updated;             ///< The parameters after a step.
  std::vector<Index> reached;  ///< The parameters that get a gradient, or are clipped.
  std::vector<double> rates;   ///< The learning rates.
  double scale = 1;  ///< The scale that GradScaler put on the loss, or that the step removes.
  std::vector<Loss> losses;
};

/// The names of all fields in this file are the keys of the JSON that the hooks send.
struct Record {
  /// `skipped` means that GradScaler skipped the step, and `exit` that the script ended before it.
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
  std::vector<DType> dtypes;  ///< The dtype of each parameter.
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
