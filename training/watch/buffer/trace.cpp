#include "training/watch/buffer/trace.hpp"

#include <algorithm>

namespace tensorcheck::training::watch {
namespace {

class Tracer {
 public:
  Tracer(const Record& record, const Samples& left)
      : record_(&record),
        sampling_(record),
        buffer_(left),
        clips_(record.dtypes.size()),
        cleared_(record.dtypes.size()) {
    if (const std::size_t size = record.events.back().before.size(); left.size() != size)
      buffer_.assign(size, 0);
    trace_.sum = Sum::of(buffer_);
    for (Index i = 0; i < sampling_.parameters(); ++i)
      is_stale_.push_back(!sampling_.is_zero(buffer_, i));
  }

  Trace run() && {
    for (const Event& event : record_->events) {
      if (event.kind == Event::Kind::zero) latest_zero_ = &event;
      if (event.kind > Event::Kind::step) continue;
      follow_gap_before(event);
      if (event.kind == Event::Kind::backward) {
        add(event);
      } else {
        settle(event);
      }
      buffer_ = event.after;
      latest_zero_ = nullptr;
    }
    trace_.has_leftover = std::ranges::count(is_stale_, true) > 0;
    return std::move(trace_);
  }

 private:
  /// Between two events the script may zero gradients, rescale them, or do anything else.
  void follow_gap_before(const Event& event) {
    Sum rest = Sum::of(buffer_);
    bool was_filled = false, is_filled = false;
    for (Index i = 0; i < sampling_.parameters(); ++i) {
      was_filled = was_filled || !sampling_.is_zero(buffer_, i);
      is_filled = is_filled || !sampling_.is_zero(event.before, i);
      if (!sampling_.is_zero(event.before, i)) continue;
      sampling_.clear(rest, i);
      is_stale_[i] = false;
      clips_[i] = nullptr;
      if (sampling_.is_zero(buffer_, i)) continue;
      sampling_.clear(trace_.sum, i);
      if (!trace_.kept.empty()) cleared_[i] = trace_.kept.back().event;
    }
    if (was_filled && !is_filled) {
      lose_calls(event);
    } else if (event.before != rest.value) {
      rescale(sampling_.factor_of(event.before, rest, {}));
    }
  }

  void lose_calls(const Event& next) {
    std::ranges::fill(cleared_, nullptr);
    for (const BackwardCall& call : trace_.kept) trace_.lost.push_back(call.event);
    const Event* zeroing = latest_zero_ != nullptr ? latest_zero_ : &next;
    trace_ = {.lost = std::move(trace_.lost),
              .zeroing = trace_.kept.empty() ? trace_.zeroing : zeroing,
              .sum = Sum::of(next.before)};
  }

  /// A change that is no rescaling is not reported here. It shows when the buffer is compared with
  /// the sum.
  void rescale(const std::optional<Factor>& factor) {
    if (!factor) {
      is_stale_.assign(is_stale_.size(), false);
      trace_.late.reset();
    } else if (trace_.settled == nullptr) {
      trace_.sum.scale(factor->value);
      for (BackwardCall& call : trace_.kept) call.factor *= *factor;
    } else if (trace_.late) {
      *trace_.late *= *factor;
    }
  }

  void add(const Event& backward) {
    if (trace_.settled != nullptr) trace_.sum = Sum::of(backward.before);
    trace_.settled = nullptr;
    for (const Index i : backward.reached) {
      if (clips_[i] != nullptr) trace_.early_clip = clips_[i];
      if (cleared_[i] != nullptr && cleared_[i]->site.caller == backward.site.caller)
        trace_.partial_zeroing = latest_zero_ != nullptr ? latest_zero_ : &backward;
    }
    trace_.sum.add(Sum::of(backward.added));
    trace_.kept.push_back({&backward});
  }

  void settle(const Event& event) {
    if (trace_.settled == nullptr) {
      trace_.settled = &event;
      trace_.late.emplace();
    }
    for (const Index i : event.reached) {
      if (sampling_.is_zero(event.before, i)) continue;  // This one belongs to another optimizer.
      if (clips_[i] != nullptr) trace_.second_clip = &event;
      clips_[i] = &event;
    }
    if (event.kind == Event::Kind::step && trace_.late) trace_.late->value /= event.scale;
  }

  const Record* record_;
  Sampling sampling_;
  Samples buffer_;
  std::vector<const Event*> clips_;  ///< For each parameter, its latest clip.
  std::vector<bool> is_stale_;       ///< For each, whether it is not zeroed since the last step.
  /// For each, the call after which it was zeroed while others were not.
  std::vector<const Event*> cleared_;
  const Event* latest_zero_ = nullptr;
  Trace trace_;
};

}  // namespace

Trace trace_of(const Record& record, const Samples& left) { return Tracer(record, left).run(); }

}  // namespace tensorcheck::training::watch
