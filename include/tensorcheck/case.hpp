// Case files, as docs/reference/cases.md describes them.
#pragma once

#include <filesystem>
#include <variant>

#include <tensorcheck/program.hpp>
#include <tensorcheck/training.hpp>

namespace tensorcheck {

inline constexpr int case_format = 2;

using Case = std::variant<Program, Training>;

/// What the author of a file says that a tensor holds after the last step.
struct StatedTensor {
  std::string name;  ///< `weights` in a training case.
  std::optional<DType> dtype;
  std::optional<Shape> shape;
  std::vector<Real> values;  ///< As written, not rounded. A single one stands for every element.
};

struct CaseFile {
  Case content;
  std::string note;
  bool expects_refusal = false;
  std::vector<StatedTensor> expect;
};

/// Both throw an InputError with the place and the cause of a mistake.
CaseFile parse_case(std::string_view text);
CaseFile read_case(const std::filesystem::path& path);

/// Text that `parse_case` reads back bit for bit.
std::string format_case(const CaseFile& file);

}  // namespace tensorcheck
