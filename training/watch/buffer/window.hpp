// Judges the buffer and the order of one window, over all of its ranks.
#pragma once

#include "training/watch/buffer/trace.hpp"
#include "training/watch/intent.hpp"

namespace tensorcheck::training::watch {

/// A mistake, as one window shows it.
struct Sighting {
  Symptom symptom;
  Site site;
  /// For what a right script does now and then, as when a window spans two epochs. It is a mistake
  /// only if the first window and at least half of all windows show it. Otherwise `if_rare` is
  /// reported, if that is set.
  bool only_if_frequent = false;
  std::optional<Symptom> if_rare;
};

struct Window {
  std::vector<Sighting> sightings;
  std::string unchecked;  ///< Why its weights cannot be checked. Empty if they can.
  bool is_followed = false;
  /// Each rank's backward calls, with the factor that each has in what the optimizer gets.
  std::vector<std::vector<BackwardCall>> calls;
  bool is_reduced_in_step = false;  ///< The optimizer reduces over the ranks. A mean is assumed.
  bool splits_batch_norm = false;

  void see(const Symptom& symptom, const Event& event) {
    sightings.push_back({symptom, event.site});
  }
  void see_if_frequent(const Symptom& symptom, const Event& event,
                       const std::optional<Symptom>& if_rare = {}) {
    sightings.push_back({symptom, event.site, true, if_rare});
  }
  void give_up(std::string_view cause) {
    if (unchecked.empty()) unchecked = cause;
  }
};

/// What is carried from one window of an optimizer to the next.
struct CarriedOver {
  std::vector<Samples> left;  ///< What the last step left in each rank's buffer.
  bool has_replicas = false;  ///< The ranks have had the same parameters.
};

/// The records are in the order of their ranks, and must outlive the result.
Window window_of(std::span<Record> ranks, const Intent& intent, CarriedOver& carried);

}  // namespace tensorcheck::training::watch
