#include "properties/gate/old_build.hpp"

#include <fmt/format.h>

#include "properties/judge/plainest_error.hpp"

namespace tensorcheck {
namespace {

std::string what_it_did(const Attempt& old) {
  if (!old.is_supported) return "The old build does not take this case.";
  if (!old.failure) return "The old build passes this case.";
  const Failure& failure = *old.failure;
  if (failure.difference.elements.empty())
    return fmt::format("In the old build, {}.", summary(failure));
  const ElementError error = plainest_error(failure.trial, failure.observed, failure.difference);
  const Shape& shape = failure.expected().shape;
  return fmt::format("The old build is wrong in another way: it gives {} for {}{}.",
                     format_value(DType::float64, error.observed),
                     tensor_name(failure.trial.content, failure.difference.tensor),
                     shape.empty() ? "" : format_list(unravel(error.position, shape)));
}

/// A fault at an earlier step hides what the other build does at the blamed one.
bool fails_earlier(Examiner& other, const Failure& failure) {
  const auto* program = std::get_if<Program>(&failure.trial.content);
  return program != nullptr && !program->steps.empty() &&
         attempt_on(other, program->prefix(program->steps.size() - 1)).failure;
}

/// Knows the build that is not being searched.
class SideBySide : public Gate {
 public:
  SideBySide(OpenBuild own, const OpenBuild& other, std::shared_ptr<ErraticOps> erratic)
      : Gate(std::move(own)),
        erratic_(std::move(erratic)),
        other_(other, false),
        other_twin_(other, true) {}

 protected:
  Examiner& other() { return other_.examiner(); }
  ErraticOps& erratic() { return *erratic_; }

  /// Once an op has hung there for the full timeout, a short one will do.
  Attempt attempt_on_other(const Failure& failure) {
    const bool hangs = failure.difference.kind == Mismatch::timeout;
    const Hurry hurry(other().adapter(), hangs && hanging_.contains(failure.signature.op));
    Attempt attempt = attempt_on(other(), failure.trial.content);
    if (hangs && attempt.symptom().kind == Mismatch::timeout) hanging_.insert(failure.signature.op);
    return attempt;
  }

  /// Whether the other build gives something else in another process, or in a new worker.
  bool other_varies(const Failure& failure, const Symptom& first) {
    const Case& content = failure.trial.content;
    if (first_deviation(other_twin_.examiner(), content, first)) return true;
    other().adapter().restart();
    return first_deviation(other(), content, first).has_value();
  }

  /// The faults at which the two builds surely differ. Their further cases need no second runs.
  std::set<std::pair<std::string, std::optional<Mismatch>>> confirmed;

 private:
  std::shared_ptr<ErraticOps> erratic_;
  Spare other_;
  Spare other_twin_;
  std::set<std::string> hanging_;
};

class FindsFixed : public SideBySide {
 public:
  using SideBySide::SideBySide;

  void compare(Examiner& examiner, Failure& failure, const DrawnCase* /*drawn*/) override {
    mark(failure, Change::unchanged);
    if (!failure.repeats || failure.difference.kind == Mismatch::crash)
      erratic().add(failure.signature.op);
    if (!failure.repeats) return;
    const Attempt later = attempt_on_other(failure);
    if (!later.is_supported || later.symptom().is_like(symptom_of(failure))) return;
    const std::pair key{fault_name(failure.signature), later.symptom().kind};
    if (!confirmed.contains(key) && other_symptom(examiner, failure)) {
      erratic().add(failure.signature.op);
    } else if (confirmed.contains(key) || later.failure || !other_varies(failure, {})) {
      confirmed.insert(key);
      if (!later.failure) mark(failure, Change::fixed);
    }
  }
};

class FindsNew : public SideBySide {
 public:
  using SideBySide::SideBySide;

  void compare(Examiner& examiner, Failure& failure, const DrawnCase* /*drawn*/) override {
    mark(failure, Change::unchanged);
    const Attempt old = attempt_on_other(failure);
    if (old.symptom().is_like(symptom_of(failure))) return;
    failure.comparison.varies = true;
    if (old.failure && fails_earlier(other(), failure)) return;
    const std::pair key{fault_name(failure.signature), old.symptom().kind};
    if (confirmed.contains(key) ? erratic().may_explain(failure) && varies(failure)
                                : may_be_chance(examiner, failure, old))
      return;
    confirmed.insert(key);
    mark(failure, old.failure ? Change::changed : Change::added, {what_it_did(old)});
  }

 private:
  bool may_be_chance(Examiner& examiner, const Failure& failure, const Attempt& old) {
    if (!failure.repeats && erratic().may_explain(failure)) return true;
    const std::optional<Symptom> again = other_symptom(examiner, failure);
    if (was_a_stall(failure, again)) return true;
    if (again && (erratic().may_explain(failure) || (old.failure && again->is_like(old.symptom()))))
      return true;
    return old.is_supported && other_varies(failure, old.symptom());
  }
};

}  // namespace

std::shared_ptr<Gate> TwoBuilds::for_old_build() const {
  return std::make_shared<FindsFixed>(old_build, new_build, erratic);
}

std::shared_ptr<Gate> TwoBuilds::for_new_build() const {
  return std::make_shared<FindsNew>(new_build, old_build, erratic);
}

std::map<std::string, Index> fixed_in(const SearchResult& of_old_build) {
  std::map<std::string, Index> fixed;
  for (const auto& [key, bucket] : of_old_build.buckets) {
    if (key.signature.change == Change::fixed) fixed[fault_name(key.signature)] += bucket.count;
  }
  return fixed;
}

}  // namespace tensorcheck
