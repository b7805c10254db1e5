#include "properties/watch/window.hpp"

#include <algorithm>
#include <cmath>

namespace tensorcheck::watch {
namespace {

using namespace diagnosis;

const Event* first_of(std::span<const Event> events, Event::Kind kind) {
  const auto found = std::ranges::find(events, kind, &Event::kind);
  return found == events.end() ? nullptr : &*found;
}

/// Every element of some parameter that is being trained, and not only rows that were looked up.
bool has_moved(const Sampling& sampling, const Event& from, const Event& to) {
  return std::ranges::any_of(from.reached, [&](Index i) {
    const auto differs = [](double x, double y) { return x != y || x == 0; };
    const auto before = sampling.of(from.parameters, i), after = sampling.of(to.parameters, i);
    return !std::ranges::equal(before, after) && std::ranges::equal(before, after, differs);
  });
}

/// As SAM does: it takes a gradient at other parameters, and puts them back for the step.
bool perturbs(const Record& record) {
  const Sampling sampling(record);
  const Event* first = first_of(record.events, Event::Kind::backward);
  if (first == nullptr) return false;
  return std::ranges::any_of(record.events, [&](const Event& event) {
    if (event.kind != Event::Kind::backward || event.parameters == first->parameters) return false;
    Sum there_and_back = Sum::of(first->parameters);
    there_and_back.add({Samples(event.parameters.size()), Sum::of(event.parameters).magnitude});
    return sampling.is_multiple(record.events.back().parameters, there_and_back) &&
           record.events.back().parameters != event.parameters;
  });
}

class WindowJudge {
 public:
  WindowJudge(std::span<const Record> ranks, const Intent& intent, Past& past)
      : ranks_(ranks), intent_(&intent), past_(&past) {}

  Window run() && {
    past_->left.resize(ranks_.size());
    const std::vector<Samples> left = past_->left;
    for (const Record& record : ranks_)
      past_->left[record.rank] = record.events.empty() ? Samples() : record.events.back().after;
    if (!can_be_followed()) return std::move(window_);
    for (const Record& record : ranks_) {
      const Trace& trace = traces_.emplace_back(trace_of(record, left[record.rank]));
      check_buffer(record, trace);
      check_clips(trace);
      check_stillness(record, trace);
    }
    window_.is_followed = !traces_[0].kept.empty() || !traces_[0].lost.empty();
    if (traces_[0].kept.empty()) give_up("no backward call reaches the optimizer's parameters");
    if (window_.unchecked.empty() && are_synchronised()) weigh_calls();
    return std::move(window_);
  }

 private:
  void see(const Name& name, const Event& event) {
    window_.sightings.push_back({name, event.site});
  }

  void see_habit(const Name& name, const Event& event, const Name& if_rare = {}) {
    window_.sightings.push_back({name, event.site, true, if_rare});
  }

  void give_up(std::string_view cause) {
    if (window_.unchecked.empty()) window_.unchecked = cause;
  }

  bool can_be_followed() {
    for (const Record& record : ranks_) {
      if (!record.unfollowed.empty()) {
        give_up(record.unfollowed);
      } else if (record.ending == Record::Ending::skipped) {
        give_up("GradScaler skipped the step");
      } else if (!std::ranges::all_of(record.events, &Event::is_finite)) {
        const auto is_scaled = [](const Event& each) { return each.scale != 1; };
        if (!record.events.back().is_finite && std::ranges::any_of(record.events, is_scaled))
          see(name_for(Overflow::stepped), record.events.back());
        give_up("the gradient is not finite");
      } else if (record.dtypes != ranks_[0].dtypes) {
        give_up("the ranks hold different parameters");
      } else if (perturbs(record)) {
        give_up("a gradient is taken at other parameters, which are then put back, as in SAM");
      }
    }
    return window_.unchecked.empty();
  }

  /// A gradient that is zeroed may have been for something else, such as another optimizer or an
  /// input. It is lost only if it came by the same lines as one that is kept.
  void check_buffer(const Record& record, const Trace& trace) {
    if (trace.kept.empty()) {
      if (!trace.lost.empty()) see_habit(zeroed_before_step, *trace.zeroing);
      return;
    }
    if (trace.has_leftover) see(left_over, record.events.back());
    const auto lost = std::ranges::count_if(trace.lost, [&](const Event* event) {
      return std::ranges::any_of(trace.kept, [&](const Call& call) {
        return call.event->site.caller == event->site.caller;
      });
    });
    const bool is_short = lost < std::ssize(trace.kept);
    if (lost == 0 || (is_short && intent_->conventions.last_window == LastWindow::dropped)) return;
    see_habit(trace.kept.size() == 1 ? name_for(Weighing::last_mean) : zeroed_inside_window,
              *trace.zeroing, is_short ? name_for(LeftOver::dropped) : Name());
    give_up("micro-batches were zeroed before the step");
  }

