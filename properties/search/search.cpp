#include "properties/search/search.hpp"

namespace tensorcheck {
namespace {

/// A batch is sent at once, and ends at whichever of these it reaches first.
constexpr std::size_t batch_cases = 64;
constexpr Index batch_elements = 20'000;
/// A crash costs a new worker. After so many unexplained ones, the rest of a range is not run.
constexpr Index most_crashes = 16;
constexpr std::size_t most_preceding = 2 * batch_cases;
constexpr Index small_case = 500;

struct Drawn {
  Index index;
  Trials trials;
};

/// A trial that needs a second look, which must wait until the batch's replies are all in.
struct Pending {
  const Drawn* drawn;
  std::size_t form;
  Observation observed;
  std::optional<Difference> difference;
  History preceding;
};

Index size_of(const Case& content) {
  if (const auto* program = std::get_if<Program>(&content))
    return (16 * std::ssize(program->steps)) + program->input_elements();
  return std::ssize(std::get<Training>(content).micro_batches);
}

std::vector<Case> cases_of(const History& history, const Declaration& backend, std::uint64_t seed) {
  std::vector<Case> cases;
  for (const auto& [property, index] : history) {
    const Trials trials = draw_case(*property, backend, seed, index);
    for (const Trial& each : *trials) cases.push_back(each.content);
  }
  return cases;
}

class Search {
 public:
  Search(Examiner& examiner, const SearchRange& range, const SearchControl& control)
      : examiner_(&examiner),
        range_(range),
        control_(control),
        tally_(&searched_.tallies[std::string(range.property->name)]) {}

  SearchResult run() && {
    std::vector<Drawn> batch = draw_batch();
    while (!batch.empty() && !should_stop()) {
      announce(batch, 0);
      // The next batch is drawn while the backend runs this one.
      std::vector<Drawn> following = draw_batch();
      for (Pending& pending : collect(batch)) follow_up(pending);
      batch = std::move(following);
    }
    if (crashes_ >= most_crashes) tally_->skipped = range_.count - tally_->cases;
    return std::move(searched_);
  }

 private:
  [[nodiscard]] Trials draw(Index index) const {
    return draw_case(*range_.property, examiner_->backend(), range_.seed, index);
  }

  History& history() { return control_.history != nullptr ? *control_.history : own_history_; }

  [[nodiscard]] bool should_stop() const {
    const bool cancelled = control_.cancel != nullptr && *control_.cancel;
    return cancelled || crashes_ >= most_crashes ||
           (control_.fail_fast && searched_.has_failure(control_.strict));
  }

  std::vector<Drawn> draw_batch() {
    // On a slow backend a batch stays short, so that a run can stop soon.
    const double cost = examiner_->backend().capabilities.seconds_per_case;
    const std::size_t most =
        cost > 0 ? std::clamp<std::size_t>(static_cast<std::size_t>(0.1 / cost), 1, batch_cases)
                 : batch_cases;
    std::vector<Drawn> batch;
    for (Index elements = 0;
         drawn_ < range_.count && batch.size() < most && elements < batch_elements;) {
      const Index index = range_.first + (drawn_++ * range_.stride);
      try {
        elements += size_of(batch.emplace_back(Drawn{index, draw(index)}).trials->front().content);
      } catch (const Unsupported& cause) {
        tally_->unsupported = cause.what();
        if (++fruitless_ == 2 && drawn_ == 2) drawn_ = range_.count;
      }
    }
    return batch;
  }

  /// Announces the batch's trials, less the first `done` of them.
  void announce(const std::vector<Drawn>& batch, std::size_t done) const {
    std::vector<const Case*> cases;
    for (const Drawn& drawn : batch) {
      for (const Trial& trial : *drawn.trials) cases.push_back(&trial.content);
    }
    examiner_->adapter().announce(std::span(cases).subspan(done));
  }

  Profile count_coverage(const Drawn& drawn) {
    Profile profile = profile_of(drawn.trials->front());
    profile.tags |= drawn.trials->front().origin;
    ++tally_->cases;
    tally_->trivial += profile.trivial ? 1 : 0;
    for (const Tag tag : profile.tags.members()) ++tally_->coverage[static_cast<std::size_t>(tag)];
    return profile;
  }

