// A fork of a process with threads may use only the calls that are safe in a signal handler.

#include "adapters/protocol/keeper.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <charconv>
#include <csignal>

namespace tensorcheck {
namespace {

/// Those of this thread. False if there are none.
bool kill_children() {
  std::array<char, 4096> list{};
  const int file = open("/proc/thread-self/children", O_RDONLY);
  const char* end = list.data() + std::max<ssize_t>(read(file, list.data(), list.size()), 0);
  close(file);
  for (const char* at = list.data(); at < end; ++at) {
    pid_t child = 0;
    at = std::from_chars(at, end, child).ptr;
    if (child > 0 && at < end) kill(child, SIGKILL);  // The last may be cut short.
  }
  return end != list.data();
}

class Keeper {
 public:
  Keeper(pid_t command, int news) : command_(command), news_(news) { tell(command); }

  [[noreturn]] void keep() const {
    sigset_t awaited;
    sigemptyset(&awaited);
    sigaddset(&awaited, SIGCHLD);
    sigaddset(&awaited, SIGTERM);
    while (sigwaitinfo(&awaited, nullptr) != SIGTERM) {
      while (collect(WNOHANG)) {
      }
    }
    kill(-command_, SIGKILL);
    // One that has left the group becomes our child when its parent dies.
    while (kill_children() && collect(0)) {
    }
    _exit(0);
  }

 private:
  void tell(int number) const {
    [[maybe_unused]] const auto sent = write(news_, &number, sizeof number);
  }

  [[nodiscard]] bool collect(int options) const {
    int status = 0;
    const pid_t ended = waitpid(-1, &status, options);
    if (ended == command_) tell(status);
    return ended > 0;
  }

  pid_t command_;
  int news_;
};

}  // namespace

void fork_under_keeper(pid_t runner, int news, int socket, int output, pid_t group) {
  sigset_t every_signal;
  sigset_t usual;
  sigfillset(&every_signal);
  sigprocmask(SIG_SETMASK, &every_signal, &usual);
  prctl(PR_SET_PDEATHSIG, SIGTERM);
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  if (getppid() != runner) _exit(1);
  setpgid(0, 0);
  static_cast<void>(signal(SIGCHLD, SIG_DFL));

  const pid_t command = fork();
  if (command < 0) _exit(1);
  setpgid(command, group);
  if (command == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    sigprocmask(SIG_SETMASK, &usual, nullptr);
    close(news);
    return;
  }
  close(socket);
  close(output);
  Keeper(command, news).keep();
}

}  // namespace tensorcheck
