// An adapter in a process of its own, so that a crash or a hang is a verdict on one case.
#pragma once

#include <functional>
#include <memory>

#include <tensorcheck/adapter.hpp>

namespace tensorcheck {

// For both, a case that takes longer than `timeout` seconds is a hang. The worker ends with the
// thread that opened it. They throw an InputError if it does not start.

/// Calls `make` in a fork of this process, and again after each crash. A fork lacks the threads
/// that this process has started, so if the library has started some by then, use `open_worker`.
std::unique_ptr<Adapter> in_worker(std::function<std::unique_ptr<Adapter>()> make,
                                   double timeout = 10);

/// Starts a shell command, as `--backend exec:COMMAND` does.
std::unique_ptr<Adapter> open_worker(const std::string& command, double timeout = 10);

}  // namespace tensorcheck
