#include "properties/known/match.hpp"

#include "program/schema.hpp"
#include "properties/judge/tags.hpp"
#include "properties/known/claim.hpp"
#include "properties/known/site.hpp"
#include "training/mistakes.hpp"

namespace tensorcheck {
namespace {

bool lists_kind(const FaultMatch& match, const Failure& failure) {
  // A fault that makes values wrong may also leave them within their bounds.
  if (failure.difference.inaccuracy && match.kinds.contains(Mismatch::inaccurate)) return true;
  const Mismatch kind = failure.signature.kind;
  // In a file of format 1, `refusal` includes a result that cannot be read.
  return match.kinds.contains(kind) || (kind == Mismatch::unreadable && match.is_plain() &&
                                        match.kinds.contains(Mismatch::refusal));
}

/// The wrong elements that are still to be explained.
class Unexplained {
 public:
  Unexplained(const Failure& failure, std::span<const TagSet> by_element)
      : failure_(&failure), by_element_(by_element) {}

  /// Whether the match has the op and the tags of some wrong element.
  [[nodiscard]] bool concerns(const FaultMatch& match) const {
    return std::ranges::any_of(by_element_,
                               [&](const TagSet& tags) { return concerns(match, tags); });
  }

  /// Removes the elements that the claim explains. False if none of them is in the blamed tensor.
  bool take(const Claim& claim) {
    if (wrong_.empty() && failure_->difference.kind == Mismatch::value) list_wrong_elements();
    if (wrong_.empty()) return whole_ = claim.explains_the_whole();
    if (!take_own(claim)) return false;
    for (std::size_t t = 1; t < wrong_.size(); ++t) {
      if (!claim.match->predicts() || claim.match->corrupts_memory) open_[t].clear();
      if (open_[t].empty() || wrong_[t].kind != Mismatch::value) continue;
      const std::vector<Explanation> explained = claim.explains(wrong_[t]);
      for (std::size_t i = 0; i < explained.size(); ++i)
        open_[t][i] = open_[t][i] && explained[i] == Explanation::none;
    }
    return true;
  }

  [[nodiscard]] bool is_empty() const {
    const auto is_closed = [](const auto& open) { return std::ranges::count(open, true) == 0; };
    return wrong_.empty() ? whole_ : std::ranges::all_of(open_, is_closed);
  }

  /// Whether some element of the blamed tensor was excused by a prediction that has no bound there.
  [[nodiscard]] bool has_hidden() const { return has_hidden_; }

 private:
  void list_wrong_elements() {
    wrong_ = failure_->difference.inaccuracy ? std::vector{failure_->difference}
                                             : differences(failure_->trial, failure_->observed);
    std::ranges::stable_partition(
        wrong_, [&](const Difference& each) { return each.tensor == failure_->difference.tensor; });
    for (const Difference& each : wrong_)
      open_.emplace_back(std::max<std::size_t>(each.elements.size(), 1), true);
  }

  [[nodiscard]] bool concerns(const FaultMatch& match, const TagSet& of_element) const {
    return matches(match, {failure_->signature.op, [&] { return failure_->tags | of_element; }});
  }

  bool take_own(const Claim& claim) {
    const std::vector<Explanation> explained = claim.explains(wrong_[0]);
    bool any = false;
    for (std::size_t i = 0; i < explained.size(); ++i) {
      const TagSet& tags = by_element_[std::min(i, by_element_.size() - 1)];
      if (!open_[0][i] || explained[i] == Explanation::none || !concerns(*claim.match, tags) ||
          !claim.applies(wrong_[0].elements[i]))
        continue;
      open_[0][i] = false;
      any = true;
      has_hidden_ = has_hidden_ || explained[i] == Explanation::hides;
    }
    return any;
  }

