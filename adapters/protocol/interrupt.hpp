#pragma once

#include <atomic>
#include <exception>

namespace tensorcheck {

/// From now on the first SIGINT or SIGTERM only sets `interrupted()`. A second ends the process.
void catch_interrupts();

const std::atomic<bool>& interrupted();

/// What a shell reports for that signal: 128 plus its number.
int interrupted_status();

/// Thrown out of a long wait after an interrupt.
struct Interrupted : std::exception {};

}  // namespace tensorcheck
