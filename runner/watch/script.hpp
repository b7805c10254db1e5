// Runs the user's command with the hooks in it, and passes on what they record.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include <tensorcheck/shape.hpp>

namespace tensorcheck::watch {

struct Listener {
  std::function<void(Index process, std::string_view line)> on_line;
  /// Between lines, a few times a second.
  std::function<void()> on_pause;
};

struct Outcome {
  int status = 0;  ///< As `wait` gives it.
  bool was_interrupted = false;
};

/// The command keeps our terminal, input and output. After an interrupt, nothing that it started
/// is left. Throws an InputError if it cannot start.
Outcome run_script(const std::vector<std::string>& command, std::optional<Index> steps,
                   const Listener& listener);

}  // namespace tensorcheck::watch
