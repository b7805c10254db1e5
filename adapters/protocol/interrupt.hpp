#pragma once

#include <atomic>
#include <exception>
#include <vector>

namespace tensorcheck {

/// SIGINT and SIGTERM, and SIGHUP unless it is ignored, as it is under nohup.
std::vector<int> interrupt_signals();

/// From now on the first of those signals only sets `interrupted()`. A second ends the process.
void catch_interrupts();

const std::atomic<bool>& interrupted();

/// What a shell reports for that signal: 128 plus its number.
int interrupted_status();

/// The work must stop, after an interrupt or at a deadline.
struct Interrupted : std::exception {};

/// Throws Interrupted from a second after the signal on. Until then, work in hand may end.
void stop_if_interrupted();

}  // namespace tensorcheck
