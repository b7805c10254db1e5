// The time and memory in which the reference adds a bias to a batch, as the batch grows.

#include <fmt/format.h>

#include <tensorcheck/engine.hpp>
#include <tensorcheck/files.hpp>

#include "bench/cpu_time.hpp"

namespace tensorcheck {
namespace {

constexpr Index features = 100;

double peak_bytes() {
  const std::string status = read_file("/proc/self/status");
  return 1024 * std::stod(status.substr(status.find("VmHWM:") + 6));
}

/// The engine keeps every earlier tensor, so the peak grows by all that the step holds at once.
void measure(Engine& engine, Index rows) {
  const Value bias = engine.hold(Tensor::zeros(DType::float32, {features}));
  const Value batch = engine.hold(Tensor::zeros(DType::float32, {rows, features}));
  for (const Value& operand : {bias, batch}) {
    for (Index i = 0; Ball& element : operand.tensor().storage->elements)
      element = {static_cast<float>(++i) / 7};
  }
  const double before = peak_bytes();
  const double seconds = cpu_seconds_of([&] { return batch + bias; });
  const auto elements = static_cast<double>(rows * features);
  fmt::print("{:>10} {:>16.1f} {:>26.3f}\n", rows * features, 1e9 * seconds / elements,
             (peak_bytes() - before) / (elements * sizeof(Ball)));
}

}  // namespace
}  // namespace tensorcheck

int main() {
  fmt::print("{:>10} {:>16} {:>26}\n", "elements", "ns an element", "memory, in results' sizes");
  tensorcheck::Engine engine;
  for (const tensorcheck::Index rows : {1'000, 10'000, 100'000}) tensorcheck::measure(engine, rows);
}
