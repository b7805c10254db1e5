#include "adapters/protocol/linux.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <malloc.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <fstream>

namespace tensorcheck::os {

void signal_when_parent_ends(int signal) { prctl(PR_SET_PDEATHSIG, signal); }

void adopt_orphans() { prctl(PR_SET_CHILD_SUBREAPER, 1); }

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

void execute(char* const* arguments, char* const* environment) {
  execvpe(arguments[0], arguments, environment);
}

long resident_bytes(pid_t pid) {
  long total = 0;
  long resident = 0;
  std::ifstream(fmt::format("/proc/{}/statm", pid)) >> total >> resident;
  return resident * sysconf(_SC_PAGESIZE);
}

int usable_cores() {
  cpu_set_t allowed;
  return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
}

void keep_freed_memory() {
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, 512 << 20);
}

int listen_at(const std::string& address) {
  sockaddr_un place{.sun_family = AF_UNIX};
  std::ranges::copy(address, &place.sun_path[1]);  // A zero byte first makes it abstract.
  const auto size = static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + 1 + address.size());
  const int listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
  if (listener < 0 || (bind(listener, reinterpret_cast<const sockaddr*>(&place), size) == 0 &&
                       listen(listener, SOMAXCONN) == 0))
    return listener;
  close(listener);
  return -1;
}

int accept_from_own_user(int listener) {
  for (int got = 0; (got = accept4(listener, nullptr, nullptr, SOCK_CLOEXEC)) >= 0; close(got)) {
    ucred peer{};
    socklen_t size = sizeof peer;
    if (getsockopt(got, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && peer.uid == geteuid())
      return got;
  }
  return -1;
}

int signal_descriptor(const sigset_t& signals) {
  return signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
}

std::optional<Signal> next_signal(int descriptor) {
  signalfd_siginfo info{};
  if (read(descriptor, &info, sizeof info) <= 0) return std::nullopt;
  return Signal{static_cast<int>(info.ssi_signo), info.ssi_code == SI_KERNEL};
}

}  // namespace tensorcheck::os
