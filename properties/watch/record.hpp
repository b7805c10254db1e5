// What the hooks in a training script record: one window of one optimizer, on one rank.
#pragma once

#include <array>
#include <string>
#include <vector>

#include <tensorcheck/dtype.hpp>
#include <tensorcheck/shape.hpp>

namespace tensorcheck::watch {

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

/// A call of a loss, as a backward call passes it.
struct LossCall {
  std::string function;
  Site site;
  Index head = -1;  ///< The parameter nearest to it, which tells tasks apart.
  DType dtype = DType::float32;
  bool is_mean = false;
  double positions = 0;         ///< With those that are ignored or masked.
  double count = 0;             ///< Without them.
  double items = 0;             ///< The same, each times its class's weight.
  double sequences = 0;         ///< That the positions are in. 0 if that is not known.
  Range gradient{};             ///< Of the result, over what is counted.
  double rows = 0;              ///< Of a result that is not reduced: those that count,
  Range row_gradient{};         ///< and the sums of their gradients.
  std::vector<double> targets;  ///< The least and the greatest, of a loss that goes by element.
  double unused =
      0;  ///< Calls by the same lines, since the last backward call, that it leaves out.
};

/// Equally many elements of each parameter, in one row.
using Samples = std::vector<double>;

struct Event {
  enum class Kind : std::uint8_t { backward, clip, step, zero, schedule, other_step };

  Kind kind = Kind::backward;
  Site site;
  bool is_finite = true;
  // The first three kinds have the rest.
  Samples before;  ///< The gradients.
  Samples after;
  Samples added;  ///< By a backward call on this rank.
  Samples parameters;
  std::vector<Index> reached;  ///< The parameters that get a gradient, or are clipped.
  std::vector<double> rates;   ///< Of learning.
  double scale = 1;            ///< That GradScaler put on the loss, or that the step takes off.
  std::vector<LossCall> losses;
};

struct Record {
  /// `skipped` is by GradScaler. With `exit` the script ended before the window's step.
  enum class Ending : std::uint8_t { none, step, skipped, exit };

  Ending ending = Ending::none;  ///< None if it is no window, but only says one of these two:
  std::string unfollowed;        ///< what the hooks cannot follow,
  bool stopped = false;          ///< or that they have ended the script.
  Index optimizer = 0;
  std::string name;
  Index step = 0;
  Index rank = 0;
  Index ranks = 1;
  std::vector<DType> dtypes;  ///< Of each parameter.
  std::vector<Event> events;
};

constexpr auto names(Event::Kind /*unused*/) {
  return name_list("backward", "clip", "step", "zero", "schedule", "other_step");
}
constexpr auto names(Record::Ending /*unused*/) {
  return name_list("none", "step", "skipped", "exit");
}

/// Of a line of JSON. Throws an InputError.
Record read_record(std::string_view line);

}  // namespace tensorcheck::watch
