#include <tensorcheck/adapter.hpp>

namespace tensorcheck {

std::string tensor_name(const Case& content, TensorId id) {
  if (const auto* program = std::get_if<Program>(&content)) return program->name(id);
  return id == 0 ? "weights" : "gradient" + std::to_string(id);
}

}  // namespace tensorcheck
