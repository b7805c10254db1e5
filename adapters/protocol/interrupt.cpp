#include "adapters/protocol/interrupt.hpp"

#include <chrono>
#include <csignal>

namespace tensorcheck {
namespace {

std::atomic<bool> flag = false;
std::atomic<int> signal_number = 0;
std::atomic<std::chrono::steady_clock::time_point> signal_time;

void on_signal(int number) {
  signal_time = std::chrono::steady_clock::now();
  signal_number = number;
  flag = true;
}

}  // namespace

std::vector<int> interrupt_signals() {
  struct sigaction hangup{};
  sigaction(SIGHUP, nullptr, &hangup);
  if (hangup.sa_handler == SIG_IGN) return {SIGINT, SIGTERM};
  return {SIGINT, SIGTERM, SIGHUP};
}

void catch_interrupts() {
  struct sigaction action{};
  action.sa_handler = on_signal;
  action.sa_flags = SA_RESETHAND | SA_RESTART;
  for (const int number : interrupt_signals()) sigaction(number, &action, nullptr);
}

const std::atomic<bool>& interrupted() { return flag; }

void stop_if_interrupted() {
  if (flag && std::chrono::steady_clock::now() - signal_time.load() > std::chrono::seconds(1))
    throw Interrupted();
}

int interrupted_status() { return 128 + signal_number; }

}  // namespace tensorcheck
