#include "adapters/protocol/process.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>
#include <fstream>
#include <thread>

#include <tensorcheck/error.hpp>

#include "adapters/protocol/interrupt.hpp"

namespace tensorcheck {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kept_output = 4000;
constexpr auto check_interval = 50ms;
constexpr auto nap = 250us;

[[noreturn]] void fail_to(std::string_view action) {
  throw InputError(fmt::format("cannot {}: {}", action, std::generic_category().message(errno)));
}

std::vector<char*> pointers_to(std::vector<std::string>& texts) {
  std::vector<char*> pointers;
  pointers.reserve(texts.size() + 1);
  for (std::string& text : texts) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

std::vector<std::string> full_environment(std::vector<std::string> own) {
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text(*entry);
    const auto replaces = [&](const std::string& each) {
      return each.starts_with(text.substr(0, text.find('=') + 1));
    };
    if (std::ranges::none_of(own, replaces)) own.emplace_back(text);
  }
  return own;
}

/// Between fork and exec, so only with calls that are safe in a signal handler.
void set_up_child(int socket, int output, pid_t parent) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != parent) _exit(1);
  setpgid(0, 0);
  const rlimit no_core{0, 0};
  setrlimit(RLIMIT_CORE, &no_core);
  // Out of the way first, in case one of them has a number that is about to be taken.
  socket = fcntl(socket, F_DUPFD_CLOEXEC, 10);
  output = fcntl(output, F_DUPFD_CLOEXEC, 10);
  dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
  dup2(output, STDOUT_FILENO);
  dup2(output, STDERR_FILENO);
  dup2(socket, protocol::request_descriptor);
  dup2(socket, protocol::reply_descriptor);
}

/// Likewise.
[[noreturn]] void become(char* const* arguments, char* const* environment) {
  execvpe(arguments[0], arguments, environment);
  for (const char* text :
       {"cannot execute ", static_cast<const char*>(arguments[0]), ": ",
        errno == ENOENT ? "there is no such file" : "it is not a program that may be run"}) {
    if (::write(STDERR_FILENO, text, std::strlen(text)) < 0) break;
  }
  _exit(127);
}

/// It must never return to the code that it is a copy of.
[[noreturn]] void run_in_fork(const Command& command, char** environment) noexcept {
  environ = environment;
  _exit(command.in_fork());
}

long resident_bytes(pid_t pid) {
  long total = 0;
  long resident = 0;
  std::ifstream(fmt::format("/proc/{}/statm", pid)) >> total >> resident;
  return resident * sysconf(_SC_PAGESIZE);
}

}  // namespace

Descriptor::~Descriptor() {
  if (number_ >= 0) close(number_);
}

std::pair<Descriptor, Descriptor> socket_pair() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    fail_to("make a socket");
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

void Channel::flush() {
  if (outgoing.empty()) return;
  const ssize_t count = send(socket.get(), outgoing.data() + sent, outgoing.size() - sent,
                             MSG_NOSIGNAL | MSG_DONTWAIT);
  if (count >= 0) sent += count;
  if (sent == outgoing.size() || (count < 0 && errno != EAGAIN && errno != EINTR)) {
    outgoing.clear();
    sent = 0;
  }
}

Process::Process(const Command& command) {
  std::vector<std::string> arguments = command.arguments;
  std::vector<std::string> environment = full_environment(command.environment);
  const std::vector<char*> argument_pointers = pointers_to(arguments);
  std::vector<char*> environment_pointers = pointers_to(environment);
  auto [ours, theirs] = socket_pair();
  std::array<int, 2> pipe_ends{};
  if (pipe2(pipe_ends.data(), O_CLOEXEC) != 0) fail_to("make a pipe");
  output_pipe_ = Descriptor(pipe_ends[0]);
  const Descriptor their_output(pipe_ends[1]);
  fcntl(output_pipe_.get(), F_SETFL, O_NONBLOCK);

  const pid_t parent = getpid();
  if (command.in_fork) static_cast<void>(std::fflush(nullptr));  // Or both would print it.
  pid_ = fork();
  if (pid_ < 0) fail_to("start a process");
  if (pid_ == 0) {
    set_up_child(theirs.get(), their_output.get(), parent);
    if (command.in_fork) run_in_fork(command, environment_pointers.data());
    become(argument_pointers.data(), environment_pointers.data());
  }
  channel.socket = std::move(ours);
}

Process::~Process() {
  if (pid_ < 0) return;
  // A hang-up lets it end by itself, and so reap a fork of its own and account for its time.
  shutdown(channel.socket.get(), SHUT_RDWR);
  reap();
}

int Process::reap() {
  const auto deadline = Clock::now() + 100ms;
  for (siginfo_t state{}; Clock::now() < deadline; std::this_thread::sleep_for(200us)) {
    if (waitid(P_PID, pid_, &state, WEXITED | WNOHANG | WNOWAIT) != 0 || state.si_pid != 0) break;
  }
  kill(-pid_, SIGKILL);
  kill(pid_, SIGKILL);
  int status = 0;
  waitpid(std::exchange(pid_, -1), &status, 0);
  return status;
}

void Process::read_output() {
  std::array<char, 1 << 16> block;  // NOLINT(*-member-init): `read` fills it.
  const ssize_t count = read(output_pipe_.get(), block.data(), block.size());
  if (count == 0) output_pipe_ = Descriptor();
  if (count <= 0) return;
  output_.append(block.data(), count);
  if (output_.size() > kept_output) output_.erase(0, output_.size() - kept_output);
}

std::string Process::take_output() {
  read_output();
  output_.erase(output_.find_last_not_of(" \n") + 1);
  return std::exchange(output_, "");
}

Process::Wait Process::await(Channel& from, Seconds patience, pid_t pid, std::string_view& payload,
                             bool more_follow) {
  Seconds waited{0};
  for (auto last_check = Clock::now();;) {
    if (const auto frame = from.incoming.next()) {
      payload = *frame;
      return Wait::frame;
    }
    from.flush();
    const auto wanted = static_cast<short>(from.outgoing.empty() ? POLLIN : POLLIN | POLLOUT);
    std::array<pollfd, 2> watched{
        {{from.socket.get(), wanted, 0}, {output_pipe_.get(), POLLIN, 0}}};
    const auto timeout = more_follow ? 0 : check_interval.count();
    // To be woken for each reply costs both sides more than a small case does.
    if (poll(watched.data(), watched.size(), timeout) == 0 && std::exchange(more_follow, false))
      std::this_thread::sleep_for(nap);
    if (watched[1].revents != 0) read_output();
    if ((watched[0].revents & (POLLIN | POLLHUP | POLLERR)) != 0 &&
        !from.incoming.fill(from.socket.get()))
      return Wait::closed;

    const auto now = Clock::now();
    if (now - last_check < check_interval) continue;
    // A long gap means that we were stopped too, by Ctrl-Z or a sleeping laptop.
    waited += std::min<Seconds>(now - std::exchange(last_check, now), 4 * check_interval);
    if (interrupted() && waited > 1s) throw Interrupted();
    if (resident_bytes(pid) > worker_memory_limit) return Wait::out_of_memory;
    if (waited > patience) return Wait::timed_out;
  }
}

std::string describe_status(int status) {
  if (!WIFSIGNALED(status)) return fmt::format("exited with status {}", WEXITSTATUS(status));
  return fmt::format("killed by signal {} ({})", WTERMSIG(status), strsignal(WTERMSIG(status)));
}

}  // namespace tensorcheck