  const Failure* failure_;
  std::span<const TagSet> by_element_;
  /// The blamed tensor comes first. Empty unless values are wrong.
  std::vector<Difference> wrong_;
  std::vector<std::vector<bool>> open_;
  bool whole_ = false;
  bool has_hidden_ = false;
};

/// A condition on values counts as false: a crash that needs certain values comes at once, and
/// damages nothing.
bool holds_without_values(const Expression& when, const Facts& facts) {
  return !when.root().reads_values && facts.satisfy(when);
}

/// A step of the case's own program.
FaultSite site_of(const Step& step, const Trial& trial) {
  const auto& program = std::get<Program>(trial.content);
  const Expectation& expected = trial.expected;
  return {op_name(step), [&] { return step_tags(program, step, expected); },
          [&](const Expression& when) {
            return holds_without_values(
                when, {program, step, expected.tensors, must_refuse(program, step, expected)});
          }};
}

/// The first known fault with a wanted match for some step inside a transform.
const KnownFault* fault_in_transform(
    const Trial& trial, const Declaration& backend,
    const std::function<bool(const FaultMatch&, const Step&)>& is_wanted) {
  const auto& program = std::get<Program>(trial.content);
  // The operands of such a step exist only while the case is evaluated, which is slow. So that is
  // done only if a wanted match names one of the ops.
  const auto has_suspect = [&](const FunctionRef& function) {
    return std::ranges::any_of(function->body.steps, [&](const Step& step) {
      return find_known_fault(backend, [&](const FaultMatch& match) {
               return is_wanted(match, step) && names_op(match, op_name(step));
             }) != nullptr;
    });
  };
  if (!has_transform(program) || std::ranges::none_of(functions_of(program), has_suspect))
    return nullptr;
  const TagSet of_gradients =
      program.uses(autograd_ops) ? TagSet{Tag::backward, Tag::higher_order} : TagSet();
  const KnownFault* found = nullptr;
  evaluate(program, backend.conventions, [&](Engine& engine, const Step& step) {
    engine.take(step);
    if (found != nullptr) return;
    const Facts facts{program, step, engine.tensors()};
    const auto tags = [&] {
      const TagSet around = step_tags(program, *engine.transforms().front(), facts.tensors, false);
      return step_tags(program, step, facts.tensors, false) | (around & transform_tags) |
             of_gradients;
    };
    const FaultSite site{op_name(step), tags,
                         [&](const Expression& when) { return holds_without_values(when, facts); },
                         true};
    found = find_known_fault(backend, [&](const FaultMatch& match) {
      return is_wanted(match, step) && matches(match, site);
    });
  });
  return found;
}

/// Whether a step that corrupts memory can itself fail in this way. A damaged heap makes the
/// allocator throw, crash or hang.
bool is_damage_by(const Step& step, Mismatch kind) {
  // The shape and the dtype of a destination lie on that heap too.
  if (kind == Mismatch::shape || kind == Mismatch::dtype) return is_write(step);
  return EnumSet{Mismatch::aliasing, Mismatch::unreadable, Mismatch::refusal, Mismatch::crash,
                 Mismatch::timeout}
      .contains(kind);
}

/// The known fault that may have caused the failure by corrupting memory. Its own step can be right
/// by chance, and damage another tensor or a later step. If the failure does not repeat, any step
/// may be the cause, since no shorter run has ruled it out.
const KnownFault* corruption_behind(const Failure& failure, const Declaration& backend) {
  if (!failure.step || failure.is_compiled()) return nullptr;
  const std::vector<Step>& steps = program_of(failure).steps;
  const bool is_damage = is_damage_by(steps.at(*failure.step), failure.signature.kind);
  const std::size_t suspects = failure.repeats ? *failure.step + (is_damage ? 1 : 0) : steps.size();
  for (const Step& step : std::span(steps).first(suspects)) {
    const FaultSite site = site_of(step, failure.trial);
    const KnownFault* fault = find_known_fault(backend, [&](const FaultMatch& match) {
      return match.corrupts_memory && names_op(match, site.op) && matches(match, site);
    });
    if (fault != nullptr) return fault;
  }
  // A function is cut off after its blamed step, so its other steps all come before that one.
  return fault_in_transform(failure.trial, backend, [&](const FaultMatch& match, const Step& step) {
    return match.corrupts_memory &&
           (!failure.repeats || is_damage || op_name(step) != failure.signature.op);
  });
}

}  // namespace

KnownCause known_cause_of(const Failure& failure, std::span<const TagSet> by_element,
                          const Declaration& backend) {
  Unexplained unexplained(failure, by_element);
  KnownCause cause;
  for (const KnownFault& fault : backend.known_faults) {
    for (const FaultMatch& match : fault.matches) {
      if (!lists_kind(match, failure) || !unexplained.concerns(match) ||
          !fault.applies_to(backend.name, backend.version))
        continue;
      const auto claim = Claim::of(fault, match, failure, backend);
      if (!claim || !unexplained.take(*claim)) continue;
      cause.ids.insert(fault.id);
      // A step that had to be refused has no right result for the match to hide.
      if (unexplained.has_hidden() ||
          (match.predicts_nothing() && failure.signature.kind != Mismatch::missing_refusal))
        cause.is_predicted = false;
      if (unexplained.is_empty()) return cause;
    }
  }
  const KnownFault* corruption = corruption_behind(failure, backend);
  return corruption == nullptr ? KnownCause() : KnownCause{{corruption->id}, false};
}

bool risks_known_crash(const Trial& trial, const Declaration& backend) {
  const auto* program = std::get_if<Program>(&trial.content);
  if (program == nullptr) return false;
  std::optional<TagSet> of_gradients;
  const auto risks = [&](const Step& step) {
    FaultSite site = site_of(step, trial);
    site.tags = [&] {
      if (!of_gradients) {
        const bool has_any = program->uses(autograd_ops) && !trial.expected.refusal;
        of_gradients = has_any ? gradient_tags(*program, trial.expected.tensors) : TagSet();
      }
      return step_tags(*program, step, trial.expected) | *of_gradients;
    };
    // A view that is only read damages nothing, unless it is known to change its operand.
    const bool only_reads = is_view(step) && !writes(*program);
    return find_known_fault(backend, [&](const FaultMatch& match) {
             return match.kinds.contains(Mismatch::crash) &&
                    (!only_reads || match.kinds.contains(Mismatch::aliasing)) &&
                    matches(match, site);
           }) != nullptr;
  };
  const auto may_damage = [](const FaultMatch& match, const Step&) {
    return match.corrupts_memory || match.kinds.contains(Mismatch::crash);
  };
  return std::ranges::any_of(program->steps, risks) ||
         fault_in_transform(trial, backend, may_damage) != nullptr;
}

std::optional<std::size_t> step_of_known_hang(const Trial& trial, const Declaration& backend) {
  const auto* program = std::get_if<Program>(&trial.content);
  for (std::size_t i = 0; program != nullptr && i < program->steps.size(); ++i) {
    const Step& step = program->steps[i];
    const auto hangs = [&](const FaultMatch& match) {
      return match.kinds.contains(Mismatch::timeout) && names_op(match, op_name(step)) &&
             matches(match, site_of(step, trial));
    };
    if (find_known_fault(backend, hangs) != nullptr) return i;
  }
  return std::nullopt;
}

void check_mistakes(const KnownFault& fault) {
  for (const FaultMatch& match : fault.matches) training::behaviours_with(match.mistakes, {});
}

}  // namespace tensorcheck
