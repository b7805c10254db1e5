#include "training/watch/buffer/window.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "training/watch/buffer/order.hpp"
#include "training/watch/buffer/shards.hpp"

namespace tensorcheck::training::watch {
namespace {

constexpr std::string_view kept_elsewhere = "the optimizer does not take its gradient from .grad";

/// A gradient that is zeroed may have served something else, such as another optimizer. It counts
/// as a lost micro-batch only if the same source lines also gave one that is kept.
std::vector<BackwardCall> lost_micro_batches(const Trace& trace) {
  std::vector<BackwardCall> lost;
  for (const Event* event : trace.lost) {
    const auto is_like = [&](const BackwardCall& call) {
      return call.event->site.caller == event->site.caller;
    };
    if (std::ranges::any_of(trace.kept, is_like)) lost.push_back({event});
  }
  return lost;
}

/// For a script that sums in a buffer of its own: treats the zeroed calls as kept.
void bring_back_lost_calls(Trace& trace) {
  std::vector<BackwardCall> all = lost_micro_batches(trace);
  for (const BackwardCall& call : trace.kept) all.push_back({call.event});
  trace.kept = std::move(all);
  trace.lost.clear();
  trace.sum = Sum::of(Samples(trace.sum.value.size()));
  for (const BackwardCall& call : trace.kept) trace.sum.add(Sum::of(call.event->added));
}

class WindowJudge {
 public:
  WindowJudge(std::span<Record> ranks, const Intent& intent, CarriedOver& carried)
      : ranks_(ranks), intent_(&intent), carried_(&carried) {}

  Window run() && {
    const bool is_followed = can_be_followed();
    carried_->left.resize(ranks_.size());
    for (const Record& record : ranks_) {
      const Samples left = record.events.empty() ? Samples() : record.events.back().after;
      const Samples earlier = std::exchange(carried_->left[record.rank], left);
      if (is_followed) traces_.push_back(trace_of(record, earlier));
    }
    if (!is_followed) return std::move(window_);
    window_.is_followed = !traces_[0].kept.empty() || !traces_[0].lost.empty();
    const bool has_side_buffer = !lost_micro_batches(traces_[0]).empty() && !factor_of_buffer();
    for (const Record& record : ranks_) {
      Trace& trace = traces_[record.rank];
      if (has_side_buffer) bring_back_lost_calls(trace);
      check_buffer(record, trace);
      check_order(record, trace, window_);
    }
    if (window_.unchecked.empty() && has_samples() && are_synchronised())
      weigh_calls(has_side_buffer);
    return std::move(window_);
  }

 private:
  void cannot_follow(std::string_view cause) {
    window_.is_followed = false;
    window_.give_up(cause);
  }

  bool can_be_followed() {
    for (const Record& record : ranks_) {
      if (!record.unfollowed.empty()) window_.give_up(record.unfollowed);
      if (record.dtypes != ranks_[0].dtypes) window_.give_up("the ranks hold different parameters");
    }
    if (window_.unchecked.empty() && ranks_[0].is_sharded) join_shards(ranks_, window_);
    if (!window_.unchecked.empty()) return false;
    for (const Record& record : ranks_) {
      if (record.ending == Record::Ending::skipped) {
        window_.give_up("GradScaler skipped the step");
      } else if (!std::ranges::all_of(record.events, &Event::is_finite)) {
        const auto is_scaled = [](const Event& each) { return each.scale != 1; };
        if (!record.events.back().is_finite && std::ranges::any_of(record.events, is_scaled))
          window_.see(Overflow::stepped, record.events.back());
        window_.give_up("the gradient is not finite");
      } else if (perturbs(record)) {
        window_.give_up(
            "a gradient is taken at other parameters, which are then put back, as in SAM");
      }
    }
    return window_.unchecked.empty();
  }

  void check_buffer(const Record& record, const Trace& trace) {
    if (trace.kept.empty()) {
      if (trace.lost.empty()) {
        window_.give_up("no backward call reaches the optimizer's parameters");
      } else if (follows_a_gradient(record)) {
        cannot_follow(kept_elsewhere);
      } else {
        window_.see_if_frequent(InScript::zeroed_before_step, *trace.zeroing);
        window_.give_up("the gradient was zeroed before the step");
      }
      return;
    }
    if (trace.has_leftover) window_.see(InScript::not_zeroed_between_steps, record.events.back());
    const std::size_t lost = lost_micro_batches(trace).size();
    const bool is_short = lost < trace.kept.size();
    if (lost == 0 || (is_short && intent_->conventions.last_window == LastWindow::dropped)) return;
    window_.see_if_frequent(
        trace.kept.size() == 1 ? Symptom(Weighing::last_mean) : InScript::zeroed_inside_window,
        *trace.zeroing, is_short ? std::optional<Symptom>(LeftOver::dropped) : std::nullopt);
    window_.give_up("the loss, since some micro-batches' gradients were zeroed before the step");
  }

  /// False if the samples are all zero, since those would agree with anything.
  bool has_samples() {
    if (are_zero(added_by_ranks().magnitude)) {
      cannot_follow("the gradient is zero wherever it is sampled");
    } else if (are_zero(traces_[0].settled->before)) {
      cannot_follow(kept_elsewhere);
    }
    return window_.unchecked.empty();
  }

  template <class Take>
  [[nodiscard]] bool ranks_agree(Take samples_of) const {
    const Sampling sampling(ranks_[0]);
    const Sum first = Sum::of(samples_of(0));
    return std::ranges::all_of(ranks_, [&](const Record& record) {
      const Samples& own = samples_of(record.rank);
      return own.size() == first.value.size() && sampling.is_multiple(own, first);
    });
  }

