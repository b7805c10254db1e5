#include "training/watch/hooks/script.hpp"

#include <fmt/format.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>

#include <tensorcheck/error.hpp>
#include <tensorcheck/files.hpp>

#include "adapters/protocol/interrupt.hpp"
#include "adapters/protocol/keeper.hpp"
#include "adapters/protocol/linux.hpp"
#include "training/watch/hooks/secrets.hpp"

namespace tensorcheck::training::watch {
namespace {

using namespace std::chrono_literals;

/// The time that an interrupted script gets to save its state.
constexpr auto grace = 20s;
constexpr auto pause_interval = 250ms;
/// After `on_pause` we wait this many times as long as it took, so that it cannot slow the script.
constexpr int rest_after_a_pause = 50;

void set_up_hooks(const Inbox& inbox, const HookSettings& settings) {
  const std::filesystem::path site = data_folder() / "python/tensorcheck_watch/site";
  const char* own = std::getenv("PYTHONPATH");
  const bool has_own = own != nullptr && *own != '\0';
  setenv("PYTHONPATH", (site.string() + (has_own ? std::string(":") + own : "")).c_str(), 1);
  setenv("TENSORCHECK_WATCH", inbox.address().c_str(), 1);
  setenv("TENSORCHECK_WATCH_MODE", std::string(name_of(settings.mode)).c_str(), 1);
  setenv("TENSORCHECK_WATCH_STEPS", std::to_string(settings.steps).c_str(), 1);
  setenv("TENSORCHECK_WATCH_DISTURBANCE", fmt::format("{}", settings.disturbance).c_str(), 1);
}

/// While this exists, the signals that would end this process are blocked, and can be read from a
/// descriptor.
struct Interrupts {
  Interrupts() {
    sigset_t awaited;
    sigemptyset(&awaited);
    for (const int number : interrupt_signals()) sigaddset(&awaited, number);
    sigprocmask(SIG_BLOCK, &awaited, &usual);
    signals = Descriptor(os::signal_descriptor(awaited));
  }
  Interrupts(const Interrupts&) = delete;
  Interrupts& operator=(const Interrupts&) = delete;
  ~Interrupts() {
    if (!has_come) sigprocmask(SIG_SETMASK, &usual, nullptr);
  }

  sigset_t usual{};
  Descriptor signals;
  bool has_come = false;  ///< After one, they stay blocked, so that the report is still written.
};

class Script {
 public:
  Script(std::vector<std::string> command, const Inbox& inbox, const HookSettings& settings) {
    std::vector<char*> words(command.size() + 1);
    std::ranges::transform(command, words.begin(), [](std::string& word) { return word.data(); });
    auto [news, their_news] = pipe_pair();
    auto [errors, their_errors] = pipe_pair();
    const pid_t runner = getpid(), group = getpgrp();
    static_cast<void>(std::fflush(nullptr));
    keeper_ = fork();
    if (keeper_ == 0) {
      fork_under_keeper(runner, their_news.get(), inbox.descriptor(), their_errors.get(), group);
      sigprocmask(SIG_SETMASK, &interrupts_.usual, nullptr);
      set_up_hooks(inbox, settings);
      execvp(words[0], words.data());
      const int cause = errno;
      _exit(write(their_errors.get(), &cause, sizeof cause) > 0 ? 127 : 126);
    }
    their_news = Descriptor();
    their_errors = Descriptor();
    news_ = std::move(news);
    pid_ = read_news(news_, -1ms).value_or(-1);
    if (const int cause = read_news(errors, -1ms).value_or(pid_ < 0 ? EAGAIN : 0); cause != 0) {
      end_keeper(SIGTERM);
      throw InputError(
          fmt::format("cannot run '{}': {}", without_secrets(command)[0], std::strerror(cause)));
    }
  }

  /// Waits for a moment, and handles any signal. False once the script has ended.
  bool wait_a_moment(const Inbox& inbox) {
    inbox.wait({&interrupts_.signals, &news_}, pause_interval);
    while (const auto signal = os::next_signal(interrupts_.signals.get())) interrupt(*signal);
    if (Clock::now() > end_of_grace_) kill(pid_, SIGKILL);
    std::optional<int> status = read_news(news_, 0ms);
    if (!status && waitpid(keeper_, nullptr, WNOHANG) == keeper_) {
      keeper_ = -1;
      status = SIGKILL;  // The command gets this signal when its keeper dies.
    }
    if (!status) return true;
    outcome.status = *status;
    // SIGKILL ends only the keeper: what a script leaves running on purpose stays, as it would
    // without `watch`. After an interrupt, SIGTERM makes the keeper end all of that.
    end_keeper(outcome.interrupt != 0 ? SIGTERM : SIGKILL);
    return false;
  }

  Outcome outcome;

 private:
  void end_keeper(int signal) const {
    if (keeper_ > 0 && kill(keeper_, signal) == 0) waitpid(keeper_, nullptr, 0);
  }

  /// Passes the signal on, unless it came from the terminal and so has reached the script too. A
  /// second interrupt ends the script at once.
  void interrupt(const os::Signal& signal) {
    if (std::exchange(interrupts_.has_come, true)) {
      end_of_grace_ = Clock::now();
      return;
    }
    outcome.interrupt = signal.number;
    end_of_grace_ = Clock::now() + grace;
    if (!signal.is_from_terminal) kill(pid_, outcome.interrupt);
  }

  Interrupts interrupts_;
  Descriptor news_;
  pid_t keeper_ = -1;
  pid_t pid_ = -1;
  Clock::time_point end_of_grace_ = Clock::time_point::max();
};

}  // namespace

Outcome run_script(const std::vector<std::string>& command, const HookSettings& settings,
                   const Listener& listener) {
  Inbox inbox;
  Script script(command, inbox, settings);
  for (auto next_pause = Clock::now(); script.wait_a_moment(inbox);) {
    inbox.read(listener.on_line);
    const auto now = Clock::now();
    if (now < next_pause) continue;
    listener.on_pause();
    next_pause = now + pause_interval + (rest_after_a_pause * (Clock::now() - now));
  }
  // A process that the script has left running may never stop sending.
  for (const auto end = Clock::now() + 1s; inbox.read(listener.on_line) && Clock::now() < end;) {
  }
  return script.outcome;
}

}  // namespace tensorcheck::training::watch
