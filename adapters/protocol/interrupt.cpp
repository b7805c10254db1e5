#include "adapters/protocol/interrupt.hpp"

#include <csignal>
#include <initializer_list>

namespace tensorcheck {
namespace {

std::atomic<bool> flag = false;
std::atomic<int> signal_number = 0;

void on_signal(int number) {
  signal_number = number;
  flag = true;
}

}  // namespace

void catch_interrupts() {
  struct sigaction action{};
  action.sa_handler = on_signal;
  action.sa_flags = SA_RESETHAND | SA_RESTART;
  for (const int number : {SIGINT, SIGTERM}) sigaction(number, &action, nullptr);
}

const std::atomic<bool>& interrupted() { return flag; }

int interrupted_status() { return 128 + signal_number; }

}  // namespace tensorcheck
