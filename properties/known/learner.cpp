#include "properties/known/learner.hpp"

#include <fmt/format.h>

#include "properties/blame/title.hpp"
#include "properties/known/guesses.hpp"
#include "properties/known/infer_match.hpp"
#include "properties/known/needs.hpp"
#include "properties/known/record.hpp"
#include "properties/known/site.hpp"
#include "properties/known/variations.hpp"
#include "properties/search/investigate.hpp"
#include "properties/shrink/shrink.hpp"

namespace tensorcheck {
namespace {

constexpr std::size_t most_examples = 12;
constexpr TagSet dtype_tags = TagSet::range(Tag::boolean, Tag::float64);

/// Whether its wrong values are all of those that bugs of any cause give.
bool gave_only_common_values(const Failure& failure) {
  const Difference& wrong = failure.difference;
  return !wrong.elements.empty() && std::ranges::all_of(wrong.elements, [&](Index at) {
    const Real seen = failure.observed.tensors[wrong.tensor]->values[at];
    return seen == 0 || std::abs(seen) == 1 || !std::isfinite(seen);
  });
}

/// Whether it says the very result, and so a failure that it fits has the same cause, wherever that
/// strikes.
bool is_precise(const FaultMatch& match, const Failure& failure) {
  const bool has_formula = match.gives && !is_a_bound(match) && !gave_only_common_values(failure);
  return has_formula || !match.as_if.empty() || !match.mistakes.empty() ||
         (match.kinds == EnumSet{Mismatch::refusal} && !match.message.empty());
}

/// Whether its condition names a cause, so that another op which fails there is likely to share it.
bool names_a_cause(const FaultMatch& match) {
  const std::string when = match.when ? match.when.text() : "";
  const bool has_condition =
      when.starts_with("elements") ? when.find("&&") != std::string::npos : !when.empty();
  return has_condition || !telling_tags(match.tags - dtype_tags).empty() ||
         match.tags.contains(Tag::zero_dim);
}

/// The ways in which the match could come to cover the failure, the least change first.
std::vector<FaultMatch> widenings(FaultMatch match, const Failure& failure) {
  const std::string& op = failure.signature.op;
  const Mismatch kind = failure.signature.reported_kind();
  if (!match.kinds.contains(kind)) return {};
  if (!names_op(match, op)) {
    const bool is_kindred = std::ranges::any_of(match.ops, std::bind_front(are_kindred, op));
    const bool has_same_words = is_precise(match, failure) && !match.message.empty();
    if (!has_same_words && !(is_kindred && (is_precise(match, failure) || names_a_cause(match))))
      return {};
    match.ops.push_back(op);
  }
  std::vector<FaultMatch> wider{match};
  match.tags = match.tags - (dtype_tags - failure.tags);
  wider.push_back(match);
  // No other match is loosened: what it misses gets an entry of its own.
  if (!is_precise(match, failure)) return wider;
  match.tags = match.tags & (failure.tags | transform_tags | call_tags);
  wider.push_back(match);
  wider.emplace_back(match).when = {};
  return wider;
}

/// Whether its bound is as large as the values themselves.
bool is_loose(const FaultMatch& match) {
  return match.within && !match.within.text().starts_with("1e-");
}

bool shows_stray_memory(const std::optional<RecordedFailure>& record) {
  return !record || std::ranges::any_of(record->tensors, [](const auto& each) {
    return !each.second.array || !each.second.varies.empty();
  });
}

}  // namespace

const FaultLearner::Entry* FaultLearner::entry_of(const Failure& failure) const {
  const Declaration& backend = examiner_->backend();
  Declaration learnt{backend.name, backend.version, backend.capabilities, backend.conventions};
  for (const Entry& each : entries)
    learnt.known_faults.push_back(
        {.id = std::to_string(learnt.known_faults.size()), .matches = each.fault.matches});
  const std::string position = blame(failure, failure.step, learnt).signature.known;
  return position.empty() ? nullptr : &entries[std::stoul(position)];
}

const FaultLearner::Entry* FaultLearner::widen_for(const Failure& failure) {
  if (const Entry* as_it_is = entry_of(failure)) return as_it_is;
  // An entry of the failure's own op is the likelier one.
  for (const bool has_op : {true, false}) {
    for (Entry& entry : entries) {
      FaultMatch& match = entry.fault.matches.front();
      if (names_op(match, failure.signature.op) != has_op) continue;
      for (const FaultMatch& wider : widenings(match, failure)) {
        const auto is_covered = [&](const Failure& each) {
          return covers(wider, each, examiner_->backend());
        };
        if (!is_covered(failure) || !std::ranges::all_of(entry.examples, is_covered)) continue;
        if (wider.predicts() && !is_a_bound(wider) &&
            covers_any_value(wider, failure, examiner_->backend()))
          continue;
        match = wider;
        if (entry.examples.size() < most_examples) entry.examples.push_back(failure);
        return &entry;
      }
    }
  }
  return nullptr;
}

const FaultLearner::Entry& FaultLearner::learn_as_one(const Failure& given) {
  return add_entry({shrink(*examiner_, given), given});
}

void FaultLearner::learn(const Failure& given) {
  constexpr int most_causes = 3;
  for (int causes = 0; widen_for(given) == nullptr; ++causes) {
    // With the entries in force, shrinking ends at a cause that they lack.
    Examiner knowing(examiner_->adapter());
    put_in_force(knowing);
    const std::optional<Failure> rest = knowing.examine(given.trial);
    if (causes == most_causes || !rest || rest->signature != given.signature) {
      add_entry({given});
      return;
    }
    const Failure smallest = shrink(knowing, *rest, 2000);
    if (widen_for(smallest) == nullptr) add_entry({smallest});
  }
}

void FaultLearner::put_in_force(Examiner& examiner) const {
  std::vector<KnownFault>& in_force = examiner.adapter().own_declaration().known_faults;
  for (const Entry& entry : entries) {
    in_force.push_back(entry.fault);
    // Two entries may have one id so far.
    in_force.back().id += fmt::format(" {}", in_force.size());
  }
}

const FaultLearner::Entry& FaultLearner::add_entry(std::vector<Failure> examples) {
  const std::vector<Failure> variations =
      failing_variations(*examiner_, examples[0], Deadline::clock::now() + patience_);
  const Entry& entry = entries.emplace_back(entry_for(std::move(examples), variations));
  for (const Failure& each : variations) widen_for(each);
  return entry;
}

FaultLearner::Entry FaultLearner::entry_for(std::vector<Failure> examples,
                                            std::span<const Failure> variations) {
  const Failure smallest = examples[0];
  const Failure::Signature& signature = smallest.signature;
  const Declaration& backend = examiner_->backend();
  Entry entry{.examples = std::move(examples)};
  const Needs needs = needs_of(entry.examples, backend);
  // The same steps on like values have the same cause, and rule out a formula that fits by chance.
  for (const Failure& each : variations) {
    if (each.signature == signature && entry.examples.size() < most_examples &&
        needs.are_met_by(each, backend))
      entry.examples.push_back(each);
  }
  FaultMatch match = infer_match(*examiner_, entry.examples, samples_(signature), needs, patience_);
  // Such a bound on all of an op would hide most faults, while its cases counted as checked.
  if (is_loose(match) && !names_a_cause(match)) match.within = {};

  // The record names tensors as the file will.
  const CaseFile example = parse_case(format_case(case_file_of(smallest, backend)));
  const std::optional<RecordedFailure> record = record_of(*examiner_, *twin_, example.content);
  const bool strays = shows_stray_memory(record) && signature.op != training_op;
  if (strays) match = {match.ops, match.kinds, match.tags, {}, match.when};
  match.corrupts_memory = strays;

  std::string id = fmt::format("{}-{}", signature.op, name_of(signature.reported_kind()));
  for (const std::string_view tag : telling_tags(match.tags).member_names())
    id += fmt::format("-{}", tag);
  entry.fault = {.id = id,
                 .summary = title_of(smallest),
                 .backend = backend.name,
                 .since = backend.version,
                 .matches = {match},
                 .example = example,
                 .by_processor = strays,
                 .observed = record ? std::vector{*record} : std::vector<RecordedFailure>()};
  return entry;
}

}  // namespace tensorcheck
