// What the hooks send: each line of JSON is one of these.
#pragma once

#include <variant>

#include "training/watch/hooks/record.hpp"
#include "training/watch/hooks/snapshot.hpp"

namespace tensorcheck::training::watch {

/// It says one of three things.
struct Notice {
  std::string unfollowed;              ///< What the hooks cannot follow.
  std::vector<std::string> libraries;  ///< What a Python had imported when it ended.
  bool stopped = false;                ///< The hooks have seen their last step,
  Index ranks = 1;                     ///< on one of this many ranks.
};

using Message = std::variant<Record, Snapshot, Notice>;

/// A line that cannot be read gives a notice of that.
Message read_message(std::string_view line);

}  // namespace tensorcheck::training::watch