  std::vector<Pending> collect(const std::vector<Drawn>& batch) {
    std::vector<Pending> pending;
    std::size_t done = 0;
    for (const Drawn& drawn : batch) {
      const auto regime = static_cast<std::size_t>(count_coverage(drawn).regime);
      for (std::size_t form = 0; form < drawn.trials->size(); ++form) {
        const Trial& trial = (*drawn.trials)[form];
        Observation observed = examiner_->adapter().run(trial.content);
        Verdict verdict = judge(trial, observed, examiner_->backend());
        tally_->elements[regime] += verdict.elements;
        tally_->undecided[regime] += verdict.undecided;
        const bool damaged = may_have_damaged(trial, observed, verdict, examiner_->backend());
        const bool hung = observed.outcome == Outcome::timed_out;
        if (verdict.difference || trial.expected.refusal) {
          pending.push_back({&drawn, form, std::move(observed), verdict.difference, {}});
          if (verdict.difference) pending.back().preceding = history();
        }
        ++done;
        if (!damaged) continue;
        examiner_->adapter().restart();
        history().clear();
        if (hung) {
          crashes_ = most_crashes;
          return pending;
        }
        announce(batch, done);
      }
      history().emplace_back(range_.property, drawn.index);
      if (history().size() > most_preceding) history().pop_front();
    }
    return pending;
  }

  void follow_up(Pending& pending) {
    const Trial& trial = (*pending.drawn->trials)[pending.form];
    const std::optional<Failure> failure =
        pending.difference
            ? examiner_->trace({trial, std::move(pending.observed), *pending.difference})
            : examiner_->control(trial, pending.observed);
    if (!failure) return;
    const Index index = pending.drawn->index;
    Bucket bucket{.size = size_of(failure->trial.content),
                  .property = std::string(range_.property->name),
                  .index = index};
    bucket.recall = [range = range_, index, form = pending.form](const Declaration& backend) {
      return (*draw_case(*range.property, backend, range.seed, index))[form];
    };
    if (failure->signature.known.empty()) {
      bucket.recall_preceding = [history = std::move(pending.preceding),
                                 seed = range_.seed](const Declaration& backend) {
        return cases_of(history, backend, seed);
      };
    }
    crashes_ +=
        failure->signature.kind == Mismatch::crash && failure->signature.known.empty() ? 1 : 0;
    record(searched_, *failure, std::move(bucket));
  }

  Examiner* examiner_;
  SearchRange range_;
  SearchControl control_;
  SearchResult searched_;
  Tally* tally_;
  Index drawn_ = 0;
  Index fruitless_ = 0;
  Index crashes_ = 0;
  History own_history_;
};

template <std::size_t N>
void add_counts(std::array<Index, N>& total, const std::array<Index, N>& more) {
  std::ranges::transform(total, more, total.begin(), std::plus());
}

}  // namespace

Tally& Tally::operator+=(const Tally& other) {
  cases += other.cases;
  failed += other.failed;
  known += other.known;
  masked_steps += other.masked_steps;
  trivial += other.trivial;
  skipped += other.skipped;
  add_counts(elements, other.elements);
  add_counts(undecided, other.undecided);
  add_counts(coverage, other.coverage);
  unsupported = std::max(unsupported, other.unsupported);
  return *this;
}

void SearchResult::add(const BucketKey& key, Bucket bucket) {
  Bucket& kept = buckets[key];
  const Index count = kept.count + bucket.count;
  const auto order = [](const Bucket& each) {
    return std::tie(each.size, each.property, each.index);
  };
  if (kept.count == 0 || order(bucket) < order(kept)) kept = std::move(bucket);
  kept.count = count;
}

SearchResult& SearchResult::operator+=(const SearchResult& other) {
  for (const auto& [property, tally] : other.tallies) tallies[property] += tally;
  for (const auto& [key, bucket] : other.buckets) add(key, bucket);
  return *this;
}

bool SearchResult::has_failure(bool counting_known) const {
  return std::ranges::any_of(tallies, [&](const auto& each) {
    return each.second.failed > 0 || (counting_known && each.second.known > 0);
  });
}

void SearchResult::keep_first_fault(bool counting_known) {
  const auto first = std::ranges::min_element(buckets, {}, [&](const auto& each) {
    return std::tuple(!counting_known && !each.first.signature.known.empty(), !each.first.repeats,
                      each.second.size);
  });
  std::erase_if(buckets, [kept = first->first.signature](const auto& each) {
    return each.first.signature != kept;
  });
}

void record(SearchResult& searched, const Failure& failure, Bucket bucket) {
  Tally& tally = searched.tallies[bucket.property];
  ++(failure.signature.known.empty() ? tally.failed : tally.known);
  tally.masked_steps += failure.masked;
  bucket.count = 1;
  if (!failure.repeats || (failure.signature.known.empty() && bucket.size <= small_case))
    bucket.as_seen = std::make_shared<Failure>(failure);
  searched.add({failure.signature, failure.repeats, failure.repeats ? failure.tags : TagSet()},
               std::move(bucket));
}

SearchResult search(Examiner& examiner, const SearchRange& range, const SearchControl& control) {
  if (range.first == 0 && range.property->check != nullptr)
    range.property->check(examiner.backend());
  return Search(examiner, range, control).run();
}

}  // namespace tensorcheck