  [[nodiscard]] bool is_reduced() const {
    return ranks_agree([&](Index rank) { return traces_[rank].settled->before; });
  }

  bool are_synchronised() {
    const auto step = [&](Index rank) { return &ranks_[rank].events.back(); };
    const auto ends_as_the_first = [&](const Record& record) {
      return record.events.back().updated == step(0)->updated;
    };
    if (ranks_agree([&](Index rank) { return step(rank)->parameters; }))
      carried_->has_replicas = true;
    if (!carried_->has_replicas) {
      window_.give_up("the ranks hold different parameters");
    } else if (!ranks_agree([&](Index rank) { return step(rank)->before; })) {
      if (!std::ranges::all_of(ranks_, ends_as_the_first)) {
        window_.see(InScript::ranks_not_synchronised, *traces_[0].kept.back().event);
        window_.give_up("the ranks step on different gradients");
      } else if (!follows_a_gradient(ranks_[0])) {
        cannot_follow("the ranks hold different gradients, and the step does not use them");
      }
      window_.is_reduced_in_step = window_.unchecked.empty();
    }
    if (window_.unchecked.empty() && traces_[0].settled != step(0) && !is_reduced()) {
      window_.see(InScript::clipped_before_synchronising, *traces_[0].settled);
      window_.give_up("the ranks clip different gradients");
    }
    return window_.unchecked.empty();
  }

  /// The sum that the first rank's buffer should hold: of all ranks if they have been reduced, and
  /// else of that rank alone.
  [[nodiscard]] Sum added_by_ranks() const {
    Sum total = traces_[0].sum;
    if (!is_reduced()) return total;
    for (const Trace& trace : std::span(traces_).subspan(1)) total.add(trace.sum);
    return total;
  }

  [[nodiscard]] double share_of_a_rank() const { return 1 / static_cast<double>(ranks_.size()); }

  [[nodiscard]] std::optional<Factor> factor_of_buffer() const {
    return Sampling(ranks_[0]).factor_of(traces_[0].settled->before, added_by_ranks(),
                                         {is_reduced() ? share_of_a_rank() : 1, 1});
  }

  /// Whether each parameter has the gradient either of all micro-batches or of only the first.
  [[nodiscard]] bool keeps_only_the_first() const {
    const Sampling sampling(ranks_[0]);
    const Sum all = added_by_ranks();
    Sum first = Sum::of(Samples(all.value.size()));
    for (const Trace& trace : traces_) first.add(Sum::of(trace.kept.front().event->added));
    for (Index i = 0; i < sampling.parameters(); ++i) {
      const auto is_of = [&](const Sum& sum) {
        return sampling.is_multiple_in(i, traces_[0].settled->before, sum, share_of_a_rank());
      };
      if (!is_of(all) && !is_of(first)) return false;
    }
    return true;
  }

  /// A 16-bit buffer may be off by a few roundings of its sum, or by less than one micro-batch.
  void check_precision(const Factor& factor) {
    const Sampling sampling(ranks_[0]);
    const std::vector<BackwardCall>& calls = traces_[0].kept;
    const Samples &seen = traces_[0].settled->before, expected = added_by_ranks().value;
    double errors = 0, roundings = 0, terms = 0;  // Sums of squares.
    for (std::size_t k = 0; k < expected.size(); ++k) {
      const DType dtype = sampling.dtype_at(k);
      if (dtype >= DType::float32) continue;
      errors += std::pow(seen[k] - (factor.value * expected[k]), 2);
      roundings += std::pow(4 * static_cast<double>(info(dtype).unit_roundoff) * seen[k], 2);
      for (const BackwardCall& call : calls)
        terms += std::pow(call.factor.value * call.event->added[k], 2);
    }
    if (errors > std::max(roundings, terms / static_cast<double>(calls.size())))
      window_.see_if_frequent(InScript::narrow_buffer, *calls.back().event);
  }

  /// The optimizer must get a multiple of the sum of all that the ranks have added.
  void weigh_calls(bool has_side_buffer) {
    std::optional<Factor> factor = factor_of_buffer();
    const Trace& first = traces_[0];
    if (!factor && has_side_buffer && keeps_only_the_first()) {
      window_.see(InScript::side_buffer_keeps_the_first, *first.settled);
      window_.give_up("micro-batches are missing from the gradient");
      return;
    }
    if (!factor || !first.late) {
      cannot_follow("the script changes the gradients in another way than by one factor");
      return;
    }
    if (first.partial_zeroing != nullptr && !has_side_buffer)
      window_.see_if_frequent(InScript::zeroed_inside_window, *first.partial_zeroing);
    check_precision(*factor);
    *factor *= *first.late;
    if (window_.is_reduced_in_step) factor->value *= share_of_a_rank();
    const Record::BatchNorm norm = ranks_[0].batch_norm;
    window_.splits_batch_norm = (norm != Record::BatchNorm::none && first.kept.size() > 1) ||
                                (norm == Record::BatchNorm::rank && ranks_.size() > 1);
    for (Trace& trace : traces_) {
      for (BackwardCall& call : trace.kept) call.factor *= *factor;
      window_.calls.push_back(std::move(trace.kept));
    }
  }

  std::span<Record> ranks_;
  const Intent* intent_;
  CarriedOver* carried_;
  std::vector<Trace> traces_;
  Window window_;
};

}  // namespace

Window window_of(std::span<Record> ranks, const Intent& intent, CarriedOver& carried) {
  return WindowJudge(ranks, intent, carried).run();
}

}  // namespace tensorcheck::training::watch
