#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <iostream>

#include <tensorcheck/error.hpp>
#include <tensorcheck/serve.hpp>

#include "adapters/protocol/frames.hpp"
#include "adapters/protocol/linux.hpp"
#include "adapters/protocol/messages.hpp"

namespace tensorcheck {
namespace {

using namespace protocol;

void answer_until_closed(Adapter& adapter, int in, int out) {
  FrameReader requests;
  do {
    while (const auto request = requests.next()) send_frame(out, answer(adapter, *request));
  } while (requests.fill(in));
}

/// Forks a worker for each socket that arrives, and reports its process id and then how it ended.
void fork_until_closed(Adapter& adapter) {
  while (const auto socket = receive_descriptor(request_descriptor)) {
    const pid_t worker = fork();
    if (worker == 0) {
      os::signal_when_parent_ends(SIGKILL);
      close(request_descriptor);
      close(reply_descriptor);
      answer_until_closed(adapter, *socket, *socket);
      _exit(0);
    }
    close(*socket);
    send_frame(reply_descriptor, std::to_string(worker));
    int status = 0;
    if (worker > 0) waitpid(worker, &status, 0);
    send_frame(reply_descriptor, std::to_string(status));
  }
}

int run_by_hand(Adapter& adapter, std::span<char*> args) {
  if (args.size() != 2 || args[1][0] == '-') {
    std::cerr << "This is a tensorcheck adapter. Check it with:  tensorcheck run --backend exec:"
              << args[0] << "\nOr run one case in this process with:          " << args[0]
              << " CASE.json\n";
    return 2;
  }
  const Case content = read_case(args[1]).content;
  std::cout << describe(content, adapter.run(content));
  return 0;
}

}  // namespace

int serve(Adapter& adapter, int argc, char** argv, ServeOptions options) {
  try {
    if (!is_worker()) return run_by_hand(adapter, {argv, static_cast<std::size_t>(argc)});
    // Also when a shell stands between it and the runner.
    os::signal_when_parent_ends(SIGKILL);
    send_frame(reply_descriptor, encode_greeting({adapter.declaration(), true, options.forks}));
    if (options.forks) {
      fork_until_closed(adapter);
    } else {
      answer_until_closed(adapter, request_descriptor, reply_descriptor);
    }
    return 0;
  } catch (const InputError& error) {
    std::cerr << error.what() << '\n';
    return 2;
  }
}

int serve(const std::function<std::unique_ptr<Adapter>()>& make, int argc, char** argv,
          ServeOptions options) {
  std::unique_ptr<Adapter> adapter;
  try {
    adapter = make();
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    if (is_worker()) send_frame(reply_descriptor, encode_failure_to_start(error.what()));
    return 2;
  }
  return serve(*adapter, argc, argv, options);
}

std::string requested_device() {
  const char* device = std::getenv("TENSORCHECK_DEVICE");
  return device == nullptr ? "cpu" : device;
}

}  // namespace tensorcheck
