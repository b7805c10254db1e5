#include "properties/gate/stored_build.hpp"

#include <fmt/format.h>

namespace tensorcheck {
namespace {

/// From "the jvp of where: gradient", "where".
std::string op_of(const std::string& fault) {
  const std::string subject = fault.substr(0, fault.rfind(": "));
  return subject.substr(subject.rfind(' ') + 1);
}

bool has_error(const Symptom& symptom, double stored) {
  return symptom.is_like(
      {symptom.kind, stored, symptom.rounding + (stored_precision * std::abs(stored))});
}

/// Then the stored fault may have been at that earlier step, where it hid the blamed one.
bool comes_earlier(const std::string& op, const Failure& failure) {
  const auto* program = std::get_if<Program>(&failure.trial.content);
  return op != failure.signature.op && program != nullptr &&
         (op == input_op || std::ranges::count(program->steps, op, op_name) > 0);
}

}  // namespace

class StoredBuild::Records : public Gate {
 public:
  explicit Records(StoredBuild& stored) : Gate(stored.new_build_), stored_(&stored) {}

  void compare(Examiner& /*examiner*/, Failure& failure, const DrawnCase* drawn) override {
    if (drawn == nullptr) return;
    const Symptom symptom = symptom_of(failure);
    mark(failure, Change::unchanged, {.varies = varies(failure)});
    const std::scoped_lock lock(stored_->mutex_);
    stored_->baseline_.failures.insert(
        {*drawn,
         {fault_name(failure.signature),
          failure.comparison.varies ? std::nullopt : std::optional(symptom.error)}});
  }

 private:
  StoredBuild* stored_;
};

class StoredBuild::Checks : public Gate {
 public:
  explicit Checks(StoredBuild& stored) : Gate(stored.new_build_), stored_(&stored) {}

  void compare(Examiner& examiner, Failure& failure, const DrawnCase* drawn) override {
    if (drawn == nullptr) return;
    {
      const std::scoped_lock lock(stored_->mutex_);
      stored_->failed_again_.insert(*drawn);
    }
    const auto [first, last] = stored_->baseline_.failures.equal_range(*drawn);
    const auto entries = std::ranges::subrange(first, last) | std::views::values;
    const std::string name = fault_name(failure.signature);
    const auto was_stored = [&](const Symptom& symptom) {
      return symptom.kind == failure.difference.kind &&
             std::ranges::any_of(entries, [&](const Baseline::Entry& each) {
               return each.fault == name && each.error && has_error(symptom, *each.error);
             });
    };
    mark(failure, Change::unchanged);
    if (was_stored(symptom_of(failure))) return;

    failure.comparison.varies = true;
    const auto tells_nothing = [&](const Baseline::Entry& each) {
      return !each.error || comes_earlier(op_of(each.fault), failure);
    };
    if (std::ranges::any_of(entries, tells_nothing)) return;
    const bool is_erratic = stored_->erratic_.may_explain(failure);
    if (confirmed_.contains(name)) {
      if (is_erratic && varies(failure)) return;
    } else {
      if (is_erratic && !failure.repeats) return;
      const std::optional<Symptom> again = other_symptom(examiner, failure);
      if (was_a_stall(failure, again) || (again && (is_erratic || was_stored(*again)))) return;
      confirmed_.insert(name);
    }
    const bool is_changed = first != last && op_of(first->second.fault) == failure.signature.op;
    mark(failure, is_changed ? Change::changed : Change::added,
         {.before = is_changed ? "In the baseline, this case fails in another way."
                               : "In the baseline, this step of the case is right.",
          .can_shrink = !stored_->faults_.contains(name)});
  }

 private:
  StoredBuild* stored_;
  std::set<std::string> confirmed_;  ///< Their further cases need no second runs.
};

StoredBuild::StoredBuild(Baseline baseline, OpenBuild new_build)
    : baseline_(std::move(baseline)), new_build_(std::move(new_build)) {
  for (const Baseline::Entry& entry : baseline_.failures | std::views::values) {
    faults_.insert(entry.fault);
    if (!entry.error || entry.fault.ends_with(name_of(Mismatch::crash)))
      erratic_.add(op_of(entry.fault));
  }
}

std::shared_ptr<Gate> StoredBuild::for_recording() { return std::make_shared<Records>(*this); }
std::shared_ptr<Gate> StoredBuild::for_new_build() { return std::make_shared<Checks>(*this); }

std::map<std::string, Index> StoredBuild::fixed_in(const RunPart& part,
                                                   const SearchResult& searched) const {
  std::map<std::string, Index> fixed;
  for (const auto& [drawn, entry] : baseline_.failures) {
    const auto tally = searched.tallies.find(drawn.property);
    const bool has_run =
        tally != searched.tallies.end() && tally->second.skipped == 0 && part.has(drawn);
    if (has_run && entry.error && !failed_again_.contains(drawn)) ++fixed[entry.fault];
  }
  // A fault whose result varies can look steady in one case, and pass it by chance.
  for (const Baseline::Entry& entry : baseline_.failures | std::views::values) {
    if (!entry.error) fixed.erase(entry.fault);
  }
  return fixed;
}

}  // namespace tensorcheck
