#include <fmt/format.h>

#include <tensorcheck/adapter.hpp>

#include "program/functions.hpp"

namespace tensorcheck {

std::string tensor_name(const Case& content, TensorId id) {
  if (const auto* program = std::get_if<Program>(&content)) return program->name(id);
  return id == 0 ? "weights" : "gradient" + std::to_string(id);
}

bool is_filled(const Array& array) {
  if (std::ranges::any_of(array.shape, [](Index extent) { return extent < 0; })) return true;
  Real count = 1;  // Unlike an integer, it cannot overflow.
  for (const Index extent : array.shape)
    count = extent == 0 ? 0 : count * static_cast<Real>(extent);
  return count == static_cast<Real>(array.values.size());
}

void note_missing_rule(const Program& program, std::span<const std::string> words,
                       Observation& observation) {
  const auto is_said = [&](const std::string& each) {
    return observation.message.find(each) != std::string::npos;
  };
  if (observation.outcome == Outcome::refused && has_transform(program) &&
      std::ranges::any_of(words, is_said))
    observation.outcome = Outcome::unsupported;
}

void note_reading(const Program& program, TensorId id, Observation reading,
                  Observation& observation) {
  if (auto& tensor = observation.tensors[id]; tensor && !is_filled(*tensor)) {
    reading = {.outcome = Outcome::unreadable,
               .message = fmt::format("{} has shape {} and {} values", program.name(id),
                                      format_list(tensor->shape), tensor->values.size())};
    tensor.reset();
  }
  if (reading.outcome == Outcome::completed) return;
  const Step* producer = program.producer(id);
  const Index step = producer == nullptr ? -1 : producer - program.steps.data();
  if (observation.outcome != Outcome::completed && observation.step <= step) return;
  observation.outcome = reading.outcome;
  // If a tensor cannot be read after a write, the write has damaged it. The step that made the
  // tensor is not at fault.
  if (reading.outcome == Outcome::unreadable || !writes(program)) observation.step = step;
  observation.message = std::move(reading.message);
}

}  // namespace tensorcheck
