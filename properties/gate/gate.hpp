// Tells the failures that an old build shares from those that it does not.
// docs/reference/comparing-builds.md has the rules.
#pragma once

#include <mutex>

#include "properties/blame/examiner.hpp"
#include "properties/gate/symptom.hpp"

namespace tensorcheck {

/// With `fills_memory`, its uninitialised memory differs from that of the usual worker.
using OpenBuild = std::function<std::unique_ptr<Adapter>(bool fills_memory)>;

/// A further worker of a build, which is started when it is first needed.
class Spare {
 public:
  Spare(OpenBuild open, bool fills_memory) : open_(std::move(open)), fills_memory_(fills_memory) {}
  Examiner& examiner();

 private:
  OpenBuild open_;
  bool fills_memory_;
  std::unique_ptr<Adapter> adapter_;
  std::unique_ptr<Examiner> examiner_;
};

/// The ops at which the old build has crashed, or has given results that vary. Jobs share it.
class ErraticOps {
 public:
  void add(const std::string& op);
  /// For a failure that varies. If it does not repeat at all, any earlier case may have caused it.
  [[nodiscard]] bool may_explain(const Failure& failure) const;

 private:
  mutable std::mutex mutex_;
  std::set<std::string, std::less<>> ops_;
};

struct DrawnCase {
  std::string property;
  Index index = 0;

  auto operator<=>(const DrawnCase&) const = default;
};

/// Each job has its own.
class Gate {
 public:
  explicit Gate(OpenBuild own_build) : twin_(std::move(own_build), true) {}
  Gate(const Gate&) = delete;
  Gate& operator=(const Gate&) = delete;
  virtual ~Gate() = default;

  /// Sets the `change` and the `comparison` of a traced failure. `drawn` is null for a case that
  /// was read from a file, or made by shrinking.
  virtual void compare(Examiner& examiner, Failure& failure, const DrawnCase* drawn) = 0;

 protected:
  /// Whether one run in another process gives something else. A hang is not run again.
  bool varies(const Failure& failure);
  /// Many runs there and in a new worker: the first that gives something else, if one does.
  std::optional<Symptom> other_symptom(Examiner& examiner, const Failure& failure);

  /// Whether it passes with the full timeout, and so had only stalled.
  static bool was_a_stall(const Failure& failure, const std::optional<Symptom>& other) {
    return failure.difference.kind == Mismatch::timeout && other &&
           other->kind != Mismatch::timeout;
  }

 private:
  Spare twin_;
};

/// What one build does with a case.
struct Attempt {
  bool is_supported = true;
  std::optional<Failure> failure;

  [[nodiscard]] Symptom symptom() const { return failure ? symptom_of(*failure) : Symptom(); }
};
Attempt attempt_on(Examiner& examiner, const Case& content);

/// Runs the case until it gives something else than `usual`, which a race may do only now and then.
std::optional<Symptom> first_deviation(Examiner& examiner, const Case& content,
                                       const Symptom& usual);

inline void mark(Failure& failure, Change change, Comparison comparison = {}) {
  failure.signature.change = change;
  failure.comparison = std::move(comparison);
}

}  // namespace tensorcheck
