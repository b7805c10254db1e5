#pragma once

#include <set>

#include "properties/judge/judge.hpp"

namespace tensorcheck {

/// The name that stands in place of an op when a tensor does not come back as it went in.
inline constexpr std::string_view input_op = "input";

/// How often a case failed when it was run again and again.
struct Frequency {
  Index failed = 0;
  Index runs = 0;

  [[nodiscard]] bool is_partial() const { return failed < runs; }
};

/// The known faults that account for a failure together. None, if it is new.
struct KnownCause {
  std::set<std::string> ids;
  /// Whether their matches predict what the library gave. If not, they would match any wrong
  /// result.
  bool is_predicted = true;

  /// The id under which the failure is counted.
  [[nodiscard]] std::string first() const { return ids.empty() ? "" : *ids.begin(); }
};

/// How a failure stands to what an old build does with the same case. Without one, it is `none`.
enum class Change : std::uint8_t { none, added, changed, unchanged, fixed };
constexpr auto names(Change /*unused*/) {
  return name_list("", "new", "changed", "unchanged", "fixed");
}

/// What else that comparison has shown.
struct Comparison {
  std::string before;      ///< What the old build did, for a person.
  bool varies = false;     ///< The result differs from run to run, so it was not compared.
  bool can_shrink = true;  ///< False if a smaller case could be an old fault, unnoticed.
};

/// A trial that went wrong. Once a step is blamed, the case is cut off after that step.
struct Failure {
  /// What shrinking holds fixed, so that a case cannot slide into another fault.
  struct Signature {
    std::string op;
    Mismatch kind = Mismatch::value;
    std::string known;           ///< The id of the known fault that it matches, if any.
    std::vector<Op> transforms;  ///< Around the op, the outermost first. It may be `backward`.
    std::string gist;  ///< Of the library's message, since other words mean another cause.
    bool is_inaccurate = false;  ///< The value or the gradient is within its bound.
    Change change = Change::none;

    /// Whether it leaves the run green. Beside an old build, a known fault counts like any other.
    [[nodiscard]] bool is_excused() const {
      return change == Change::none ? !known.empty() : change >= Change::unchanged;
    }

    [[nodiscard]] Mismatch reported_kind() const {
      return is_inaccurate ? Mismatch::inaccurate : kind;
    }

    auto operator<=>(const Signature&) const = default;
  };

  /// How far the work on it came, before a run had to stop.
  enum class Stage : std::uint8_t { seen, traced, shrunk };

  /// The step that is blamed in the function of a blamed transform, or of a compiled call.
  struct Inside {
    std::vector<Op> transforms;  ///< The outermost first.
    FunctionRef function;
    std::size_t step = 0;
    bool corrupts_another = false;  ///< It is a write, and what is wrong is not its destination.
  };

  Trial trial;
  Observation observed;
  Difference difference;

  std::optional<std::size_t> step;  ///< The one that is blamed.
  Signature signature;
  TagSet tags;  ///< Of that step, and of all its wrong elements.
  Rule rule;
  Index masked = 0;  ///< The steps that were cut off, and so not judged.
  bool repeats = true;
  Stage stage = Stage::traced;
  Frequency frequency;  ///< Measured only where threads may race.
  std::optional<Inside> inside;
  std::vector<std::string> stages;  ///< Of a compiler: those that are right, then the first wrong.
  KnownCause known_cause;
  Comparison comparison;

  /// What the wrong tensor should have held.
  [[nodiscard]] const Tensor& expected() const {
    return difference.sharper ? *difference.sharper : trial.expected.tensors[difference.tensor];
  }

  /// The trial with that in it.
  [[nodiscard]] Trial as_judged() const {
    Trial judged = trial;
    if (difference.sharper) judged.expected.tensors[difference.tensor] = *difference.sharper;
    return judged;
  }

  /// Whether the compiler is to blame, since the same steps are right without it.
  [[nodiscard]] bool is_compiled() const { return tags.contains(Tag::compiled); }
};

inline const Program& program_of(const Failure& failed) {
  return std::get<Program>(failed.trial.content);
}

/// Names the op, the kind, the tags, the broken rule and the known fault. In a program that ends
/// with gradients, a blamed step that is not the last has a wrong derivative.
Failure blame(Failure failure, std::optional<std::size_t> step, const Declaration& backend);

/// Evaluates the case, but each time that the step blamed inside a transform comes up, `take` does.
Expectation evaluate_inside(const Failure& failure, const Conventions& conventions,
                            const Interceptor& take);

/// The blamed step's place in the case's listing, or -1.
Index blamed_line(const Failure& failure);

/// `where`, or with transforms such as "the jvp of where".
std::string subject(const std::string& op, std::span<const std::string_view> transforms);
std::string subject(const Failure::Signature& signature);

/// The first wrong value, if it is not even one of its dtype.
std::optional<Real> foreign_value(const Failure& failure);

/// One line on what is wrong, such as "the gradient of w is wrong in 2 of 4 elements".
std::string summary(const Failure& failure);

}  // namespace tensorcheck
