#include "adapters/protocol/worker.hpp"

#include <tensorcheck/serve.hpp>
#include <tensorcheck/worker.hpp>

namespace tensorcheck {

std::unique_ptr<Adapter> in_worker(std::function<std::unique_ptr<Adapter>()> make, double timeout) {
  Command command{
      .in_fork = [make = std::move(make)] { return serve(make, 0, nullptr, {.forks = false}); }};
  return std::make_unique<Worker>("this test", std::move(command), Seconds(timeout));
}

std::unique_ptr<Adapter> open_worker(const std::string& command, double timeout) {
  return std::make_unique<Worker>(command, Command{{"/bin/sh", "-c", command}}, Seconds(timeout));
}

}  // namespace tensorcheck
