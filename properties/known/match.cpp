#include "properties/known/match.hpp"

#include "program/schema.hpp"
#include "properties/diagnosis/mistakes.hpp"
#include "properties/judge/tags.hpp"
#include "properties/known/claim.hpp"

namespace tensorcheck {
namespace {

bool lists(const FaultMatch& match, std::string_view op, Mismatch kind) {
  // In release 1, a result that cannot be read counted as a refusal.
  const bool as_it_was =
      kind == Mismatch::unreadable && match.is_plain() && match.kinds.contains(Mismatch::refusal);
  return (match.kinds.contains(kind) || as_it_was) &&
         std::ranges::count(match.ops, op) + std::ranges::count(match.ops, any_op) > 0;
}

/// What is known of an op by itself says nothing of its rules for the transforms, unless the
/// library refuses in the same words, or only maps the op and gives the same values.
bool holds_under_transforms(const FaultMatch& match, TagSet tags) {
  const bool only_maps = (tags & TagSet{Tag::vjp, Tag::jvp}).empty();
  return (!match.message.empty() && match.kinds == EnumSet{Mismatch::refusal}) ||
         (only_maps && (match.gives || !match.as_if.empty()));
}

bool has_tags_of(const FaultMatch& match, TagSet tags) {
  if (!(tags & transform_tags).empty() && (match.tags & transform_tags).empty()) {
    if (!holds_under_transforms(match, tags)) return false;
    tags.insert_if(tags.contains(Tag::vjp), Tag::backward);
  }
  if (tags.contains(Tag::compiled) && !match.tags.contains(Tag::compiled)) return false;
  return tags.includes(match.tags) && (tags & match.without).empty();
}

/// Calls `visit(fault, match)` until it returns true.
template <class Visit>
bool any_match(const Declaration& backend, std::string_view op, Mismatch kind, Visit visit) {
  return std::ranges::any_of(backend.known_faults, [&](const KnownFault& fault) {
    return std::ranges::any_of(fault.matches, [&](const FaultMatch& match) {
      return lists(match, op, kind) && fault.applies_to(backend.name, backend.version) &&
             visit(fault, match);
    });
  });
}

/// The wrong elements that are still to be explained.
class Remainder {
 public:
  Remainder(const Failure& failure, std::span<const TagSet> by_element)
      : failure_(&failure), by_element_(by_element) {
    if (failure.difference.kind != Mismatch::value) return;
    wrong_ = differences(failure.trial, failure.observed);
    std::ranges::stable_partition(
        wrong_, [&](const Difference& each) { return each.tensor == failure.difference.tensor; });
    for (const Difference& each : wrong_)
      open_.emplace_back(std::max<std::size_t>(each.elements.size(), 1), true);
  }

  [[nodiscard]] bool has_tags(const FaultMatch& match) const {
    return std::ranges::any_of(
        by_element_, [&](TagSet tags) { return has_tags_of(match, failure_->tags | tags); });
  }

  /// False if the claim explains none of the blamed tensor's.
  bool take(const Claim& claim) {
    if (wrong_.empty()) return whole_ = claim.explains_the_whole();
    if (!take_own(claim)) return false;
    for (std::size_t t = 1; t < wrong_.size(); ++t) {
      if (!claim.match->predicts() || claim.match->strays) open_[t].clear();
      if (open_[t].empty() || wrong_[t].kind != Mismatch::value) continue;
      const std::vector<bool> explained = claim.explains(wrong_[t]);
      for (std::size_t i = 0; i < explained.size(); ++i) open_[t][i] = open_[t][i] && !explained[i];
    }
    return true;
  }

  [[nodiscard]] bool is_empty() const {
    const auto is_closed = [](const auto& open) { return std::ranges::count(open, true) == 0; };
    return wrong_.empty() ? whole_ : std::ranges::all_of(open_, is_closed);
  }

 private:
  bool take_own(const Claim& claim) {
    const std::vector<bool> explained = claim.explains(wrong_[0]);
    bool any = false;
    for (std::size_t i = 0; i < explained.size(); ++i) {
      const TagSet tags = failure_->tags | by_element_[std::min(i, by_element_.size() - 1)];
      if (!open_[0][i] || !explained[i] || !has_tags_of(*claim.match, tags) ||
          !claim.applies(wrong_[0].elements[i]))
        continue;
      open_[0][i] = false;
      any = true;
    }
    return any;
  }

