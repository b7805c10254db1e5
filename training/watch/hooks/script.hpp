// Runs the user's command with the hooks in it, and passes on what they record.
#pragma once

#include "training/watch/hooks/inbox.hpp"

namespace tensorcheck::training::watch {

/// What the hooks are to do.
struct HookSettings {
  /// After their last step, `stop` ends the script and `detach` lets it run on. `compare` sends a
  /// snapshot and ends it.
  enum class Mode : std::uint8_t { stop, detach, compare };

  Mode mode = Mode::stop;
  Index steps = 0;         ///< 0: until the script ends.
  double disturbance = 0;  ///< The relative amount by which each weight is changed.
};

constexpr auto names(HookSettings::Mode /*unused*/) {
  return name_list("stop", "detach", "compare");
}

struct Listener {
  OnLine on_line;
  /// Called between lines, up to a few times a second.
  std::function<void()> on_pause;
};

struct Outcome {
  int status = 0;     ///< As `wait` gives it.
  int interrupt = 0;  ///< The signal, if we got one.
};

/// The command keeps our terminal, input and output. If we are interrupted or killed, nothing that
/// it started is left. Throws an InputError if it cannot start.
Outcome run_script(const std::vector<std::string>& command, const HookSettings& settings,
                   const Listener& listener);

}  // namespace tensorcheck::training::watch
