#include "runner/watch/script.hpp"

#include <fmt/format.h>
#include <poll.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <list>

#include <tensorcheck/error.hpp>
#include <tensorcheck/files.hpp>

#include "adapters/protocol/keeper.hpp"
#include "adapters/protocol/process.hpp"

namespace tensorcheck::watch {
namespace {

using namespace std::chrono_literals;

/// For an interrupted script to save its state.
constexpr auto grace = 20s;
constexpr auto pause_interval = 250ms;

[[noreturn]] void give_up(std::string_view what, int cause = errno) {
  throw InputError(fmt::format("cannot {}: {}", what, std::strerror(cause)));
}

/// A socket in a folder that only this user can enter, and a connection for each process.
class Inbox {
 public:
  Inbox() : socket_(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)) {
    if (mkdtemp(folder_.data()) == nullptr) give_up("make a folder in /tmp");
    sockaddr_un place{.sun_family = AF_UNIX};
    std::ranges::copy(address(), place.sun_path);
    if (bind(socket_.get(), reinterpret_cast<const sockaddr*>(&place), sizeof place) != 0 ||
        listen(socket_.get(), SOMAXCONN) != 0)
      give_up("listen for the hooks");
  }
  Inbox(const Inbox&) = delete;
  Inbox& operator=(const Inbox&) = delete;
  ~Inbox() {
    unlink(address().c_str());
    rmdir(folder_.c_str());
  }

  [[nodiscard]] std::string address() const { return folder_ + "/hooks"; }

  void wait(const Descriptor& other) const {
    std::vector<pollfd> all{{other.get(), POLLIN}, {socket_.get(), POLLIN}};
    for (const Sender& sender : senders_) all.push_back({sender.socket.get(), POLLIN});
    poll(all.data(), all.size(), static_cast<int>(pause_interval.count()));
  }

  /// A little from each sender. False if none had anything.
  bool read(const Listener& listener) {
    for (int got = 0; (got = accept4(socket_.get(), nullptr, nullptr, SOCK_CLOEXEC)) >= 0;)
      senders_.push_back({Descriptor(got), processes_++});
    bool has_read = false;
    senders_.remove_if([&](Sender& sender) {
      const ssize_t count = recv(sender.socket.get(), chunk_.data(), chunk_.size(), MSG_DONTWAIT);
      if (count <= 0) return count == 0 || errno != EAGAIN;
      has_read = true;
      sender.take({chunk_.data(), static_cast<std::size_t>(count)}, listener);
      return false;
    });
    return has_read;
  }

 private:
  struct Sender {
    Descriptor socket;
    Index number = 0;
    std::string line;

    void take(std::string_view bytes, const Listener& listener) {
      for (std::size_t end = 0; (end = bytes.find('\n')) != std::string_view::npos;) {
        listener.on_line(number, std::exchange(line, "").append(bytes.substr(0, end)));
        bytes.remove_prefix(end + 1);
      }
      line += bytes;
    }
  };

  // Not under TMPDIR, which may be longer than a socket's path can be.
  std::string folder_ = "/tmp/tensorcheck-XXXXXX";
  Descriptor socket_;
  std::list<Sender> senders_;
  Index processes_ = 0;
  std::vector<char> chunk_ = std::vector<char>(1 << 16);
};

void set_up_hooks(const Inbox& inbox, std::optional<Index> steps) {
  const std::filesystem::path site = data_folder() / "python/tensorcheck_adapters/watch/site";
  const char* own = std::getenv("PYTHONPATH");
  const bool has_own = own != nullptr && *own != '\0';
  setenv("PYTHONPATH", (site.string() + (has_own ? std::string(":") + own : "")).c_str(), 1);
  setenv("TENSORCHECK_WATCH", inbox.address().c_str(), 1);
  setenv("TENSORCHECK_WATCH_STEPS", std::to_string(steps.value_or(0)).c_str(), 1);
}

class Script {
 public:
  explicit Script(std::vector<std::string> command) {
    sigset_t awaited, usual;
    sigemptyset(&awaited);
    for (const int number : {SIGCHLD, SIGINT, SIGTERM}) sigaddset(&awaited, number);
    if (struct sigaction hangup{};
        sigaction(SIGHUP, nullptr, &hangup) == 0 && hangup.sa_handler != SIG_IGN)  // Not nohup.
      sigaddset(&awaited, SIGHUP);
    static_cast<void>(signal(SIGCHLD, SIG_DFL));
    sigprocmask(SIG_BLOCK, &awaited, &usual);
    signals = Descriptor(signalfd(-1, &awaited, SFD_CLOEXEC | SFD_NONBLOCK));
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    start(command, usual);
  }

  /// False once it has ended.
  bool attend() {
    for (signalfd_siginfo signal{}; read(signals.get(), &signal, sizeof signal) > 0;) {
      if (signal.ssi_signo != SIGCHLD) interrupt(signal);
    }
    if (Clock::now() > end_of_grace_) kill(pid_, SIGKILL);
    for (int status = 0;;) {
      const pid_t ended = waitpid(-1, &status, WNOHANG);
      if (ended <= 0) return true;
      if (ended != pid_) continue;
      outcome.status = status;
      while (outcome.was_interrupted && kill_children() && wait(nullptr) > 0) {
      }
      return false;
    }
  }

  Descriptor signals;
  Outcome outcome;

 private:
  void start(std::vector<std::string>& command, const sigset_t& mask) {
    std::vector<char*> words(command.size() + 1);
    std::ranges::transform(command, words.begin(), [](std::string& word) { return word.data(); });
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &mask);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    const int error = posix_spawnp(&pid_, words[0], nullptr, &attributes, words.data(), environ);
    posix_spawnattr_destroy(&attributes);
    if (error != 0) give_up(fmt::format("run '{}'", command[0]), error);
  }

  /// A terminal's Ctrl-C has reached the script too. A second interrupt ends it at once.
  void interrupt(const signalfd_siginfo& signal) {
    if (std::exchange(outcome.was_interrupted, true)) {
      end_of_grace_ = Clock::now();
      return;
    }
    end_of_grace_ = Clock::now() + grace;
    if (signal.ssi_code != SI_KERNEL) kill(pid_, static_cast<int>(signal.ssi_signo));
  }

  pid_t pid_ = -1;
  Clock::time_point end_of_grace_ = Clock::time_point::max();
};

}  // namespace

Outcome run_script(const std::vector<std::string>& command, std::optional<Index> steps,
                   const Listener& listener) {
  Inbox inbox;
  set_up_hooks(inbox, steps);
  Script script(command);
  for (auto next_pause = Clock::now(); script.attend();) {
    inbox.wait(script.signals);
    inbox.read(listener);
    if (Clock::now() < next_pause) continue;
    listener.on_pause();
    next_pause = Clock::now() + pause_interval;
  }
  // A process that the script has left running may never stop sending.
  for (const auto end = Clock::now() + 1s; inbox.read(listener) && Clock::now() < end;) {
  }
  return script.outcome;
}

}  // namespace tensorcheck::watch
