#pragma once

#include "adapters/protocol/messages.hpp"
#include "adapters/protocol/process.hpp"

namespace tensorcheck {

/// A backend in a process of its own. A crash or a hang is an observation like any other; a breach
/// of the protocol is an InputError about the adapter. A worker that an error has left unusable is
/// replaced.
class Worker : public Adapter {
 public:
  /// `label` names it in errors.
  Worker(std::string label, Command command, Seconds timeout);
  ~Worker() override;

  [[nodiscard]] const Declaration& declaration() const override { return greeting_.declaration; }
  Declaration& declaration() { return greeting_.declaration; }

  Observation run(const Case& content) override;
  std::string reproduce(const Reproduction& reproduction) override;
  void announce(std::span<const Case* const> cases) override;
  void restart() override;
  void hurry(bool hurried) override { hurried_ += hurried ? 1 : -1; }

 private:
  /// A child of a worker that forks.
  struct Fork {
    Channel channel;
    pid_t pid;
  };

  protocol::Greeting start();
  Channel& channel();
  int next_number();
  int stop(bool has_ended);
  [[nodiscard]] Seconds time_to_warm_up() const;
  [[nodiscard]] Seconds patience() const;
  void note_pace(Seconds taken, Index reply_bytes);
  Process::Wait await_reply(std::string_view& payload);
  Observation ending(Process::Wait wait);
  Observation exchange(const Case& content);
  Observation reply_to(const Case& content);
  Observation after_fatal_error(const Program& program, Observation observed);
  [[nodiscard]] bool may_fail_device(const Case& content) const;
  bool still_completes(const Case& content);
  [[noreturn]] void fail(std::string_view cause);

  std::string label_;
  Command command_;
  Seconds timeout_;
  std::optional<Process> process_;
  std::optional<Fork> fork_;
  protocol::Greeting greeting_;
  std::size_t announced_ = 0;
  bool used_ = false;       ///< Whether the present worker has been sent anything.
  bool has_erred_ = false;  ///< Whether it has replied with an error that may last.
  bool has_left_ = false;   ///< Whether it exited with status 0 in place of the latest reply.
  int hurried_ = 0;
  Index steps_ = 0;     ///< Of the case whose reply is awaited.
  Index levels_ = 1;    ///< Of its transforms. A library may trace its function anew for each.
  Index elements_ = 0;  ///< Of the inputs of the case in hand.
  Seconds slowest_element_{};  ///< In a large case.
  Seconds slowest_reply_{0};
  Seconds to_compile_{};       ///< The case in hand, as declared.
  bool has_compiled_ = false;  ///< The present process, or one of its forks.
};

}  // namespace tensorcheck
