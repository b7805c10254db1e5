#include "training/watch/buffer/order.hpp"

#include <algorithm>
#include <cmath>

namespace tensorcheck::training::watch {
namespace {

const Event* first_of(std::span<const Event> events, Event::Kind kind) {
  const auto found = std::ranges::find(events, kind, &Event::kind);
  return found == events.end() ? nullptr : &*found;
}

/// Whether every sampled element of some trained parameter has changed. A lookup that changes only
/// its own rows does not count.
bool parameters_move(const Sampling& sampling, const Event& from, const Event& to) {
  return std::ranges::any_of(from.reached, [&](Index i) {
    const auto differs = [](double x, double y) { return x != y || x == 0; };
    const auto before = sampling.of(from.parameters, i), after = sampling.of(to.parameters, i);
    return !std::ranges::equal(before, after) && std::ranges::equal(before, after, differs);
  });
}

/// Whether all parameters that change are multiplied by one factor below 1, as under weight decay.
bool only_shrinks(const Sampling& sampling, const Samples& from, const Samples& to,
                  Index roundings) {
  Sum before = Sum::of(from), after = Sum::of(to);
  for (Index i = 0; i < sampling.parameters(); ++i) {
    if (!std::ranges::equal(sampling.of(from, i), sampling.of(to, i))) continue;
    sampling.clear(before, i);
    sampling.clear(after, i);
  }
  before.roundings = roundings;
  const auto factor = sampling.factor_of(after.value, before, {});
  return factor && factor->value < 1;
}

void check_idle_clips(const Record& record, Window& window) {
  const Event* idle = first_of(record.events, Event::Kind::idle_clip);
  const Event* first = first_of(record.events, Event::Kind::backward);
  if (idle != nullptr && first != nullptr &&
      first_of({first, &record.events.back()}, Event::Kind::clip) == nullptr)
    window.see_if_frequent(InScript::clips_nothing, *idle);
}

void check_clips(const Trace& trace, Window& window) {
  if (trace.early_clip != nullptr) {
    window.see(Clipping::running_gradient, *trace.early_clip);
  } else if (trace.second_clip != nullptr) {
    window.see(InScript::clipped_twice, *trace.second_clip);
  }
  if (trace.kept.empty() || trace.settled->kind != Event::Kind::clip || !trace.late) return;
  if (std::abs(trace.late->value - 1) <= trace.late->error) return;
  // The gradient was rescaled after the clip. By a large power of two, that is taken for the
  // script's own loss scale, and otherwise for a late division.
  const BackwardCall& last = trace.kept.back();
  const double octaves = -std::log2(trace.late->value);
  if ((last.event->scale != 1 && last.factor.value == 1) ||
      (octaves > 6 && std::abs(octaves - std::round(octaves)) <= trace.late->error)) {
    window.see(ClipOrder::before_unscaling, *trace.settled);
  } else {
    window.see_if_frequent(Clipping::before_dividing, *trace.settled);
  }
}

/// The parameters and the learning rate must not change between the first backward call and the
/// last.
void check_nothing_moves(const Record& record, const Trace& trace, Window& window) {
  if (trace.kept.empty()) return;
  const Event *first = trace.kept.front().event, *last = trace.kept.back().event;
  const auto inside = std::span(first, last);
  if (const Event* tick = first_of(inside, Event::Kind::schedule); tick != nullptr) {
    window.see_if_frequent(Schedule::after_each, *tick);
  } else if (first->rates != last->rates) {
    window.see_if_frequent(InScript::rate_changed, *last);
  } else if (const Event* early = first_of({last, &record.events.back()}, Event::Kind::schedule);
             early != nullptr) {
    window.see_if_frequent(Schedule::early, *early);
  }
  const Sampling sampling(record);
  if (!parameters_move(sampling, *first, *last)) return;
  if (first_of(inside, Event::Kind::other_step) != nullptr) {
    window.give_up("another optimizer moves the same parameters inside the window");
  } else {
    window.see(only_shrinks(sampling, first->parameters, last->parameters, last - first)
                   ? Symptom(Decay::after_each)
                   : InScript::parameters_moved,
               *last);
  }
}

}  // namespace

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

bool follows_a_gradient(const Record& record) {
  const Event& step = record.events.back();
  return step.updated != step.parameters &&
         !only_shrinks(Sampling(record), step.parameters, step.updated, 2);
}

void check_order(const Record& record, const Trace& trace, Window& window) {
  check_idle_clips(record, window);
  check_clips(trace, window);
  check_nothing_moves(record, trace, window);
}

}  // namespace tensorcheck::training::watch
