// The contract between tensorcheck and a backend.
#pragma once

#include <span>
#include <stdexcept>

#include <tensorcheck/declaration.hpp>
#include <tensorcheck/error.hpp>

namespace tensorcheck {

enum class Outcome : std::uint8_t {
  completed,
  refused,
  unsupported,
  crashed,
  timed_out,
  unreadable,  ///< A step gave no tensor, or one whose values do not fill its shape.
};
constexpr auto names(Outcome /*unused*/) {
  return name_list("completed", "refused", "unsupported", "crashed", "timed_out", "unreadable");
}

/// What a backend did with a case.
struct Observation {
  Outcome outcome = Outcome::completed;
  Index step = -1;       ///< The step that was refused, or whose result is unreadable.
  std::string message;   ///< The backend's own words, or how its process ended.
  bool aborted = false;  ///< Of a crash: by SIGABRT, as after a failed assertion.
  /// A program's tensors by id, as they stand at the end, also after a refusal; none for a lazy
  /// one. For a training case the final weights, then if it can tell, the gradient of each step.
  std::vector<std::optional<Array>> tensors;
};

/// The name of `Observation::tensors[id]`.
std::string tensor_name(const Case& content, TensorId id);

/// Whether the values fill the shape. A negative extent is left for the judge, as a wrong shape.
bool is_filled(const Array& array);

/// Adds to the observation how the reading of one tensor went: as `reading` says if that did not
/// complete, and as unreadable if the tensor's values do not fill its shape.
void note_reading(const Program& program, TensorId id, Observation reading,
                  Observation& observation);

/// Makes it unsupported, if a program with a transform was refused in one of these words.
void note_missing_rule(const Program& program, std::span<const std::string> words,
                       Observation& observation);

/// What a stand-alone program must find in one tensor. Element i is right if it lies from `low` to
/// `high`. Two NaNs ask for NaN, -inf to inf allows anything, and two zeros give the right signs.
struct Check {
  TensorId tensor = no_tensor;
  DType dtype = DType::float64;
  Array low;  ///< In float64 for a float tensor, and otherwise in int64.
  Array high;
};

struct Reproduction {
  std::string title;  ///< One line of printable ASCII.
  Case content;
  bool must_refuse = false;  ///< The last step.
  std::vector<Check> checks;
  /// The one tensor that shows the fault, and a row-major position in it. With -1, its dtype and
  /// its shape do.
  TensorId shown = no_tensor;
  Index position = -1;
};

class Adapter {
 public:
  Adapter() = default;
  Adapter(const Adapter&) = delete;
  Adapter& operator=(const Adapter&) = delete;
  virtual ~Adapter() = default;

  [[nodiscard]] virtual const Declaration& declaration() const = 0;

  /// Gets only cases within the declared capabilities.
  virtual Observation run(const Case& content) = 0;

  /// The source of a program in the library's own idiom that exits non-zero while the fault is
  /// there.
  virtual std::string reproduce(const Reproduction& /*unused*/) {
    throw Unsupported("this adapter writes no reproducers");
  }

  // The rest matters only to a backend in another process.

  /// The next calls of `run` will be for these, in this order, unless `restart` comes first.
  virtual void announce(std::span<const Case* const> /*unused*/) {}
  /// Forgets whatever earlier cases may have left behind.
  virtual void restart() {}
  /// While the adapter is hurried its timeout is short, so a hang must be confirmed without it. The
  /// calls nest.
  virtual void hurry(bool /*unused*/) {}
};

}  // namespace tensorcheck
