// What the hooks send: each line of JSON is one of these.
#pragma once

#include <variant>

#include "training/watch/hooks/record.hpp"
#include "training/watch/hooks/snapshot.hpp"

namespace tensorcheck::training::watch {

/// A message that is no record: something that cannot be followed, a process that has ended, or
/// hooks that have stopped.
struct Notice {
  std::string unfollowed;              ///< What the hooks cannot follow.
  std::vector<std::string> libraries;  ///< What a Python had imported when it ended.
  bool stopped = false;                ///< The hooks of one rank have seen their last step.
  Index ranks = 1;                     ///< The number of ranks that must say so.
};

using Message = std::variant<Record, Snapshot, Notice>;

/// A line that cannot be read becomes a notice that says so.
Message read_message(std::string_view line);

}  // namespace tensorcheck::training::watch
