#include "adapters/protocol/process.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>
#include <thread>

#include <tensorcheck/error.hpp>

#include "adapters/protocol/interrupt.hpp"
#include "adapters/protocol/keeper.hpp"
#include "adapters/protocol/linux.hpp"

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
void set_up_child(int socket, int output) {
  const rlimit no_core{0, 0};
  setrlimit(RLIMIT_CORE, &no_core);
  // Moves the descriptors to high numbers first, in case one has a number that is about to be used.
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
  os::execute(arguments, environment);
  for (const char* text :
       {"cannot execute ", static_cast<const char*>(arguments[0]), ": ",
        errno == ENOENT ? "there is no such file" : "it is not a program that may be run"}) {
    if (::write(STDERR_FILENO, text, std::strlen(text)) < 0) break;
  }
  _exit(127);
}

/// The child must never return into the parent's code.
[[noreturn]] void run_in_fork(const Command& command, char** environment) noexcept {
  environ = environment;
  _exit(command.in_fork());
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

std::pair<Descriptor, Descriptor> pipe_pair() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) fail_to("make a pipe");
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

std::optional<int> read_news(const Descriptor& news, std::chrono::milliseconds patience) {
  pollfd watched{news.get(), POLLIN, 0};
  int ready = 0;
  do {
    ready = poll(&watched, 1, static_cast<int>(patience.count()));
  } while (ready < 0 && errno == EINTR);
  int number = 0;
  if (ready <= 0 || read(news.get(), &number, sizeof number) != sizeof number) return std::nullopt;
  return number;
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
  auto [output, their_output] = pipe_pair();
  auto [news, their_news] = pipe_pair();
  fcntl(output.get(), F_SETFL, O_NONBLOCK);

  const pid_t runner = getpid();
  // Otherwise both processes would print what is buffered.
  if (command.in_fork) static_cast<void>(std::fflush(nullptr));
  keeper_ = fork();
  if (keeper_ < 0) fail_to("start a process");
  if (keeper_ == 0) {
    close(ours.get());
    fork_under_keeper(runner, their_news.get(), theirs.get(), their_output.get());
    set_up_child(theirs.get(), their_output.get());
    if (command.in_fork) run_in_fork(command, environment_pointers.data());
    become(argument_pointers.data(), environment_pointers.data());
  }
  their_news = Descriptor();
  pid_ = read_news(news, -1ms).value_or(-1);
  if (pid_ < 0) {
    waitpid(keeper_, nullptr, 0);
    throw InputError("cannot start a process");
  }
  channel.socket = std::move(ours);
  output_pipe_ = std::move(output);
  news_ = std::move(news);
}

Process::~Process() {
  if (keeper_ < 0) return;
  // Closing the socket lets the worker exit by itself, so that it reaps its forks and their CPU
  // time is counted.
  shutdown(channel.socket.get(), SHUT_RDWR);
  reap(100ms);
}

int Process::reap(std::chrono::milliseconds grace) {
  if (!status_) status_ = read_news(news_, grace);
  kill(keeper_, SIGTERM);
  while (waitpid(keeper_, nullptr, 0) < 0 && errno == EINTR) {
  }
  keeper_ = -1;
  if (!status_) status_ = read_news(news_, 0ms);
  return status_.value_or(SIGKILL);
}

bool Process::has_ended(const Channel& from) {
  // A worker that forks for each request reports how its fork ended.
  if (&from != &channel) return true;
  status_ = read_news(news_, 0ms).value_or(SIGKILL);
  news_ = Descriptor();
  // A command that ends well before the greeting may have left its worker in the background.
  return has_spoken_ || *status_ != 0;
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
      has_spoken_ = true;
      return Wait::frame;
    }
    from.flush();
    const auto wanted = static_cast<short>(from.outgoing.empty() ? POLLIN : POLLIN | POLLOUT);
    // A child of the worker may keep the socket open, so its end is watched for too.
    std::array<pollfd, 3> watched{
        {{&from == &channel ? news_.get() : channel.socket.get(), POLLIN, 0},
         {from.socket.get(), wanted, 0},
         {output_pipe_.get(), POLLIN, 0}}};
    const auto timeout = more_follow ? 0 : check_interval.count();
    // Waking up for each reply costs more than a small case does, so replies are left to gather.
    if (poll(watched.data(), watched.size(), timeout) == 0 && std::exchange(more_follow, false))
      std::this_thread::sleep_for(nap);
    if (watched[2].revents != 0) read_output();
    if ((watched[1].revents & (POLLIN | POLLHUP | POLLERR)) != 0) {
      if (!from.incoming.fill(from.socket.get())) return Wait::closed;
    } else if (watched[0].revents != 0 && has_ended(from)) {
      return Wait::closed;
    }

    const auto now = Clock::now();
    if (now - last_check < check_interval) continue;
    // A long gap means that we were stopped too, by Ctrl-Z or a sleeping laptop.
    waited += std::min<Seconds>(now - std::exchange(last_check, now), 4 * check_interval);
    stop_if_interrupted();
    if (os::resident_bytes(pid) > worker_memory_limit) return Wait::out_of_memory;
    if (waited > patience) return Wait::timed_out;
  }
}

std::string describe_status(int status) {
  if (!WIFSIGNALED(status)) return fmt::format("exited with status {}", WEXITSTATUS(status));
  return fmt::format("killed by signal {} ({})", WTERMSIG(status), strsignal(WTERMSIG(status)));
}

}  // namespace tensorcheck
