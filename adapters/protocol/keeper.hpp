// The process between the runner and a worker's command. It outlives the runner by a moment,
// whatever ended that, and so can end all that the command has started.
#pragma once

#include <sys/types.h>

namespace tensorcheck {

/// For a fresh fork of `runner`. It forks again, and returns only in that child, which joins the
/// process group `group`, or with 0 leads a new one. The keeper itself writes two ints to `news`:
/// the child's id, and in time its wait status. It closes `socket` and `output`, and on SIGTERM
/// kills every descendant and exits.
void fork_under_keeper(pid_t runner, int news, int socket, int output, pid_t group = 0);

}  // namespace tensorcheck
