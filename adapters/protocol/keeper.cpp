// A fork of a process with threads may use only the calls that are safe in a signal handler.

#include "adapters/protocol/keeper.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "adapters/protocol/linux.hpp"

namespace tensorcheck {
namespace {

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
    // A descendant that has left the process group becomes our child when its parent dies.
    while (os::kill_children() && collect(0)) {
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
  os::signal_when_parent_ends(SIGTERM);
  os::adopt_orphans();
  if (getppid() != runner) _exit(1);
  setpgid(0, 0);
  static_cast<void>(signal(SIGCHLD, SIG_DFL));

  const pid_t command = fork();
  if (command < 0) _exit(1);
  setpgid(command, group);
  if (command == 0) {
    os::signal_when_parent_ends(SIGKILL);
    sigprocmask(SIG_SETMASK, &usual, nullptr);
    close(news);
    return;
  }
  close(socket);
  close(output);
  Keeper(command, news).keep();
}

}  // namespace tensorcheck