  void check_clips(const Trace& trace) {
    if (trace.early_clip != nullptr) {
      see(name_for(Clipping::running_gradient), *trace.early_clip);
    } else if (trace.second_clip != nullptr) {
      see(clipped_twice, *trace.second_clip);
    }
    if (trace.kept.empty() || trace.settled->kind != Event::Kind::clip || !trace.late) return;
    if (std::abs(trace.late->value - 1) <= trace.late->error) return;
    // A loss scale of the script's own is a large power of two.
    const Call& last = trace.kept.back();
    const double octaves = -std::log2(trace.late->value);
    if ((last.event->scale != 1 && last.factor.value == 1) ||
        (octaves > 6 && std::abs(octaves - std::round(octaves)) <= trace.late->error)) {
      see(name_for(ClipOrder::before_unscaling), *trace.settled);
    } else {
      see_habit(name_for(Clipping::before_dividing), *trace.settled);
    }
  }

  /// The parameters and the learning rate stay as they are from the first call to the last.
  void check_stillness(const Record& record, const Trace& trace) {
    if (trace.kept.empty()) return;
    const Event *first = trace.kept.front().event, *last = trace.kept.back().event;
    const auto inside = std::span(first, last);
    if (const Event* tick = first_of(inside, Event::Kind::schedule); tick != nullptr) {
      see_habit(name_for(Schedule::after_each), *tick);
    } else if (first->rates != last->rates) {
      see_habit(rate_changed, *last);
    } else if (const Event* early = first_of({last, &record.events.back()}, Event::Kind::schedule);
               early != nullptr) {
      see_habit(name_for(Schedule::early), *early);
    }
    const Sampling sampling(record);
    if (!has_moved(sampling, *first, *last)) return;
    if (first_of(inside, Event::Kind::other_step) != nullptr) {
      give_up("another optimizer moves the same parameters inside the window");
    } else {
      see(only_shrinks(sampling, *first, *last) ? name_for(Decay::after_each) : parameters_moved,
          *last);
    }
  }

  /// Those that are not left as they are, by one factor.
  static bool only_shrinks(const Sampling& sampling, const Event& from, const Event& to) {
    Sum before = Sum::of(from.parameters), after = Sum::of(to.parameters);
    for (Index i = 0; i < sampling.parameters(); ++i) {
      if (!std::ranges::equal(sampling.of(before.value, i), sampling.of(after.value, i))) continue;
      sampling.clear(before, i);
      sampling.clear(after, i);
    }
    before.roundings = &to - &from;
    const auto factor = sampling.factor_of(after.value, before, {});
    return factor && factor->value < 1;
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

  bool are_synchronised() {
    const auto step = [&](Index rank) { return &ranks_[rank].events.back(); };
    if (ranks_agree([&](Index rank) { return step(rank)->parameters; })) past_->has_replicas = true;
    if (!past_->has_replicas) {
      give_up("the ranks hold different parameters");
    } else if (!ranks_agree([&](Index rank) { return step(rank)->before; })) {
      see(ranks_not_synchronised, *traces_[0].kept.back().event);
      give_up("the ranks step on different gradients");
    } else if (!ranks_agree([&](Index rank) { return traces_[rank].settled->before; })) {
      see(clipped_before_synchronising, *traces_[0].settled);
      give_up("the ranks clip different gradients");
    }
    return window_.unchecked.empty();
  }

  /// The optimizer must get a multiple of the sum of all that the ranks have added.
  void weigh_calls() {
    Sum total = traces_[0].sum;
    for (const Trace& trace : std::span(traces_).subspan(1)) total.add(trace.sum);
    auto factor = Sampling(ranks_[0]).factor_of(traces_[0].settled->before, total,
                                                {1 / static_cast<double>(ranks_.size()), 1});
    if (!factor || !traces_[0].late) {
      window_.is_followed = false;
      give_up("the script changes the gradients in another way than by one factor");
      return;
    }
    *factor *= *traces_[0].late;
    for (Trace& trace : traces_) {
      for (Call& call : trace.kept) call.factor *= *factor;
      window_.calls.push_back(std::move(trace.kept));
    }
  }

  std::span<const Record> ranks_;
  const Intent* intent_;
  Past* past_;
  std::vector<Trace> traces_;
  Window window_;
};

}  // namespace

Window window_of(std::span<const Record> ranks, const Intent& intent, Past& past) {
  return WindowJudge(ranks, intent, past).run();
}

}  // namespace tensorcheck::watch
