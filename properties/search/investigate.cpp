#include "properties/search/investigate.hpp"

#include <fmt/format.h>

#include <utility>

#include <tensorcheck/accumulation.hpp>
#include <tensorcheck/error.hpp>

#include "adapters/protocol/interrupt.hpp"
#include "properties/gate/gate.hpp"
#include "properties/shrink/order.hpp"
#include "properties/shrink/shrink.hpp"

namespace tensorcheck {
namespace {

/// At most this many failures of one signature are shrunk.
constexpr int most_shrinks = 4;
/// At least this many are, even if the first seems to explain the others, since each may shrink to
/// another fault.
constexpr int least_shrinks = 2;
/// Where more signatures than this fail, one broad fault is likely, and each gets less effort.
constexpr Index many_signatures = 24;

/// A saved case has the expected values only of a tensor with at most this many elements.
constexpr Index most_stated = 4096;

using Entry = std::pair<const BucketKey, Bucket>;

/// Runs work that needs the backend, and skips the rest of it once time has run out.
class Effort {
 public:
  explicit Effort(std::string* error) : error_(error) {}

  template <class Work>
  void spend(Work work) {
    try {
      if (!is_out_of_time_) work();
    } catch (const Interrupted&) {
      is_out_of_time_ = true;
    } catch (const InputError& cause) {
      if (error_ == nullptr) throw;
      if (error_->empty()) *error_ = cause.what();
    }
  }

 private:
  std::string* error_;
  bool is_out_of_time_ = false;
};

/// The bucket's smallest failure, without running it again.
Failure as_found(const BucketKey& key, const Bucket& bucket, const Declaration& backend) {
  if (bucket.as_seen) return *bucket.as_seen;
  return {.trial = bucket.recall(backend),
          .difference = {key.signature.kind},
          .signature = key.signature,
          .tags = key.tags,
          .rule = rule::acceptance};
}

/// A baseline knows only the drawn cases, so one that comes from such a case inherits its verdict.
Failure as_compared(Failure failure, const BucketKey& key, const Bucket& bucket) {
  if (failure.signature.change == Change::none)
    mark(failure, key.signature.change, bucket.comparison);
  return failure;
}

bool is_slow(Examiner& examiner) {
  return examiner.adapter().seconds_per_case() > 0.005 ||
         examiner.backend().capabilities.compiles();
}

/// Turns the buckets of one signature into distinct faults, and shrinks as few as it can.
class FaultGroup {
 public:
  FaultGroup(Examiner& examiner, bool has_many_faults, bool strict, Effort& effort)
      : examiner_(&examiner),
        has_many_faults_(has_many_faults),
        strict_(strict),
        is_slow_(is_slow(examiner)),
        effort_(&effort) {}

  void add(const BucketKey& key, const Bucket& bucket) {
    const auto explains = [&](const Fault& fault) {
      return key.tags.includes(telling_tags(fault.failure.tags));
    };
    const auto explanation = std::ranges::find_if(faults, explains);
    const bool once = has_many_faults_ || key.signature.is_excused() ||
                      key.signature.kind == Mismatch::timeout || is_slow_ || was_stopped_;
    const int wanted = explanation == faults.end() ? most_shrinks : least_shrinks;
    if ((once || shrinks_ >= wanted) && !faults.empty()) {
      (explanation == faults.end() ? faults.front() : *explanation).count += bucket.count;
    } else if (auto failure = shrunk(key, bucket)) {
      const bool needs_shrinking = is_worth_shrinking(*failure);
      join({*std::move(failure), bucket.property, bucket.count + std::exchange(unconfirmed_, 0),
            key.repeats ? std::vector<Case>() : bucket.recall_preceding(examiner_->backend()),
            needs_shrinking});
    } else {
      (faults.empty() ? unconfirmed_ : faults.front().count) += bucket.count;
    }
  }

  /// If no bucket failed again, the smallest is reported as one that does not repeat.
  void finish(const BucketKey& key, const Bucket& bucket) {
    if (!faults.empty()) return;
    Failure failure = as_found(key, bucket, examiner_->backend());
    failure.repeats = false;
    faults.push_back({std::move(failure), bucket.property, unconfirmed_,
                      bucket.recall_preceding(examiner_->backend())});
  }

