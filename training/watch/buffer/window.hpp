// Judges the buffer and the order of one window, over all of its ranks.
#pragma once

#include "training/watch/buffer/trace.hpp"
#include "training/watch/intent.hpp"

namespace tensorcheck::training::watch {

struct Sighting {
  Symptom symptom;
  Site site;
  /// Right scripts do it now and then, as when a window spans two epochs. It counts only if the
  /// first window and at least half of all do it, and otherwise as `if_rare` if that has an id.
  bool only_if_frequent = false;
  std::optional<Symptom> if_rare;
};

struct Window {
  std::vector<Sighting> sightings;
  std::string unchecked;  ///< Why its weights cannot be told, if so.
  bool is_followed = false;
  /// By rank, with the factor that each has in what the optimizer gets.
  std::vector<std::vector<BackwardCall>> calls;
  bool is_reduced_in_step = false;  ///< The factors then assume a mean over the ranks.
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
struct Past {
  std::vector<Samples> left;  ///< By rank, in the buffer.
  bool has_replicas = false;  ///< The ranks have had the same parameters.
};

/// It points into the records, which are in the order of their ranks.
Window window_of(std::span<Record> ranks, const Intent& intent, Past& past);

}  // namespace tensorcheck::training::watch