  const Failure* failure_;
  std::span<const TagSet> by_element_;
  std::vector<Difference> wrong_;  ///< The blamed tensor's first. None, unless values are wrong.
  std::vector<std::vector<bool>> open_;
  bool whole_ = false;
};

/// A condition on values counts as unmet: such a crash comes at once, and strays nowhere.
bool may_hold(const FaultMatch& match, const Facts& facts) {
  return !match.when || (!match.when.root().reads_values && facts.satisfy(match.when));
}

bool may_hold(const FaultMatch& match, const Program& program, const Step& step,
              const Expectation& expected) {
  return may_hold(match, {program, step, expected.tensors, must_refuse(program, step, expected)});
}

/// The known fault, if any, by which the step may show or write any memory.
std::string stray_fault_of(const Step& step, const Failure& failure, const Declaration& backend) {
  const Program& program = program_of(failure);
  const Expectation& expected = failure.trial.expected;
  const auto strays = [&](const FaultMatch& match) {
    return match.strays && std::ranges::count(match.ops, op_name(step)) > 0 &&
           may_hold(match, program, step, expected) &&
           has_tags_of(match, step_tags(program, step, expected));
  };
  for (const KnownFault& fault : backend.known_faults) {
    if (std::ranges::any_of(fault.matches, strays) &&
        fault.applies_to(backend.name, backend.version))
      return fault.id;
  }
  return {};
}

/// The first known fault that has a match which `is_grave` and which fits a step inside a
/// transform.
std::string fault_inside(const Trial& trial, const Declaration& backend,
                         const std::function<bool(const FaultMatch&, const Step&)>& is_grave) {
  const auto& program = std::get<Program>(trial.content);
  const auto fault_of = [&](const Step& step, const auto& fits) {
    const auto applies = [&](const FaultMatch& match) {
      return std::ranges::count(match.ops, op_name(step)) > 0 && is_grave(match, step) &&
             fits(match);
    };
    for (const KnownFault& fault : backend.known_faults) {
      if (std::ranges::any_of(fault.matches, applies) &&
          fault.applies_to(backend.name, backend.version))
        return fault.id;
    }
    return std::string();
  };
  // Their operands are known only while the case is evaluated, so that is done only if need be.
  const auto is_suspect = [&](const FunctionRef& function) {
    return std::ranges::any_of(function->body.steps, [&](const Step& step) {
      return !fault_of(step, [](const FaultMatch&) { return true; }).empty();
    });
  };
  if (!has_transform(program) || std::ranges::none_of(functions_of(program), is_suspect)) return {};
  const TagSet of_gradients =
      program.uses(autograd_ops) ? TagSet{Tag::backward, Tag::higher_order} : TagSet();
  std::string id;
  evaluate(program, backend.conventions, [&](Engine& engine, const Step& step) {
    engine.take(step);
    const Facts facts{program, step, engine.tensors()};
    const auto fits = [&](const FaultMatch& match) {
      const TagSet around = step_tags(program, *engine.transforms().front(), facts.tensors, false);
      const TagSet tags =
          step_tags(program, step, facts.tensors, false) | (around & transform_tags) | of_gradients;
      return may_hold(match, facts) && tags.includes(match.tags) && (tags & match.without).empty();
    };
    if (id.empty()) id = fault_of(step, fits);
  });
  return id;
}

/// How a stray write shows in its own step. A damaged heap makes the allocator throw, crash or
/// hang.
bool is_damage_by(const Step& step, Mismatch kind) {
  // The shape and the dtype of a destination lie on that heap too.
  if (kind == Mismatch::shape || kind == Mismatch::dtype) return is_write(step);
  return EnumSet{Mismatch::aliasing, Mismatch::unreadable, Mismatch::refusal, Mismatch::crash,
                 Mismatch::timeout}
      .contains(kind);
}

/// A step that strays can be right by chance itself, and spoil another tensor or a later step. If
/// the failure does not repeat, no prefix has shown that it came before that step.
std::string stray_cause(const Failure& failure, const Declaration& backend) {
  if (!failure.step || failure.is_compiled()) return {};
  const std::vector<Step>& steps = program_of(failure).steps;
  const bool is_damage = is_damage_by(steps.at(*failure.step), failure.signature.kind);
  const std::size_t suspects = failure.repeats ? *failure.step + (is_damage ? 1 : 0) : steps.size();
  std::string id;
  for (std::size_t i = 0; i < suspects && id.empty(); ++i)
    id = stray_fault_of(steps[i], failure, backend);
  if (!id.empty()) return id;
  // A function is cut off after its blamed step, so the others come before that.
  return fault_inside(failure.trial, backend, [&](const FaultMatch& match, const Step& step) {
    return match.strays && (!failure.repeats || is_damage || op_name(step) != failure.signature.op);
  });
}

}  // namespace

KnownCause known_cause_of(const Failure& failure, std::span<const TagSet> by_element,
                          const Declaration& backend) {
  std::optional<Remainder> remainder;
  KnownCause known_cause;
  const auto finishes = [&](const KnownFault& fault, const FaultMatch& match) {
    if (!remainder) remainder.emplace(failure, by_element);
    const auto claim =
        remainder->has_tags(match) ? Claim::of(fault, match, failure, backend) : std::nullopt;
    if (!claim || !remainder->take(*claim)) return false;
    known_cause.ids.insert(fault.id);
    // A step that had to be refused has no right result for the match to hide.
    if (match.predicts_nothing() && failure.signature.kind != Mismatch::missing_refusal)
      known_cause.is_predicted = false;
    return remainder->is_empty();
  };
  if (any_match(backend, failure.signature.op, failure.signature.kind, finishes))
    return known_cause;
  const std::string stray = stray_cause(failure, backend);
  return stray.empty() ? KnownCause() : KnownCause{{stray}, false};
}

bool risks_known_crash(const Trial& trial, const Declaration& backend) {
  const auto* program = std::get_if<Program>(&trial.content);
  std::optional<TagSet> of_gradients;
  const auto risks = [&](const Step& step) {
    const bool only_reads = is_view(step) && !writes(*program);
    return any_match(
        backend, op_name(step), Mismatch::crash, [&](const KnownFault&, const FaultMatch& match) {
          // To read damages nothing, but a view that is known to change its operand writes.
          if (only_reads && !match.kinds.contains(Mismatch::aliasing)) return false;
          if (!of_gradients) {
            const bool has_any = program->uses(autograd_ops) && !trial.expected.refusal;
            of_gradients = has_any ? gradient_tags(*program, trial.expected.tensors) : TagSet();
          }
          return may_hold(match, *program, step, trial.expected) &&
                 has_tags_of(match, step_tags(*program, step, trial.expected) | *of_gradients);
        });
  };
  const auto may_damage = [](const FaultMatch& match, const Step&) {
    return match.strays || match.kinds.contains(Mismatch::crash);
  };
  return program != nullptr && (std::ranges::any_of(program->steps, risks) ||
                                !fault_inside(trial, backend, may_damage).empty());
}

std::optional<std::size_t> step_of_known_hang(const Trial& trial, const Declaration& backend) {
  const auto* program = std::get_if<Program>(&trial.content);
  OpSet hanging;
  for (const KnownFault& fault : backend.known_faults) {
    for (const FaultMatch& match : fault.matches) {
      if (program == nullptr || !match.kinds.contains(Mismatch::timeout)) continue;
      for (const Step& step : program->steps)
        hanging.insert_if(std::ranges::count(match.ops, op_name(step)) > 0, step.op);
    }
  }
  for (std::size_t i = 0; !hanging.empty() && i < program->steps.size(); ++i) {
    const Step& step = program->steps[i];
    const auto fits = [&](const KnownFault&, const FaultMatch& match) {
      return may_hold(match, *program, step, trial.expected) &&
             has_tags_of(match, step_tags(*program, step, trial.expected));
    };
    if (hanging.contains(step.op) && any_match(backend, op_name(step), Mismatch::timeout, fits))
      return i;
  }
  return std::nullopt;
}

void check_mistakes(const KnownFault& fault) {
  for (const FaultMatch& match : fault.matches) diagnosis::behaviours_with(match.mistakes, {});
}

}  // namespace tensorcheck