  std::vector<Fault> faults;

 private:
  /// On a slow backend, or if it is an inaccuracy, a known fault is left as it is: it is not
  /// printed, and shrinking it costs as much as a hundred cases. Nor is one that an old build
  /// shares.
  [[nodiscard]] bool is_worth_shrinking(const Failure& failure) const {
    if (failure.signature.change != Change::none)
      return !failure.signature.is_excused() && failure.comparison.can_shrink;
    return strict_ || failure.signature.known.empty() ||
           (!is_slow_ && !failure.signature.is_inaccurate);
  }

  std::optional<Failure> shrunk(const BucketKey& key, const Bucket& bucket) {
    ++shrinks_;
    const bool is_old = key.signature.change == Change::unchanged;
    if (!key.repeats || (is_old && bucket.as_seen)) return *bucket.as_seen;
    std::optional<Failure> failure = as_found(key, bucket, examiner_->backend());
    was_stopped_ = true;
    effort_->spend([&] {
      auto again = confirmed(key, bucket);
      if (again && again->stage == Failure::Stage::seen) return;
      failure = std::move(again);
      if (failure && is_worth_shrinking(as_compared(*failure, key, bucket)))
        shrink_in_place(*examiner_, *failure, has_many_faults_ ? 1000 : 5000);
      if (failure && failure->stages.empty()) examiner_->find_stage(*failure);
      was_stopped_ = false;
    });
    return failure ? std::optional(as_compared(*std::move(failure), key, bucket)) : failure;
  }

  std::optional<Failure> confirmed(const BucketKey& key, const Bucket& bucket) {
    examiner_->adapter().check_time();
    examiner_->adapter().restart();
    const Hurry hurry(examiner_->adapter(), key.signature.kind == Mismatch::timeout);
    const Trial trial = bucket.recall(examiner_->backend());
    auto failure = examiner_->examine(trial);
    if (const Index runs = runs_to_show_a_race(trial); !failure && runs > 1) {
      const Examiner::Persistence persistence(*examiner_, runs);
      failure = examiner_->examine(trial);
    }
    // Undefined behaviour may fail differently each time. A run that changes whether the fault is
    // known does not confirm it.
    const bool was_traced = !bucket.as_seen || bucket.as_seen->stage != Failure::Stage::seen;
    if (failure && failure->stage != Failure::Stage::seen && was_traced &&
        failure->signature.known != key.signature.known)
      return std::nullopt;
    if (failure && failure->signature.change != Change::none &&
        failure->signature.is_excused() != key.signature.is_excused())
      return std::nullopt;
    return failure;
  }

  /// Two shrunk cases are one fault if the tags of one include those of the other. A training loop
  /// has one fault, whose diagnosis names each of its mistakes.
  void join(Fault fault) {
    const TagSet own = telling_tags(fault.failure.tags);
    const auto same = std::ranges::find_if(faults, [&](const Fault& other) {
      const TagSet others = telling_tags(other.failure.tags);
      return own.includes(others) || others.includes(own) ||
             fault.failure.signature.op == training_op;
    });
    if (same == faults.end()) {
      faults.push_back(std::move(fault));
      return;
    }
    same->count = fault.count += same->count;
    if (complexity_of(fault.failure.trial.content) < complexity_of(same->failure.trial.content))
      *same = std::move(fault);
  }

