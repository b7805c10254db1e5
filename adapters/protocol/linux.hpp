// The calls that only Linux has. A port to another system replaces linux.cpp.
#pragma once

#include <sys/types.h>

#include <csignal>
#include <optional>
#include <string>

namespace tensorcheck::os {

// These four are safe between fork and exec.

/// This process gets the signal when the thread that started it ends.
void signal_when_parent_ends(int signal);
/// A descendant whose parent dies becomes a child of this process.
void adopt_orphans();
/// Sends SIGKILL to the children of this thread. False if there are none.
bool kill_children();
/// `execvp` with another environment. It returns only if that fails.
void execute(char* const* arguments, char* const* environment);

long resident_bytes(pid_t pid);

/// The cores that this process may use. Under a batch scheduler these are not all of them.
int usable_cores();

/// Tells the allocator to keep large freed blocks, so that the kernel need not zero them again.
void keep_freed_memory();

/// A non-blocking Unix socket with an abstract address, which leaves no file behind. -1 on failure.
int listen_at(const std::string& address);
/// The next waiting connection from a process of this user, or -1. Those of others are closed.
int accept_from_own_user(int listener);

struct Signal {
  int number = 0;
  bool is_from_terminal = false;  ///< Then the whole foreground process group has got it.
};

/// A descriptor that is readable while one of these blocked signals is pending.
int signal_descriptor(const sigset_t& signals);
/// Takes a pending signal from that descriptor, without waiting.
std::optional<Signal> next_signal(int descriptor);

}  // namespace tensorcheck::os
