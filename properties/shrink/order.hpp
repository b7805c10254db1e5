// The total order in which shrinking descends.
#pragma once

#include <tensorcheck/case.hpp>

namespace tensorcheck {

struct Complexity {
  /// Steps first, then elements, inputs, ranks, dtypes, attributes and hints, and last the extents.
  std::vector<Index> structure;
  std::vector<Real> values;
  std::string text;  ///< Breaks the remaining ties.

  auto operator<=>(const Complexity&) const = default;
};

Complexity complexity_of(const Case& content);

/// The same program with no unused input, and its tensors numbered and named in order of use.
Program canonical(const Program& program);

/// From the simplest on.
inline constexpr std::array dtypes_by_simplicity{
    DType::float64, DType::float32, DType::int64,   DType::int32,   DType::int16,
    DType::int8,    DType::uint8,   DType::boolean, DType::float16, DType::bfloat16};

}  // namespace tensorcheck