  Examiner* examiner_;
  bool has_many_faults_;
  bool strict_;
  bool is_slow_;
  Effort* effort_;
  bool was_stopped_ = false;
  int shrinks_ = 0;
  Index unconfirmed_ = 0;
};

/// A known fault is one fault, whichever op and kind show it.
BucketKey group_of(const BucketKey& key) {
  Failure::Signature signature = key.signature;
  if (!signature.known.empty()) return {{.known = signature.known, .change = signature.change}};
  if (!signature.is_excused()) return {signature, key.repeats};
  signature.gist.clear();
  return {signature};
}

/// Failures of different signatures are one fault if they shrink to the very same case.
void add_or_count(std::vector<Fault>& faults, Fault fault) {
  const auto same = std::ranges::find_if(faults, [&](const Fault& other) {
    return other.failure.signature == fault.failure.signature &&
           complexity_of(other.failure.trial.content) == complexity_of(fault.failure.trial.content);
  });
  if (same == faults.end()) {
    faults.push_back(std::move(fault));
  } else {
    same->count += fault.count;
  }
}

/// The expectation to save with a case. A file is checked under the default conventions.
std::optional<Expectation> default_expectation(const Case& content) {
  try {
    return std::visit(
        [](const auto& each) { return evaluate(each, Engine::default_conventions()); }, content);
  } catch (const Unspecified&) {
    return std::nullopt;
  }
}

}  // namespace

Diagnosis diagnose(Examiner& examiner, const Failure& failure) {
  const auto* failing = std::get_if<Training>(&failure.trial.content);
  if (failing == nullptr || failure.difference.kind != Mismatch::value || !failure.repeats)
    return {};
  return training::diagnose(examiner.adapter(), *failing, failure.observed);
}

TagSet telling_tags(TagSet tags) {
  return tags - TagSet{Tag::single_element, Tag::zero_dim,  Tag::host_scalar,    Tag::scalar_first,
                       Tag::missing_axes,   Tag::float64,   Tag::zero,           Tag::no_axes,
                       Tag::ellipsis,       Tag::seeded,    Tag::reused_operand, Tag::single_row,
                       Tag::integer_index,  Tag::lone_step, Tag::compiled};
}

std::vector<Fault> investigate(Examiner& examiner, const SearchResult& searched, std::string* error,
                               bool strict) {
  std::map<BucketKey, std::vector<const Entry*>> groups;
  for (const Entry& entry : searched.buckets) groups[group_of(entry.first)].push_back(&entry);
  const auto unknown = [](const auto& group) { return !group.first.signature.is_excused(); };
  const bool has_many_faults = std::ranges::count_if(groups, unknown) > many_signatures;

  std::vector<std::vector<const Entry*>> in_order;
  in_order.reserve(groups.size());
  for (auto& each : groups) in_order.push_back(std::move(each.second));
  // The new faults come first, in case time runs out.
  std::ranges::stable_partition(in_order,
                                [&](const auto& entries) { return unknown(*entries[0]); });

  Effort effort(error);
  std::vector<Fault> faults;
  for (auto& entries : in_order) {
    std::ranges::stable_sort(entries, {}, [](const Entry* entry) {
      return std::pair(!entry->first.repeats, entry->second.size);
    });
    FaultGroup group(examiner, has_many_faults, strict, effort);
    for (const Entry* entry : entries) group.add(entry->first, entry->second);
    group.finish(entries.front()->first, entries.front()->second);
    for (Fault& fault : group.faults) add_or_count(faults, std::move(fault));
  }
  for (Fault& fault : faults) {
    if (fault.failure.signature.change == Change::unchanged) continue;
    effort.spend([&] { fault.diagnosis = diagnose(examiner, fault.failure); });
    if (fault.failure.signature.is_excused() || fault.failure.signature.change != Change::none)
      continue;
    fault.settlement = settlement_of(fault.failure, searched, examiner.backend());
  }
  std::ranges::stable_sort(faults, {}, [](const Fault& fault) {
    return std::tuple(fault.failure.signature.known, !fault.failure.repeats, -fault.count);
  });
  return faults;
}

CaseFile case_file_of(const Failure& failure, const Declaration& backend) {
  CaseFile file{failure.trial.content, fmt::format("{} {}, {}: {}.", backend.name, backend.version,
                                                   subject(failure.signature), summary(failure))};
  const std::optional<Expectation> expected = default_expectation(file.content);
  if (!expected) return file;
  const auto* program = std::get_if<Program>(&file.content);
  file.expects_refusal = expected->refusal && expected->refusal->step + 1 == program->steps.size();
  const TensorId id = program == nullptr ? 0 : failure.difference.tensor;
  if (expected->refusal || id == no_tensor) return file;
  const Tensor& tensor = expected->tensors[id];
  bool decided = tensor.size() <= most_stated;
  for (const Ball& element : tensor) decided = decided && !element.is_too_wide();
  if (decided)
    file.expect.push_back({tensor_name(file.content, id),
                           {},
                           program == nullptr ? std::nullopt : std::optional(tensor.shape),
                           tensor.to_array().values});
  return file;
}

}  // namespace tensorcheck
