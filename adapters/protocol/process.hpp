// Child processes, and talking to them without ever blocking for good.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <functional>
#include <utility>
#include <vector>

#include "adapters/protocol/frames.hpp"

namespace tensorcheck {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();

  [[nodiscard]] int get() const { return number_; }

 private:
  int number_ = -1;
};

std::pair<Descriptor, Descriptor> socket_pair();
std::pair<Descriptor, Descriptor> pipe_pair();

/// The next number on a pipe, such as a keeper's, if it comes in time. -1 ms is for ever.
std::optional<int> read_news(const Descriptor& news, std::chrono::milliseconds patience);

/// Our end of a socket that carries frames.
struct Channel {
  Descriptor socket;
  protocol::FrameReader incoming;
  std::string outgoing;
  std::size_t sent = 0;

  /// Sends what the socket takes without waiting.
  void flush();
};

struct Command {
  std::vector<std::string> arguments;
  std::vector<std::string> environment;  ///< `NAME=value`, in place of ours.
  /// In place of the arguments: the `main` of a fork of this process.
  std::function<int()> in_fork;
};

/// Neither it nor anything that it starts outlives the thread that starts it. It has a process
/// group of its own, so that Ctrl-C reaches only the runner, and its stdout and stderr come to us.
class Process {
 public:
  explicit Process(const Command& command);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  enum class Wait : std::uint8_t { frame, closed, timed_out, out_of_memory };

  /// Waits for a frame on the channel, which `payload` then shows, and watches the memory of `pid`.
  /// If more follow it, they may be left to gather for a moment. Throws Interrupted.
  Wait await(Channel& from, Seconds patience, pid_t pid, std::string_view& payload,
             bool more_follow = false);

  /// Ends it if it does not end within `grace`, and gives its wait status.
  int reap(std::chrono::milliseconds grace);

  /// The end of what it has printed since the last call.
  std::string take_output();
  void forget_output() { output_.clear(); }

  [[nodiscard]] pid_t pid() const { return pid_; }
  Channel channel;

 private:
  void read_output();
  /// After a sign that the worker on this channel has.
  bool has_ended(const Channel& from);

  pid_t keeper_ = -1;
  pid_t pid_ = -1;
  Descriptor news_;  ///< From the keeper.
  std::optional<int> status_;
  bool has_spoken_ = false;
  Descriptor output_pipe_;
  std::string output_;
};

inline constexpr long worker_memory_limit = 8L << 30;

/// "killed by signal 11 (Segmentation fault)", or "exited with status 3".
std::string describe_status(int status);

}  // namespace tensorcheck
